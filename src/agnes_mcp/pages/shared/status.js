// What a record's status means for a page.

export const isOpen = (/** @type {Picture} */ image) => image.status === "queued" || image.status === "running";

/** It has a picture to show, even if that has to come from the original because its own file was moved. */
export const isReady = (/** @type {Picture} */ image) =>
  image.status === "done" && (!image.missing || Boolean(image.restorable));

/** A browser cannot show it as a picture. */
export const isDocument = (/** @type {SavedFile} */ file) => file.format === "pdf" || file.format === "pptx";

// The card's images: what a tool's result said of them, and keeping that up to date.

import { isDocument, isOpen, isReady } from "../shared/status.js";
import { t } from "../shared/words.js";
import { asDataUri, isNotFound, isUnsupported, read, readFile } from "./host.js";

/**
 * One place in the card.
 * @typedef {object} Slot
 * @property {Picture} image its id is empty until the call has answered, and in older chats for the export of a user's own file
 * @property {boolean} [current] whether `image` needs no reading again
 * @property {string} [preview] as a data URI
 * @property {boolean} [isPlaying] its preview is the animation itself
 * @property {"unreachable" | "unreadable"} [trouble] why it cannot be followed
 * @property {string} [why] in the host's or the server's words
 */

export const FEW = 4;
const POLL_MS = 2000;
const SLOWEST_POLL_MS = 15_000;
const LARGEST_TO_PLAY = 12e6; // bytes
const FAILURES_UNTOLD = 2; // a server that restarts is soon back

export const recordUri = (/** @type {Picture} */ image) => `agnes://history/${image.id}`;
export const fileUri = (/** @type {Picture} */ image) =>
  `${recordUri(image)}/${image.export ? `exports/${image.export}` : "image"}`;

/** @type {(image: Picture) => Promise<Picture>} */
export async function readRecord(image) {
  return JSON.parse((await read(`${recordUri(image)}?language=${document.documentElement.lang}`)).text);
}

/** @type {(image: Omit<Picture, "id">) => Slot} */
export const slotFor = (image) => ({ image: { id: "", ...image } });

/** @type {(content: {type: string, text?: string, data?: string, mimeType?: string}[]) => Slot[]} */
export function slotsOf(content) {
  const text = content.find((block) => block.type === "text")?.text ?? "";
  /** @type {Slot[]} */
  let found;
  try {
    found = JSON.parse(text).images.map(slotFor);
  } catch {
    return [slotFor({ status: "failed", error: { message: text } })]; // a refusal, which comes in plain words
  }
  const blocks = content.filter(({ type }) => type === "image");
  const previews = blocks.map(({ mimeType, data }) => asDataUri({ mimeType, blob: data }));
  const ready = found.filter(({ image }) => isReady(image));
  const makers = new Set(found.map(({ image }) => `${image.provider} ${image.model}`));
  // For many images or models the one preview is a contact sheet, and each picture is read on its own instead.
  if (found.length <= FEW && makers.size === 1 && previews.length === ready.length) {
    for (const [index, slot] of ready.entries()) slot.preview = previews[index];
  } else if (previews.length && ready.some(({ image }) => !image.id)) {
    // But in the results that older chats have saved, exports of the user's own files have no id to read them by.
    const notes = [...new Set(ready.flatMap(({ image }) => image.notes ?? []))];
    const sheet = slotFor({ status: "done", subject: t("card.files", { count: ready.length }), notes });
    return [{ ...sheet, preview: previews[0] }, ...found.filter((slot) => !ready.includes(slot))];
  }
  return found;
}

/**
 * Reads each image until it is finished, however long the server is away. By resources rather than `get_images`, which
 * would count as handing the images to the model, which has not seen them.
 * @type {(slots: Slot[], onChange: (slot: Slot) => void, signal: AbortSignal) => Promise<void>}
 */
export async function follow(slots, onChange, signal) {
  let left = slots.filter(({ image }) => image.id);
  for (let failures = 0; left.length && !signal.aborted; ) {
    const unread = [];
    for (const slot of left) {
      if (!(await refreshed(slot, failures >= FAILURES_UNTOLD))) unread.push(slot);
      if (signal.aborted) return;
      onChange(slot);
    }
    failures = unread.length ? failures + 1 : 0;
    left = [...new Set([...unread, ...left.filter(({ current }) => !current)])];
    await new Promise((resolve) => setTimeout(resolve, Math.min(SLOWEST_POLL_MS, POLL_MS * (failures || 1))));
  }
}

/** @param {Picture} image */
function moves({ animated, format, missing, bytes = 0 }) {
  return (animated || format === "gif") && !missing && bytes <= LARGEST_TO_PLAY;
}

/**
 * A result is worded for the model, and may be long past when a chat is opened again. So its record is read anew.
 * @type {(slot: Slot, tellOfFailure: boolean) => Promise<boolean>} false if it has to be tried again
 */
async function refreshed(slot, tellOfFailure) {
  try {
    // An image's record and preview are those of its main file, and say nothing of an export.
    if (!slot.current && !slot.image.export) slot.image = await readRecord(slot.image);
    const { image } = slot;
    Object.assign(slot, { current: !isOpen(image), trouble: undefined });
    if (isReady(image) && moves(image) && !slot.isPlaying) {
      Object.assign(slot, { preview: asDataUri(await readFile(fileUri(image))), isPlaying: true });
    } else if (isReady(image) && !slot.preview) {
      const isReadWhole = image.export && !isDocument(image);
      slot.preview = asDataUri(await (isReadWhole ? readFile(fileUri(image)) : read(`${recordUri(image)}/preview`)));
    }
  } catch (error) {
    if (isUnsupported(error)) Object.assign(slot, { current: true, trouble: "unreadable" });
    else if (isNotFound(error)) Object.assign(slot, { current: true, image: { ...slot.image, status: "forgotten" } });
    else {
      if (tellOfFailure) Object.assign(slot, { trouble: "unreachable", why: /** @type {Error} */ (error).message });
      return false;
    }
  }
  return true;
}

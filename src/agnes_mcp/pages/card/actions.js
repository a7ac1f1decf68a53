// What the card asks its host to do with an image.

import { fileName, t } from "../shared/words.js";
import { readFile, request } from "./host.js";
import { fileUri } from "./slots.js";

/** @param {Picture} image */
export async function download(image) {
  const resource = { uri: `file:///${encodeURIComponent(fileName(image.path))}`, ...(await readFile(fileUri(image))) };
  if ((await request("ui/download-file", { contents: [{ type: "resource", resource }] })).isError) throw new Error();
}

export const reveal = (/** @type {Picture} */ image) => request("agnes/reveal", { uri: fileUri(image) });

/**
 * The edit goes into the chat as the user's message, so the model knows of it and its result gets a card of its own.
 * @type {(image: Picture, edit: Edit) => Promise<string>} what to tell the user
 */
export async function handBack(image, { change, ratio, mask: area }) {
  const id = image.export || !image.id ? image.path : image.id;
  const mask = area?.startsWith("data:") ? await nameOfMask(area) : area;
  const values = { id, change, mask, ratio };
  const text = ratio ? t("card.extend", values) : mask ? t("card.editArea", values) : t("card.editAll", values);
  const _meta = { "agnes/edit": { image: id, change, mask, ratio } };
  const message = { role: "user", content: [{ type: "text", text }], _meta };
  const { isError } = await request("ui/message", message).catch(() => ({ isError: true }));
  return isError ? t("card.unsent", { message: text }) : t("card.sent");
}

/**
 * No model could copy a whole picture into its call, so the server keeps it under a short name.
 * @param {string} mask
 */
async function nameOfMask(mask) {
  const result = await request("tools/call", { name: "keep_mask", arguments: { mask } }).catch(() => undefined);
  if (!result || result.isError) throw new Error(t("card.maskUnkept"));
  return /** @type {string} */ (JSON.parse(result.content[0].text).mask);
}

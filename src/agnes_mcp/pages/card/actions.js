// What the card asks its host to do with an image.

import { fileName, t } from "../shared/words.js";
import { readFile, request } from "./host.js";
import { fileUri, readRecord } from "./slots.js";

/** @param {Picture} image */
export async function download(image) {
  // Hosts take the name from the address as it stands, so only what would end or garble that is replaced.
  const resource = {
    uri: `file:///${fileName(image.path).replace(/[%?#]/g, "_")}`,
    ...(await readFile(fileUri(image))),
  };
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
  const { provider, model } = await makerOf(image);
  const values = { id: provider ? t("card.madeBy", { id, provider, model }) : id, change, mask, ratio };
  const text = ratio ? t("card.extend", values) : mask ? t("card.editArea", values) : t("card.editAll", values);
  const _meta = { "agnes/edit": { image: id, change, mask, ratio, provider, model } };
  const message = { role: "user", content: [{ type: "text", text }], _meta };
  const { isError } = await request("ui/message", message).catch(() => ({ isError: true }));
  return isError ? t("card.unsent", { message: text }) : t("card.sent");
}

/**
 * An edit goes to the model that made the picture. An export's result does not name that, but its image's record does.
 * @type {(image: Picture) => Promise<{provider?: string, model?: string}>}
 */
async function makerOf(image) {
  const record = image.provider || !image.id ? image : await readRecord(image).catch(() => image);
  return record.provider === "placeholder" ? {} : record;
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

// The viewer's panel: an image's record, and all that can be done with it.

import { h, icon } from "../shared/dom.js";
import { isDocument, isOpen, isReady } from "../shared/status.js";
import { dateAndTime, dotted, fileName, money, t } from "../shared/words.js";
import {
  again,
  askToDelete,
  askToReword,
  cancel,
  downloadAll,
  linkTo,
  retryDownload,
  tellIfStillUnfetched,
} from "./actions.js";
import { api, chargeFor, fileUrl, nameOfFile } from "./api.js";
import { button, fileFacts, shortenedName, toast, toggle } from "./controls.js";
import { announce } from "./events.js";
import { askToExport } from "./exporting.js";
import { askForLayers } from "./layers.js";
import { memberList } from "./members.js";
import { groupOf, isASheet, isFull, isUpload, recordOf, refresh, refusals } from "./records.js";
import { ofImage, thumbnail } from "./references.js";
import { standing, versions } from "./standing.js";
import { nameOf, starButton } from "./tile.js";

/** @typedef {{show(id: string): void, close(): void}} Moves */

/** @type {Map<string, boolean>} by the file's place, or by the id of an image that has no picture yet */
const choices = new Map();
const keyOf = (/** @type {Picture} */ record) => (record.status === "done" && record.place) || record.id;

/**
 * Whether a new take, an edit or other words replace its file. A picture of the user's own is not replaced unasked.
 * Nor does a failure of some time ago replace the file, which may have changed since.
 * @param {Picture} record
 */
export function replacesItsFile(record) {
  if (!record.place) return isASheet(record.id); // whose cells may have files
  return choices.get(keyOf(record)) ?? (record.status === "done" && Boolean(record.provider || record.layers));
}

/** @type {(from: Picture, to: string) => void} so that another try, if this one fails, does the same */
export const passOnTheChoice = (from, to) => void choices.set(to, replacesItsFile(from));

/** Where its picture is read from: the original has to do if its own file is gone. */
export const pictureOf = (/** @type {Picture} */ { id, missing }) => fileUrl(id, missing ? "restored" : undefined);

/** @type {(record: Picture, moves: Moves) => Child} */
export function details(record, moves) {
  if (record.status === "forgotten") return h("p.prompt", t("status.forgotten"));
  if (isUpload(record.id)) {
    const free = h(".actions.grid", finishing(record, moves));
    return [h("p.prompt", record.subject), h("small", fileFacts(record)), free, h("small", t("viewer.upload"))];
  }
  const group = groupOf(record.id);
  const title = record.is_a_cell || record.is_an_export || isASheet(record.id) ? nameOf(record) : record.prompt;
  return [
    h("p.prompt", title ?? nameOf(record)),
    h("p.problem", refusals.get(record.id)),
    record.error && h("p.problem", record.error.message),
    record.restorable && h("p.note", t("viewer.restored", { name: fileName(record.path) })),
    actions(record, moves),
    record.place && !isOpen(record) && !isDocument(record) && replacing(record),
    record.place && isReady(record) && standing(record, moves.show),
    record.notes?.map((note) => h("p.note", note)),
    versions(record, moves.show),
    group && memberList(group, record.id, moves.show),
    files(record, moves),
    relatives(t("viewer.parents"), record.parents, moves),
    relatives(t("viewer.earlierTake"), record.redo_of && !record.versions?.[1] ? [record.redo_of] : undefined, moves),
    relatives(t("viewer.children"), record.children, moves),
    isFull(record) && facts(record),
  ];
}

/** @param {Picture} record */
function replacing(record) {
  const name = nameOfFile(record.place, record.project);
  const element = toggle("replaces", t("file.replaces", { name }), replacesItsFile(record));
  element.oninput = ({ target }) => choices.set(keyOf(record), /** @type {HTMLInputElement} */ (target).checked);
  return element;
}

/** @type {(record: Picture, moves: Moves) => Child} the free things to do with a picture */
function finishing(record, { show }) {
  const exporting = (/** @type {Values} */ start) => () => askToExport([record.id], show, start);
  const edit = () => announce("compose", { values: {}, references: [ofImage(record.id)] });
  return [
    button(t("viewer.export"), exporting({}), { symbol: "export" }),
    button(t("layers.title"), () => askForLayers(record, replacesItsFile(record), show), { symbol: "words" }),
    button(t("viewer.cutOut"), exporting({ background: "transparent" }), { symbol: "cut" }),
    button(t("viewer.edit"), edit, { symbol: "edit" }),
  ];
}

/** @type {typeof details} */
function actions(record, moves) {
  const [{ id, status, prompt = "", resumable }, { show, close }, hasAFile] = [record, moves, isReady(record)];
  const reveal = () => api("POST", `/history/${id}/reveal${record.missing ? "?file=original" : ""}`);
  const copy = () => navigator.clipboard.writeText(prompt).then(() => toast(t("viewer.copied")));
  /** @param {string} made */
  function showNew(made) {
    passOnTheChoice(record, made);
    show(made);
  }
  async function another() {
    const [made] = await again([id], replacesItsFile(record));
    if (made) showNew(made);
    if (made === id && resumable) await tellIfStillUnfetched(id); // its link is tried once more before it is bought anew
  }
  const reword = () => askToReword(record, replacesItsFile(record), showNew);
  const canReword = isFull(record) && !isOpen(record) && record.provider && !isASheet(id);
  const download = { href: pictureOf(record), download: fileName(record.path) };
  const downloader = record.is_an_atlas
    ? button(t("viewer.downloadAtlas"), () => downloadAll([id]), { symbol: "download", kind: "primary" })
    : h("a.button.primary", download, icon("download"), t("app.download"));
  return h(
    ".actions.grid",
    hasAFile && h(".main", downloader, starButton(id)),
    resumable && button(t("viewer.resume"), () => retryDownload(id), { symbol: "download", kind: "primary main" }),
    hasAFile && !isDocument(record) && finishing(record, moves),
    status === "queued" && button(t("app.cancel"), () => cancel(id), { symbol: "close" }),
    !isOpen(record) &&
      record.provider &&
      button(dotted(t("viewer.again"), chargeFor([record])), another, { symbol: "again" }),
    canReword && button(t("viewer.reword"), reword, { symbol: "edit" }),
    isFull(record) && prompt && button(t("viewer.copy"), copy, { symbol: "copy" }),
    hasAFile && button(t("app.reveal"), reveal, { symbol: "folder" }),
    !isOpen(record) &&
      !record.is_the_users_own &&
      button(t("app.delete"), () => askToDelete([id], close), { symbol: "delete", kind: "risky" }),
  );
}

/** @type {typeof details} the files that show its picture */
function files(record, { show }) {
  /** @param {SavedFile & {id: string}} file */
  function row(file) {
    const attributes = { "aria-pressed": String(file.id === record.id), onclick: () => show(file.id) };
    const detail = file.missing ? t("mark.missing") : fileFacts(file);
    return h(
      "li",
      h("button", { ...attributes, disabled: file.missing }, shortenedName(file.path), h("small", detail)),
    );
  }
  const members = groupOf(record.id)?.members ?? [];
  const exports = (record.exports ?? []).filter(
    ({ id, is_elsewhere }) => id === record.id || !(is_elsewhere || members.includes(id)),
  );
  const own = record.path && !exports.some(({ id }) => id === record.id) ? [record] : [];
  const rows = [...own, ...exports].map(row);
  const link = { href: fileUrl(record.id, "original"), download: fileName(record.original) };
  const original =
    record.original && h("li", h("a", link, shortenedName(record.original), h("small", t("viewer.original"))));
  return (rows.length > 1 || original) && h("section", h("h3", t("viewer.files")), h("ul.files", rows, original));
}

/** @type {(title: string, ids: string[] | undefined, moves: Moves) => Child} */
function relatives(title, ids, { show }) {
  /** @param {string} id */
  async function visit(id) {
    await refresh([id]);
    if (recordOf(id).status === "forgotten") toast(t("status.forgotten"));
    else show(id);
  }
  const link = (/** @type {string} */ id) =>
    h("button", { "aria-label": id, title: id, onclick: () => visit(id) }, thumbnail(ofImage(id)));
  return ids && h("section", h("h3", title), h(".relatives", ids.map(link)));
}

/** @param {Picture} record */
function facts(record) {
  const { request = {}, usage = {}, attempts = [], duration_seconds: seconds, cost } = record;
  const asked = dotted(
    request.size,
    request.ratio,
    request.quality && `${t("choice.quality")} ${t(`quality.${request.quality}`)}`,
    request.background === "transparent" && t("choice.transparent"),
    request.fit && t("easel.extend"),
    request.seed !== undefined && `${t("fact.seed")} ${request.seed}`,
  );
  const pasted = (/** @type {string} */ source) => (source.startsWith("upload:") ? t("references.pasted") : source);
  /** @type {[string, Child][]} */
  const rows = [
    [t("fact.id"), record.id],
    [t("fact.created"), dateAndTime(record.created)],
    [t("fact.file"), fileFacts(record)],
    [t("fact.path"), record.path],
    [t("nav.project"), record.project],
    [t("choice.provider"), record.provider],
    [t("choice.model"), record.model],
    [t("fact.cost"), cost && dotted(money(cost.amount, cost.currency), cost.estimated && t("fact.byItsPrice"))],
    [t("fact.request"), asked],
    [t("references.title"), record.references?.map(pasted).join("\n")],
    [t("fact.duration"), seconds !== undefined && t("fact.took", { seconds, attempts: attempts.length })],
    [t("fact.revised"), record.revised_prompt],
    [t("fact.usage"), typeof usage.total_tokens === "number" && t("fact.tokens", { count: usage.total_tokens })],
    [t("fact.link"), record.link && linkTo(record.link)],
    [t("fact.key"), record.key_source],
  ];
  return h(
    "dl",
    rows.map(([name, value]) => value && [h("dt", name), h("dd", value)]),
  );
}

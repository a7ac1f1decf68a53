// The viewer's panel: an image's record, and all that can be done with it.

import { fill, h, icon } from "../shared/dom.js";
import { isDocument, isOpen, isReady } from "../shared/status.js";
import { dotted, fileName, money, t } from "../shared/words.js";
import {
  again,
  askToDelete,
  askToRedo,
  askToReword,
  cancel,
  downloadAll,
  hasFailed,
  linkTo,
  retryDownload,
  tellIfStillUnfetched,
  withPictures,
} from "./actions.js";
import { api, chargeFor, fileUrl } from "./api.js";
import { button, fileFacts, shortenedName, toast } from "./controls.js";
import { announce } from "./events.js";
import { askToExport } from "./exporting.js";
import { follow, followAll, isCut, isFull, isUpload, membersOf, recordOf, refresh, refusals } from "./records.js";
import { ofImage, thumbnail } from "./references.js";
import { starButton, titleOf } from "./tile.js";

/**
 * @typedef {SavedFile & {which?: string, source: string}} File one of a record's, with its names for reading and for editing it
 * @typedef {{show(id: string, path?: string): void, close(): void}} Moves
 */

/** @type {(record: Picture) => File[]} the image's own first */
function filesOf(record) {
  const exports = (record.exports ?? []).map((file, index) => ({
    ...file,
    which: String(index + 1),
    source: `agnes://history/${record.id}/exports/${index + 1}`,
  }));
  const own = {
    ...record,
    missing: !isReady(record),
    which: record.missing ? "restored" : undefined,
    source: record.id,
  };
  if (isUpload(record.id)) return [{ ...own, path: record.subject }];
  const shownElsewhere = [record.path, ...(record.group?.members ?? []).map((id) => recordOf(id).path)];
  return record.path ? [own, ...exports.filter(({ path }) => !shownElsewhere.includes(path))] : exports;
}

/** @type {(record: Picture, path?: string) => File | undefined} */
export function fileShown(record, path) {
  const present = filesOf(record).filter(({ missing }) => !missing);
  return present.find((file) => file.path === path) ?? (isReady(record) ? present[0] : undefined);
}

/** @type {(record: Picture, file: File | undefined, moves: Moves) => Child} */
export function details(record, file, moves) {
  if (record.status === "forgotten") return h("p.prompt", t("status.forgotten"));
  if (isUpload(record.id))
    return [h("p.prompt", record.subject), h("small", fileFacts(record)), ownPhoto(record, moves)];
  return [
    h("p.prompt", (record.group?.kind === "sheet" && record.subject) || (record.prompt ?? fileName(record.path))),
    h("p.problem", refusals.get(record.id)),
    record.error && h("p.problem", record.error.message),
    record.restorable && h("p.note", t("viewer.restored", { name: fileName(record.path) })),
    actions(record, file, moves),
    record.notes?.map((note) => h("p.note", note)),
    record.group && group(record.group, record.id, moves),
    files(record, file, moves),
    relatives(t("viewer.parents"), record.parents, moves),
    relatives(t("viewer.earlierTake"), record.redo_of ? [record.redo_of] : undefined, moves),
    relatives(t("viewer.children"), record.children, moves),
    isFull(record) && facts(record, file ?? record),
  ];
}

/** @type {(record: Picture, file: File | undefined, moves: Moves) => Child} the free things to do with a picture */
function finishing({ id }, shown, { show }) {
  /** @param {Values} [start] */
  const exporting = (start) => () => askToExport([id], (written) => show(written.id, written.path), { shown, start });
  const reference =
    shown && shown.source !== id
      ? { source: shown.source, label: fileName(shown.path), thumbnail: fileUrl(id, shown.which) }
      : ofImage(id);
  const edit = () => announce("compose", { values: {}, references: [reference] });
  return [
    button(t("viewer.export"), exporting(), { symbol: "export" }),
    button(t("viewer.cutOut"), exporting({ background: "transparent" }), { symbol: "cut" }),
    button(t("viewer.edit"), edit, { symbol: "edit" }),
  ];
}

/** @type {(record: Picture, moves: Moves) => Child} */
const ownPhoto = (record, moves) => [
  h(".actions.grid", finishing(record, undefined, moves)),
  h("small", t("viewer.upload")),
];

/** @type {(group: Group, shown: string, moves: Moves) => Child} */
function group(group, shown, { show }) {
  /** @param {string} id */
  function link(id) {
    const element = h("button", { type: "button", "aria-pressed": String(id === shown), onclick: () => show(id) });
    follow(element, id, (record) => {
      element.title = element.ariaLabel = record.subject ?? record.prompt ?? id;
      fill(element, isReady(record) ? thumbnail(ofImage(id)) : isOpen(record) ? h("i.spinner") : icon("warning"));
    });
    return element;
  }
  const whole = group.kind === "sheet" ? [group.id] : [];
  const actions = h(
    ".actions.grid",
    groupActions(group, (written) => show(written.id, written.path)),
  );
  return h(
    "section.members",
    h("h3", titleOf(group)),
    !isCut(group) && h("p.problem", t("group.uncut")),
    h(".relatives", [...whole, ...membersOf(group)].map(link)),
    actions,
  );
}

/** @type {(group: Group, show: (file: Picture) => void) => Child} */
export function groupActions(group, show) {
  const pictures = () => withPictures(membersOf(group));
  const failed = () => membersOf(group).filter(hasFailed);
  const exporter = button(t("group.export"), () => askToExport(pictures(), show), { symbol: "export" });
  const zipper = button(t("group.download"), () => downloadAll(pictures()), { symbol: "download" });
  const retry = button(t("group.retry"), () => askToRedo(group.kind === "sheet" ? [group.id] : failed()), {
    symbol: "again",
  });
  followAll(retry, group.members, (members) => {
    exporter.disabled = zipper.disabled = members.some(isOpen); // or a deck would lack a slide
    retry.hidden = !failed().length && isCut(group);
    exporter.hidden = zipper.hidden = !isCut(group);
  });
  return [exporter, zipper, retry];
}

/** @type {typeof details} */
function actions(record, file, { show, close }) {
  const { id, status, prompt = "" } = record;
  const onDisk = file?.which === "restored" ? "original" : file?.which;
  const reveal = () => api("POST", `/history/${id}/reveal${onDisk ? `?file=${onDisk}` : ""}`);
  const copy = () => navigator.clipboard.writeText(prompt).then(() => toast(t("viewer.copied")));
  async function another() {
    const [made] = await again([id]);
    if (made) show(made);
    if (made === id && canResume) await tellIfStillUnfetched(id); // its link is tried once more before it is bought anew
  }
  const download = file && { href: fileUrl(id, file.which), download: fileName(file.path) };
  const canReword = isFull(record) && !isOpen(record) && record.provider && record.group?.id !== id;
  const downloader =
    record.is_an_atlas && file?.source === id
      ? button(t("viewer.downloadAtlas"), () => downloadAll([id]), { symbol: "download", kind: "primary" })
      : download && h("a.button.primary", download, icon("download"), t("viewer.download"));
  const canResume = record.error && (record.link || record.task);
  return h(
    ".actions.grid",
    downloader && h(".main", downloader, starButton(id)),
    canResume && button(t("viewer.resume"), () => retryDownload(id), { symbol: "download", kind: "primary main" }),
    file && !isDocument(file) && finishing(record, file, { show, close }),
    status === "queued" && button(t("app.cancel"), () => cancel(id), { symbol: "close" }),
    !isOpen(record) &&
      record.provider &&
      button(dotted(t("viewer.again"), chargeFor([record])), another, { symbol: "again" }),
    canReword && button(t("viewer.reword"), () => askToReword(record, show), { symbol: "edit" }),
    isFull(record) && prompt && button(t("viewer.copy"), copy, { symbol: "copy" }),
    file && button(t("viewer.reveal"), reveal, { symbol: "folder" }),
    !isOpen(record) && button(t("app.delete"), () => askToDelete([id], close), { symbol: "delete", kind: "risky" }),
  );
}

/** @type {typeof details} */
function files(record, shown, { show }) {
  /** @type {(file: File, index: number) => HTMLElement} */
  function row(file, index) {
    const attributes = {
      type: "button",
      disabled: file.missing,
      "aria-pressed": String(file.path === shown?.path),
      onclick: () => show(record.id, index || !record.path ? file.path : undefined),
    };
    const detail = file.missing ? t("status.missing") : fileFacts(file);
    return h("li", h("button", attributes, shortenedName(file.path), h("small", detail)));
  }
  const link = { href: fileUrl(record.id, "original"), download: fileName(record.original) };
  const original =
    record.original && h("li", h("a", link, shortenedName(record.original), h("small", t("viewer.original"))));
  const rows = filesOf(record).map(row);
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
    h("button", { type: "button", "aria-label": id, title: id, onclick: () => visit(id) }, thumbnail(ofImage(id)));
  return ids && h("section", h("h3", title), h(".relatives", ids.map(link)));
}

/** @type {(record: Picture, file: SavedFile) => HTMLElement} */
function facts(record, file) {
  const { request = {}, usage = {}, attempts = [], duration_seconds: seconds, cost } = record;
  const created = new Date(record.created ?? 0);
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
    [
      t("fact.created"),
      created.toLocaleString(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" }),
    ],
    [t("fact.file"), fileFacts(file)],
    [t("fact.path"), file.path],
    [t("gallery.project"), record.project],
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

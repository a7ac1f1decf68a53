// What can be done with images, whether one is open or many are selected. Exporting has a file of its own.

import { fill, h, listOf } from "../shared/dom.js";
import { isOpen, isReady } from "../shared/status.js";
import { dotted, t } from "../shared/words.js";
import { api, chargeFor, send } from "./api.js";
import { field, toast, toggle } from "./controls.js";
import { announce } from "./events.js";
import { ask, valuesOf } from "./forms.js";
import { buy, finished, forget, recordOf, refresh } from "./records.js";

const CELLS_ON_A_SHEET = 9;

/** @type {(ids: string[]) => {ids: string}} as one text, which may hold any number */
const listed = (ids) => ({ ids: ids.join(",") });

/** @type {(ids: string[], starred: boolean) => Promise<void>} */
export async function star(ids, starred) {
  await api("POST", "/stars", { ...listed(ids), starred });
  await refresh(ids);
  announce("starred");
}

/** @param {string} id */
export async function cancel(id) {
  await api("POST", "/cancel", listed([id]));
  await refresh([id]);
}

/** @param {string} id */
export async function retryDownload(id) {
  await api("POST", "/resume", listed([id]));
  await tellIfStillUnfetched(id);
}

/**
 * A second failure reads just like the first, so it is pointed out.
 * @param {string} id
 */
export async function tellIfStillUnfetched(id) {
  if ((await finished(id)).error?.code === "download") toast(t("viewer.failedAgain"), "bad");
}

/**
 * The viewer then shows the new image, whose own Again is under the second click of a double one.
 * @type {(ids: string[], overwrite: boolean) => Promise<string[]>}
 */
export const again = (ids, overwrite) => buy("/again", { ...listed(ids), overwrite }, "again");

/** Whether it has no picture, or not the one that was asked for. */
export const hasFailed = (/** @type {string} */ id) =>
  ["failed", "cancelled"].includes(recordOf(id).status) || Boolean(recordOf(id).incomplete);

/** @type {(ids: string[], done?: () => void) => Promise<void>} */
export async function askToRedo(ids, done) {
  await refresh(ids);
  const failed = ids.filter(hasFailed);
  const isMixed = failed.length > 0 && failed.length < ids.length;
  const chosen = (/** @type {Values} */ { only }) => (only === "true" ? failed : ids);
  const charge = h("p.note");
  const { form } = ask(
    {
      title: t("redo.title", { count: ids.length }),
      action: t("create.generate"),
      work: (values) => again(chosen(values), values.overwrite === "true").then(done),
    },
    h("p", t("redo.text")),
    isMixed && toggle("only", t("redo.onlyFailed", { count: failed.length }), true),
    ids.some((id) => recordOf(id).place && !hasFailed(id)) && toggle("overwrite", t("redo.overwrite"), true),
    charge,
  );
  form.oninput = () => {
    const records = chosen(valuesOf(form)).map(recordOf);
    const [cells, others] = [true, false].map((isACell) => records.filter((it) => Boolean(it.is_a_cell) === isACell));
    const sheets = cells.filter((_, index) => index % CELLS_ON_A_SHEET === 0);
    const paid = [...sheets, ...others].filter((record) => chargeFor([record]));
    const remarks = [
      cells.length > 1 && t("redo.sheets", { count: cells.length, sheets: sheets.length }),
      paid.length && t("redo.paid", { count: paid.length, charge: chargeFor(paid) }),
    ];
    fill(charge, remarks.filter(Boolean).join(" "));
  };
  form.dispatchEvent(new Event("input"));
}

/** @type {(record: Picture, overwrite: boolean, show: (id: string) => void) => void} */
export function askToReword(record, overwrite, show) {
  /** @param {Values} values */
  async function work({ prompt }) {
    if (!prompt.trim()) throw new Error(t("reword.empty"));
    const [made] = await buy("/again", { ...listed([record.id]), prompt, overwrite });
    if (made) show(made);
  }
  ask(
    { title: t("viewer.reword"), action: dotted(t("create.generate"), chargeFor([record])), work },
    field(t("create.prompt"), h("textarea", { name: "prompt", rows: 5, value: record.prompt }), t("reword.hint")),
  );
}

/**
 * Those that have a picture. The user is told of any others, which are left out.
 * @param {string[]} ids
 */
export function withPictures(ids) {
  const ready = ids.filter((id) => isReady(recordOf(id)) && !(recordOf(id).incomplete && recordOf(id).group));
  if (!ready.length) throw new Error(t("selection.noPictures"));
  if (ready.length < ids.length) toast(t("selection.leftOut", { count: ids.length - ready.length }), "long");
  return ready;
}

/** @type {(ids: string[], group?: Group) => Promise<void>} with the set that they are, if they are one */
export async function downloadAll(ids, group) {
  const zip = await send("POST", "/archive", { ...listed(ids), numbered: group?.kind === "series" });
  const href = URL.createObjectURL(await zip.blob());
  h("a", { href, download: "agnes-images.zip" }).click();
  setTimeout(URL.revokeObjectURL, 60_000, href);
}

/**
 * A provider's link may be anything, so only a web address becomes one to click.
 * @param {string} link
 */
export function linkTo(link) {
  return /^https?:\/\//.test(link) ? h("a", { href: link, target: "_blank", rel: "noreferrer" }, link) : link;
}

/** @type {(selected: string[], done: () => void, takes?: string[]) => Promise<void>} a set's earlier `takes` go too */
export async function askToDelete(selected, done, takes = []) {
  await refresh(takes);
  const hasEnded = (/** @type {string} */ id) => !isOpen(recordOf(id));
  const [count, ids] = [selected.filter(hasEnded).length, [...new Set([...selected, ...takes])].filter(hasEnded)];
  if (!count) throw new Error(t("delete.unfinished"));
  /** @type {{files: string[], changed: string[], unfetched: string[], pasted: number, shared?: number}} */
  const plan = await api("POST", "/delete/plan", listed(ids));
  /** @param {Values} values */
  async function work({ files = "false" }) {
    const { changed, unseen = [] } = await api("POST", `/delete?files=${files}`, { ...listed(ids), only: plan.files });
    done();
    forget(ids);
    const kept = files === "true" ? [...changed, ...unseen] : [];
    if (kept.length) toast(t("delete.kept", { paths: kept.join(", ") }), "long");
  }
  const title = count > 1 ? t("delete.many", { count }) : t("delete.title");
  ask(
    { title, action: t("app.delete"), danger: true, work },
    h("p", t("delete.text")),
    count < selected.length && h("p.note", t("delete.unfinished")),
    plan.unfetched.length && h(".problem", t("delete.unfetched"), listOf(".paths", plan.unfetched.map(linkTo))),
    plan.shared && h("p.note", t("delete.shared")),
    plan.pasted && h("p.note", t("delete.pasted", { count: plan.pasted })),
    plan.files.length && h("div", toggle("files", t("delete.files")), listOf(".paths", plan.files)),
    plan.changed.length && h(".note", t("delete.changed"), listOf(".paths", plan.changed)),
  );
}

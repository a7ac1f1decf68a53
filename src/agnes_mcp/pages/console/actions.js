// What can be done with images, whether one is open or many are selected. Exporting has a file of its own.

import { fill, h } from "../shared/dom.js";
import { isOpen, isReady } from "../shared/status.js";
import { dotted, t } from "../shared/words.js";
import { api, chargeFor, send } from "./api.js";
import { field, pathList, toast, toggle } from "./controls.js";
import { announce } from "./events.js";
import { ask, valuesOf } from "./forms.js";
import { buy, finished, forget, recordOf, refresh } from "./records.js";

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
 * @param {string[]} ids
 */
export const again = (ids) => buy("/again", listed(ids), "again");

export const hasFailed = (/** @type {string} */ id) => ["failed", "cancelled"].includes(recordOf(id).status);

/** @type {(ids: string[], done?: () => void) => void} */
export function askToRedo(ids, done) {
  const failed = ids.filter(hasFailed);
  const isMixed = failed.length > 0 && failed.length < ids.length;
  const chosen = (/** @type {Values} */ { only }) => (only === "true" ? failed : ids);
  const charge = h("p.note");
  const { form } = ask(
    {
      title: t("redo.title", { count: ids.length }),
      action: t("create.generate"),
      work: (values) => again(chosen(values)).then(done),
    },
    h("p", t("redo.text")),
    isMixed && toggle("only", t("redo.onlyFailed", { count: failed.length }), true),
    charge,
  );
  form.oninput = () => {
    const paid = chosen(valuesOf(form))
      .map(recordOf)
      .filter((record) => chargeFor([record]));
    fill(charge, paid.length && t("redo.paid", { count: paid.length, charge: chargeFor(paid) }));
  };
  form.dispatchEvent(new Event("input"));
}

/** @type {(record: Picture, show: (id: string) => void) => void} */
export function askToReword(record, show) {
  /** @param {Values} values */
  async function work({ prompt }) {
    if (!prompt.trim()) throw new Error(t("reword.empty"));
    const [made] = await buy("/again", { ...listed([record.id]), prompt });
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
  const ready = ids.filter((id) => isReady(recordOf(id)));
  if (!ready.length) throw new Error(t("selection.noPictures"));
  if (ready.length < ids.length) toast(t("selection.leftOut", { count: ids.length - ready.length }), "long");
  return ready;
}

/** @param {string[]} ids of images, or the addresses of exports */
export async function downloadAll(ids) {
  const href = URL.createObjectURL(await (await send("POST", "/archive", listed(ids))).blob());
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

/** @type {(selected: string[], done: () => void) => Promise<void>} */
export async function askToDelete(selected, done) {
  const ids = selected.filter((id) => !isOpen(recordOf(id)));
  if (!ids.length) throw new Error(t("delete.unfinished"));
  /** @type {{files: string[], changed: string[], unfetched: string[], pasted: number}} */
  const plan = await api("POST", "/delete/plan", listed(ids));
  /** @param {Values} values */
  async function work({ files = "false" }) {
    const { changed, unseen = [] } = await api("POST", `/delete?files=${files}`, { ...listed(ids), only: plan.files });
    done();
    forget(ids);
    const kept = files === "true" ? [...changed, ...unseen] : [];
    if (kept.length) toast(t("delete.kept", { paths: kept.join(", ") }), "long");
  }
  const title = ids.length > 1 ? t("delete.many", { count: ids.length }) : t("delete.title");
  ask(
    { title, action: t("app.delete"), danger: true, work },
    h("p", t("delete.text")),
    ids.length < selected.length && h("p.note", t("delete.unfinished")),
    plan.unfetched.length && h(".problem", t("delete.unfetched"), pathList(plan.unfetched.map(linkTo))),
    plan.pasted && h("p.note", t("delete.pasted", { count: plan.pasted })),
    plan.files.length && h("div", toggle("files", t("delete.files")), pathList(plan.files)),
    plan.changed.length && h(".note", t("delete.changed"), pathList(plan.changed)),
  );
}

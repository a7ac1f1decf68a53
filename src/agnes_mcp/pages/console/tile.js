// One image in a grid, and what stands in for a picture that is not there.

import { fill, h, icon } from "../shared/dom.js";
import { redrawIfChanged } from "../shared/redrawing.js";
import { isOpen, isReady } from "../shared/status.js";
import { dotted, fileName, money, pixels, t } from "../shared/words.js";
import { cancel, star } from "./actions.js";
import { chargeFor, connection, fileUrl, previewUrl } from "./api.js";
import { button } from "./controls.js";
import { follow, followAll, membersOf, recordOf, refusals } from "./records.js";

const LARGEST_TO_PLAY = 4e6; // bytes

/** @type {(record: Picture) => [title: string, detail?: string]} */
function stateOf(record) {
  const { status, error, wait, attempts = [] } = record;
  if (isOpen(record) && refusals.has(record.id)) return [t("status.unknown"), refusals.get(record.id)];
  if (isOpen(record) && connection.trouble) return [t("status.unknown"), t("tile.unreachable")];
  if (record.missing && !isReady(record)) return [t("mark.missing"), t("app.fileGone")];
  if (error) return [t("status.failed"), t(`error.${error.code}`)];
  if (record.held_up) return [t("status.queued"), record.held_up];
  const started = status === "running" && attempts.at(-1)?.started;
  if (started) {
    const seconds = Math.max(0, Math.round((Date.now() - Date.parse(started)) / 1000));
    const again = attempts.length > 1 && t("tile.attempt", { number: attempts.length });
    return [t("status.running"), dotted(t("tile.seconds", { seconds }), again)];
  }
  return [t(`status.${status}`), wait && dotted(t(`wait.${wait.reason}`, { seconds: wait.seconds }), wait.quote)];
}

/** @param {Picture} record */
export function placard(record) {
  const [title, detail] = stateOf(record);
  const working = isOpen(record) && !connection.trouble && !refusals.has(record.id);
  const symbol = working
    ? h("i.spinner")
    : icon(record.missing ? "picture" : record.status === "cancelled" ? "close" : "warning");
  return h(`span.placard.${record.status}`, symbol, h("b", title), h("small", detail));
}

/** @param {string[]} ids */
export function starButton(...ids) {
  const finished = () => ids.map(recordOf).filter(({ status, provider }) => status === "done" && provider);
  const isStarred = () => finished().every(({ starred }) => starred);
  const work = () =>
    star(
      finished().map(({ id }) => id),
      !isStarred(),
    );
  const element = button(t("viewer.star"), work, { symbol: "star", only: true, kind: "star" });
  followAll(element, ids, () => {
    element.hidden = !finished().length;
    element.ariaPressed = String(isStarred());
  });
  return element;
}

/** @type {(file: {animated?: boolean, missing?: boolean, bytes?: number}) => boolean} whether its tile moves */
export function plays({ animated = false, missing, bytes = 0 }) {
  return animated && !missing && bytes < LARGEST_TO_PLAY && !matchMedia("(prefers-reduced-motion)").matches;
}

/** @param {Picture} record */
const pictureOf = (record) => (plays(record) ? `${fileUrl(record.id)}&version=${record.bytes}` : previewUrl(record));

/** @type {(record: Picture) => string} */
export const nameOf = ({ subject, prompt, path, is_an_export }) =>
  subject || (!is_an_export && prompt) || fileName(path);

/** @param {Group} group */
export function titleOf(group) {
  return dotted(
    t(`group.${group.kind}`, { count: membersOf(group).length }),
    group.folder && `${fileName(group.folder)}/`,
  );
}

/** @type {(record: Picture) => string} */
function fallbackOf({ instead_of, provider, ...record }) {
  const cost = record.cost ? money(record.cost.amount, record.cost.currency) : chargeFor([{ provider, ...record }]);
  return instead_of ? dotted(t("tile.fallback", { provider }), cost) : "";
}

/** @type {(frame: Element, sources: string[], otherwise?: Element) => void} */
function showIn(frame, sources, otherwise) {
  const pictures = () => sources.map((src) => h("img", { src, alt: "", decoding: "async" }));
  if (sources.length) redrawIfChanged(frame, sources, pictures);
  else redrawIfChanged(frame, [otherwise?.textContent], () => otherwise);
}

/** @type {(id: string, open: (event: MouseEvent) => void, ...more: Child[]) => HTMLElement} */
export function tile(id, open, ...more) {
  const frame = h("button.frame", { onclick: open });
  const caption = h("figcaption");
  const stop = button(t("app.cancel"), () => cancel(id), { kind: "stop" });
  const badge = h("small.badge");
  const element = h("figure.tile", { "data-id": id }, frame, badge, caption, stop, starButton(id), more);

  follow(element, id, (record) => {
    const name = nameOf(record);
    element.dataset.status = record.missing && !isReady(record) ? "missing" : record.status;
    frame.ariaLabel = `${name} (${stateOf(record)[0]})`;
    stop.hidden = record.status !== "queued";
    showIn(frame, isReady(record) ? [pictureOf(record)] : [], placard(record));
    const marks = [record.animated && t("create.animation"), record.missing && t("mark.missing"), fallbackOf(record)];
    fill(badge, isReady(record) && dotted(...marks));
    const facts = dotted(pixels(record), record.format?.toUpperCase(), record.model);
    fill(
      caption,
      h("span", name),
      record.incomplete
        ? h("small.bad", t("tile.incomplete"))
        : h("small", { title: dotted(record.provider, record.model) }, facts),
    );
  });
  return element;
}

/**
 * A set as one tile, with its first pictures.
 * @type {(group: Group, open: (event: MouseEvent) => void, ...more: Child[]) => HTMLElement}
 */
export function groupTile(group, open, ...more) {
  const frame = h("button.frame.mosaic", { onclick: open });
  const [badge, caption] = [h("small.badge"), h("figcaption")];
  const element = h("figure.tile", { "data-id": group.id }, frame, badge, caption, starButton(...group.members), more);
  followAll(element, group.members, (all) => {
    const records = all.filter(({ status }) => status !== "forgotten");
    const ready = records.filter((record) => isReady(record) && !record.incomplete);
    const name = records.map((record) => nameOf(record).replace(/\.(png|jpg|webp|avif|gif)$/, "")).join(" / ");
    frame.ariaLabel = `${titleOf(group)}: ${name}`;
    const warning = records[0]?.incomplete && h("span.placard", icon("warning"), t("tile.incomplete"));
    showIn(frame, ready.slice(0, 4).map(previewUrl), warning || (records[0] && placard(records[0])));
    const lacking = ready.length < records.length && t("group.ready", { ready: ready.length, count: records.length });
    fill(badge, titleOf(group));
    fill(
      caption,
      h("span", name),
      h("small", lacking || ready.map(fallbackOf).find(Boolean) || dotted(pixels(ready[0] ?? {}), ready[0]?.model)),
    );
  });
  return element;
}

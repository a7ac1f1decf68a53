// One image in a grid, and what stands in for a picture that is not there.

import { fill, h, icon } from "../shared/dom.js";
import { isOpen, isReady } from "../shared/status.js";
import { dotted, pixels, t } from "../shared/words.js";
import { cancel, star } from "./actions.js";
import { connection, previewUrl } from "./api.js";
import { button } from "./controls.js";
import { follow, recordOf } from "./records.js";

/** @type {(record: Picture) => [title: string, detail?: string]} */
function stateOf(record) {
  const { status, error, wait, attempts = [] } = record;
  if (isOpen(record) && connection.trouble) return [t("status.unknown"), t("tile.unreachable")];
  if (record.missing && !isReady(record)) return [t("status.missing"), t("tile.missing")];
  if (error) return [t("status.failed"), t(`error.${error.code}`)];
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
  const working = isOpen(record) && !connection.trouble;
  const symbol = working
    ? h("i.spinner")
    : icon(record.missing ? "picture" : record.status === "cancelled" ? "close" : "warning");
  return h(`span.placard.${record.status}`, symbol, h("b", title), h("small", detail));
}

/** @param {string} id */
export function starButton(id) {
  const work = () => star([id], !recordOf(id).starred);
  const element = button(t("viewer.star"), work, { symbol: "star", only: true, kind: "star" });
  follow(element, id, (record) => {
    element.hidden = record.status !== "done";
    element.ariaPressed = String(Boolean(record.starred));
  });
  return element;
}

/** @type {(id: string, open: (event: MouseEvent) => void, ...more: Child[]) => HTMLElement} */
export function tile(id, open, ...more) {
  const frame = h("button.frame", { type: "button", onclick: open });
  const picture = h("img", { alt: "", decoding: "async" });
  const caption = h("figcaption");
  const stop = button(t("app.cancel"), () => cancel(id), { kind: "stop" });
  const element = h("figure.tile", { "data-id": id }, frame, caption, stop, starButton(id), more);

  follow(element, id, (record) => {
    const name = record.subject ?? record.prompt;
    element.dataset.status = record.missing && !isReady(record) ? "missing" : record.status;
    frame.ariaLabel = `${name} (${stateOf(record)[0]})`;
    stop.hidden = record.status !== "queued";
    if (!isReady(record)) fill(frame, placard(record));
    else if (picture.getAttribute("src") !== previewUrl(id) || !picture.parentNode) {
      picture.src = previewUrl(id);
      fill(frame, picture);
    }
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

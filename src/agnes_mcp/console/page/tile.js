// One image in a grid. An unfinished one keeps itself up to date.

import { api, fullRecords, pictureUrl } from "./api.js";
import { button } from "./controls.js";
import { fill, h, icon } from "./dom.js";
import { pixels, t } from "./words.js";

const watched = new Map(); // element -> {record, update}
let timer;

export function isOpen(record) {
  return record.status === "queued" || record.status === "running";
}

/** Calls `update` with each new state of an unfinished image, for as long as `element` is on the page. */
export function watch(element, record, update) {
  if (!isOpen(record)) return;
  watched.set(element, { record, update });
  timer ??= setTimeout(poll, 700);
}

async function poll() {
  for (const element of watched.keys()) if (!element.isConnected) watched.delete(element);
  const ids = [...new Set([...watched.values()].map(({ record }) => record.id))].slice(0, 100);
  // A failure here is the server being away; the next action that the user takes says so.
  const records = ids.length ? await fullRecords(ids).catch(() => []) : [];
  for (const fresh of records) {
    for (const [element, { record, update }] of [...watched]) {
      if (record.id !== fresh.id) continue;
      if (!isOpen(fresh)) watched.delete(element);
      update(Object.assign(record, { wait: undefined }, fresh));
    }
  }
  timer = watched.size ? setTimeout(poll, 1000) : undefined;
}

export function stateOf(record) {
  if (record.missing) return [t("status.missing"), t("tile.missing")];
  if (record.error) return [t("status.failed"), t(`error.${record.error.code}`)];
  const attempt = record.attempts?.at(-1);
  if (record.status === "running" && attempt) {
    const seconds = Math.max(0, Math.round((Date.now() - new Date(attempt.started)) / 1000));
    const again = record.attempts.length > 1 ? ` · ${t("tile.attempt", { number: record.attempts.length })}` : "";
    return [t("status.running"), t("tile.seconds", { seconds }) + again];
  }
  return [
    t(`status.${record.status}`),
    record.wait &&
      [t(`wait.${record.wait.reason}`, { seconds: record.wait.seconds }), record.wait.quote].filter(Boolean).join(" · "),
  ];
}

export function placard(record) {
  const [title, detail] = stateOf(record);
  const symbol = isOpen(record)
    ? h("i.spinner")
    : icon(record.error ? "warning" : record.missing ? "picture" : "close");
  return h(`span.placard.${record.status}`, symbol, h("b", title), detail && h("small", detail));
}

export function cancel(record) {
  return api("POST", "/cancel", { ids: [record.id] });
}

export function tile(record, open) {
  const frame = h("button.frame", { type: "button", onclick: () => open(record) });
  const [caption, stop] = [h("figcaption"), button(t("app.cancel"), () => cancel(record), { kind: "stop" })];
  const element = h("figure.tile", { "data-id": record.id }, frame, caption, stop);

  function draw() {
    const ready = record.status === "done" && !record.missing;
    element.dataset.status = record.missing ? "missing" : record.status;
    frame.ariaLabel = `${record.subject ?? record.prompt} (${stateOf(record)[0]})`;
    stop.hidden = record.status !== "queued";
    const picture = ready && h("img", { src: pictureUrl(record.id, "preview"), alt: "", decoding: "async" });
    fill(frame, picture || placard(record));
    const facts = [pixels(record), record.format?.toUpperCase(), record.provider].filter(Boolean).join(" · ");
    fill(caption, h("span", record.subject ?? record.prompt), h("small", facts));
  }

  draw();
  watch(element, record, draw);
  return element;
}

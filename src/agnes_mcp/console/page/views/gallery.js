// The whole history. Only the rows in sight exist as elements, so its length does not matter.

import { api, on } from "../api.js";
import { empty, explain, input, select } from "../controls.js";
import { debounced, fill, h } from "../dom.js";
import { tile } from "../tile.js";
import { t } from "../words.js";

const [TILE_WIDTH, CAPTION_HEIGHT, GAP, SPARE_ROWS] = [190, 48, 16, 2];

/** With `title`, it is a picker of finished images. */
export function gallery(signal, { open, title }) {
  const query = input("query", "", {
    type: "search",
    placeholder: t("gallery.search"),
    "aria-label": t("gallery.search"),
  });
  const statuses = ["done", "running", "queued", "failed", "cancelled"].map((name) => [name, t(`status.${name}`)]);
  const status = select("status", [["", t("gallery.all")], ...statuses], title ? "done" : "");
  Object.assign(status, { ariaLabel: t("gallery.status"), hidden: Boolean(title) });
  const [grid, message] = [h(".wall"), h("div")];
  const scroller = h(".scroller", grid, message);
  const tiles = new Map();
  let [records, cursor, loading, round] = [[], undefined, false, 0];

  async function load(fromStart) {
    const mine = ++round;
    const search = { query: query.value, status: status.value, limit: 100, cursor: fromStart ? "" : cursor };
    loading = true;
    try {
      const page = await api("GET", `/history?${new URLSearchParams(search)}`);
      if (mine !== round) return;
      if (fromStart) restart(page.images);
      records.push(...page.images);
      cursor = page.cursor;
      fill(message, !records.length && nothing(page));
    } catch (error) {
      if (mine !== round) return;
      cursor = undefined;
      fill(message, h("p.problem", explain(error)));
    }
    loading = false;
    layOut();
  }

  /** Tiles that have not changed stay, or the click that focuses the window would lose its target. */
  function restart(fresh) {
    const sign = ({ id, status, missing }) => `${id} ${status} ${missing}`;
    const unchanged = new Set(fresh.map(sign));
    for (const record of records) if (!unchanged.has(sign(record))) drop(record.id);
    records = [];
  }

  function drop(id) {
    tiles.get(id)?.remove();
    tiles.delete(id);
  }

  function nothing(page) {
    if (page.notes) return empty("lock", t("gallery.off"), t("gallery.offHint"));
    if (query.value || (status.value && !title))
      return empty("gallery", t("gallery.noMatch"), t("gallery.noMatchHint"));
    return empty("picture", t("gallery.empty"), t("gallery.emptyHint"));
  }

  function layOut() {
    if (!grid.clientWidth) return;
    const columns = Math.max(2, Math.floor((grid.clientWidth + GAP) / (TILE_WIDTH + GAP)));
    const pitch = (grid.clientWidth + GAP) / columns + CAPTION_HEIGHT;
    const rows = Math.ceil(records.length / columns);
    const firstRow = Math.min(rows, Math.max(0, Math.floor(scroller.scrollTop / pitch) - SPARE_ROWS));
    const endRow = Math.min(rows, Math.ceil((scroller.scrollTop + scroller.clientHeight) / pitch) + SPARE_ROWS);
    Object.assign(grid.style, {
      gap: `${GAP}px`,
      gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
      gridAutoRows: `${pitch - GAP}px`,
      paddingTop: `${firstRow * pitch}px`,
      height: `${rows * pitch}px`,
    });
    place(records.slice(firstRow * columns, endRow * columns));
    if (cursor && !loading && rows - endRow < 8) load(false);
  }

  /** Tiles that stay in sight are left where they are, so that they keep their picture and the focus. */
  function place(visible) {
    const ids = new Set(visible.map(({ id }) => id));
    for (const id of tiles.keys()) if (!ids.has(id)) drop(id);
    let following = null;
    for (const record of visible.toReversed()) {
      if (!tiles.has(record.id))
        tiles.set(
          record.id,
          grid.insertBefore(
            tile(record, () => open(record, records)),
            following,
          ),
        );
      following = tiles.get(record.id);
    }
  }

  const reload = () => ((scroller.scrollTop = 0), load(true));
  // Tools and the command line add images too; coming back to the page is when the user wants to see them.
  const refresh = () => scroller.isConnected && !scroller.scrollTop && !document.querySelector(".viewer") && load(true);
  const sizes = new ResizeObserver(layOut);
  sizes.observe(scroller);
  signal.addEventListener("abort", () => sizes.disconnect());
  scroller.onscroll = layOut;
  query.oninput = debounced(reload, 200);
  status.onchange = reload;
  addEventListener("focus", refresh, { signal });
  on("history", signal, reload);
  on("made", signal, reload);
  on("deleted", signal, (gone) => {
    records = records.filter(({ id }) => id !== gone);
    records.length ? layOut() : reload();
  });
  load(true);
  return h("section.gallery", h("header", h("h1", title ?? t("nav.gallery")), query, status), scroller);
}

// A listing as a wall of tiles. Only the rows in sight exist as elements, so its length does not matter.

import { h } from "../shared/dom.js";
import { fillByKey } from "../shared/redrawing.js";
import { keyOfTile } from "./listing.js";

const [TILE_WIDTH, CAPTION_HEIGHT, GAP, SPARE_ROWS, ROWS_AHEAD] = [190, 48, 16, 2, 8];

/**
 * @param {import("./listing.js").Listing} listing
 * @param {(id: string) => HTMLElement} tileFor
 * @param {AbortSignal} signal
 */
export function wall(listing, tileFor, signal) {
  const [grid, foot] = [h(".wall"), h("div")];
  const scroller = h(".scroller", grid, foot);
  /** @type {{id: string, row: number} | undefined} the first tile in sight */
  let anchor;

  function layOut() {
    if (!grid.clientWidth) return;
    const ids = listing.tiles;
    const columns = Math.max(2, Math.floor((grid.clientWidth + GAP) / (TILE_WIDTH + GAP)));
    const pitch = (grid.clientWidth + GAP) / columns + CAPTION_HEIGHT;
    const rows = Math.ceil(ids.length / columns);
    grid.style.height = `${rows * pitch}px`;
    // Images that come or go above the reader do not move the ones in sight.
    const place = anchor ? ids.indexOf(anchor.id) : -1;
    if (anchor && place >= 0) scroller.scrollTop += (Math.floor(place / columns) - anchor.row) * pitch;
    const topRow = Math.floor(scroller.scrollTop / pitch);
    const stays = anchor && place >= 0 && Math.floor(place / columns) === topRow;
    anchor = scroller.scrollTop ? { id: (stays && anchor?.id) || ids[topRow * columns], row: topRow } : undefined;

    const firstRow = Math.min(rows, Math.max(0, topRow - SPARE_ROWS));
    const endRow = Math.min(rows, Math.ceil((scroller.scrollTop + scroller.clientHeight) / pitch) + SPARE_ROWS);
    Object.assign(grid.style, {
      gap: `${GAP}px`,
      gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
      gridAutoRows: `${pitch - GAP}px`,
      paddingTop: `${firstRow * pitch}px`,
    });
    fillByKey(grid, ids.slice(firstRow * columns, endRow * columns), keyOfTile, tileFor);
    if (listing.hasMore && !listing.problem && rows - endRow < ROWS_AHEAD) listing.more();
  }

  function toTheTop() {
    [anchor, scroller.scrollTop] = [undefined, 0];
  }

  const sizes = new ResizeObserver(layOut);
  sizes.observe(scroller);
  signal.addEventListener("abort", () => sizes.disconnect());
  scroller.onscroll = layOut;
  return { element: scroller, foot, layOut, toTheTop };
}

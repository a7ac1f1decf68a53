// Selecting many images in the gallery, and the bar of what can be done with them.

import { h } from "../../shared/dom.js";
import { redraw } from "../../shared/redrawing.js";
import { t } from "../../shared/words.js";
import { askToDelete, askToRedo, downloadAll, star, withPictures } from "../actions.js";
import { button } from "../controls.js";
import { on } from "../events.js";
import { askToExport } from "../exporting.js";
import { groupAt, imagesOf } from "../listing.js";
import { recordOf } from "../records.js";
import { view } from "../viewer.js";

const MOST = 1000; // that "Select all" takes

const ageOf = (/** @type {string} */ tile) => recordOf(imagesOf(tile)[0]).created ?? "";
const isInTheHistory = (/** @type {string} */ tile) => imagesOf(tile).some((id) => recordOf(id).status !== "forgotten");

export class Selection {
  /** @type {Set<string>} of tiles, each of which may stand for a set. A search leaves them selected. */
  #ids = new Set();
  /** @type {string | undefined} */
  #last;
  #listing;
  #area;
  bar = h(".selection", { role: "toolbar", hidden: true });

  /**
   * @param {import("../listing.js").Listing} listing
   * @param {HTMLElement} area holds the tiles
   * @param {AbortSignal} signal
   */
  constructor(listing, area, signal) {
    this.#listing = listing;
    this.#area = area;
    on("starred", () => this.#draw(), signal);
    on("deleted", () => this.#select([...this.#ids].filter(isInTheHistory)), signal);
    /** @param {KeyboardEvent} event */
    const onEscape = (event) => {
      if (event.key !== "Escape" || !this.any || document.querySelector("dialog")) return;
      event.stopPropagation(); // or a host would close its settings too
      this.#select([]);
    };
    addEventListener("keydown", onEscape, { capture: true, signal });
  }

  get any() {
    return this.#ids.size > 0;
  }

  /** @param {string} id */
  checkbox(id) {
    const onclick = (/** @type {MouseEvent} */ event) => this.toggle(id, event.shiftKey);
    const box = h("input", {
      type: "checkbox",
      value: id,
      checked: this.#ids.has(id),
      "aria-label": t("selection.select"),
      onclick,
    });
    return h("label.pick", box);
  }

  /** @type {(id: string, range: boolean) => void} with `range`, all from the last one to this */
  toggle(id, range) {
    const ids = this.#listing.tiles;
    const ends = [ids.indexOf(id), ids.indexOf(this.#last ?? id)];
    const span = range && !ends.includes(-1) ? ids.slice(Math.min(...ends), Math.max(...ends) + 1) : [id];
    const adding = !this.#ids.has(id);
    for (const each of span) this.#ids[adding ? "add" : "delete"](each);
    this.#last = id;
    this.#draw();
  }

  /** @param {string[]} ids */
  #select(ids) {
    this.#ids = new Set(ids);
    this.#draw();
  }

  async #selectAll() {
    while (this.#listing.hasMore && !this.#listing.problem && this.#listing.ids.length < MOST)
      await this.#listing.more();
    this.#select([...this.#ids, ...this.#listing.tiles].slice(0, MOST));
  }

  #draw() {
    const { tiles } = this.#listing;
    const oldestFirst = [...this.#ids].sort(
      (one, other) => ageOf(one).localeCompare(ageOf(other)) || tiles.indexOf(other) - tiles.indexOf(one),
    );
    const [ids, done] = [[...new Set(oldestFirst.flatMap(imagesOf))], () => this.#select([])];
    const pictures = () => withPictures(ids);
    const theSet = oldestFirst.length === 1 ? groupAt(oldestFirst[0]) : undefined;
    const theirTakes = oldestFirst.flatMap((id) => groupAt(id)?.purchases ?? []);
    this.#area.classList.toggle("selecting", this.any);
    for (const box of this.#area.querySelectorAll(/** @type {"input"} */ (".pick input")))
      box.checked = this.#ids.has(box.value);
    const starring = ids.some((id) => recordOf(id).status === "done" && !recordOf(id).starred);
    const starLabel = starring ? t("viewer.star") : t("selection.unstar");
    this.bar.hidden = !this.any;
    redraw(
      this.bar,
      button(t("selection.none"), done, { symbol: "close", only: true }),
      h("b", t("selection.count", { count: ids.length })),
      button(t("selection.all"), () => this.#selectAll(), { kind: "link" }),
      h(
        ".actions",
        button(starLabel, () => star(pictures(), starring), { symbol: "star" }),
        button(t("viewer.export"), () => askToExport(pictures(), view), { symbol: "export" }),
        button(t("app.download"), () => downloadAll(pictures(), theSet), { symbol: "download" }),
        button(t("selection.redo"), () => askToRedo(ids, done), { symbol: "again" }),
        button(t("app.delete"), () => askToDelete(ids, done, theirTakes), { symbol: "delete", kind: "risky" }),
      ),
    );
  }
}

// A list whose order can be changed, by its buttons or by dragging.

import { fill, h } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { button } from "./controls.js";

/**
 * @param {string[]} items changed in place
 * @param {{label(item: string): string, content(item: string): Child, onChange(): void, least?: number}} how
 */
export function orderedList(items, { label, content, onChange, least = 0 }) {
  const element = h("ol.order");
  let dragged = -1;

  /** @type {(from: number, to?: number, pressed?: string) => void} without `to`, it leaves the list */
  function move(from, to, pressed = "close") {
    const [item] = items.splice(from, 1);
    if (to !== undefined) items.splice(to, 0, item);
    draw();
    const entry = element.children[to ?? Math.min(from, items.length - 1)];
    const next = entry?.querySelector(`.${pressed}:enabled`) ?? entry?.querySelector("button:enabled");
    /** @type {HTMLElement | null | undefined} */ (next)?.focus();
    onChange();
  }

  /** @type {(item: string, index: number) => HTMLElement} */
  function entry(item, index) {
    const name = label(item);
    /** @type {(symbol: "previous" | "next" | "close", words: string, to?: number) => HTMLElement} */
    function mover(symbol, words, to) {
      const look = { symbol, only: true, kind: symbol };
      const control = button(words, () => move(index, to, symbol), look);
      control.disabled = to === undefined ? items.length <= least : to < 0 || to >= items.length;
      return control;
    }
    const dragging = {
      draggable: "true",
      ondragstart: () => {
        dragged = index;
      },
      ondragend: () => {
        dragged = -1;
      },
      ondragover: (/** @type {DragEvent} */ event) => void (dragged >= 0 && event.preventDefault()),
      ondrop: () => move(dragged, index),
    };
    const movers = [
      mover("previous", t("order.earlier", { name }), index - 1),
      mover("next", t("order.later", { name }), index + 1),
    ];
    return h("li", dragging, content(item), h(".movers", movers, mover("close", t("order.remove", { name }))));
  }

  function draw() {
    fill(element, items.map(entry));
  }
  draw();
  return element;
}

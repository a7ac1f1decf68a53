// Drawing a part of the page again, without taking away its focus or the pictures that it has loaded.

import { fill } from "./dom.js";

/** @type {WeakMap<Element, string>} what each element was last drawn from */
const drawnFrom = new WeakMap();

/**
 * Draws a part of the page again, keeping the keyboard's place in it.
 * @type {(element: Element, ...content: Child[]) => void}
 */
export function redraw(element, ...content) {
  const focusable = () => [...element.querySelectorAll(/** @type {"input"} */ ("button, input, select, a"))];
  const old = /** @type {HTMLInputElement} */ (document.activeElement);
  const place = focusable().indexOf(old);
  const { name, selectionStart, selectionEnd } = old;
  fill(element, content);
  if (place < 0) return;
  const now = (name && focusable().find((each) => each.name === name)) || focusable()[place];
  now?.focus({ preventScroll: true });
  if (now?.type === "text" && typeof selectionStart === "number") now.setSelectionRange(selectionStart, selectionEnd);
}

/** @type {(element: Element, shown: unknown, content: () => Child) => boolean} whether `shown` had changed */
export function redrawIfChanged(element, shown, content) {
  if (drawnFrom.get(element) === JSON.stringify(shown)) return false;
  drawnFrom.set(element, JSON.stringify(shown));
  redraw(element, content());
  return true;
}

/**
 * Gives `parent` one child for each item. A child is left where it is for as long as its item's key is the same.
 * @type {<Item>(parent: Element, items: Item[], keyOf: (item: Item) => unknown, draw: (item: Item) => Element) => void}
 */
export function fillByKey(parent, items, keyOf, draw) {
  const keys = items.map((item) => JSON.stringify(keyOf(item)));
  const old = new Map([...parent.children].map((child) => [drawnFrom.get(child) ?? "", child]));
  const wanted = new Set(keys);
  for (const [key, child] of old) if (!wanted.has(key)) child.remove();
  for (const [index, key] of keys.entries()) {
    const child = old.get(key) ?? draw(items[index]);
    drawnFrom.set(child, key);
    if (child !== parent.children[index]) parent.insertBefore(child, parent.children[index]);
  }
}

// Buttons, fields, dialogs and messages, the same on every view.

import { byId, guarded, h, icon } from "../shared/dom.js";
import { bytes, dotted, fileName, pixels } from "../shared/words.js";
import { afterAPause } from "./events.js";

/** @import {IconName} from "../shared/dom.js" */
/** @typedef {string | string[]} Option a value, or a value and its label */

export const FORMATS = ["png", "jpg", "webp", "avif"];

/** @type {ReturnType<typeof setTimeout> | undefined} */
let toastTimer;

/**
 * Shown anew each time, which puts it above any dialog that has opened since.
 * @type {(element: HTMLElement, message: string) => void}
 */
export function popUp(element, message) {
  element.textContent = message;
  element.togglePopover(false);
  element.togglePopover(Boolean(message));
}

/** @type {(message: string, kind?: "bad" | "long") => void} */
export function toast(message, kind) {
  byId("toast").className = kind ?? "";
  popUp(byId("toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(popUp, kind ? 9000 : 3000, byId("toast"), "");
}

export const toastError = (/** @type {Error} */ error) => toast(error.message, "bad");

/**
 * With `only`, the symbol stands alone.
 * @type {(label: string, work: () => unknown, look?: {kind?: string, symbol?: IconName, only?: boolean}) => HTMLButtonElement}
 */
export function button(label, work, { kind, symbol, only } = {}) {
  const attributes = { "aria-label": only && label, title: only && label };
  const element = h("button", attributes, symbol && icon(symbol), !only && label);
  element.className = `${kind ?? ""} ${only ? "only" : ""}`.trim();
  element.onclick = () => guarded(element, work, toastError);
  return element;
}

/** @type {(label: string, control: Child, hint?: Child) => HTMLElement} */
export function field(label, control, hint) {
  return h(".field", h("label", h("span", label), control), hint && h("small", hint));
}

/** @type {(name: string, value?: string | number, attributes?: Attributes) => HTMLInputElement} */
export function input(name, value, attributes) {
  return h("input", { name, value, autocomplete: "off", spellcheck: "false", ...attributes });
}

/**
 * Not of the type `number`, which would hand over a slip such as "1o0" as an empty field.
 * @type {typeof input}
 */
export const numberInput = (name, value, attributes) => input(name, value, { inputmode: "decimal", ...attributes });

/** @param {Option[]} choices */
export function options(choices) {
  return choices.map((choice) => [choice].flat()).map(([value, label]) => h("option", { value }, label ?? value));
}

/** @type {(name: string, choices: Option[], value?: string) => HTMLSelectElement} */
export function select(name, choices, value = "") {
  const known = choices.some((choice) => [choice].flat()[0] === value);
  return h("select", { name, value }, options(known ? choices : [...choices, value]));
}

let lists = 0;

/** @type {(control: HTMLInputElement, values: string[]) => [HTMLInputElement, HTMLDataListElement]} */
export function suggesting(control, values) {
  const list = h("datalist", { id: `list-${++lists}` }, options([...new Set(values)]));
  control.setAttribute("list", list.id);
  return [control, list];
}

/** @type {(label: string, name: string, choices: [string, ...Child[]][], value?: string, kind?: string) => HTMLElement} */
export function segments(label, name, choices, value = choices[0][0], kind = "") {
  const labels = choices.map(([own, ...content]) =>
    h("label", h("input", { type: "radio", name, value: own, checked: own === value }), h("span", content)),
  );
  return h("fieldset", h("legend", label), h(`.segments${kind}`, labels));
}

/** @type {(name: string, label: string, checked?: boolean) => HTMLElement} */
export function toggle(name, label, checked) {
  return h("label.toggle", h("input", { type: "checkbox", name, checked }), label);
}

/** @type {(selector: string, label: string, ...content: Child[]) => {dialog: HTMLDialogElement, signal: AbortSignal}} */
export function modal(selector, label, ...content) {
  const dialog = /** @type {HTMLDialogElement} */ (h(`dialog${selector}`, { "aria-label": label }, content));
  const closing = new AbortController();
  dialog.addEventListener("close", () => {
    dialog.remove();
    closing.abort();
  });
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, signal: closing.signal };
}

/** @type {(symbol: IconName, title: string, text: string, ...actions: Child[]) => HTMLElement} */
export function empty(symbol, title, text, ...actions) {
  return h(".empty", icon(symbol), h("h2", title), h("p", text), actions);
}

/**
 * A long name loses its middle, since its end holds the size and the format.
 * @param {string} [path]
 */
export function shortenedName(path) {
  const letters = [...fileName(path)];
  return h("span.name", { title: path }, h("span", letters.slice(0, -14).join("")), letters.slice(-14).join(""));
}

/** @param {SavedFile} file */
export function fileFacts(file) {
  return dotted(pixels(file), file.format?.toUpperCase(), file.bytes && bytes(file.bytes));
}

/** @type {(label: string, value: string | undefined, search: () => Promise<void>) => HTMLInputElement} */
export function searchBox(label, value, search) {
  const box = input("query", value, { type: "search", placeholder: label, "aria-label": label });
  const soon = afterAPause(search, 200);
  // Half-typed pinyin is not yet what is looked for.
  box.addEventListener("input", (event) => /** @type {InputEvent} */ (event).isComposing || soon());
  box.addEventListener("compositionend", soon);
  return box;
}

/** @type {(element: HTMLElement, shares: number[]) => HTMLElement} its left, top, width and height on a picture */
export function layOver(element, shares) {
  const [left, top, width, height] = shares.map((share) => `${100 * share}%`);
  Object.assign(element.style, { left, top, width, height });
  return element;
}

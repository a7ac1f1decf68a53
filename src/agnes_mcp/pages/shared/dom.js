// Building elements. Text only ever becomes text nodes, so no prompt can turn into markup.

const ICONS = {
  create: "M11 4l1.9 5.1L18 11l-5.1 1.9L11 18l-1.9-5.1L4 11l5.1-1.9zM19 3v4M17 5h4M18 17v4M16 19h4",
  gallery: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  presets: "M7 4h10v16l-5-4-5 4z",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  storage: "M3 5h18v4H3zM5 9v10h14V9M10 13h4",
  close: "M6 6l12 12M18 6L6 18",
  add: "M12 5v14M5 12h14",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  export: "M7 3v14h14M3 7h14v14",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  again: "M19 8a8 8 0 1 0 1 5M20 4v5h-5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  folder: "M3 6h6l2 2h10v11H3z",
  delete: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
  warning: "M12 4l9 16H3zM12 10v4M12 17v.1",
  lock: "M6 11h12v9H6zM9 11V8a3 3 0 0 1 6 0v3",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9v.1",
  star: "M12 3.5l2.6 5.5 5.9.8-4.3 4.1 1.1 5.9-5.3-2.9-5.3 2.9 1.1-5.9L3.5 9.8 9.4 9z",
  move: "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
  brush: "M20 4l-9.5 8 2 2zM9.5 13.5C6 13 7 18 3.5 19c4 2 8.5.5 8-3.5",
  eraser: "M9 20l-5-5L15 4l6 6-10 10zM9 20h11M9.5 9.5l6 6",
  box: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11 4h2M11 20h2M4 11v2M20 11v2",
  extend: "M9 9h6v6H9zM3 8V3h5M16 3h5v5M21 16v5h-5M8 21H3v-5",
  compare: "M12 3v18M8 6H4v12h4M16 6h4v12h-4",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  less: "M5 12h14",
  spending: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  cut: "M9 8l11 10M9 16L20 6M6.5 4a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M6.5 15a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5",
  words: "M5 7V5h14v2M12 5v14M9 19h6",
  project: "M3 6h6l2 2h10v11H3zM7 16l3-3 2 2 2-2 3 3",
  document: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
};

/**
 * `h("a.link", {href, onclick}, "text", child)`. Empty children and attributes are skipped.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {(Attributes | Child)[]} content
 */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (tag === "button") element.setAttribute("type", "button"); // or it would send its form
  const attributes = content[0]?.constructor === Object ? /** @type {Attributes} */ (content.shift()) : {};
  fill(element, /** @type {Child[]} */ (content));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on") || name === "value") Object.assign(element, { [name]: value ?? "" });
    else if (value || value === 0 || value === "") element.setAttribute(name, value === true ? "" : String(value));
  }
  return /** @type {ElementOf<Selector>} */ (element);
}

/** @type {(child: Child) => (Node | string)[]} */
const flattened = (child) => (Array.isArray(child) ? child.flatMap(flattened) : child ? [child] : []);

/** @type {(element: Element, ...children: Child[]) => void} */
export function fill(element, ...children) {
  element.replaceChildren(...flattened(children));
}

/** @type {(classes: string, items: Child[]) => HTMLElement} empty items are left out */
export function listOf(classes, items) {
  const entries = items.map((item) => item && h("li", item));
  return h(`ul${classes}`, entries);
}

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Whether a key belongs to an input method, as Enter does when it picks a Chinese word. Safari ends the composition
 * first, and then marks the key only by its code.
 * @param {KeyboardEvent} event
 */
export function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

/** @param {Event} event */
export function isInAField({ target }) {
  return target instanceof Element && target.matches("input, textarea, select");
}

/**
 * Runs `work` once at a time for `control`, and reports its failure.
 * @type {(control: Element, work: () => unknown, report: (error: Error) => unknown) => Promise<void>}
 */
export async function guarded(control, work, report) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    await report(/** @type {Error} */ (error));
  } finally {
    control.ariaBusy = "false";
  }
}

/** A held Enter would press a button or send a form many times a second. It may still repeat a line break. */
export function ignoreHeldEnter() {
  /** @param {KeyboardEvent} event */
  function ignore(event) {
    const breaksALine = event.target instanceof HTMLTextAreaElement && !event.ctrlKey && !event.metaKey;
    if (event.key !== "Enter" || !event.repeat || breaksALine) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("keydown", ignore, { capture: true });
}

/** The first click of a double click may open something, and the second must not press what has come to lie there. */
export function ignoreSecondClicks() {
  /** @type {{dialog?: Element | null, name?: string | null}} a button that is drawn again is still the same one */
  let first = {};
  /** @param {MouseEvent} event */
  function ignore(event) {
    const control = event.target instanceof Element ? event.target.closest("button, a, label") : null;
    const pressed = { dialog: control?.closest("dialog"), name: control?.ariaLabel ?? control?.textContent };
    if (event.detail === 1) first = pressed;
    if (event.detail < 2 || !control || (pressed.dialog === first.dialog && pressed.name === first.name)) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", ignore, { capture: true });
}

/** @type {(text?: string) => Child} with what stands between backticks set as code */
export function withCode(text = "") {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

// Forms that own their state: each knows what was changed in it, and keeps that until it is saved.

import { guarded, h, icon, isComposing } from "../shared/dom.js";
import { t } from "../shared/words.js";
import { loadState } from "./api.js";
import { button, field, input, modal, select, toast, toastError } from "./controls.js";

/** @import {Option} from "./controls.js" */

/**
 * @typedef {object} FormOptions
 * @property {Work} work
 * @property {string} [kind] its classes, as a selector
 * @property {string} [draft] a name under which what is typed outlives the form, for as long as the page is open
 * @property {HTMLElement} [problem] where a refusal is shown, if the form has a place of its own for that
 */

/** @type {Map<string, Values>} */
const drafts = new Map();
/** @type {WeakMap<Element, (values: Values) => unknown>} */
const conditions = new WeakMap();

/** @param {HTMLFormElement} element */
function controlsOf(element) {
  return [...element.querySelectorAll(/** @type {"input"} */ (":is(input, select, textarea)[name]:enabled"))];
}

/** @type {(element: HTMLFormElement, controls?: HTMLInputElement[]) => Values} */
export function valuesOf(element, controls = controlsOf(element)) {
  const counted = controls.filter(({ type, checked }) => type !== "radio" || checked);
  return Object.fromEntries(counted.map((it) => [it.name, it.type === "checkbox" ? String(it.checked) : it.value]));
}

/** @param {HTMLFormElement} element */
export function valuesInSight(element) {
  const inSight = controlsOf(element).filter((control) => !control.closest("[hidden]"));
  return valuesOf(element, inSight);
}

/** @type {(condition: (inSight: Values) => unknown, part: HTMLElement) => HTMLElement} */
export function shownIf(condition, part) {
  conditions.set(part, condition);
  return part;
}

/** @type {(element: HTMLFormElement) => void} from the top down, so a part can depend on one above it that is hidden */
export function showWhatApplies(element) {
  for (const part of element.querySelectorAll("*")) {
    const condition = conditions.get(part);
    if (condition) part.toggleAttribute("hidden", !condition(valuesInSight(element)));
  }
}

/** @type {(element: HTMLFormElement, values: Values) => void} */
export function setValues(element, values) {
  for (const control of controlsOf(element).filter(({ name }) => Object.hasOwn(values, name))) {
    const value = values[control.name];
    if (control.type === "checkbox") control.checked = value === "true";
    else if (control.type === "radio") control.checked ||= control.value === value;
    // A choice that is no longer offered, such as a removed provider, gives way to the first.
    else if (!(control instanceof HTMLSelectElement) || [...control.options].some((it) => it.value === value)) {
      control.value = value;
    }
  }
}

/**
 * A refusal appears above the last row, and nothing typed is lost.
 * @type {(options: FormOptions, ...rows: Child[]) => HTMLFormElement}
 */
export function form({ work, kind = ".stack", draft, problem: own }, ...rows) {
  const problem = own ?? h("p.problem", { role: "alert" });
  // The server does the checking. The browser's own is in the browser's language, and silent for a hidden field.
  const content = [rows.slice(0, -1), !own && problem, rows.at(-1)];
  const element = /** @type {HTMLFormElement} */ (h(`form${kind}`, { novalidate: true }, content));
  const initial = valuesOf(element);
  const changes = () => Object.fromEntries(Object.entries(valuesOf(element)).filter(([k, v]) => v !== initial[k]));
  if (draft) {
    setValues(element, drafts.get(draft) ?? {});
    element.addEventListener("input", () => drafts.set(draft, changes()));
  }

  async function send() {
    const sent = draft && drafts.get(draft);
    await work(valuesOf(element), changes());
    if (draft && drafts.get(draft) === sent) drafts.delete(draft);
  }

  element.onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    guarded(element.querySelector("[type=submit]") ?? element, send, ({ message }) => {
      problem.textContent = message;
      problem.scrollIntoView({ block: "nearest" });
    });
  };
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || isComposing(event)) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}

/** @type {(label: string, kind?: string) => HTMLElement} */
export const submit = (label, kind = "primary") => h(`button.${kind}`, { type: "submit" }, label);

/**
 * @typedef {object} DialogOptions
 * @property {string} title
 * @property {string} action
 * @property {boolean} [danger]
 * @property {boolean} [wide]
 * @property {Work} [check] comes before `work`, and changes nothing
 */

/**
 * A dialog around a form. It closes when `work` succeeds, and can be cancelled only until that has begun.
 * @type {(options: FormOptions & DialogOptions, ...rows: Child[]) => {form: HTMLFormElement, signal: AbortSignal}}
 */
export function ask({ title, action, danger, wide, check, work, problem: own }, ...rows) {
  /** @type {Work} */
  async function finish(values, changes) {
    await check?.(values, changes);
    if (!dialog.open) return;
    cancel.disabled = true;
    try {
      await work(values, changes);
    } finally {
      cancel.disabled = false;
    }
    dialog.close();
  }
  const problem = own ?? h("p.problem", { role: "alert" });
  const cancel = button(t("app.cancel"), () => dialog.close());
  const buttons = h(".actions.end", problem, cancel, submit(action, danger ? "danger" : "primary"));
  const element = form({ work: finish, problem }, h("h2", title), ...rows, buttons);
  const { dialog, signal } = modal(wide ? ".sheet.wide" : ".sheet", title, element);
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());
  return { form: element, signal };
}

export const lockedBy = (/** @type {string | undefined} */ name) => [icon("lock"), t("settings.locked", { name })];

/**
 * Makes the fields of these settings. Each starts at its setting's value, and says so if the environment has locked it.
 * @param {Record<string, Setting>} [settings]
 * @returns {(name: string, label: string, look?: {choices?: Option[], hint?: string, [attribute: string]: any}) => HTMLElement}
 */
export function fieldsOf(settings) {
  return (name, label, { choices, hint, value = settings?.[name].value ?? "", ...attributes } = {}) => {
    const control = choices ? select(name, choices, String(value)) : input(name, value, attributes);
    control.disabled = Boolean(settings?.[name].locked);
    return field(label, control, control.disabled ? lockedBy(settings?.[name].source) : hint);
  };
}

/**
 * An emptied field restores its setting's built-in value.
 * @param {Values} changes
 */
export function asSettings(changes) {
  return Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, value.trim() || null]));
}

export async function saved() {
  toast(t("app.saved"));
  await loadState().catch(toastError);
}

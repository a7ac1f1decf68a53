// Fields, buttons, dialogs and messages, the same on every view.

import { fill, h, icon } from "./dom.js";
import { t } from "./words.js";

let toastTimer;

export function toast(message, kind = "") {
  const element = document.getElementById("toast");
  Object.assign(element, { textContent: message, className: kind });
  // Shown anew each time, which puts it above any dialog that has opened since.
  element.togglePopover(false);
  element.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), kind ? 9000 : 3000);
}

export function explain(error) {
  return error.status === 0 ? t("app.offline") : error.status === 401 ? t("app.token") : error.message;
}

/** Runs `work` once at a time for `control`, and reports its failure. */
async function guarded(control, work, report = (message) => toast(message, "bad")) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    report(explain(error));
  } finally {
    control.ariaBusy = "false";
  }
}

export function button(label, work, { kind, symbol, only } = {}) {
  const attributes = { type: "button", "aria-label": only && label, title: only && label };
  const element = h(
    `button${kind ? `.${kind}` : ""}${only ? ".only" : ""}`,
    attributes,
    symbol && icon(symbol),
    !only && label,
  );
  element.onclick = () => guarded(element, work);
  return element;
}

export function submit(label, kind = "primary") {
  return h(`button.${kind}`, { type: "submit" }, label);
}

/** A refusal appears beside the form's last row, and nothing typed is lost. */
export function form(selector, work, ...rows) {
  const problem = h("p.problem", { role: "alert" });
  const element = h(`form${selector}`, rows.slice(0, -1), problem, rows.at(-1));
  element.onsubmit = (event) => {
    event.preventDefault();
    problem.textContent = "";
    const send = () => work(Object.fromEntries(new FormData(element)));
    guarded(element.querySelector("[type=submit]"), send, (message) => {
      problem.textContent = message;
      problem.scrollIntoView({ block: "nearest" });
    });
  };
  return element;
}

export function field(label, control, hint) {
  return h(".field", h("label", h("span", label), control), hint && h("small", hint));
}

export function input(name, value, attributes) {
  return h("input", { name, value, autocomplete: "off", spellcheck: "false", ...attributes });
}

/** Each option is a value, or `[value, label]`. */
export function options(choices) {
  return choices.map((choice) => [choice].flat()).map(([value, label]) => h("option", { value }, label ?? value));
}

export function select(name, choices, value = "") {
  const known = choices.some((choice) => [choice].flat()[0] === value);
  return h("select", { name, value }, options(known ? choices : [...choices, value]));
}

export function suggestions(control, values) {
  const list = h("datalist", { id: `list-${Math.random().toString(36).slice(2)}` }, options(values));
  control.setAttribute("list", list.id);
  return list;
}

export function segments(label, name, choices, value, kind = "") {
  const choice = ([own, ...content]) =>
    h("label", h("input", { type: "radio", name, value: own, checked: own === value }), h("span", content));
  return h("fieldset", h("legend", label), h(`.segments${kind}`, choices.map(choice)));
}

export function toggle(name, label, checked) {
  return h("label.toggle", h("input", { type: "checkbox", name, checked }), label);
}

export function modal(selector, label, ...content) {
  const element = h(`dialog${selector}`, { "aria-label": label }, content);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A dialog around a form. It closes when `work` succeeds. */
export function ask({ title, action, danger, work }, ...rows) {
  const finish = async (values) => {
    await work(values);
    dialog.close();
  };
  const buttons = h(
    ".actions.end",
    button(t("app.cancel"), () => dialog.close()),
    submit(action, danger ? "danger" : "primary"),
  );
  const dialog = modal(".sheet", title, form(".stack", finish, h("h2", title), ...rows, buttons));
}

export function empty(symbol, title, text, ...actions) {
  return h(".empty", icon(symbol), h("h2", title), h("p", text), actions);
}

/** Draws a part of the page again, keeping the keyboard's place in it. */
export function redraw(element, ...content) {
  const focusable = () => [...element.querySelectorAll("button, input, select, a")];
  const place = focusable().indexOf(document.activeElement);
  fill(element, content);
  focusable()[place]?.focus();
}

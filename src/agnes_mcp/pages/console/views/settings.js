// Settings. A change applies to the next call of every running server.

import { h } from "../../shared/dom.js";
import { redrawIfChanged } from "../../shared/redrawing.js";
import { t } from "../../shared/words.js";
import { api, loadState, state } from "../api.js";
import { button, field, select, toastError } from "../controls.js";
import { on } from "../events.js";
import { asSettings, fieldsOf, form, saved, submit } from "../forms.js";
import { framed } from "../host.js";
import { changedChoices, choiceFields } from "./presets.js";
import { fallback, providers } from "./providers.js";

export function applyTheme(theme = localStorage.getItem("theme") ?? "auto") {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

/** @param {AbortSignal} signal */
export function settings(signal) {
  // What a test of the connection said holds no longer, even if the new key has the old one's fingerprint.
  let saves = 0;
  on("reconfigured", () => saves++, signal);
  addEventListener("focus", () => loadState().catch(() => {}), { signal }); // they may have been changed elsewhere
  /** @type {(title: string, text: string, draw: () => Child, shows: () => unknown) => HTMLElement} */
  function group(title, text, draw, shows) {
    const content = h(".stack");
    // Only if what it shows has changed, so that saving one form does not disturb the typing in another.
    const update = () => redrawIfChanged(content, shows(), draw);
    on("state", update, signal);
    update();
    return h("section.group", h("div", h("h2", title), h("p", text)), content);
  }
  return h(
    "section.page",
    h("header", h("h1", t("nav.settings"))),
    group(t("providers.title"), t("providers.text"), providers, () => [state.providers, state.services, saves]),
    group(t("fallback.title"), t("fallback.text"), fallback, () => [state.fallback, state.choices]),
    group(t("settings.defaults"), t("settings.defaultsText"), defaults, () => [state.defaults, state.choices]),
    group(t("settings.general"), t("settings.generalText", { file: state.file }), general, () => state.settings),
    group(t("settings.look"), t("settings.lookText"), look, () => state.settings.language),
  );
}

function defaults() {
  /** @type {Work} */
  const work = (values, changes) => api("PATCH", "/defaults", changedChoices(values, changes)).then(saved);
  const options = { kind: ".card.stack.defaults", draft: "defaults", work };
  return form(options, choiceFields(state.defaults), h(".actions.end", submit(t("app.save"))));
}

function general() {
  const setting = fieldsOf(state.settings);
  const choices = [
    ["true", t("settings.on")],
    ["false", t("settings.off")],
  ];
  /** @type {Work} */
  const work = (_, changes) => api("PATCH", "/settings", asSettings(changes)).then(saved);
  return form(
    { kind: ".card.stack.general", draft: "general", work },
    h(
      ".beside",
      setting("output_dir", t("settings.output")),
      button(t("settings.open"), () => api("POST", "/storage/open"), { symbol: "folder" }),
    ),
    h(
      ".columns",
      setting("timeout_seconds", t("settings.timeout"), { inputmode: "decimal", hint: t("settings.timeoutHint") }),
      setting("retries", t("settings.retries"), { inputmode: "decimal", hint: t("settings.retriesHint") }),
      setting("history", t("settings.history"), { choices, hint: t("settings.historyHint") }),
      setting("preview", t("settings.preview"), { choices, hint: t("settings.previewHint") }),
    ),
    setting("proxy", t("settings.proxy"), { placeholder: "http://127.0.0.1:7890", hint: t("settings.proxyHint") }),
    h(".actions.end", submit(t("app.save"))),
  );
}

function look() {
  const choices = [
    ["auto", t("choice.automatic")],
    ["en", "English"],
    ["zh", "中文"],
  ];
  const language = fieldsOf(state.settings)("language", t("settings.language"), { choices });
  const themes = [
    ["auto", t("choice.automatic")],
    ["light", t("settings.light")],
    ["dark", t("settings.dark")],
  ];
  const theme = select("theme", themes, localStorage.getItem("theme") ?? "auto");
  language.onchange = ({ target }) => {
    const { value } = /** @type {HTMLSelectElement} */ (target);
    api("PATCH", "/settings", { language: value }).then(loadState).catch(toastError);
  };
  theme.onchange = () => applyTheme(theme.value);
  return h(".card.columns", language, !framed && field(t("settings.theme"), theme));
}

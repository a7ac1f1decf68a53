// Settings. A change applies to the next call of every running server.

import { announce, api, state } from "../api.js";
import { button, field, form, input, select, submit } from "../controls.js";
import { h } from "../dom.js";
import { framed } from "../host.js";
import { t } from "../words.js";
import { choiceFields } from "./presets.js";
import { providers } from "./providers.js";
import { saveChanges, saved, settingField } from "./setting.js";

export function applyTheme(theme = localStorage.getItem("theme") ?? "auto") {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
}

export function settings() {
  const group = (title, text, ...content) =>
    h("section.group", h("div", h("h2", title), h("p", text)), h(".stack", content));
  return h(
    "section.page",
    h("header", h("h1", t("nav.settings"))),
    group(t("providers.title"), t("providers.text"), providers()),
    group(t("settings.defaults"), t("settings.defaultsText"), defaults()),
    group(t("settings.general"), t("settings.generalText", { file: state.file }), general()),
    group(t("settings.look"), t("settings.lookText"), look()),
  );
}

function defaults() {
  const work = (values) => api("POST", "/defaults", { ...values, reset: true }).then(saved);
  return form(".card.stack.defaults", work, choiceFields(state.defaults), h(".actions.end", submit(t("app.save"))));
}

function general() {
  const { settings } = state;
  const text = (label, name, attributes, hint) =>
    settingField(label, input(name, settings[name].value, attributes), settings[name], hint);
  const number = (label, name, hint) => text(label, name, { type: "number", min: 0, step: "any" }, hint);
  const switched = (label, name, hint) => {
    const control = select(
      name,
      [
        ["true", t("settings.on")],
        ["false", t("settings.off")],
      ],
      String(settings[name].value),
    );
    return settingField(label, control, settings[name], hint);
  };
  const element = form(
    ".card.stack.general",
    () => saveChanges(element).then(saved),
    h(
      ".beside",
      text(t("settings.output"), "output_dir"),
      button(t("settings.open"), () => api("POST", "/storage/open"), { symbol: "folder" }),
    ),
    h(
      ".columns",
      number(t("settings.timeout"), "timeout_seconds", t("settings.timeoutHint")),
      number(t("settings.retries"), "retries", t("settings.retriesHint")),
      switched(t("settings.history"), "history", t("settings.historyHint")),
      switched(t("settings.preview"), "preview", t("settings.previewHint")),
    ),
    text(t("settings.proxy"), "proxy", { placeholder: "http://127.0.0.1:7890" }, t("settings.proxyHint")),
    h(".actions.end", submit(t("app.save"))),
  );
  return element;
}

function look() {
  const { language } = state.settings;
  const languages = select(
    "language",
    [
      ["auto", t("settings.auto")],
      ["en", "English"],
      ["zh", "中文"],
    ],
    language.value,
  );
  const themes = [
    ["auto", t("settings.auto")],
    ["light", t("settings.light")],
    ["dark", t("settings.dark")],
  ];
  const theme = select("theme", themes, localStorage.getItem("theme"));
  const fields = h(
    ".columns",
    settingField(t("settings.language"), languages, language),
    !framed && field(t("settings.theme"), theme),
  );
  const element = form(
    ".card",
    () => saveChanges(fields).then(() => announce("state")),
    fields,
    h("button", { type: "submit", hidden: true }),
  );
  languages.onchange = () => element.requestSubmit();
  theme.onchange = () => applyTheme(theme.value);
  return element;
}

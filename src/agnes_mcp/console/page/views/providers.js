// Providers and their keys. A key goes in here, and only its fingerprint ever comes back.

import { announce, api, fullRecords, state } from "../api.js";
import { ask, button, field, form, input, select, submit, toggle } from "../controls.js";
import { fill, h, icon } from "../dom.js";
import { view } from "../viewer.js";
import { t } from "../words.js";
import { saveChanges, saved, settingField } from "./setting.js";

const path = (name) => `/providers/${encodeURIComponent(name)}`;
const keyInput = (required) => input("key", "", { type: "password", required, placeholder: "sk-…" });

function regionField() {
  const { base_url } = state.providers.agnes.settings;
  const regions = Object.entries(state.regions).map(([name, url]) => [url, t(`region.${name}`)]);
  return settingField(t("providers.region"), select("providers.agnes.base_url", regions, base_url.value), base_url);
}

/** The first screen of someone who has no key. */
export function welcome(skip) {
  const work = async ({ key }) => {
    await saveChanges(element); // first, because a key is stored for its region's address
    await api("PUT", `${path("agnes")}/key`, { key });
    saved();
  };
  const element = form(
    ".card.stack",
    work,
    field(t("welcome.key"), keyInput(true), t("providers.keyHint")),
    regionField(),
    state.providers.agnes.key.problems?.map((problem) => h("p.note", problem)),
    submit(t("welcome.start")),
  );
  const others = [
    button(t("welcome.service"), serviceDialog, { kind: "link" }),
    button(t("welcome.relay"), () => relayDialog(), { kind: "link" }),
    button(t("welcome.skip"), () => (skip(), announce("state")), { kind: "link" }),
  ];
  return h(
    "section.welcome",
    h("img", { src: "mark.svg", alt: "" }),
    h("h1", t("welcome.title")),
    h("p", t("welcome.text")),
    element,
    h(".actions", others),
  );
}

export function providers() {
  const add = [
    Object.keys(state.services).length > 0 && button(t("providers.addService"), serviceDialog, { symbol: "add" }),
    button(t("providers.add"), () => relayDialog(), { symbol: "add" }),
  ];
  return [Object.entries(state.providers).map(([name, provider]) => card(name, provider)), h(".actions", add)];
}

function card(name, { settings, key, built_in }) {
  const report = h("p", { role: "status" });
  const check = async () => {
    const { ok, detail, models } = await api("POST", `${path(name)}/check`);
    report.className = ok ? "good" : "problem";
    fill(report, ok ? `${t("providers.works")} ${models.join(", ")}` : detail);
  };
  const trial = async () => {
    const [record] = await fullRecords([(await api("POST", `${path(name)}/trial`)).images[0].id]);
    view(record);
  };
  const confirmTrial = () =>
    ask({ title: t("providers.trial"), action: t("create.generate"), work: trial }, h("p", t("providers.trialPaid")));
  const remove = () => {
    const work = () => api("DELETE", path(name)).then(saved);
    ask(
      { title: t("providers.remove", { name }), action: t("app.remove"), danger: true, work },
      h("p", t("providers.removeText")),
    );
  };
  const usable = key.fingerprint || !key.needed;
  const source = key.locked
    ? [icon("lock"), t("settings.locked", { name: key.source })]
    : key.stored
      ? t("providers.stored")
      : key.source;

  return h(
    "article.card.stack.provider",
    { "data-name": name },
    h(
      "header",
      h("div", h("h3", name), h("small", `${settings.base_url.value} · ${settings.model.value}`)),
      button(t("app.change"), () => (name === "agnes" ? agnesDialog() : relayDialog(name))),
      !built_in && button(t("app.remove"), remove, { kind: "risky", symbol: "delete", only: true }),
    ),
    h(
      ".key",
      h(
        "div",
        key.fingerprint
          ? h("code", key.fingerprint)
          : h("span", usable ? t("providers.keyless") : t("providers.noKey")),
        h("small", source),
      ),
      !key.locked &&
        button(key.fingerprint ? t("providers.replace") : t("providers.addKey"), () => keyDialog(name), {
          kind: "link",
        }),
      key.stored &&
        button(t("providers.clear"), () => api("DELETE", `${path(name)}/key`).then(saved), { kind: "link" }),
    ),
    key.problems?.map((problem) => h("p.problem", problem)),
    usable &&
      h(
        ".actions",
        button(t("providers.check"), check),
        button(t("providers.trial"), settings.paid.value ? confirmTrial : trial),
      ),
    report,
  );
}

function keyDialog(name) {
  const work = (values) => api("PUT", `${path(name)}/key`, values).then(saved);
  ask(
    { title: t("providers.keyFor", { name }), action: t("app.save"), work },
    field(t("providers.key"), keyInput(true), t("providers.keyHint")),
  );
}

function serviceDialog() {
  const services = Object.entries(state.services);
  const work = ({ kind, key }) => api("PUT", `${path(kind)}/key`, { key }).then(saved);
  ask(
    { title: t("providers.addService"), action: t("app.save"), work },
    field(t("providers.service"), select("kind", services, services[0][0])),
    field(t("providers.key"), keyInput(true), t("providers.keyHint")),
  );
}

function agnesDialog() {
  const { plan, response } = state.providers.agnes.settings;
  const plans = [["", t("plan.auto")], ...["free", "enterprise", "token"].map((name) => [name, t(`plan.${name}`)])];
  const replies = [
    ["url", t("providers.byLink")],
    ["base64", t("providers.byBase64")],
  ];
  const rows = h(
    ".stack",
    regionField(),
    settingField(
      t("providers.plan"),
      select("providers.agnes.plan", plans, plan.value ?? ""),
      plan,
      t("providers.planHint"),
    ),
    settingField(t("providers.response"), select("providers.agnes.response", replies, response.value), response),
  );
  ask({ title: "Agnes", action: t("app.save"), work: () => saveChanges(rows).then(saved) }, rows);
}

function relayDialog(existing) {
  const settings = state.providers[existing]?.settings ?? { edits: { value: "multipart" }, paid: { value: true } };
  const routes = [["", t("providers.automatic")], "images", "chat", "gemini"];
  const sizes = settings.sizes?.value;
  const text = (label, name, attributes, hint) =>
    settingField(label, input(name, settings[name]?.value, attributes), settings[name], hint);
  const rows = h(
    ".stack",
    field(
      t("app.name"),
      input("name", existing, {
        required: true,
        readonly: Boolean(existing),
        pattern: "[^\\/\\s]+",
        placeholder: "myrelay",
      }),
    ),
    text(t("providers.url"), "base_url", {
      required: true,
      autofocus: Boolean(existing),
      placeholder: "https://relay.example/v1",
    }),
    field(t("providers.key"), keyInput(false), existing ? t("providers.keyKept") : t("providers.keyOptional")),
    h(
      ".columns",
      text(t("choice.model"), "model", { placeholder: t("providers.fromList") }),
      settingField(t("providers.route"), select("route", routes, settings.route?.value ?? ""), settings.route),
      settingField(
        t("providers.sizes"),
        input("sizes", sizes && (sizes.join(", ") || "[]"), { placeholder: t("providers.automatic") }),
        settings.sizes,
        t("providers.sizesHint"),
      ),
      settingField(t("providers.edits"), select("edits", ["multipart", "json"], settings.edits.value), settings.edits),
      text(t("providers.limit"), "daily_limit", { type: "number", min: 0, placeholder: "100" }, t("providers.zero")),
      text(t("providers.rpm"), "rpm", { type: "number", min: 0 }, t("providers.zero")),
    ),
    toggle("paid", t("providers.paid"), settings.paid.value),
  );
  let created = Boolean(existing);
  const work = async ({ name, key, paid }) => {
    if (!created && state.choices.some((choice) => choice.name === name)) throw new Error(t("providers.taken"));
    const prefix = `providers.${name}.`;
    await saveChanges(rows, prefix, Boolean(paid) === settings.paid.value ? {} : { [`${prefix}paid`]: Boolean(paid) });
    created = true;
    if (key) await api("PUT", `${path(name)}/key`, { key });
    saved();
  };
  ask({ title: existing ?? t("providers.add"), action: t("app.save"), work }, rows);
}

// Providers and their keys. A key goes in here, and only its fingerprint ever comes back.

import { fill, h, icon } from "../../shared/dom.js";
import { dotted, t } from "../../shared/words.js";
import { api, state } from "../api.js";
import { button, field, input, numberInput, select, toast, toggle } from "../controls.js";
import { ask, asSettings, form, saved, settingField, submit } from "../forms.js";
import { buy } from "../records.js";
import { view } from "../viewer.js";

const path = (/** @type {string} */ name) => `/providers/${encodeURIComponent(name)}`;
const preferred = () => state.providers[state.preferred];
const runsWorkflows = (/** @type {ProviderSetup} */ provider) => Boolean(provider.settings.workflows.value);
const keyInput = () => input("key", "", { type: "password", placeholder: "sk-…" });

/** @type {(name: string, changes: Values, more?: object) => Promise<void>} */
async function save(name, { key, keyless, ...changes }, more) {
  const { notes } = await api("POST", "/providers", { name, key, keyless, settings: asSettings(changes), ...more });
  saved();
  if (notes.length) toast([t("app.saved"), ...notes].join("\n"), "long");
}

function regionField() {
  const { base_url } = preferred().settings;
  const regions = Object.entries(state.regions).map(([name, url]) => [url, t(`region.${name}`)]);
  return settingField(t("providers.region"), select("base_url", regions, base_url.value), base_url);
}

/** The services that a key alone adds. */
function services(others = {}) {
  const add = (/** @type {string[]} */ [kind, title]) => button(title, () => keyDialog(kind, title));
  return h(".actions.services", Object.entries({ ...others, ...state.services }).map(add));
}

/**
 * The first screen of someone who has no key.
 * @param {() => void} skip
 */
export function welcome(skip) {
  /** @type {(values: Values, changes: Values) => Promise<void>} */
  async function work({ key }, changes) {
    if (!key.trim()) throw new Error(t("welcome.noKey"));
    await save(state.preferred, changes);
  }
  const element = form(
    { kind: ".card.stack", work },
    field(t("welcome.key"), keyInput(), t("providers.keyHint")),
    h("small", h("a", { href: "https://wiki.agnes-ai.com", target: "_blank", rel: "noreferrer" }, t("welcome.where"))),
    regionField(),
    preferred().key.problems?.map((problem) => h("p.note", problem)),
    submit(t("welcome.start")),
  );
  return h(
    "section.welcome",
    h("img", { src: "console/mark.svg", alt: "" }),
    h("h1", t("welcome.title")),
    h("p", t("welcome.text")),
    element,
    h("small", t("welcome.service")),
    services({ openai: "OpenAI" }), // which is built in, and so is never added
    h(
      ".actions",
      button(t("welcome.relay"), () => relayDialog(), { kind: "link" }),
      button(t("comfy.add"), () => workflowDialog(), { kind: "link" }),
      button(t("welcome.skip"), skip, { kind: "link" }),
    ),
  );
}

export function providers() {
  return [
    Object.entries(state.providers).map(([name, provider]) => card(name, provider)),
    Object.keys(state.services).length > 0 && h("fieldset", h("legend", t("providers.addService")), services()),
    h(
      ".actions",
      button(t("providers.add"), () => relayDialog(), { symbol: "add" }),
      !Object.values(state.providers).some(runsWorkflows) &&
        button(t("comfy.add"), () => workflowDialog(), { symbol: "add" }),
    ),
  ];
}

/** @type {(name: string, provider: ProviderSetup) => HTMLElement} */
function card(name, provider) {
  const { settings, key, built_in, watermark } = provider;
  const report = h("p", { role: "status" });
  async function check() {
    const { ok, doubtful, detail, models } = await api("POST", `${path(name)}/check`);
    report.className = !ok ? "problem" : doubtful ? "note" : "good";
    const offers = models.length && t("providers.models", { models: models.join(", ") });
    fill(report, [ok && !doubtful ? t("providers.works") : detail, offers].filter(Boolean).join(" "));
  }
  const trial = () => buy(`${path(name)}/trial`).then(([id]) => id && view(id));
  const askForTrial = () =>
    ask({ title: t("providers.trial"), action: t("create.generate"), work: trial }, h("p", t("providers.trialPaid")));
  function change() {
    if (runsWorkflows(provider)) return addressDialog(name);
    return name === state.preferred ? regionDialog() : relayDialog(name);
  }
  const usable = key.fingerprint || !key.needed;
  const source = key.stored ? t("providers.stored") : key.source;

  return h(
    "article.card.stack.provider",
    { "data-name": name },
    h(
      "header",
      h("div", h("h3", name), h("small", dotted(settings.base_url.value, settings.model.value))),
      button(t("app.change"), change),
      !built_in && button(t("app.remove"), () => askToRemove(name), { kind: "risky", symbol: "delete", only: true }),
    ),
    h(
      ".key",
      h(
        "div",
        key.fingerprint
          ? h("code", key.fingerprint)
          : h("span", usable ? t("providers.keyless") : t("providers.noKey")),
        h("small", key.locked ? [icon("lock"), t("settings.locked", { name: key.source })] : source),
      ),
      !key.locked &&
        button(key.fingerprint ? t("providers.replace") : t("providers.addKey"), () => keyDialog(name), {
          kind: "link",
        }),
      (key.stored || key.unused) && button(t("providers.clear"), () => askToClearKey(name), { kind: "link" }),
    ),
    key.problems?.map((problem) => h("p.problem", problem)),
    watermark && watermarkQuestion(name, watermark),
    usable &&
      h(
        ".actions",
        runsWorkflows(provider) && button(t("comfy.take"), () => workflowDialog(name)),
        button(t("providers.check"), check),
        button(t("providers.trial"), settings.paid.value ? askForTrial : trial),
      ),
    report,
  );
}

/** @type {(name: string, question: string) => HTMLElement} */
function watermarkQuestion(name, question) {
  const answer = (/** @type {boolean} */ watermark) => () => save(name, { watermark: String(watermark) });
  return h(
    ".stack",
    h("p.note", question),
    h(".actions", button(t("providers.markOff"), answer(false)), button(t("providers.markOn"), answer(true))),
  );
}

/** A price may be a table by model. */
const priceText = (/** @type {unknown} */ price) =>
  typeof price === "object" && price ? JSON.stringify(price) : String(price ?? "");

/** @param {string} name */
function askToRemove(name) {
  const users = Object.keys(state.presets).filter((preset) => state.presets[preset].provider === name);
  const work = () => api("DELETE", path(name)).then(saved);
  ask(
    { title: t("providers.remove", { name }), action: t("app.remove"), danger: true, work },
    h("p", t("providers.removeText")),
    users.length && h("p.note", t("providers.removePresets", { names: users.join(", ") })),
    state.defaults.provider === name && h("p.note", t("providers.removeDefault")),
  );
}

/** @param {string} name */
function askToClearKey(name) {
  const work = () => api("DELETE", `${path(name)}/key`).then(saved);
  ask(
    { title: t("providers.clearTitle", { name }), action: t("providers.clear"), danger: true, work },
    h("p", t("providers.clearText")),
  );
}

/** @type {(name: string, title?: string) => void} */
function keyDialog(name, title = name) {
  const work = (/** @type {Values} */ values) => api("PUT", `${path(name)}/key`, values).then(saved);
  ask(
    { title: t("providers.keyFor", { name: title }), action: t("app.save"), work },
    field(t("providers.key"), keyInput(), t("providers.keyHint")),
  );
}

/** @param {string} [provider] */
function workflowDialog(provider) {
  /** @param {Values} values */
  async function work(values) {
    const { model, notes } = await api("POST", "/comfyui", { ...values, provider });
    saved();
    toast([t("comfy.taken", { model }), ...notes].join("\n"), "long");
  }
  ask(
    { title: provider ? t("comfy.take") : t("comfy.add"), action: t("app.save"), work },
    h("p", t("comfy.text")),
    !provider && field(t("providers.url"), input("base_url", "http://127.0.0.1:8188"), t("comfy.desktop")),
    field(t("comfy.name"), input("name", "", { placeholder: t("providers.automatic") })),
  );
}

/** @param {string} name */
function addressDialog(name) {
  const { base_url, workflows, model } = state.providers[name].settings;
  const models = state.choices.find((choice) => choice.name === name)?.models ?? [];
  ask(
    { title: name, action: t("app.save"), work: (_, changes) => save(name, changes) },
    field(t("providers.url"), input("base_url", base_url.value)),
    field(t("comfy.folder"), input("workflows", workflows.value)),
    field(t("choice.model"), select("model", models, model.value)),
  );
}

function regionDialog() {
  const { plan, response } = preferred().settings;
  const plans = [["", t("plan.auto")], ...["free", "enterprise", "token"].map((name) => [name, t(`plan.${name}`)])];
  const replies = [
    ["url", t("providers.byLink")],
    ["base64", t("providers.byBase64")],
  ];
  ask(
    { title: state.preferred, action: t("app.save"), work: (_, changes) => save(state.preferred, changes) },
    regionField(),
    settingField(t("providers.plan"), select("plan", plans, plan.value ?? ""), plan, t("providers.planHint")),
    settingField(t("providers.response"), select("response", replies, response.value), response),
  );
}

/** @param {string} [existing] */
function relayDialog(existing) {
  const known = existing ? state.providers[existing] : undefined;
  /** @type {(name: string, usual?: unknown) => any} */
  const now = (name, usual = "") => known?.settings[name].value ?? usual;
  /** @type {(label: string, control: HTMLInputElement | HTMLSelectElement, hint?: string) => HTMLElement} */
  const setting = (label, control, hint) => settingField(label, control, known?.settings[control.name], hint);
  /** @type {(values: Values, changes: Values) => Promise<void>} */
  function work(values, { name: _, ...changes }) {
    // A limit that is not set follows from whether the provider charges, and the one in sight is to stay.
    if ("paid" in changes || "daily_limit" in changes) changes.daily_limit = values.daily_limit.trim() || "100";
    return save(values.name, changes, { new: !known });
  }
  const address = { autofocus: Boolean(known), placeholder: "https://relay.example/v1" };
  const sizes = now("sizes") && (now("sizes").join(", ") || "[]");
  ask(
    { title: existing ?? t("providers.add"), action: t("app.save"), work },
    field(t("app.name"), input("name", existing, { readonly: Boolean(known), placeholder: "myrelay" })),
    setting(t("providers.url"), input("base_url", now("base_url"), address)),
    field(t("providers.key"), keyInput(), known ? t("providers.keyKept") : t("providers.keyOptional")),
    (known?.key.stored || known?.key.unused) && toggle("keyless", t("providers.dropKey")),
    h(
      ".columns",
      setting(t("choice.model"), input("model", now("model"), { placeholder: t("providers.fromList") })),
      setting(
        t("providers.route"),
        select("route", [["", t("providers.automatic")], "images", "chat", "gemini"], now("route")),
      ),
      setting(
        t("providers.sizes"),
        input("sizes", sizes, { placeholder: t("providers.automatic") }),
        t("providers.sizesHint"),
      ),
      setting(t("providers.edits"), select("edits", ["multipart", "json"], now("edits", "multipart"))),
      setting(
        t("providers.limit"),
        numberInput("daily_limit", now("daily_limit", 100), { placeholder: "100" }),
        t("providers.zero"),
      ),
      setting(t("providers.rpm"), numberInput("rpm", now("rpm")), t("providers.zero")),
      setting(t("providers.price"), input("price", priceText(now("price"))), t("providers.priceHint")),
      setting(t("providers.currency"), input("currency", now("currency", "USD"))),
      setting(t("providers.budget"), input("monthly_budget", priceText(now("monthly_budget")))),
    ),
    toggle("paid", t("providers.paid"), now("paid", true)),
  );
}

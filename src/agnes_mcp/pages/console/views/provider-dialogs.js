// Adding and changing providers. A key goes in here, and only its fingerprint ever comes back.

import { h } from "../../shared/dom.js";
import { t } from "../../shared/words.js";
import { api, state } from "../api.js";
import { button, field, input, numberInput, toast, toggle } from "../controls.js";
import { announce } from "../events.js";
import { ask, asSettings, fieldsOf, saved } from "../forms.js";

/** @typedef {{name: string, changes: Values, isNew?: boolean}} ProviderForm its key is one of the changes */

export const path = (/** @type {string} */ name) => `/providers/${encodeURIComponent(name)}`;
export const preferred = () => state.providers[state.preferred];
export const keyInput = () => input("key", "", { type: "password", placeholder: "sk-…" });

/** @param {string} key */
export function entered(key) {
  if (!key.trim()) throw new Error(t("welcome.noKey"));
  return key;
}

/** @param {ProviderForm} form */
function bodyOf({ name, isNew, changes: { key, keyless, anyway: _, ...changes } }) {
  return { name, new: isNew, key, keyless, settings: asSettings(changes) };
}

/** @type {(form: ProviderForm, findings?: string[]) => Promise<void>} */
export async function save(form, findings = []) {
  const answer = await api("POST", "/providers", { ...bodyOf(form), tried: true });
  const notes = [...findings, ...(answer.notes ?? [])];
  announce("reconfigured");
  await saved();
  if (notes.length) toast([t("app.saved"), ...notes].join("\n"), "long");
}

/**
 * For a form that the provider is asked about before it is saved, so that a wrong key replaces no good one.
 * @param {(values: Values, changes: Values) => ProviderForm} read
 */
export function triedFirst(read) {
  // Some relays show their list of models to no key at all.
  const anyway = Object.assign(toggle("anyway", t("providers.anyway")), { hidden: true });
  /** @type {{rejected?: string, model?: string, notes?: string[]}} */
  let trial = {};

  /** @type {Work} */
  async function check(values, changes) {
    const form = read(values, changes);
    const isTelling = ["key", "keyless", "base_url", "model"].some((name) => name in form.changes);
    trial = isTelling ? await api("POST", "/providers/plan", bodyOf(form)) : {};
    if (!trial.rejected || values.anyway === "true") return;
    anyway.hidden = false;
    throw new Error(t("providers.rejected", { why: trial.rejected }));
  }

  /** @type {Work} */
  function work(values, changes) {
    const form = read(values, changes);
    return save({ ...form, changes: { ...form.changes, ...(trial.model && { model: trial.model }) } }, trial.notes);
  }
  return { check, work, anyway };
}

export function regionField() {
  const choices = Object.entries(state.regions).map(([name, url]) => [url, t(`region.${name}`)]);
  return fieldsOf(preferred().settings)("base_url", t("providers.region"), { choices });
}

/** The services that a key alone adds. */
export function services(others = {}) {
  const add = (/** @type {string[]} */ [kind, title]) => button(title, () => keyDialog(kind, title));
  return h(".actions.services", Object.entries({ ...others, ...state.services }).map(add));
}

/** @param {string} name */
export function askToRemove(name) {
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
export function askToClearKey(name) {
  const work = () => api("DELETE", `${path(name)}/key`).then(saved);
  ask(
    { title: t("providers.clearTitle", { name }), action: t("providers.clear"), danger: true, work },
    h("p", t("providers.clearText")),
  );
}

/** @type {(name: string, title?: string) => void} */
export function keyDialog(name, title = name) {
  const { check, work, anyway } = triedFirst(({ key }) => ({ name, changes: { key: entered(key) } }));
  ask(
    { title: t("providers.keyFor", { name: title }), action: t("app.save"), check, work },
    field(t("providers.key"), keyInput(), t("providers.keyHint")),
    anyway,
  );
}

/** @param {string} [provider] */
export function workflowDialog(provider) {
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
    field(t("comfy.name"), input("name", "", { placeholder: t("choice.automatic") })),
  );
}

/** @param {string} name */
export function addressDialog(name) {
  const setting = fieldsOf(state.providers[name].settings);
  const models = state.choices.find((choice) => choice.name === name)?.models ?? [];
  ask(
    { title: name, action: t("app.save"), work: (_, changes) => save({ name, changes }) },
    setting("base_url", t("providers.url")),
    setting("workflows", t("comfy.folder")),
    setting("model", t("choice.model"), { choices: models }),
  );
}

export function regionDialog() {
  const setting = fieldsOf(preferred().settings);
  const plans = [["", t("plan.auto")], ...["free", "enterprise", "token"].map((name) => [name, t(`plan.${name}`)])];
  const replies = [
    ["url", t("providers.byLink")],
    ["base64", t("providers.byBase64")],
  ];
  ask(
    { title: state.preferred, action: t("app.save"), work: (_, changes) => save({ name: state.preferred, changes }) },
    regionField(),
    setting("plan", t("providers.plan"), { choices: plans, hint: t("providers.planHint") }),
    setting("response", t("providers.response"), { choices: replies }),
  );
}

/** @param {string} [existing] */
export function relayDialog(existing) {
  const known = existing ? state.providers[existing] : undefined;
  /** @type {(name: string, usual?: unknown) => any} */
  const now = (name, usual = "") => known?.settings[name].value ?? usual;
  const setting = fieldsOf(known?.settings);
  const { check, work, anyway } = triedFirst((values, { name: _, ...changes }) => {
    // A limit that is not set follows from whether the provider charges, and the one in sight is to stay.
    if ("paid" in changes || "daily_limit" in changes) changes.daily_limit = values.daily_limit.trim() || "100";
    return { name: values.name, changes, isNew: !known };
  });
  const address = { autofocus: Boolean(known), placeholder: "https://relay.example/v1" };
  const sizes = now("sizes") && (now("sizes").join(", ") || "[]");
  const [automatic, limit] = [t("choice.automatic"), { inputmode: "decimal", hint: t("providers.zero") }];
  ask(
    { title: existing ?? t("providers.add"), action: t("app.save"), check, work },
    field(t("app.name"), input("name", existing, { readonly: Boolean(known), placeholder: "myrelay" })),
    setting("base_url", t("providers.url"), address),
    field(t("providers.key"), keyInput(), known ? t("providers.keyKept") : t("providers.keyOptional")),
    anyway,
    (known?.key.stored || known?.key.unused) && toggle("keyless", t("providers.dropKey")),
    h(
      ".columns",
      setting("model", t("choice.model"), { placeholder: t("providers.fromList") }),
      setting("route", t("providers.route"), { choices: [["", automatic], "images", "chat", "gemini"] }),
      setting("sizes", t("providers.sizes"), { value: sizes, placeholder: automatic, hint: t("providers.sizesHint") }),
      setting("edits", t("providers.edits"), { value: now("edits", "multipart"), choices: ["multipart", "json"] }),
      setting("daily_limit", t("providers.limit"), { value: now("daily_limit", 100), placeholder: "100", ...limit }),
      setting("rpm", t("providers.rpm"), limit),
    ),
    toggle("paid", t("providers.paid"), now("paid", true)),
  );
}

/** @param {string} name */
export function pricesDialog(name) {
  const { price, token_price, currency, monthly_budget } = state.providers[name].settings;
  /** @type {Record<string, number>} */
  const { "*": general, ...table } = typeof price.value === "number" ? { "*": price.value } : (price.value ?? {});
  const listed = state.choices.find((choice) => choice.name === name)?.models ?? [];
  const models = [...new Set([...Object.keys(table), ...listed])];

  /** @type {Work} */
  function work(values, changes) {
    const isChanged = (/** @type {RegExp} */ names) => Object.keys(changes).some((each) => names.test(each));
    const own = models.map((model, index) => [model, values[`price ${index}`]?.trim() ?? ""]);
    const byModel = [...own, ["*", values.price.trim()]].filter(([, amount]) => amount);
    const price = own.some(([, amount]) => amount) ? JSON.stringify(Object.fromEntries(byModel)) : values.price;
    const [sent, drawn] = [values.tokens_in.trim(), values.tokens_out.trim()];
    const tokens = sent || drawn ? JSON.stringify({ input: sent || "0", output: drawn || "0" }) : "";
    const settings = {
      ...(isChanged(/^price/) && { price }),
      ...(isChanged(/^tokens/) && { token_price: tokens }),
      ...(isChanged(/^currency/) && { currency: values.currency }),
      ...(isChanged(/^monthly/) && { monthly_budget: values.monthly_budget }),
    };
    return save({ name, changes: settings });
  }

  ask(
    { title: t("prices.title", { name }), action: t("app.save"), work },
    h("p", t("prices.text")),
    h(
      ".columns",
      field(t("providers.price"), numberInput("price", general)),
      field(t("providers.currency"), input("currency", currency.value)),
      field(t("providers.budget"), numberInput("monthly_budget", monthly_budget.value), t("prices.budgetHint")),
    ),
    h(
      "details",
      { open: Object.keys(table).length > 0 },
      h("summary", t("prices.byModel")),
      h(
        ".columns",
        models.map((model, index) => field(model, numberInput(`price ${index}`, table[model]))),
      ),
    ),
    h(
      "details",
      { open: Boolean(token_price.value) },
      h("summary", t("prices.byTokens")),
      h(
        ".columns",
        field(t("prices.input"), numberInput("tokens_in", token_price.value?.input)),
        field(t("prices.output"), numberInput("tokens_out", token_price.value?.output)),
      ),
    ),
  );
}

// The providers in Settings: a card for each, and the order in which they stand in for each other.

import { fill, h } from "../../shared/dom.js";
import { dotted, money, t } from "../../shared/words.js";
import { api, isPaid, loadState, state } from "../api.js";
import { button, field, select, toastError } from "../controls.js";
import { ask, lockedBy, saved } from "../forms.js";
import { orderedList } from "../order.js";
import { buy } from "../records.js";
import { view } from "../viewer.js";
import {
  addressDialog,
  askToClearKey,
  askToRemove,
  keyDialog,
  path,
  pricesDialog,
  regionDialog,
  relayDialog,
  save,
  services,
  workflowDialog,
} from "./provider-dialogs.js";

const runsWorkflows = (/** @type {ProviderSetup} */ provider) => Boolean(provider.settings.workflows.value);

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
      h("div", h("h3", name), h("small", dotted(settings.base_url.value, settings.model.value, terms(provider)))),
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
        h("small", key.locked ? lockedBy(key.source) : source),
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
        button(t("providers.trial"), isPaid({ provider: name, model: settings.model.value }) ? askForTrial : trial),
        !runsWorkflows(provider) && button(t("prices.button"), () => pricesDialog(name)),
      ),
    report,
  );
}

/** @type {(name: string, question: string) => HTMLElement} */
function watermarkQuestion(name, question) {
  const answer = (/** @type {boolean} */ watermark) => () => save({ name, changes: { watermark: String(watermark) } });
  return h(
    ".stack",
    h("p.note", question),
    h(".actions", button(t("providers.markOff"), answer(false)), button(t("providers.markOn"), answer(true))),
  );
}

/** @param {ProviderSetup} provider */
function terms({ settings: { price, currency, monthly_budget: budget } }) {
  return dotted(
    typeof price.value === "number" && t("prices.each", { price: money(price.value, currency.value) }),
    typeof budget.value === "number" && t("prices.monthly", { budget: money(budget.value, currency.value) }),
  );
}

export function fallback() {
  const names = [...state.fallback];
  const { locked, source } = state.settings.fallback;
  if (locked) return h(".card.stack", names.join(", "), h("small", lockedBy(source)));
  const usable = state.choices.filter(({ name, usable }) => usable && name in state.providers && !names.includes(name));
  const lacksAKey = (/** @type {string} */ name) => state.choices.some((it) => it.name === name && !it.usable);
  const label = (/** @type {string} */ name) =>
    dotted(name, lacksAKey(name) ? t("fallback.noKey") : isPaid({ provider: name }) && t("create.paid"));
  const shown = [...names];
  /** Only what was changed here is changed, since another tab or a command may have changed the rest. */
  async function saveChange() {
    await loadState();
    const kept = names.filter((name) => state.fallback.includes(name) || !shown.includes(name));
    const all = [...new Set([...kept, ...state.fallback.filter((name) => !shown.includes(name))])];
    await api("PATCH", "/settings", { fallback: all.length ? all : null }).then(saved);
  }
  const onChange = () => saveChange().catch(toastError);
  const adder = select("fallback", [["", t("fallback.choose")], ...usable.map(({ name }) => [name, label(name)])]);
  adder.onchange = () => {
    names.push(adder.value);
    onChange();
  };
  return h(
    ".card.stack.fallback",
    names.length
      ? orderedList(names, { label, content: (name) => h("span", label(name)), onChange })
      : h("small", t("fallback.none")),
    usable.length > 0 && field(t("fallback.add"), adder),
  );
}

// The form that makes images. The server plans the call at every change, so the form shows what Generate would do.

import { fill, h, isComposing } from "../../shared/dom.js";
import { RATIOS } from "../../shared/easel.js";
import { dotted, pixels, t } from "../../shared/words.js";
import { api, hasProvider, state } from "../api.js";
import { button, field, input, numberInput, options, segments, select, suggestions, toast } from "../controls.js";
import { afterAPause, on } from "../events.js";
import { FORMATS } from "../exporting.js";
import { form, setValues, submit, valuesOf } from "../forms.js";
import { buy } from "../records.js";
import { referenceStrip } from "../references.js";
import { presetDialog, referencesOf } from "./presets.js";

/**
 * @typedef {object} Draft
 * @property {Values} values
 * @property {Reference[]} references
 * @property {{provider: string, model: string}[]} rivals further models, each of which makes the same images
 * @property {string[]} lost the names of uploads that did not outlast a reload
 */

const KEPT_UPLOADS = 2_000_000; // characters; a browser keeps little more for a tab

/** @type {Draft} It outlives the view and a reload, but not the tab. */
let draft = {
  values: {},
  references: [],
  rivals: [],
  lost: [],
  ...JSON.parse(sessionStorage.getItem("draft") ?? "{}"),
};

function keepDraft() {
  const fits =
    draft.references.reduce((sum, { source, sketch = "" }) => sum + source.length + sketch.length, 0) < KEPT_UPLOADS;
  const dropped = fits ? [] : draft.references.filter(({ source }) => source.startsWith("data:"));
  const references = draft.references.filter((item) => !dropped.includes(item));
  const lost = [...draft.lost, ...dropped.map(({ label }) => label)];
  sessionStorage.setItem("draft", JSON.stringify({ ...draft, references, lost }));
}

/**
 * A preset or an edit starts from a clean form, since what was chosen for the last image would override it.
 * Only the words stay, which nobody should have to type again.
 * @param {Announcements["compose"]} start
 */
export function begin({ values, references }) {
  const { prompt = "", mode = "", list = "" } = draft.values;
  const words = { prompt, list, mode: references ? "" : mode };
  draft = { values: { ...words, ...values }, references: references ?? draft.references, rivals: [], lost: [] };
  keepDraft();
}

/** @param {AbortSignal} signal */
export function composer(signal) {
  const [outcome, notes, lost] = [h("output"), h(".stack"), h("p.note")];
  const problem = h("p.problem", { role: "alert" });
  const foresee = afterAPause(showPlan, 200);
  const words = wordFields();
  const sizes = sizeFields();
  const makers = makerFields(changed);
  const strip = referenceStrip(t("references.title"), draft.references, () => {
    draft.lost = [];
    changed();
  });
  const grounds = [
    ["", t("choice.default")],
    ["transparent", t("choice.transparent")],
    ["opaque", t("choice.opaque")],
  ];
  const element = form(
    { kind: ".composer.stack", work: generate, problem },
    h("h1", t("nav.create")),
    words.elements,
    strip.element,
    lost,
    sizes.elements,
    h(
      ".columns",
      segments(
        t("create.count"),
        "count",
        ["1", "2", "3", "4"].map((count) => [count, count]),
      ),
      field(t("create.preset"), select("preset", [["", t("create.noPreset")], ...Object.keys(state.presets)])),
      field(t("choice.format"), select("format", [["", t("choice.default")], ...FORMATS])),
      field(t("choice.background"), select("background", grounds)),
    ),
    makers.elements,
    button(t("create.keep"), saveAsPreset, { kind: "link", symbol: "presets" }),
    notes,
    h("footer", problem, outcome, submit(t("create.generate"))),
  );

  /** @type {{choice: string, provider: string, model: string} | undefined} the plan in sight, and what led to it */
  let planned;
  const choice = () => JSON.stringify([draft.values.provider, draft.values.model, draft.values.preset]);

  /** It goes to the provider that the plan shows, even if the default has since been changed elsewhere. */
  function generate() {
    const shown = planned?.choice === choice() && { provider: planned.provider, model: planned.model };
    return buy("/generate", callOf({ ...draft, values: { ...draft.values, ...shown } }), JSON.stringify(draft));
  }

  function changed() {
    draft.values = valuesOf(element);
    for (const part of [words, sizes, makers]) part.adapt(draft.values);
    fill(lost, draft.lost.length && t("references.lost", { names: draft.lost.join(", ") }));
    keepDraft();
    foresee();
  }

  /** @param {() => boolean} isStale */
  async function showPlan(isStale) {
    if (signal.aborted) return;
    const call = callOf(draft, { sketching: true });
    const plan = await api("POST", "/plan", call).catch((error) => error);
    if (isStale()) return;
    const refused = plan instanceof Error;
    fill(problem, refused && plan.message);
    fill(
      notes,
      plan.notes?.map((/** @type {string} */ note) => h("p.note", note)),
    );
    planned = refused ? undefined : { choice: choice(), provider: plan.provider, model: plan.model };
    if (refused) return fill(outcome);
    const others = draft.rivals.filter(({ provider, model }) => provider !== plan.provider || model !== plan.model);
    if (others.length < draft.rivals.length) {
      draft.rivals = others;
      toast(t("create.sameModel", plan));
      return changed();
    }
    makers.suggestFor(plan.provider, plan.model);
    const cost =
      plan.paid && (plan.paid === plan.images ? t("create.paid") : t("create.somePaid", { count: plan.paid }));
    const who = draft.rivals.length ? t("create.models", { count: draft.rivals.length + 1 }) : plan.provider;
    fill(
      outcome,
      h("b", pixels(plan) || t("create.anySize")),
      h("small", dotted(plan.images > 1 && t("create.images", { count: plan.images }), who, cost)),
    );
  }

  function saveAsPreset() {
    const { preset, prompt, provider, model, format, background } = draft.values;
    const base = state.presets[preset] ?? {};
    const own = Object.entries({ ...sizeOf(draft.values), provider, model, format, background }).filter(([, it]) => it);
    const style = prompt.includes("{subject}") ? prompt.replaceAll("{subject}", "{prompt}") : `{prompt}, ${prompt}`;
    const template = base.template ?? (prompt && style);
    const references = [...draft.references, ...(preset ? referencesOf(preset) : [])];
    presetDialog("", { ...base, ...Object.fromEntries(own), template }, references);
  }

  function offerPresets() {
    const control = /** @type {HTMLSelectElement} */ (element.elements.namedItem("preset"));
    fill(control, options([["", t("create.noPreset")], ...Object.keys(state.presets)]));
    setValues(element, draft.values);
    changed();
  }

  element.oninput = changed;
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || isComposing(event)) return;
    if (event.ctrlKey || event.metaKey) element.requestSubmit();
    // Enter in a field would send the form too, and spend money on a half-made choice.
    if (event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement) event.preventDefault();
  });
  strip.catchFiles(document, signal);
  on("state", offerPresets, signal);
  addEventListener("focus", foresee, { signal }); // the defaults may have been changed elsewhere
  on("made", foresee, signal); // the daily limit is nearer
  offerPresets();
  return element;
}

function wordFields() {
  const prompt = h("textarea", { name: "prompt", rows: 4 });
  const list = h("textarea", { name: "list", rows: 4 });
  const listField = field(t("create.list"), list);
  const modes = segments(t("create.mode"), "mode", [
    ["", t("create.single")],
    ["subjects", t("create.subjects")],
    ["prompts", t("create.prompts")],
  ]);
  /** @param {Values} values */
  function adapt({ mode }) {
    listField.hidden = !mode;
    list.placeholder = mode === "subjects" ? t("create.subjectsHint") : t("create.promptsHint");
    prompt.placeholder =
      { subjects: t("create.aroundSubject"), prompts: t("create.sharedStyle") }[mode] ?? t("create.placeholder");
  }
  return { elements: [modes, listField, field(t("create.prompt"), prompt)], adapt };
}

function sizeFields() {
  const exact = h(
    ".columns",
    field(t("create.width"), numberInput("width", 1200)),
    field(t("create.height"), numberInput("height", 630)),
  );
  /** @type {[string, ...Child[]][]} */
  const tiers = ["1K", "2K", "3K", "4K"].map((tier) => [tier, tier]);
  /** @type {typeof tiers} */
  const shapes = RATIOS.map((ratio) => [ratio, shape(ratio), ratio]);
  const tier = segments(t("choice.size"), "tier", [["", t("choice.default")], ...tiers, ["exact", t("create.exact")]]);
  const ratio = segments(t("choice.ratio"), "ratio", [["", shape(), t("choice.default")], ...shapes], "", ".shapes");
  /** @param {Values} values */
  function adapt(values) {
    exact.hidden = values.tier !== "exact";
    ratio.hidden = !exact.hidden;
  }
  return { elements: [tier, ratio, exact], adapt };
}

/** @param {string} [ratio] */
function shape(ratio) {
  const [width, height] = (ratio ?? "1:1").split(":").map(Number);
  const [element, scale] = [h(ratio ? "i" : "i.any"), 15 / Math.sqrt(width * height)];
  Object.assign(element.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  return element;
}

/** @param {() => void} onChange */
function makerFields(onChange) {
  const usable = state.choices.filter((choice) => choice.usable);
  const provider = select("provider", [["", t("choice.default")], ...usable.map(({ name }) => name)]);
  const model = input("model");
  const models = suggestions(model, []);
  const offered = usable
    .filter(({ name }) => name in state.providers)
    .flatMap(({ name, models }) => models.map((model) => ({ provider: name, model })));
  const nameOf = (/** @type {Draft["rivals"][0]} */ rival) => dotted(rival.provider, rival.model);
  const adder = select("", [
    ["", t("create.addModel")],
    ...offered.map((each, index) => [String(index), nameOf(each)]),
  ]);
  const chips = h("ul.chips");
  adder.removeAttribute("name");
  adder.oninput = () => {
    const rival = offered[Number(adder.value)];
    if (adder.value && !draft.rivals.some((each) => nameOf(each) === nameOf(rival))) draft.rivals.push(rival);
    adder.value = "";
  };
  provider.oninput = () => {
    model.value = "";
  };

  function adapt() {
    /** @type {(rival: Draft["rivals"][0], index: number) => HTMLElement} */
    const chip = (rival, index) => {
      const remove = () => {
        draft.rivals.splice(index, 1);
        onChange();
      };
      return h("li", nameOf(rival), button(t("create.dropModel", rival), remove, { symbol: "close", only: true }));
    };
    fill(chips, draft.rivals.map(chip));
  }

  /** @type {(name: string, usual: string) => void} */
  function suggestFor(name, usual) {
    model.placeholder = usual;
    fill(models, options(usable.find((choice) => choice.name === name)?.models ?? []));
  }

  const elements = [
    h(".columns", field(t("choice.provider"), provider), field(t("choice.model"), [model, models])),
    (offered.length > 1 || draft.rivals.length > 0) && h(".field", field(t("create.rivals"), adder), chips),
  ];
  return { elements, adapt, suggestFor };
}

/** @param {Values} values */
function sizeOf({ tier, ratio, width, height }) {
  return tier === "exact" ? { size: `${width.trim()}x${height.trim()}` } : { size: tier, ratio };
}

/**
 * `generate_image`'s arguments. A sketch of them has small copies of the uploads, and a word for a prompt yet to come.
 * @type {(draft: Draft, how?: {sketching: boolean}) => object}
 */
function callOf({ values, references, rivals }, { sketching } = { sketching: false }) {
  const { mode, list, preset, count, format, background, model } = values;
  const lines = mode ? list.split("\n").filter((line) => line.trim()) : [];
  const prompt = values.prompt.trim() || (mode === "subjects" && lines.length ? "{subject}" : "");
  const provider = values.provider || (hasProvider() ? "" : "placeholder");
  const images = references.map(({ source, sketch }) => (sketching && sketch) || source);
  const call = {
    preset,
    count,
    format,
    background,
    images,
    ...sizeOf(values),
    prompt: prompt || (sketching && !lines.length ? "-" : ""),
  };
  if (!rivals.length && mode !== "prompts") return { ...call, provider, model, subjects: lines };
  const makers = [{ provider, model }, ...rivals];
  const items = (lines.length ? lines : [""]).flatMap((line) => makers.map((maker) => ({ ...maker, prompt: line })));
  return { ...call, items };
}

// The form that makes images. The server plans the call at every change, so the form shows what Generate would do.

import { fill, h, isComposing } from "../../shared/dom.js";
import { dotted, pixels, sums, t } from "../../shared/words.js";
import { api, state } from "../api.js";
import { button, FORMATS, field, options, segments, select, toast } from "../controls.js";
import { afterAPause, announce, on } from "../events.js";
import { form, setValues, shownIf, showWhatApplies, submit, valuesOf } from "../forms.js";
import { layersEditor } from "../layers.js";
import { buy } from "../records.js";
import { fileChooser, referenceStrip, uploadAll } from "../references.js";
import { view } from "../viewer.js";
import { callOf, draft, hasAList, keepDraft, linesOf, sizeOf, templateOf } from "./draft.js";
import { makerFields, sizeFields, wordFields } from "./fields.js";
import { presetDialog, referencesOf } from "./presets.js";

const UNTYPED = "…";

/** @param {AbortSignal} signal */
export function composer(signal) {
  const [outcome, notes, asSent] = [h("output"), h(".stack"), h(".as-sent")];
  const problem = h("p.problem", { role: "alert" });
  const foresee = afterAPause(showPlan, 200);
  const words = wordFields();
  const makers = makerFields(changed);
  const strip = referenceStrip(t("references.title"), draft.references, { onChange: changed, onOpen: view });
  /** The size of the plan in sight, for the words' preview. */
  let size = "1024x1024";
  const ground = () => ({
    size,
    subject: linesOf(draft.values)[0],
    transparent: draft.values.background === "transparent" || draft.values.mode === "animation",
  });
  const layers = layersEditor(draft.layers, { ground, onChange: changed });
  const photoChooser = fileChooser((files) => uploadAll(files, view));
  const grounds = [
    ["", t("choice.default")],
    ["transparent", t("choice.transparent")],
    ["opaque", t("choice.opaque")],
  ];
  const format = field(t("choice.format"), select("format", [["", t("choice.default")], ...FORMATS]));
  const element = form(
    { kind: ".composer.stack", work: generate, problem },
    h(
      "header",
      h("h1", t("nav.create")),
      button(t("create.photo"), () => photoChooser.click(), { kind: "link", symbol: "brush" }),
    ),
    words.elements,
    asSent,
    strip.element,
    photoChooser,
    h("fieldset", h("legend", t("layers.title")), h(".stack.close", layers.fields, layers.preview)),
    sizeFields(),
    h(
      ".columns",
      segments(
        t("create.count"),
        "count",
        ["1", "2", "3", "4"].map((count) => [count, count]),
      ),
      field(t("create.preset"), select("preset", [])),
      shownIf(({ mode }) => mode !== "animation", format),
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
  async function generate() {
    await strip.settled();
    if (hasAList(draft.values) && !linesOf(draft.values).length) throw new Error(t("create.emptyList"));
    const inSight = planned?.choice === choice() && { provider: planned.provider, model: planned.model };
    const shown = inSight && !(await isStillTheDefault(inSight)) && inSight;
    return buy("/generate", callOf({ ...draft, values: { ...draft.values, ...shown } }), JSON.stringify(draft));
  }

  /** @type {(maker: Maker) => Promise<boolean>} then it is not named, since a call that names it has no fallback */
  async function isStillTheDefault({ provider, model }) {
    if (!state.fallback.length) return false;
    /** @type {Plan} */
    const now = await api("POST", "/plan", callOf(draft));
    return now.provider === provider && now.model === model;
  }

  function changed() {
    draft.values = valuesOf(element);
    for (const part of [words, makers]) part.adapt(draft.values);
    showWhatApplies(element);
    keepDraft();
    foresee();
  }

  /** @param {() => boolean} isStale */
  async function showPlan(isStale) {
    if (signal.aborted) return;
    const lacksItsList = hasAList(draft.values) && !linesOf(draft.values).length;
    const values = lacksItsList ? { ...draft.values, list: UNTYPED } : draft.values;
    /** @type {Plan | Error} */
    const plan = await api("POST", "/plan", callOf({ ...draft, values }, UNTYPED)).catch((error) => error);
    if (isStale()) return;
    if (plan instanceof Error) {
      planned = undefined;
      for (const part of [outcome, notes, asSent]) fill(part);
      return fill(problem, plan.message);
    }
    planned = { choice: choice(), provider: plan.provider, model: plan.model };
    const others = draft.rivals.filter(({ provider, model }) => provider !== plan.provider || model !== plan.model);
    if (others.length < draft.rivals.length) {
      draft.rivals = others;
      toast(t("create.sameModel", plan));
      return changed();
    }
    size = plan.width ? `${plan.width}x${plan.height}` : "1024x1024";
    layers.foresee();
    makers.suggestFor(plan.provider, plan.model);
    fill(problem);
    fill(outcome, summaryOf(plan));
    fill(
      notes,
      plan.notes?.map((note) => h("p.note", note)),
    );
    const isAsTyped = [draft.values.prompt.trim(), UNTYPED].includes(plan.prompt);
    const heading = dotted(
      plan.purchases > 1 ? t("create.firstAsSent") : t("create.asSent"),
      plan.references && t("create.withPictures", { count: plan.references }),
    );
    fill(asSent, !isAsTyped && [h("small", heading), h("p", { tabindex: 0 }, plan.prompt)]);
  }

  /** The form then goes on with the preset, in place of the choices that have gone into it. */
  function saveAsPreset() {
    const { preset, prompt, provider, model, format, background } = draft.values;
    const { size, ratio } = sizeOf(draft.values);
    const base = { ...state.presets[preset] };
    if (provider && provider !== base.provider) delete base.model;
    if (size?.includes("x")) delete base.ratio;
    else if (ratio && base.size?.includes("x")) delete base.size;
    const own = Object.entries({ size, ratio, provider, model, format, background }).filter(([, value]) => value);
    const references = [...draft.references, ...(preset ? referencesOf(preset) : [])];
    const choices = { ...base, ...Object.fromEntries(own), template: base.template ?? templateOf(prompt) };
    presetDialog("", choices, references, (name) =>
      announce("compose", { values: { preset: name, ...(!base.template && { prompt: "" }) } }),
    );
  }

  function offerPresets() {
    const control = /** @type {HTMLSelectElement} */ (element.elements.namedItem("preset"));
    fill(control, options([["", t("choice.none")], ...Object.keys(state.presets)]));
    setValues(element, draft.values);
    changed();
  }

  element.oninput = changed;
  // Enter in a field would send the form too, and spend money on a half-made choice.
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !isComposing(event) && event.target instanceof HTMLInputElement)
      event.preventDefault();
  });
  strip.catchFiles(document, signal);
  on("state", offerPresets, signal);
  addEventListener("focus", foresee, { signal }); // the defaults may have been changed elsewhere
  on("made", foresee, signal); // the daily limit is nearer
  offerPresets();
  return element;
}

/** @type {(plan: Plan) => Child} */
function summaryOf(plan) {
  const { makers, images, purchases } = plan;
  const anySize = purchases < images || draft.values.mode === "animation" ? t("create.asDrawn") : t("create.anySize");
  const sizes = new Set(makers.map((maker) => pixels(maker) || anySize));
  const each = makers.map((maker) => dotted(maker.model, pixels(maker))).join("\n");
  const count = purchases < images ? t("create.shared", { images, purchases }) : t("create.images", { count: images });
  const who = makers.length > 1 ? t("create.models", { count: makers.length }) : plan.provider;
  const others = makers.length === 1 ? plan.fallbacks : [];
  const orElse = others.length && t("create.orElse", { names: others.join(", ") });
  return [
    h("b", { title: each }, [...sizes].join(" / ")),
    h("small", dotted(images > 1 && count, who, costOf(plan), orElse)),
  ];
}

/** @param {Plan} plan */
function costOf({ purchases, paid, cost, unpriced }) {
  if (!paid) return "";
  const known = sums(cost);
  if (!known) return paid === purchases ? t("create.paid") : t("create.somePaid", { count: paid });
  return unpriced ? t("create.partlyPriced", { cost: known, count: unpriced }) : t("create.cost", { cost: known });
}

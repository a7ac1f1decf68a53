// Presets: a style and a size under one name.

import { h, listOf } from "../../shared/dom.js";
import { RATIOS } from "../../shared/easel.js";
import { redraw } from "../../shared/redrawing.js";
import { t } from "../../shared/words.js";
import { api, loadState, pictureUrl, state } from "../api.js";
import { button, empty, FORMATS, field, input, select, suggesting } from "../controls.js";
import { announce, on } from "../events.js";
import { ask, saved } from "../forms.js";
import { referenceStrip, thumbnail } from "../references.js";

const QUALITIES = ["auto", "low", "medium", "high", "xhigh", "max"];

/** @param {AbortSignal} signal */
export function presets(signal) {
  const element = h("section.page");
  function draw() {
    const add = button(t("presets.new"), () => presetDialog("", {}, []), { kind: "primary", symbol: "add" });
    const cards = Object.entries(state.presets).map(([name, preset]) => card(name, preset));
    redraw(
      element,
      h("header", h("h1", t("nav.presets")), cards.length > 0 && add),
      cards.length ? h(".cards", cards) : empty("presets", t("presets.empty"), t("presets.emptyHint"), add),
    );
  }
  on("state", draw, signal);
  draw();
  return element;
}

/** @type {(name: string) => Reference[]} shown from the preset's own copies, which outlast their sources */
export function referencesOf(name) {
  return (state.presets[name].images ?? []).map((source, index) => ({
    source,
    label: source.startsWith("upload:") ? t("references.pasted") : source,
    thumbnail: pictureUrl("/presets/preview", { preset: name, number: String(index + 1), of: source }),
  }));
}

/** @type {(name: string, preset: Choices) => HTMLElement} */
function card(name, preset) {
  const { template, images, background, quality, ...choices } = preset;
  const remove = () => {
    const work = () => api("POST", "/defaults", { preset: name, reset: true }).then(loadState);
    ask({ title: t("presets.delete", { name }), action: t("app.delete"), danger: true, work });
  };
  const chips = [
    ...Object.values(choices),
    quality && t(`quality.${quality}`),
    background && (background === "transparent" ? t("choice.transparent") : t("choice.opaque")),
  ];
  return h(
    "article.card.stack",
    h("h2", name),
    h("p.template", template),
    h(
      "ul.references",
      referencesOf(name).map((item) => h("li", { title: item.label }, thumbnail(item))),
    ),
    listOf(".chips", chips),
    h(
      ".actions",
      button(t("presets.use"), () => announce("compose", { values: { preset: name } }), { symbol: "create" }),
      button(t("app.change"), () => presetDialog(name, preset, referencesOf(name))),
      button(t("app.delete"), remove, { kind: "risky", symbol: "delete", only: true }),
    ),
  );
}

/**
 * The fields that presets share with the defaults.
 * @param {Choices} values
 */
export function choiceFields(values) {
  const unset = ["", t("choice.unset")];
  const text = (/** @type {"model" | "size" | "ratio"} */ name) => input(name, values[name], { placeholder: unset[1] });
  const provider = select("provider", [unset, ...state.choices.map(({ name }) => name)], values.provider);
  const [model, models] = [text("model"), state.choices.flatMap((choice) => choice.models)];
  provider.oninput = () => {
    model.value = "";
  };
  const grounds = [unset, ["transparent", t("choice.transparent")], ["opaque", t("choice.opaque")]];
  const offered = state.choices.flatMap((choice) => choice.qualities);
  const known = QUALITIES.filter((name) => name === values.quality || offered.includes(name));
  const qualities = [unset, ...known.map((name) => [name, t(`quality.${name}`)])];
  return h(
    ".columns",
    field(t("choice.provider"), provider),
    field(t("choice.model"), suggesting(model, models)),
    field(t("choice.size"), suggesting(text("size"), ["1K", "2K", "3K", "4K", "1200x630"])),
    field(t("choice.ratio"), suggesting(text("ratio"), RATIOS)),
    field(t("choice.format"), select("format", [unset, ...FORMATS], values.format)),
    field(t("choice.background"), select("background", grounds, values.background)),
    field(t("choice.quality"), select("quality", qualities, values.quality)),
  );
}

/**
 * Only what was changed is sent, so that what was set elsewhere meanwhile stays.
 * @type {(values: Values, changes: Values) => Values}
 */
export function changedChoices(values, { model, ...changes }) {
  const wasTouched = (/** @type {string[]} */ ...names) => names.some((name) => name in changes);
  // Size and ratio are checked together. And a new provider empties the model's field, which is no wish to clear it.
  const size = wasTouched("size", "ratio") && { size: values.size, ratio: values.ratio };
  const maker = wasTouched("provider") ? values.model && { model: values.model } : model !== undefined && { model };
  return { ...changes, ...size, ...maker };
}

/**
 * With no name, it makes a new one.
 * @type {(name: string, preset: Choices, references: Reference[], done?: (name: string) => void) => void}
 */
export function presetDialog(name, preset, references, done) {
  const sources = () => references.map(({ source }) => source);
  const before = sources().join();
  const strip = referenceStrip(t("presets.style"), references);
  /** @type {Work} */
  async function work(values, changes) {
    const { preset: typed, ...choices } = values;
    await strip.settled();
    if (!references.length && !Object.values(choices).some((value) => value.trim()))
      throw new Error(t("presets.blank"));
    if (!name) await loadState(); // an assistant may have saved one meanwhile
    const isTaken = Object.keys(state.presets).some((known) => known.toLowerCase() === typed.trim().toLowerCase());
    if (!name && isTaken) throw new Error(t("presets.taken"));
    const images = (!name || sources().join() !== before) && { images: sources() };
    await api("PATCH", "/defaults", {
      ...(name ? changedChoices(values, changes) : choices),
      ...images,
      preset: typed,
    });
    await saved();
    done?.(typed.trim());
  }
  const template = h("textarea", { name: "template", rows: 3, autofocus: Boolean(name), value: preset.template });
  const { form, signal } = ask(
    { title: name ? t("presets.change") : t("presets.new"), action: t("app.save"), work },
    field(t("app.name"), input("preset", name, { readonly: Boolean(name) })),
    field(t("presets.template"), template, t("presets.templateHint")),
    choiceFields(preset),
    strip.element,
  );
  strip.catchFiles(form, signal);
}

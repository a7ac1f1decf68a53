// Presets: a style and a size under one name.

import { announce, api, state } from "../api.js";
import { ask, button, empty, field, input, select, suggestions, toast } from "../controls.js";
import { h } from "../dom.js";
import { fromRecord, referenceStrip } from "../references.js";
import { t } from "../words.js";

export function presets() {
  const add = () => button(t("presets.new"), () => presetDialog("", {}), { kind: "primary", symbol: "add" });
  const cards = Object.entries(state.presets).map(([name, preset]) => card(name, preset));
  return h(
    "section.page",
    h("header", h("h1", t("nav.presets")), cards.length > 0 && add()),
    cards.length ? h(".cards", cards) : empty("presets", t("presets.empty"), t("presets.emptyHint"), add()),
  );
}

function card(name, preset) {
  const { template, images, ...choices } = preset;
  const remove = () => {
    const work = () => save({ preset: name, reset: true });
    ask({ title: t("presets.delete", { name }), action: t("app.delete"), danger: true, work });
  };
  const chips = [...Object.values(choices), images && t("presets.anchors", { count: images.length })].filter(Boolean);
  return h(
    "article.card.stack",
    h("h2", name),
    h("p.template", template),
    h(
      "ul.chips",
      chips.map((chip) => h("li", chip)),
    ),
    h(
      ".actions",
      button(t("presets.use"), () => announce("use", name), { symbol: "create" }),
      button(t("app.change"), () => presetDialog(name, preset)),
      button(t("app.delete"), remove, { kind: "risky", symbol: "delete", only: true }),
    ),
  );
}

async function save(values) {
  await api("POST", "/defaults", values);
  announce("state");
}

/** The fields that presets share with the defaults. */
export function choiceFields(values) {
  const unset = ["", t("choice.unset")];
  const suggesting = (label, name, list) => {
    const control = input(name, values[name], { placeholder: t("choice.unset") });
    return field(label, [control, suggestions(control, [...new Set(list)])]);
  };
  const [{ pixels }] = state.choices;
  const provider = select("provider", [unset, ...state.choices.map(({ name }) => name)], values.provider);
  provider.onchange = () => (provider.form.elements.model.value = "");
  return h(
    ".columns",
    field(t("choice.provider"), provider),
    suggesting(
      t("choice.model"),
      "model",
      state.choices.flatMap(({ models }) => models),
    ),
    suggesting(t("choice.size"), "size", [...Object.keys(pixels), "1200x630"]),
    suggesting(t("choice.ratio"), "ratio", Object.keys(pixels["1K"])),
    field(t("choice.format"), select("format", [unset, "png", "jpg", "webp", "avif"], values.format)),
    field(
      t("choice.background"),
      select("background", [unset, ["transparent", t("choice.transparent")]], values.background),
    ),
    field(
      t("choice.quality"),
      select("quality", [unset, ...new Set(state.choices.flatMap(({ qualities }) => qualities))], values.quality),
    ),
  );
}

export function presetDialog(name, preset) {
  const anchors = (preset.images ?? []).map((source) =>
    source.startsWith("img_") ? fromRecord({ id: source }) : { source, label: source },
  );
  const strip = referenceStrip(t("presets.style"), anchors);
  const work = async (values) => {
    const taken = Object.keys(state.presets).some(
      (known) => known.toLowerCase() === values.preset.trim().toLowerCase(),
    );
    if (!name && taken) throw new Error(t("presets.taken"));
    // With nothing in it, saving would mean deleting.
    if (!anchors.length && Object.values(values).filter((value) => value.trim()).length < 2)
      throw new Error(t("presets.blank"));
    await save({ ...values, images: anchors.map(({ source }) => source), reset: true });
    toast(t("app.saved"));
  };
  ask(
    { title: name ? t("presets.change") : t("presets.new"), action: t("app.save"), work },
    field(t("app.name"), input("preset", name, { required: true, pattern: ".*\\S.*", readonly: Boolean(name) })),
    field(
      t("presets.template"),
      h("textarea", { name: "template", rows: 3, autofocus: Boolean(name), value: preset.template }),
      t("presets.templateHint"),
    ),
    choiceFields(preset),
    strip.element,
  );
  strip.catchFiles(strip.element.form);
}

// The parts of Create's form. Each shows only what the choices so far call for.

import { fill, h } from "../../shared/dom.js";
import { RATIOS } from "../../shared/easel.js";
import { dotted, t } from "../../shared/words.js";
import { state } from "../api.js";
import { button, field, input, numberInput, options, segments, select, suggesting } from "../controls.js";
import { shownIf } from "../forms.js";
import { draft, hasAList } from "./draft.js";

export function wordFields() {
  const prompt = h("textarea", { name: "prompt", rows: 4 });
  const list = h("textarea", { name: "list", rows: 4 });
  const listField = shownIf(hasAList, field(t("create.list"), list));
  const modes = segments(t("create.mode"), "mode", [
    ["", t("create.single")],
    ["subjects", t("create.subjects")],
    ["prompts", t("create.prompts")],
    ["animation", t("create.animation")],
  ]);
  const together = segments(t("create.together"), "together", [
    ["", t("create.apart")],
    ["series", t("create.series")],
    ["sheet", t("create.sheet")],
  ]);
  const [apart, , sheet] = together.querySelectorAll("input");
  shownIf(({ mode }) => mode !== "prompts", /** @type {HTMLElement} */ (sheet.parentElement));
  const explanation = together.appendChild(h("small"));
  const movies = [
    ["gif", "GIF"],
    ["webp", "WebP"],
    ["png", t("product.atlas")],
  ];
  const movement = h(
    ".columns.three",
    field(t("create.frames"), select("frames", ["2", "3", "4", "6", "8", "10", "12"], "6")),
    field(t("create.fps"), numberInput("fps", "", { placeholder: "8" })),
    field(t("create.movie"), select("movie", movies, "gif")),
  );
  /** @type {Values} */
  const placeholders = {
    subjects: t("create.aroundSubject"),
    prompts: t("create.sharedStyle"),
    animation: t("create.movement"),
  };

  /** @param {Values} values */
  function adapt(values) {
    const { mode } = values;
    if (mode === "prompts" && sheet.checked) [apart.checked, values.together] = [true, ""];
    fill(explanation, { series: t("create.seriesHint"), sheet: t("create.sheetHint") }[values.together]);
    list.placeholder = mode === "subjects" ? t("create.subjectsHint") : t("create.promptsHint");
    prompt.placeholder = placeholders[mode] ?? t("create.placeholder");
  }
  const arrangement = [shownIf(hasAList, together), shownIf(({ mode }) => mode === "animation", movement)];
  return { elements: [modes, listField, field(t("create.prompt"), prompt), arrangement], adapt };
}

export function sizeFields() {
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
  return [tier, shownIf(({ tier }) => tier !== "exact", ratio), shownIf(({ tier }) => tier === "exact", exact)];
}

/** @param {string} [ratio] */
function shape(ratio) {
  const [width, height] = (ratio ?? "1:1").split(":").map(Number);
  const [element, scale] = [h(ratio ? "i" : "i.any"), 15 / Math.sqrt(width * height)];
  Object.assign(element.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  return element;
}

/** @param {() => void} onChange */
export function makerFields(onChange) {
  const usable = state.choices.filter((choice) => choice.usable);
  const provider = select("provider", [["", t("choice.default")], ...usable.map(({ name }) => name)]);
  const [model, models] = suggesting(input("model"), []);
  const offered = usable
    .filter(({ name }) => name in state.providers)
    .flatMap(({ name, models }) => models.map((model) => ({ provider: name, model })));
  const nameOf = (/** @type {Maker} */ rival) => dotted(rival.provider, rival.model);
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
    /** @type {(rival: Maker, index: number) => HTMLElement} */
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

// Making images: the form, and the latest results beside it.

import { announce, api, fullRecords, hasProvider, on, state } from "../api.js";
import { button, empty, explain, field, form, input, options, segments, select, submit } from "../controls.js";
import { debounced, fill, h } from "../dom.js";
import { referenceStrip } from "../references.js";
import { tile } from "../tile.js";
import { view } from "../viewer.js";
import { pixels, t } from "../words.js";
import { presetDialog } from "./presets.js";
import { welcome } from "./providers.js";

const RECENT = 12;

/** What has been typed outlives the view, so that a visit to the gallery loses nothing. */
export const draft = { values: { tier: "", ratio: "", count: "1" }, references: [], skippedKey: false };
let madeHere = []; // shown even with the history turned off

export function create(signal) {
  if (!hasProvider() && !draft.skippedKey) {
    return welcome(() =>
      Object.assign(draft, { skippedKey: true, values: { ...draft.values, provider: "placeholder" } }),
    );
  }
  return h("section.create", composer(signal), results(signal));
}

function composer(signal) {
  const { values } = draft;
  const outcome = h("output");
  const prompt = h("textarea", {
    name: "prompt",
    rows: 4,
    required: true,
    placeholder: t("create.placeholder"),
    value: values.prompt,
  });
  const edge = (name, label, fallback) =>
    field(label, input(name, values[name] ?? fallback, { type: "number", min: 1, max: 8192 }));
  const exact = h(".columns", edge("width", t("create.width"), 1200), edge("height", t("create.height"), 630));
  const tiers = [
    ["", t("choice.default")],
    ...Object.keys(state.choices[0].pixels).map((tier) => [tier, tier]),
    ["exact", t("create.exact")],
  ];
  const ratios = [
    ["", shape(), t("choice.default")],
    ...Object.keys(state.choices[0].pixels["1K"]).map((ratio) => [ratio, shape(ratio), ratio]),
  ];
  const ratio = segments(t("choice.ratio"), "ratio", ratios, values.ratio, ".shapes");
  const providers = state.choices.filter(({ usable }) => usable).map(({ name }) => name);
  const provider = select(
    "provider",
    [["", t("choice.default")], ...providers],
    providers.includes(values.provider) ? values.provider : "",
  );
  const model = input("model", values.model, { list: "models" });
  const models = h("datalist", { id: "models" });
  const preset = select(
    "preset",
    [["", t("create.noPreset")], ...Object.keys(state.presets)],
    values.preset in state.presets ? values.preset : "",
  );
  const foresee = debounced(showOutcome, 120);
  const strip = referenceStrip(t("references.title"), draft.references, foresee);
  const keep = () => {
    const { size, ratio, provider, model } = call();
    presetDialog("", { size, ratio, provider, model, template: prompt.value && `{prompt}, ${prompt.value}` });
  };

  const element = form(
    ".composer.stack",
    generate,
    h("h1", t("nav.create")),
    field(t("create.prompt"), prompt),
    strip.element,
    segments(t("choice.size"), "tier", tiers, values.tier),
    ratio,
    exact,
    h(
      ".columns",
      segments(
        t("create.count"),
        "count",
        ["1", "2", "3", "4"].map((count) => [count, count]),
        values.count,
      ),
      field(t("create.preset"), preset),
      field(t("choice.provider"), provider),
      field(t("choice.model"), [model, models]),
    ),
    button(t("create.keep"), keep, { kind: "link", symbol: "presets" }),
    h("footer", outcome, submit(t("create.generate"))),
  );

  function call() {
    const { prompt, preset, provider, model, count, tier, ratio, width, height } = draft.values;
    const size = tier === "exact" ? { size: `${width}x${height}` } : { size: tier, ratio };
    return { prompt, preset, provider, model, count, ...size };
  }

  function read() {
    draft.values = Object.fromEntries(new FormData(element));
    exact.hidden = draft.values.tier !== "exact";
    ratio.hidden = !exact.hidden;
  }

  // The server works the pixels out, with the very rules that it will apply.
  let round = 0;
  async function showOutcome() {
    const mine = ++round;
    const images = draft.references.slice(0, 1).map((item) => item.sketch ?? item.source);
    const plan = await api("POST", "/plan", { ...call(), prompt: "-", images }).catch((error) => ({ error }));
    if (mine !== round) return;
    if (plan.error) return void fill(outcome, h("small.bad", explain(plan.error)));
    const choice = state.choices.find(({ name }) => name === plan.provider);
    model.placeholder = plan.model;
    fill(models, options(choice?.models ?? []));
    fill(
      outcome,
      h("b", pixels(plan) || t("create.anySize")),
      h("small", plan.provider, choice?.paid && ` · ${t("create.paid")}`),
    );
  }

  async function generate() {
    const { images } = await api("POST", "/generate", {
      ...call(),
      images: draft.references.map(({ source }) => source),
    });
    announce("made", await fullRecords(images.map(({ id }) => id)));
  }

  element.oninput = (event) => {
    if (event.target === provider) model.value = "";
    read();
    if (event.target !== prompt) foresee();
  };
  prompt.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  });
  strip.catchFiles(document, signal);
  read();
  return element;
}

function shape(ratio) {
  const [width, height] = (ratio ?? "1:1").split(":").map(Number);
  const [element, scale] = [h(ratio ? "i" : "i.any"), 15 / Math.sqrt(width * height)];
  Object.assign(element.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  return element;
}

function results(signal) {
  const element = h("section.results", { "aria-label": t("create.recent") });
  let records = [];

  function draw() {
    const tiles = records.map((record) => tile(record, () => view(record, records)));
    fill(
      element,
      tiles.length
        ? [h("h2", t("create.recent")), h(".tiles", tiles)]
        : empty("create", t("create.empty"), t("create.emptyHint")),
    );
  }

  async function load() {
    const listed = (await api("GET", `/history?limit=${RECENT}`).catch(() => ({ images: [] }))).images;
    records = state.settings.history.value ? listed : madeHere;
    draw();
  }

  on("made", signal, (made) => {
    const isOther = (record) => !made.some(({ id }) => id === record.id); // a failed image is tried again under its id
    madeHere = [...made, ...madeHere.filter(isOther)].slice(0, RECENT);
    records = [...made, ...records.filter(isOther)].slice(0, RECENT);
    draw();
    element.scrollIntoView({ block: "start", behavior: "smooth" });
  });
  on("deleted", signal, (gone) => ((madeHere = madeHere.filter(({ id }) => id !== gone)), load()));
  on("history", signal, load);
  load();
  return element;
}

// Words and logos: their fields, and a preview on which each can be dragged to a place. The server lays them out.

import { fill, h } from "../shared/dom.js";
import { fileName, t } from "../shared/words.js";
import { api, inProject, nameOfFile } from "./api.js";
import { button, layOver, select, toast } from "./controls.js";
import { afterAPause, announce } from "./events.js";
import { ask } from "./forms.js";
import { isUpload, recordOf, refresh } from "./records.js";
import { fileChooser, uploadAll } from "./references.js";

const PLACES = ["top-left", "top", "top-right", "left", "center", "right", "bottom-left", "bottom", "bottom-right"];
const SIZES = { text: ["4%", "7%", "10%", "14%"], image: ["8%", "14%", "22%", "35%"] };
const LEAST_DRAG = 6; // pixels

/** Those that have words or a picture yet. */
export const filled = (/** @type {Layer[]} */ layers) => layers.filter(({ text, image }) => image || text?.trim());

/**
 * @param {Layer[]} layers changed in place
 * @param {{ground(): object, project?: string, onChange?(): void, alwaysShown?: boolean}} how `ground` is what they lie on, as `/layers/plan` takes it
 */
export function layersEditor(layers, { ground, project, onChange, alwaysShown }) {
  const [rows, problem] = [h("ul.layer-rows"), h("p.problem", { role: "alert" })];
  const [picture, handles] = [h("img", { alt: t("layers.preview"), draggable: "false" }), h(".handles")];
  const preview = h("figure.layered", { hidden: true }, picture, handles);
  const hint = h("small");
  const chooser = fileChooser((files) => uploadAll(files, (image) => add({ image })));
  const adders = [
    button(t("layers.addWords"), () => add({ text: "" }), { symbol: "words" }),
    button(t("layers.addLogo"), () => chooser.click(), { symbol: "picture" }),
  ];
  let tried = "";

  const foresee = afterAPause(async (isStale) => {
    const shown = filled(layers);
    const call = { ...ground(), layers: shown };
    if (tried === JSON.stringify(call)) return;
    /** @type {{picture: string, boxes: number[][]} | Error | undefined} */
    const plan =
      shown.length || alwaysShown
        ? await api("POST", inProject("/layers/plan", project), call).catch((it) => it)
        : undefined;
    if (isStale()) return;
    tried = plan instanceof Error ? "" : JSON.stringify(call);
    fill(problem, plan instanceof Error && plan.message);
    fill(hint, shown.length > 0 && t("layers.dragHint"));
    if (plan instanceof Error) return;
    preview.hidden = !plan;
    if (!plan) return;
    picture.src = plan.picture;
    fill(handles, [...Map.groupBy(shown, (_, index) => String(plan.boxes[index]))].map(handle));
  }, 150);

  function changed() {
    onChange?.();
    foresee();
  }

  /** @param {Layer} layer */
  function add(layer) {
    layers.push(layer);
    draw();
    rows.lastElementChild?.querySelector("textarea")?.focus();
  }

  function draw() {
    fill(rows, layers.map(row));
    changed();
  }

  /** @type {(layer: Layer, index: number) => HTMLElement} */
  function row(layer, index) {
    /** @type {<Control extends HTMLTextAreaElement | HTMLSelectElement>(key: keyof Layer, control: Control) => Control} */
    const bound = (key, control) => {
      control.removeAttribute("name");
      control.ariaLabel = t(`layers.${key}`);
      control.oninput = () => {
        layer[key] = control.value || undefined;
        changed();
      };
      return control;
    };
    /** @type {(key: keyof Layer, choices: string[][]) => HTMLElement} */
    const choice = (key, choices) => bound(key, select("", [["", t(`layers.${key}Auto`)], ...choices], layer[key]));
    const remove = () => {
      layers.splice(index, 1);
      draw();
      adders[0].focus();
    };
    const places = PLACES.map((place) => [place, t(`place.${place}`)]);
    const sizes = SIZES[layer.image ? "image" : "text"].map((size, step) => [size, t(`layers.size${step}`)]);
    const inks = ["#ffffff", "#111111", "#ffd23f", "#d62828"].map((ink, step) => [ink, t(`layers.color${step}`)]);
    return h(
      "li",
      layer.image
        ? h("span.logo", nameOf(layer.image))
        : bound("text", h("textarea", { rows: 2, value: layer.text, placeholder: t("layers.placeholder") })),
      button(t("layers.remove"), remove, { symbol: "close", only: true }),
      h(".choices", choice("place", places), choice("size", sizes), !layer.image && choice("color", inks)),
    );
  }

  /** @type {(entry: [box: string, own: Layer[]]) => HTMLElement} the layers of one place move together */
  function handle([box, own]) {
    const element = h("i.handle", { title: own.map(({ text }) => text ?? t("layers.logo")).join("\n") });
    layOver(element, box.split(",").map(Number));
    element.onpointerdown = (start) => {
      const isFar = (/** @type {PointerEvent} */ { x, y }) => Math.hypot(x - start.x, y - start.y) > LEAST_DRAG;
      element.setPointerCapture(start.pointerId);
      element.onpointermove = (event) => {
        element.style.translate = `${event.x - start.x}px ${event.y - start.y}px`;
        const [column, line] = cellUnder(event);
        handles.style.setProperty("--cell", `${50 * column}% ${50 * line}%`);
        handles.classList.toggle("dragging", isFar(event));
      };
      element.onlostpointercapture = () => {
        element.onpointermove = element.onpointerup = null;
        element.style.translate = "";
        handles.classList.remove("dragging");
      };
      element.onpointerup = (event) => {
        const [column, line] = cellUnder(event);
        for (const layer of isFar(event) ? own : []) layer.place = PLACES[3 * line + column];
        draw();
      };
    };
    return element;
  }

  /** @type {(event: PointerEvent) => number[]} its column and line among the nine places */
  function cellUnder({ x, y }) {
    const { left, top, width, height } = picture.getBoundingClientRect();
    return [(x - left) / width, (y - top) / height].map((share) => Math.max(0, Math.min(2, Math.floor(3 * share))));
  }

  fill(rows, layers.map(row));
  foresee();
  return { preview: [preview, hint], fields: [rows, h(".actions", adders), chooser, problem], foresee };
}

/** @param {string} image */
function nameOf(image) {
  return /^(upload|logo)_/.test(image) ? (recordOf(image).subject ?? t("layers.logo")) : fileName(image);
}

/** @type {(record: Picture, overwrite: boolean, show: (id: string) => void) => void} */
export function askForLayers({ id, layers: own, project, place }, overwrite, show) {
  const layers = structuredClone(own ?? [{ text: "" }]);
  const editor = layersEditor(layers, { ground: () => ({ image: id }), project, alwaysShown: true });
  const isInPlace = overwrite && Boolean(place);
  async function work() {
    if (!own && !filled(layers).length) throw new Error(t("layers.empty"));
    const call = { layers: filled(layers).length ? filled(layers) : ["none"], overwrite: isInPlace };
    /** @type {{images: Picture[]}} */
    const { images } = await (isUpload(id)
      ? api("POST", "/export", { ...call, image: id })
      : api("POST", inProject(`/history/${id}/layers`, project), call));
    if (images[0].error) throw new Error(images[0].error.message);
    await refresh([id, images[0].id]);
    announce("changed");
    toast(t("export.saved", images[0]), "long");
    show(images[0].id);
  }
  const outcome = isInPlace ? t("layers.inPlace", { name: nameOfFile(place, project) }) : t("layers.asACopy");
  const { form } = ask(
    { title: t("layers.title"), action: t("app.save"), wide: true, work },
    h(".export", h(".trial", editor.preview), h(".stack", editor.fields, h("small", outcome))),
  );
  form.querySelector("textarea")?.focus();
}

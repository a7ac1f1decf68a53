// The export dialog. The server tries the export at every change, so what is shown is what will be written.

import { fill, h, listOf } from "../shared/dom.js";
import { RATIOS } from "../shared/easel.js";
import { redrawIfChanged } from "../shared/redrawing.js";
import { fileName, t } from "../shared/words.js";
import { downloadAll } from "./actions.js";
import { api, inProject, state } from "./api.js";
import {
  button,
  FORMATS,
  field,
  fileFacts,
  input,
  layOver,
  modal,
  numberInput,
  options,
  segments,
  select,
  suggesting,
  toast,
  toggle,
} from "./controls.js";
import { afterAPause, announce } from "./events.js";
import { ask, setValues, shownIf, showWhatApplies, valuesInSight } from "./forms.js";
import { orderedList } from "./order.js";
import { recordOf, refresh } from "./records.js";
import { ofImage, thumbnail } from "./references.js";
import { nameOf } from "./tile.js";

const SIDES = ["center", "top", "bottom", "left", "right"];
/** @type {Record<string, string[]>} what can be made, and in which formats, the usual one first */
const PRODUCTS = {
  files: ["", ...FORMATS, "gif", "ico", "svg"],
  animation: ["gif", "webp", "png"],
  atlas: ["png", "webp"],
  pdf: ["pdf"],
  pptx: ["pptx"],
  column: ["", ...FORMATS],
};

const MOST_LISTED = 4;
const PAPERS = ["A4", "A5", "A3", "letter", "10x15cm"];
const PAPER = /^(a[0-6]|b5|letter|legal|tabloid)|(mm|cm|in|inch|毫米|厘米|英寸)$/i;

/**
 * @typedef {object} Sources
 * @property {string[]} ids changed in place, when their order is; or the one folder
 * @property {boolean} many
 * @property {string} [project]
 * @property {string} [format] of the first
 * @property {boolean} [animated] likewise
 */

/** @type {(ids: string[]) => string} under which the order that was last given to these is kept */
const orderKey = (ids) => `order ${ids.toSorted()}`;

/** @type {(selected: string[], show: (id: string) => void, start?: Values) => void} `show` is for a lone new file */
export function askToExport(selected, show, start = {}) {
  const ids = sessionStorage.getItem(orderKey(selected))?.split(",") ?? [...selected];
  const [{ project, format, animated }, many] = [recordOf(ids[0]), ids.length > 1];
  const shared = ids.every((id) => recordOf(id).project === project) ? project : undefined;
  exportDialog({ ids, many, project: shared, format, animated }, show, start);
}

/**
 * By its name and not by its files, so that a deck of it follows the folder.
 * @type {(folder: string, project: string, show: (id: string) => void) => void}
 */
export const askToExportAFolder = (folder, project, show) =>
  exportDialog({ ids: [folder], many: true, project }, show, {});

/** @type {(sources: Sources, show: (id: string) => void, start: Values) => void} */
function exportDialog(sources, show, start) {
  const [{ ids, many, project }, selected] = [sources, [...sources.ids]];
  const isAFolder = many && ids.length === 1;
  const call = () => callOf(sources, valuesInSight(form));
  const [picture, outcome, problem] = [h(".picture"), h(".outcome"), h("p.problem", { role: "alert" })];

  async function work() {
    /** @type {{images: Picture[]}} */
    const { images } = await api("POST", inProject("/export", project), call());
    const [written, failed] = [images.filter(({ path }) => path), images.filter(({ error }) => error)];
    const failures = failed.map(({ subject, error }) => `${subject}: ${error?.message}`);
    const notes = [...new Set(images.flatMap(({ notes = [] }) => notes))];
    if (!written.length) throw new Error(failures[0] ?? notes[0]);
    await refresh(isAFolder ? [] : ids);
    announce("changed");
    if (images.length > 1) return listWritten(written, failures, notes);
    toast([t("export.saved", written[0]), ...notes].slice(0, 4).join("\n"), "long");
    show(written[0].id);
  }

  const foresee = afterAPause(async (isStale) => {
    if (signal.aborted) return;
    /** @type {ExportPlan | Error} */
    const plan = await api("POST", inProject("/export/plan", project), call()).catch((it) => it);
    if (isStale()) return;
    picture.ariaBusy = "false";
    const refused = plan instanceof Error;
    fill(problem, refused && plan.message);
    fill(picture, !refused && trialPicture(plan));
    fill(outcome, !refused && trialFacts(plan));
  }, 200);

  function changed() {
    showWhatApplies(form);
    const values = valuesInSight(form);
    fields.adapt(values);
    fill(/** @type {Element} */ (form.querySelector("h2")), title());
    order.hidden = (values.product ?? "files") === "files" && state.targets[values.target] !== "set";
    const inOrder = [...ids, ...selected.filter((id) => !ids.includes(id))];
    if (many && !isAFolder) sessionStorage.setItem(orderKey(selected), String(inOrder));
    picture.ariaBusy = "true";
    foresee();
  }

  const label = (/** @type {string} */ id) => nameOf(recordOf(id)) || id;
  const content = (/** @type {string} */ id) => h(".thumbnail", { title: label(id) }, thumbnail(ofImage(id)));
  const list = many &&
    !isAFolder && [h("legend", t("export.order")), orderedList(ids, { label, content, onChange: changed, least: 2 })];
  const [order, fields] = [h("fieldset", list), exportFields(many, Boolean(sources.animated))];
  const title = () =>
    isAFolder
      ? t("export.folder", { name: ids[0] })
      : many
        ? t("export.many", { count: ids.length })
        : t("export.title");
  const { form, signal } = ask(
    { title: title(), action: t("viewer.export"), wide: true, work, problem },
    h(".export", h(".trial", picture, outcome, order, h("small", t("export.free"))), fields.element),
  );
  setValues(form, start);
  form.oninput = changed;
  changed();
}

/** @param {ExportPlan} plan */
function trialPicture({ picture, cuts = [] }) {
  const outlines = cuts.map((shares, index) => layOver(h("i.cut", String(index + 1)), shares));
  return h("figure", h("img", { src: picture, alt: t("export.preview") }), outlines);
}

/** @type {(plan: ExportPlan) => Child} */
function trialFacts({ files, count, notes = [] }) {
  return [
    files.slice(0, MOST_LISTED).map((file) => h("b", fileFacts(file))),
    h("small", count > 1 ? t("export.first", { count, path: files[0].path }) : files[0].path),
    notes.map((note) => h("p.note", note)),
  ];
}

/** @type {(written: Picture[], failures: string[], notes: string[]) => void} */
function listWritten(written, failures, notes) {
  const title = t("export.savedMany", { count: written.length });
  const sources = written.map(({ id }) => id);
  const folder = written[0].path?.slice(0, -fileName(written[0].path).length) ?? "";
  const names = written.map(({ path = "" }) => (path.startsWith(folder) ? path.slice(folder.length) : path));
  const zip = button(t("export.zip"), () => downloadAll(sources), { symbol: "download" });
  const close = button(t("app.close"), () => dialog.close(), { kind: "primary" });
  const content = h(
    ".stack",
    h("h2", title),
    h("div", h("small", folder), listOf(".paths", names)),
    failures.length && h(".problem", listOf(".paths", failures)),
    notes.slice(0, 4).map((note) => h("p.note", note)),
    h(".actions.end", zip, close),
  );
  const { dialog } = modal(".sheet", title, content);
  close.focus();
}

/** @type {(many: boolean, animated: boolean) => {element: HTMLElement, adapt(values: Values): void}} */
function exportFields(many, animated) {
  const same = t("export.same");
  const asItIs = { placeholder: same };
  const [format, out, outHint] = [select("format", []), input("out"), h("span")];
  const products = Object.keys(PRODUCTS).map((name) => [name, t(`product.${name}`)]);
  const sides = SIDES.map((side) => [side === "center" ? "" : side, t(`anchor.${side}`)]);
  const grounds = [
    ["", same],
    ["transparent", t("export.cutOut")],
    ["cutout", t("export.cutOnto")],
    ["colour", t("export.colour")],
  ];
  const targets = Object.keys(state.targets)
    .filter((name) => !many || state.targets[name] !== "logo")
    .map((name) => [name, t(`target.${name}`)]);
  const turns = ["90", "180", "270"].map((degrees) => [degrees, t(`rotate.${degrees}`)]);
  const flips = ["horizontal", "vertical"].map((way) => [way, t(`flip.${way}`)]);
  const split = suggesting(input("split", "", { placeholder: t("export.whole") }), ["auto", "2x2", "3x3"]);
  const unlessForATarget = (/** @type {HTMLElement} */ part) => shownIf(({ target }) => !target, part);
  const canCombine = (/** @type {Values} */ { target, split }) => !target && (many || animated || split.trim());
  const element = h(
    ".stack",
    h(
      ".columns",
      field(t("export.target"), select("target", [["", t("choice.none")], ...targets])),
      !many && field(t("export.split"), split, t("export.splitHint")),
      shownIf(canCombine, field(t("export.product"), select("product", products, "files"))),
      shownIf(hasFrames, field(t("create.fps"), numberInput("fps", "", { placeholder: "8" }))),
    ),
    h(
      ".columns",
      unlessForATarget(field(t("choice.size"), suggesting(input("size", "", asItIs), PAPERS), t("export.sizeHint"))),
      unlessForATarget(field(t("choice.ratio"), suggesting(input("ratio", "", asItIs), RATIOS))),
      shownIf(isOnPaper, field(t("export.bleed"), input("bleed", "", { placeholder: t("export.bleedHint") }))),
      shownIf(isOnPaper, field(t("export.dpi"), numberInput("dpi", "", { placeholder: "300" }))),
    ),
    unlessForATarget(
      segments(t("export.fit"), "fit", [
        ["crop", t("export.crop")],
        ["pad", t("export.pad")],
        ["subject", t("export.subject")],
      ]),
    ),
    h(
      ".columns",
      unlessForATarget(field(t("choice.format"), format)),
      field(t("choice.background"), select("background", grounds)),
      shownIf(hasAColour, field(t("export.colourItself"), input("colour", "#ffffff", { type: "color" }))),
    ),
    h(
      "details",
      h("summary", t("export.more")),
      h(
        ".columns",
        field(t("export.rotate"), select("rotate", [["", same], ...turns])),
        field(t("export.flip"), select("flip", [["", same], ...flips])),
        unlessForATarget(field(t("export.anchor"), select("anchor", sides))),
        unlessForATarget(field(t("export.limit"), numberInput("max_kb", "", { placeholder: "KB" }))),
        unlessForATarget(field(t("export.padding"), input("padding", "", { placeholder: t("export.paddingHint") }))),
        toggle("pixel_art", t("export.pixelArt")),
      ),
    ),
    field(t("export.out"), out, outHint),
    toggle("overwrite", t("export.overwrite")),
  );

  /** @param {Values} values */
  function adapt(values) {
    const { target, product = "files" } = values;
    const isOne = isOneFile(many, values);
    out.placeholder = target ? `${target}/` : isOne ? "public/img/banner" : "public/img/";
    fill(outHint, target ? t("export.targetHint") : isOne ? t("export.outHint") : t("export.folderHint"));
    redrawIfChanged(format, product, () => options(PRODUCTS[product].map((name) => [name, name || same])));
  }
  return { element, adapt };
}

const isOnPaper = (/** @type {Values} */ { size = "" }) => PAPER.test(size.trim());
const hasFrames = (/** @type {Values} */ { product }) => ["animation", "atlas"].includes(product);
const hasAColour = (/** @type {Values} */ { background }) => ["colour", "cutout"].includes(background);
/** @type {(many: boolean, values: Values) => boolean} */
const isOneFile = (many, { product = "files", split }) => product !== "files" || (!many && !split.trim());

/** @type {(sources: Sources, values: Values) => object} `export_image`'s arguments */
function callOf({ ids: image, many, format: own = "" }, values) {
  const { product, size = "", colour, background, out, ...others } = values;
  const keepsItsOwn = [...FORMATS, "gif"].includes(own) && !(own === "jpg" && background === "transparent");
  const sizes = size.split(/[,，、]/).filter((each) => each.trim());
  const folder = `${out.trim().replace(/[\\/]$/, "") || others.target}/`;
  const file = withAnExtension(out.trim(), others.format || (keepsItsOwn ? own : "png"));
  return {
    ...others,
    image,
    ...(isOnPaper(values) ? { size } : { sizes }),
    background: colour ?? background,
    cutout: background === "cutout",
    combine: ["animation", "atlas", "column"].includes(product) ? product : "",
    out: others.target ? folder : isOneFile(many, values) ? file : out,
  };
}

/**
 * To a tool, a name without an extension is a folder. To a person who saves one file, it is that file's name.
 * @type {(name: string, extension: string) => string}
 */
function withAnExtension(name, extension) {
  const isBare = name && !/(\.(png|jpe?g|webp|avif|ico|gif|tiff?|bmp|heic|svg|pdf|pptx)|[\\/])$/i.test(name);
  return isBare ? `${name}.${extension}` : name;
}

// The export dialog. The server tries the export at every change, so what is shown is what will be written.

import { fill, h } from "../shared/dom.js";
import { RATIOS } from "../shared/easel.js";
import { t } from "../shared/words.js";
import { api, inProject } from "./api.js";
import { field, fileFacts, input, numberInput, segments, select, suggestions, toast, toggle } from "./controls.js";
import { afterAPause } from "./events.js";
import { ask, valuesOf } from "./forms.js";
import { recordOf, refresh } from "./records.js";

export const FORMATS = ["png", "jpg", "webp", "avif"];
const SIDES = ["center", "top", "bottom", "left", "right"];

/**
 * @param {string[]} ids
 * @param {(files: Picture[]) => void} done
 * @param {{source: string, format?: string}} [shown] which of a lone image's files is meant
 */
export function askToExport(ids, done, shown) {
  const [first, many] = [recordOf(ids[0]), ids.length > 1];
  const call = (/** @type {Values} */ values) =>
    callOf(shown ? [shown.source] : ids, (shown ?? first).format ?? "", values);
  const project = ids.every((id) => recordOf(id).project === first.project) ? first.project : undefined;
  const [picture, outcome, problem] = [h(".picture"), h(".outcome"), h("p.problem", { role: "alert" })];

  /** @param {Values} values */
  async function work(values) {
    /** @type {{images: Picture[]}} */
    const { images } = await api("POST", inProject("/export", project), call(values));
    const [written, failed] = [images.filter(({ path }) => path), images.filter(({ error }) => error)];
    const what =
      written.length === 1
        ? t("export.saved", written[0])
        : t("export.savedMany", { ...written[0], count: written.length });
    const remarks = [
      ...failed.map(({ subject, error }) => `${subject}: ${error?.message}`),
      ...images.flatMap(({ notes = [] }) => notes),
    ];
    if (!written.length) throw new Error(remarks[0]);
    toast([what, ...new Set(remarks)].slice(0, 4).join("\n"), failed.length ? "bad" : "long");
    await refresh(ids);
    done(written);
  }

  const foresee = afterAPause(async (isStale) => {
    const trial = await api("POST", inProject("/export/plan", project), call(valuesOf(form))).catch((it) => it);
    if (isStale()) return;
    picture.ariaBusy = "false";
    if (trial instanceof Error) {
      fill(picture);
      fill(outcome);
      return fill(problem, trial.message);
    }
    fill(problem);
    const [file] = trial.files;
    fill(picture, h("img", { src: trial.picture, alt: t("export.preview") }));
    fill(
      outcome,
      trial.files.map((/** @type {SavedFile} */ each) => h("b", fileFacts(each))),
      h("small", trial.count > 1 ? t("export.first", { count: trial.count, path: file.path }) : file.path),
      trial.notes?.map((/** @type {string} */ note) => h("p.note", note)),
    );
  }, 200);

  const [ratio, colour] = [
    input("ratio", "", { placeholder: t("export.same") }),
    input("colour", "#ffffff", { type: "color" }),
  ];
  const colourField = field(t("export.colour"), colour);
  const grounds = [
    ["", t("export.same")],
    ["transparent", t("export.cutOut")],
    ["colour", t("export.colour")],
  ];
  const out = input("out", "", { placeholder: many ? "public/img/" : "public/img/banner.webp" });
  const fields = h(
    ".stack",
    h(
      ".columns",
      field(t("choice.size"), input("size", "", { placeholder: t("export.same") }), t("export.sizeHint")),
      field(t("choice.ratio"), [ratio, suggestions(ratio, RATIOS)]),
    ),
    segments(t("export.fit"), "fit", [
      ["crop", t("export.crop")],
      ["pad", t("export.pad")],
      ["subject", t("export.subject")],
    ]),
    h(
      ".columns",
      field(
        t("export.anchor"),
        select(
          "anchor",
          SIDES.map((side) => [side === "center" ? "" : side, t(`anchor.${side}`)]),
        ),
      ),
      field(t("choice.format"), select("format", [["", t("export.same")], ...FORMATS, "ico"])),
      field(t("choice.background"), select("background", grounds)),
      field(t("export.limit"), numberInput("max_kb", "", { placeholder: "KB" })),
      colourField,
    ),
    field(t("export.out"), out, many ? t("export.folderHint") : t("export.outHint")),
    toggle("overwrite", t("export.overwrite")),
  );
  const title = many ? t("export.many", { count: ids.length }) : t("export.title");
  const { form } = ask(
    { title, action: t("viewer.export"), wide: true, work, problem },
    h(".export", h(".trial", picture, outcome, h("small", t("export.free"))), fields),
  );
  form.oninput = () => {
    colourField.hidden = valuesOf(form).background !== "colour";
    picture.ariaBusy = "true";
    foresee();
  };
  form.dispatchEvent(new Event("input"));
}

/** @type {(image: string[], own: string, values: Values) => object} `export_image`'s arguments, for this format */
function callOf(image, own, { size, colour, background, out, ...others }) {
  const sizes = size.split(/[,，、]/).filter((each) => each.trim());
  const ground = background === "colour" ? colour : background;
  const keepsItsOwn = FORMATS.includes(own) && !(own === "jpg" && ground === "transparent");
  // To a tool, a name without an extension is a folder. To a person who saves one image, it is that file's name.
  const isABareName =
    image.length === 1 &&
    out.trim() &&
    !/(\.(png|jpe?g|webp|avif|ico|gif|tiff?|bmp|heic|svg|pdf)|[\\/])$/i.test(out.trim());
  const extension = others.format || (keepsItsOwn ? own : "png");
  return { ...others, image, sizes, background: ground, out: isABareName ? `${out.trim()}.${extension}` : out };
}

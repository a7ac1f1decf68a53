// The easel: one picture to look at closely, mark, extend or compare, with the box in which its edit is asked for.
// It lasts while the page around it is drawn again, so a zoom or a painted area is never lost to that.

import { fill, guarded, h, icon, isComposing } from "./dom.js";
import { Marks } from "./marks.js";
import { redraw } from "./redrawing.js";
import { Viewport } from "./viewport.js";
import { t } from "./words.js";

/**
 * @typedef {"move" | "brush" | "eraser" | "box" | "extend" | "compare"} Tool
 *
 * @typedef {object} Shown
 * @property {string} key tells one picture from another, whichever `src` it has at the moment
 * @property {string} src
 * @property {string} alt
 * @property {number} width
 * @property {number} height
 * @property {boolean} [moves] an edit would give only a still of it, so none is offered
 * @property {() => Promise<string>} [before] gives the `src` of what it was edited from
 *
 * @typedef {{steps: import("./marks.js").Mark[], change: string}} Begun an edit that is still being made ready
 *
 * @typedef {object} EaselOptions
 * @property {(edit: Edit) => Promise<unknown>} send its failure is shown, and the edit stays for another try
 * @property {string} action what the button that sends is called
 * @property {boolean} canPaint without it, the area can only be one box
 * @property {Child} [beside] further controls for the edit
 * @property {{get(key: string): Begun | undefined, set(key: string, begun: Begun): unknown}} memory by picture
 */

export const RATIOS = ["1:1", "4:3", "3:4", "3:2", "2:3", "16:9", "9:16", "21:9"];
const ZOOM_STEP = 1.5;

export class Easel {
  /** @type {Tool} */
  #tool = "move";
  /** @type {Shown | undefined} */
  #shown;
  #marks = new Marks({ width: 1, height: 1 }, () => {});
  #ratio = "";
  #options;

  #picture = h("img.picture", { draggable: "false" });
  #before = h("img.before", { draggable: "false", alt: "" });
  #layers = h(".layers");
  #ring = h("i.ring");
  #scale = h("button.scale", { title: t("easel.fit"), onclick: () => this.#viewport.fit() });
  #viewport = new Viewport(
    (point) => this.#begin(point),
    (scale) => {
      fill(this.#scale, `${Math.round(scale * 100)}%`);
      this.#layers.classList.toggle("close", scale > 3);
    },
  );
  #width = h("input", { type: "range", min: 6, max: 140, value: 44, "aria-label": t("easel.width") });
  #split = h("input", { type: "range", step: "any", value: 50, "aria-label": t("easel.split") });
  #tools = h(".tools", { role: "toolbar", "aria-label": t("easel.tools") });
  #settings = h(".settings");
  #change = h("input", { autocomplete: "off", "aria-label": t("easel.change") });
  #send = h("button.primary", { onclick: () => this.#submit() });
  #problem = h("p.problem", { role: "alert" });
  element = h(".easel");

  /** @param {EaselOptions} options */
  constructor(options) {
    this.#options = options;
    this.#viewport.surface.append(this.#layers);
    this.#viewport.element.append(this.#ring);
    this.#viewport.element.addEventListener("pointermove", (event) => this.#followWithRing(event));
    this.#split.addEventListener("input", () => this.#splitAt(this.#split.valueAsNumber));
    // Not a form, since a host's sandbox may forbid those and would then swallow the submit.
    this.#change.addEventListener("keydown", (event) => event.key === "Enter" && !isComposing(event) && this.#submit());
    this.#change.addEventListener("input", () => this.#remember());
    const zoom = h(
      ".zoom",
      iconButton("less", t("easel.zoomOut"), () => this.#viewport.zoomBy(1 / ZOOM_STEP)),
      this.#scale,
      iconButton("add", t("easel.zoomIn"), () => this.#viewport.zoomBy(ZOOM_STEP)),
    );
    fill(this.#send, options.action);
    const ask = h(".ask", this.#change, options.beside, this.#send);
    fill(
      this.element,
      this.#viewport.element,
      h(".bench", h(".row", this.#tools, zoom), this.#settings, this.#problem, ask),
    );
  }

  /** @param {Shown} shown */
  show(shown) {
    const last = this.#shown;
    this.#shown = shown;
    if (last?.key !== shown.key) {
      const begun = this.#options.memory.get(shown.key);
      this.#marks = new Marks(shown, () => this.#marksChanged(), begun?.steps);
      this.#change.value = begun?.change ?? "";
      this.#picture.removeAttribute("src"); // or the last picture would stay, stretched, until this one has loaded
      this.#before.removeAttribute("src");
      fill(this.#layers, this.#picture, this.#before, h("i.divider"), this.#marks.canvas);
      this.element.classList.toggle("moving", Boolean(shown.moves));
      this.#choose(this.#tool === "compare" && shown.before ? "compare" : "move");
      this.#frame("");
    }
    if (this.#picture.getAttribute("src") !== shown.src) this.#picture.src = shown.src;
    this.#picture.alt = shown.alt;
    this.#drawControls();
  }

  #marksChanged() {
    this.#remember();
    this.#drawControls();
  }

  #remember() {
    if (this.#shown)
      this.#options.memory.set(this.#shown.key, { steps: this.#marks.steps, change: this.#change.value });
  }

  /**
   * Undo, and Escape for putting a tool down. Tells whether the key was used.
   * @param {KeyboardEvent} event
   */
  takeKey(event) {
    const typing = event.target === this.#change;
    if (event.key === "Escape" && this.#tool !== "move") this.#choose("move");
    else if (event.key.toLowerCase() === "z" && (event.ctrlKey || event.metaKey) && !typing) this.#marks.undo();
    else return false;
    event.preventDefault();
    return true;
  }

  /** @param {Tool} tool */
  #choose(tool) {
    this.#tool = this.element.dataset.tool = tool;
    fill(this.#problem);
    if (this.#ratio && tool !== "extend") this.#frame("");
    if (tool === "compare") this.#loadBefore();
    this.#drawControls();
  }

  async #loadBefore() {
    const shown = this.#shown;
    this.#splitAt(50);
    try {
      const src = await shown?.before?.();
      if (!src || shown?.key !== this.#shown?.key) return;
      this.#before.src = src;
      await this.#before.decode();
    } catch {
      if (shown?.key === this.#shown?.key) fill(this.#problem, t("easel.noBefore"));
    }
  }

  /** @param {number} percent */
  #splitAt(percent) {
    this.#split.valueAsNumber = percent;
    this.#layers.style.setProperty("--split", `${this.#split.value}%`);
  }

  /**
   * Shows the picture in the middle of the smallest frame of this ratio, as the server will place it.
   * @param {string} ratio
   */
  #frame(ratio) {
    const { width, height } = this.#shown ?? { width: 1, height: 1 };
    const aspect = ratio ? aspectOf(ratio) : width / height;
    const frame = { width: Math.max(width, height * aspect), height: Math.max(height, width / aspect) };
    this.#ratio = ratio;
    this.#layers.style.inset = `${50 - (50 * height) / frame.height}% ${50 - (50 * width) / frame.width}%`;
    this.#viewport.fit(frame);
    this.#drawControls();
  }

  /** @type {(point: Point) => import("./viewport.js").Gesture | undefined} */
  #begin(point) {
    const tool = this.#tool;
    if (tool === "brush" || tool === "eraser") {
      return this.#marks.stroke(tool, this.#width.valueAsNumber / this.#layers.clientWidth, point);
    }
    if (tool === "box") {
      if (!this.#options.canPaint) this.#marks.clear();
      return this.#marks.box(point);
    }
    if (tool !== "compare") return undefined;
    this.#splitAt(point.x * 100);
    return { move: ({ x }) => this.#splitAt(x * 100) };
  }

  /** @param {PointerEvent} event */
  #followWithRing({ clientX, clientY }) {
    const { left, top } = this.#viewport.element.getBoundingClientRect();
    Object.assign(this.#ring.style, { left: `${clientX - left}px`, top: `${clientY - top}px` });
    this.#ring.style.width = `${this.#width.value}px`;
  }

  #drawControls() {
    const { canPaint } = this.#options;
    /** @type {(Tool | false | undefined)[]} */
    const offered = [
      "move",
      canPaint && "brush",
      canPaint && "eraser",
      "box",
      "extend",
      this.#shown?.before && "compare",
    ];
    /** @param {Tool} tool */
    const chooser = (tool) => {
      const title = t(`easel.${tool}`);
      const element = choice(tool, this.#tool === tool, () => this.#choose(tool), icon(tool), h("span", title));
      return Object.assign(element, { title });
    };
    redraw(this.#tools, offered.filter((tool) => typeof tool === "string").map(chooser));
    redraw(this.#settings, this.#settingsOfTheTool());
    const marked = this.#marks.any ? t("easel.changeArea") : t("easel.change");
    this.#change.placeholder = this.#tool === "extend" ? t("easel.changeAround") : marked;
  }

  /** @returns {Child} */
  #settingsOfTheTool() {
    const { width, height } = this.#shown ?? { width: 1, height: 1 };
    if (this.#tool === "compare") return [h("small", t("easel.before")), this.#split, h("small", t("easel.after"))];
    if (this.#tool === "extend") {
      const others = RATIOS.filter((ratio) => Math.abs(aspectOf(ratio) / (width / height) - 1) > 0.02);
      return others.map((ratio) => choice(ratio, this.#ratio === ratio, () => this.#frame(ratio), ratio));
    }
    const marks = this.#marks;
    const undo = iconButton("undo", t("easel.undo"), () => marks.undo());
    const clear = iconButton("delete", t("easel.clear"), () => marks.clear());
    [undo.ariaDisabled, clear.ariaDisabled] = [String(!marks.steps.length), String(!marks.any)];
    if (this.#tool === "brush" || this.#tool === "eraser")
      return [h("small", t("easel.width")), this.#width, undo, clear];
    if (this.#tool === "box") return [h("small", t("easel.boxHint")), undo, clear];
    return marks.any ? [h("small", t("easel.marked")), undo, clear] : h("small", t("easel.hint"));
  }

  /** The area and the words stay, for another try if this one is refused or does not please. */
  #submit() {
    const [marks, extending] = [this.#marks, this.#tool === "extend"];
    const change = this.#change.value.trim() || (extending ? t("easel.continue") : "");
    if (extending && !this.#ratio) return fill(this.#problem, t("easel.pickRatio"));
    if (!change) return this.#change.focus();
    fill(this.#problem);
    const edit = extending ? { change, ratio: this.#ratio } : { change, mask: marks.any ? marks.mask() : undefined };
    const send = () => this.#options.send(edit);
    guarded(this.#send, send, ({ message }) => fill(this.#problem, message));
  }
}

/** @param {string} ratio */
function aspectOf(ratio) {
  const [across, down] = ratio.split(":").map(Number);
  return across / down;
}

/** @type {(symbol: import("./dom.js").IconName, label: string, onclick: () => void) => HTMLElement} */
function iconButton(symbol, label, onclick) {
  return h("button", { name: symbol, title: label, "aria-label": label, onclick }, icon(symbol));
}

/** @type {(name: string, chosen: boolean, onclick: () => void, ...content: Child[]) => HTMLElement} */
function choice(name, chosen, onclick, ...content) {
  return h("button", { name, "aria-pressed": String(chosen), onclick }, content);
}

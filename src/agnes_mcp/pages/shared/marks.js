// The area that is to change, as strokes and boxes that can be taken back one by one.

import { h } from "./dom.js";

/**
 * @typedef {{kind: "brush" | "eraser", width: number, points: Point[]}} Stroke its width is a share of the picture's
 * @typedef {{kind: "box", from: Point, to: Point}} Rectangle
 * @typedef {Stroke | Rectangle | {kind: "clear"}} Mark
 */

const LONGEST_EDGE = 2048; // the server scales a mask to its picture
const SMALLEST_BOX = 3; // pixels; anything less was a click

export class Marks {
  canvas = h("canvas.marks");
  #onChange;
  #stripes;

  /**
   * @param {{width: number, height: number}} size the picture's
   * @param {() => void} onChange
   * @param {Mark[]} steps to begin with; changed in place
   */
  constructor({ width, height }, onChange, steps = []) {
    const scale = Math.min(1, LONGEST_EDGE / Math.max(width, height));
    Object.assign(this.canvas, { width: Math.round(width * scale), height: Math.round(height * scale) });
    this.#onChange = onChange;
    this.#stripes = stripes(Math.ceil(Math.max(this.canvas.width, this.canvas.height) / 80));
    this.steps = steps;
    this.#paint();
  }

  get #shown() {
    return this.steps.slice(this.steps.findLastIndex(({ kind }) => kind === "clear") + 1);
  }

  get any() {
    if (!this.#shown.some(({ kind }) => kind === "eraser")) return this.#shown.length > 0;
    const pixels = this.canvas.getContext("2d")?.getImageData(0, 0, this.canvas.width, this.canvas.height).data ?? [];
    for (let alpha = 3; alpha < pixels.length; alpha += 4) if (pixels[alpha] > 127) return true;
    return false;
  }

  /** @type {(kind: Stroke["kind"], width: number, start: Point) => import("./viewport.js").Gesture} */
  stroke(kind, width, start) {
    const points = [start];
    return this.#drawing({ kind, width, points }, (point) => points.push(point));
  }

  /** @type {(start: Point) => import("./viewport.js").Gesture} */
  box(start) {
    /** @type {(point: Point) => Point} */
    const inside = ({ x, y }) => ({ x: Math.min(1, Math.max(0, x)), y: Math.min(1, Math.max(0, y)) });
    /** @type {Rectangle} */
    const box = { kind: "box", from: inside(start), to: inside(start) };
    const gesture = this.#drawing(box, (point) => Object.assign(box, { to: inside(point) }));
    const end = () => {
      const [, , width, height] = extentOf(box);
      if (Math.min(width * this.canvas.width, height * this.canvas.height) < SMALLEST_BOX) this.undo();
      else gesture.end?.();
    };
    return { ...gesture, end };
  }

  /** @type {(mark: Mark, extend: (point: Point) => void) => import("./viewport.js").Gesture} */
  #drawing(mark, extend) {
    this.steps.push(mark);
    this.#paint();
    const move = (/** @type {Point} */ point) => {
      extend(point);
      this.#paint();
    };
    return { move, end: this.#onChange, cancel: () => this.undo() };
  }

  undo() {
    this.steps.pop();
    this.#paint();
    this.#onChange();
  }

  clear() {
    if (this.any) this.steps.push({ kind: "clear" });
    this.#paint();
    this.#onChange();
  }

  /** As the server takes it: a lone box in percent, and anything else as a picture, white on black. */
  mask() {
    const [first, ...others] = this.#shown;
    if (first?.kind === "box" && !others.length) {
      return extentOf(first)
        .map((share) => `${Number((share * 100).toFixed(2))}%`)
        .join(",");
    }
    const picture = h("canvas", { width: this.canvas.width, height: this.canvas.height });
    const pen = this.#paint(picture, "#fff");
    Object.assign(pen, { globalCompositeOperation: "destination-over", fillStyle: "#000" });
    pen.fillRect(0, 0, picture.width, picture.height);
    return picture.toDataURL();
  }

  /** @param {string | CanvasPattern} colour */
  #paint(canvas = this.canvas, colour = this.#stripes) {
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const { width, height } = canvas;
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineCap: "round", lineJoin: "round" });
    for (const mark of this.#shown) {
      pen.globalCompositeOperation = mark.kind === "eraser" ? "destination-out" : "source-over";
      if (mark.kind === "box") {
        const [x, y, across, down] = extentOf(mark);
        pen.fillRect(x * width, y * height, across * width, down * height);
      } else if (mark.kind !== "clear") {
        pen.lineWidth = mark.width * width;
        pen.beginPath();
        // A hair's length, since a line of none is not drawn and a click should leave a dot.
        pen.moveTo(mark.points[0].x * width + 0.01, mark.points[0].y * height);
        for (const { x, y } of mark.points) pen.lineTo(x * width, y * height);
        pen.stroke();
      }
    }
    return pen;
  }
}

/** @param {Rectangle} box */
function extentOf({ from, to }) {
  return [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.abs(to.x - from.x), Math.abs(to.y - from.y)];
}

/**
 * Of two colours, since any one would be lost on some picture.
 * @param {number} edge
 */
function stripes(edge) {
  const tile = h("canvas", { width: edge, height: edge });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  Object.assign(pen, { fillStyle: "#ff2d78", strokeStyle: "#fff", lineWidth: edge / 4 });
  pen.fillRect(0, 0, edge, edge);
  for (const shift of [-edge, 0, edge]) {
    pen.moveTo(shift - edge, 2 * edge);
    pen.lineTo(shift + 2 * edge, -edge);
  }
  pen.stroke();
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

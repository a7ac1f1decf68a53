// A window onto a picture: zoomed by wheel, pinch or buttons, and moved by dragging.

import { h } from "./dom.js";

/**
 * What one pointer does in place of moving the picture.
 * @typedef {object} Gesture
 * @property {(point: Point) => void} move
 * @property {() => void} [end]
 * @property {() => void} [cancel] a second finger has made it a pinch
 */

const MARGIN = 16;
const MAX_SCALE = 16;
const clamped = (/** @type {number} */ value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

export class Viewport {
  /** Has the picture's shape, and whatever is laid in it zooms along. */
  surface = h(".surface");
  element = h(".viewport", this.surface);
  #size = { width: 1, height: 1 };
  #zoom = 1;
  #centre = { x: 0.5, y: 0.5 };
  /** @type {Map<number, PointerEvent>} */
  #pointers = new Map();
  /** @type {Gesture | undefined} */
  #gesture;
  #begin;
  #onScale;

  /**
   * @param {(point: Point) => Gesture | undefined} begin
   * @param {(scale: number) => void} onScale in screen pixels to one of the picture's
   */
  constructor(begin, onScale) {
    this.#begin = begin;
    this.#onScale = onScale;
    this.element.addEventListener("pointerdown", (event) => this.#down(event));
    this.element.addEventListener("pointermove", (event) => this.#move(event));
    this.element.addEventListener("pointerup", (event) => this.#up(event));
    this.element.addEventListener("pointercancel", (event) => this.#up(event));
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.#place()).observe(this.element);
  }

  /** Shows all of a picture of this size. */
  fit(size = this.#size) {
    this.#size = size;
    this.#zoom = 1;
    this.#place();
  }

  /** @type {(factor: number, about?: {clientX: number, clientY: number}) => void} the spot that stays where it is */
  zoomBy(factor, about) {
    const before = about && this.#pointAt(about);
    this.#zoom = clamped(this.#zoom * factor, 1, MAX_SCALE / this.#fitted());
    this.#place();
    if (!about || !before) return;
    const after = this.#pointAt(about);
    this.#shift(before.x - after.x, before.y - after.y);
  }

  #fitted() {
    const { clientWidth, clientHeight } = this.element;
    const room = (/** @type {number} */ length) => Math.max(1, length - 2 * MARGIN);
    return Math.min(1, room(clientWidth) / this.#size.width, room(clientHeight) / this.#size.height);
  }

  #place() {
    const scale = this.#fitted() * this.#zoom;
    const [width, height] = [this.#size.width * scale, this.#size.height * scale];
    const { clientWidth, clientHeight } = this.element;
    /** @type {(centre: number, length: number, room: number) => number} */
    const inSight = (centre, length, room) => {
      const half = Math.min(0.5, (room / 2 - MARGIN) / length);
      return clamped(centre, half, 1 - half);
    };
    this.#centre = { x: inSight(this.#centre.x, width, clientWidth), y: inSight(this.#centre.y, height, clientHeight) };
    Object.assign(this.surface.style, {
      width: `${width}px`,
      height: `${height}px`,
      left: `${clientWidth / 2 - this.#centre.x * width}px`,
      top: `${clientHeight / 2 - this.#centre.y * height}px`,
    });
    this.#onScale(scale);
  }

  /** @type {(across: number, down: number) => void} */
  #shift(across, down) {
    this.#centre = { x: this.#centre.x + across, y: this.#centre.y + down };
    this.#place();
  }

  /** @param {{clientX: number, clientY: number}} spot */
  #pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.surface.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / height };
  }

  /** @param {PointerEvent} event */
  #down(event) {
    if (event.button > 1) return;
    this.element.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#gesture?.cancel?.();
    this.#gesture = this.#pointers.size === 1 && event.button === 0 ? this.#begin(this.#pointAt(event)) : undefined;
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const last = this.#pointers.get(event.pointerId);
    if (!last) return;
    this.#pointers.set(event.pointerId, event);
    if (this.#gesture) return this.#gesture.move(this.#pointAt(event));
    const other = [...this.#pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (other) {
      const apart = (/** @type {PointerEvent} */ one) =>
        Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) || 1;
      this.zoomBy(apart(event) / apart(last), other);
    }
    const [from, to] = [this.#pointAt(last), this.#pointAt(event)];
    const share = other ? 0.5 : 1;
    this.#shift((from.x - to.x) * share, (from.y - to.y) * share);
  }

  /** @param {PointerEvent} event */
  #up(event) {
    this.#pointers.delete(event.pointerId);
    this.#gesture?.end?.();
    this.#gesture = undefined;
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    // A pinch on a touchpad comes as small steps with Ctrl, and Firefox may count a wheel's in lines.
    const step = event.deltaY * (event.deltaMode ? 30 : event.ctrlKey ? 4 : 1);
    this.zoomBy(2 ** (-clamped(step, -150, 150) / 300), event);
  }
}

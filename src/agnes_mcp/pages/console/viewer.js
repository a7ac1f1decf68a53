// One image, full screen: the easel, and beside it the record. It has an address of its own, so Back closes it.

import { fill, h, isInAField } from "../shared/dom.js";
import { Easel } from "../shared/easel.js";
import { redrawIfChanged } from "../shared/redrawing.js";
import { isDocument, isReady } from "../shared/status.js";
import { dotted, t } from "../shared/words.js";
import { chargeFor, fileUrl, hasProvider, inProject, previewUrl, state } from "./api.js";
import { button, modal, options } from "./controls.js";
import { details, passOnTheChoice, pictureOf, replacesItsFile } from "./details.js";
import { on } from "./events.js";
import { buy, follow, groupOf, isKnown, isUpload, recordOf, refresh, refusals } from "./records.js";
import { placard } from "./tile.js";

/**
 * @typedef {object} Neighbours
 * @property {string[]} pictures their ids, or the paths that `idOf` takes
 * @property {(path: string) => Promise<string>} [idOf]
 * @property {boolean} [hasMore]
 * @property {() => Promise<void>} [more]
 */

/** @type {Neighbours} what the arrows move through */
let neighbours = { pictures: [] };
/** @type {Viewer | undefined} */
let current;

/** @type {(listing: Neighbours, signal: AbortSignal) => void} */
export function moveThrough(listing, signal) {
  neighbours = listing;
  signal.addEventListener("abort", () => {
    neighbours = { pictures: [] };
  });
}

/** @param {string} [id] */
const addressOf = (id) => location.hash.split("/")[0].replace(/^$/, "#create") + (id ? `/${id}` : "");
const idInTheAddress = () => /^#\w+\/((?:img|upload)_\w+)$/.exec(location.hash)?.[1];

/** @type {(id: string, anchor?: string) => void} with what its neighbours call it, if that is not its id */
export function view(id, anchor) {
  if (!idInTheAddress()) history.pushState("viewer", "", addressOf(id));
  followTheAddress();
  if (anchor) current?.moveTo(id, anchor);
}

export function followTheAddress() {
  const id = idInTheAddress();
  if (!id) return current?.close();
  current ??= new Viewer();
  current.moveTo(id);
}

/** So that neither closing the viewer nor a reload loses a painted area. */
const memory = {
  get: (/** @type {string} */ key) => JSON.parse(sessionStorage.getItem(`easel ${key}`) ?? "null") ?? undefined,
  set: (/** @type {string} */ key, /** @type {object} */ begun) =>
    sessionStorage.setItem(`easel ${key}`, JSON.stringify(begun)),
};

class Viewer {
  #id = "";
  /** Where it stands among its neighbours. A visit to a parent or a new image does not change that. */
  #anchor = "";
  #provider = h("select", { name: "provider", "aria-label": t("choice.provider") });
  #easel = new Easel({
    action: t("create.generate"),
    canPaint: true,
    beside: this.#provider,
    send: (edit) => this.#edit(edit),
    memory,
  });
  #absent = h(".absent");
  #previous = button(t("app.previous"), () => void this.#step(-1), {
    symbol: "previous",
    only: true,
    kind: "previous",
  });
  #next = button(t("app.next"), () => void this.#step(1), { symbol: "next", only: true, kind: "next" });
  #panel = h("aside");
  #closer = button(t("app.close"), () => this.close(), { symbol: "close", only: true, kind: "corner" });
  #dialog;

  constructor() {
    const stage = h(".stage", this.#easel.element, this.#absent, this.#previous, this.#next);
    const { dialog, signal } = modal(".viewer", t("viewer.title"), this.#closer, stage, this.#panel);
    this.#dialog = dialog;
    dialog.addEventListener("close", () => this.#closed());
    addEventListener("keydown", (event) => this.#takeKey(event), { signal });
    on("listed", () => this.#offerArrows(), signal);
  }

  close() {
    this.#dialog.close();
    this.#closed();
  }

  #closed() {
    if (current !== this) return;
    current = undefined;
    if (!idInTheAddress()) return;
    if (history.state === "viewer") history.back();
    else history.replaceState(null, "", addressOf());
  }

  /** @param {string} id */
  moveTo(id, anchor = id) {
    this.#anchor = anchor;
    this.#show(id);
  }

  /** @param {string} id */
  #show(id) {
    if (current !== this) return;
    this.#id = id;
    history.replaceState(history.state, "", addressOf(id));
    if (neighbours.pictures.includes(id) && recordOf(id).group) this.#anchor = id;
    follow(this.#dialog, id, (record) => (isKnown(id) || refusals.has(id)) && this.#draw(record));
    refresh([id]);
  }

  /** @param {number} step */
  async #step(step) {
    const target = () => neighbours.pictures[neighbours.pictures.indexOf(this.#anchor) + step];
    if (!neighbours.pictures.includes(this.#anchor)) return;
    if (!target() && step > 0) await neighbours.more?.();
    if (target()) this.moveTo((await neighbours.idOf?.(target())) ?? target(), target());
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    if (document.querySelector("dialog.sheet") || event.isComposing) return;
    if (!this.#easel.element.hidden && this.#easel.takeKey(event)) return;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey && !isInAField(event)) this.#step(step);
  }

  /** @param {Edit} edit */
  async #edit({ change, mask, ratio }) {
    const [record, provider] = [recordOf(this.#id), this.#provider.value];
    const model = provider === record.provider ? record.model : undefined;
    const call = { prompt: change, mask, ratio, fit: ratio && "extend", provider, model };
    const [made] = await (isUpload(record.id)
      ? buy("/generate", { ...call, images: [record.id] })
      : buy(inProject(`/history/${record.id}/edit`, record.project), { ...call, overwrite: replacesItsFile(record) }));
    if (!made) return;
    passOnTheChoice(record, made);
    this.#show(made);
  }

  #offerArrows() {
    const place = neighbours.pictures.indexOf(this.#anchor);
    this.#previous.hidden = place < 1;
    this.#next.hidden = place < 0 || (place === neighbours.pictures.length - 1 && !neighbours.hasMore);
  }

  /** @param {Picture} record */
  #draw(record) {
    this.#offerArrows();
    this.#easel.element.hidden = !isReady(record) || isDocument(record);
    if (!isReady(record)) fill(this.#absent, placard(record));
    else if (isDocument(record)) fill(this.#absent, h("img", { src: previewUrl(record), alt: t("viewer.pages") }));
    else {
      fill(this.#absent);
      const { id, width = 1024, height = 1024, path, bytes, modified } = record;
      const version = `${width}x${height}-${bytes}-${modified}`; // the file may have changed since it was last shown
      this.#easel.show({
        key: `${id} ${path} ${version}`,
        src: `${pictureOf(record)}&version=${version}`,
        alt: record.prompt ?? record.subject ?? "",
        width,
        height,
        moves: record.animated,
        before: record.is_an_edit && !record.is_an_export ? async () => fileUrl(id, "source") : undefined,
      });
    }
    // A running image is read every second, and a button that was replaced between press and release takes no click.
    const shown = [{ ...record, wait: 0, progress: 0 }, groupOf(record.id), state.file_pass, refusals.get(record.id)];
    const moves = { show: (/** @type {string} */ id) => this.#show(id), close: () => this.close() };
    if (!redrawIfChanged(this.#panel, shown, () => details(record, moves))) return;
    this.#offerProviders(record);
    if (!document.activeElement?.closest("dialog")) this.#closer.focus();
  }

  /**
   * An edit goes to the provider that made the image, unless another is chosen.
   * @param {Picture} record
   */
  #offerProviders(record) {
    const usable = state.choices.filter(
      (choice) => choice.usable && (choice.name in state.providers || choice.default || !hasProvider()),
    );
    const provider = this.#provider;
    const charge = (/** @type {string} */ name) => chargeFor([name === record.provider ? record : { provider: name }]);
    fill(provider, options(usable.map(({ name }) => [name, dotted(name, charge(name))])));
    const wanted = sessionStorage.getItem(`provider ${record.id}`) ?? record.provider;
    provider.onchange = () => sessionStorage.setItem(`provider ${record.id}`, provider.value);
    const chosen = usable.find(({ name }) => name === wanted) ?? usable.find((it) => it.default) ?? usable[0];
    provider.value = chosen?.name ?? "";
  }
}

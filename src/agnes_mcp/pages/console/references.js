// A strip of reference images, filled by upload, drop, paste or from the gallery.

import { fill, h, icon } from "../shared/dom.js";
import { isReady } from "../shared/status.js";
import { t } from "../shared/words.js";
import { api, previewUrl } from "./api.js";
import { button, modal, toast, toastError } from "./controls.js";
import { finder } from "./finder.js";
import { isUpload, recordOf, take } from "./records.js";
import { tile } from "./tile.js";

const MAX_BYTES = 50e6;
const ACCEPTED = "image/*,.heic,.heif,.psd,.tif,.tiff";

/** @type {(id: string) => Reference} */
export const ofImage = (id) => ({ source: id, label: (isUpload(id) && recordOf(id).subject) || id });

/** @type {(file: File) => Promise<string>} its id */
async function upload(file) {
  if (file.size > MAX_BYTES) throw new Error(t("references.large", { name: file.name }));
  /** @type {string} */
  const data = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error(t("references.unreadable", { name: file.name })));
    reader.readAsDataURL(file);
  });
  /** @type {Picture} */
  const record = await api("POST", "/uploads", { name: file.name, data });
  take([record]);
  return record.id;
}

/** @type {(files: File[], use: (id: string) => void) => Promise<void>} one that fails stops no other */
export async function uploadAll(files, use) {
  for (const file of files) await upload(file).then(use, toastError);
}

/** @type {(use: (files: File[]) => void, multiple?: boolean) => HTMLInputElement} out of sight, for a button to click */
export function fileChooser(use, multiple) {
  const chooser = h("input", { type: "file", accept: ACCEPTED, multiple, hidden: true });
  chooser.onchange = () => {
    use([...(chooser.files ?? [])]);
    chooser.value = "";
  };
  return chooser;
}

const hasARecord = (/** @type {Reference} */ { source }) => source.startsWith("img_") || isUpload(source);

/** @param {Reference} item */
export function thumbnail(item) {
  const src = item.thumbnail ?? (hasARecord(item) && previewUrl(recordOf(item.source)));
  /** @param {Event} event */
  const onerror = ({ target }) => /** @type {Element} */ (target).replaceWith(icon("picture"));
  return src ? h("img", { src, alt: item.label, draggable: "false", onerror }) : icon("picture");
}

/**
 * @param {string} label
 * @param {Reference[]} items changed in place
 * @param {{onChange?(): void, onOpen?(id: string): void}} [listeners]
 */
export function referenceStrip(label, items, { onChange, onOpen } = {}) {
  const list = h("ul.references");
  const chooser = fileChooser(addFiles, true);
  const adder = button(t("references.upload"), () => chooser.click(), { symbol: "add" });
  const fromGallery = button(t("references.gallery"), pick, { symbol: "gallery" });
  const zone = h(".dropzone", list, h(".actions", adder, fromGallery), h("small", t("references.hint")));
  const element = h("fieldset", h("legend", label), zone, chooser);

  let arriving = Promise.resolve();

  function draw() {
    /** @type {(item: Reference, index: number) => HTMLElement} */
    const entry = (item, index) => {
      const remove = () => {
        items.splice(index, 1);
        changed();
        adder.focus();
      };
      const opener = { title: t("references.open"), onclick: () => onOpen?.(item.source) };
      return h(
        "li",
        { title: item.label },
        onOpen && hasARecord(item) ? h("button.open", opener, thumbnail(item)) : thumbnail(item),
        button(t("references.remove"), remove, { symbol: "close", only: true }),
      );
    };
    fill(list, items.map(entry));
  }

  function changed() {
    draw();
    onChange?.();
  }

  /** @param {Reference} item */
  function add(item) {
    if (!items.some(({ source }) => source === item.source)) items.push(item);
    changed();
  }

  /** @param {File[]} files */
  function addFiles(files) {
    arriving = arriving.then(async () => {
      zone.ariaBusy = "true";
      await uploadAll(files, (id) => add(ofImage(id)));
      zone.ariaBusy = "false";
    });
  }

  function pick() {
    const close = button(t("app.close"), () => dialog.close(), { symbol: "close", only: true, kind: "corner" });
    const { dialog, signal } = modal(".picker", t("references.choose"), close);
    /** @param {string} id */
    const choose = (id) => {
      if (!isReady(recordOf(id))) return toast(t("app.fileGone"), "bad");
      add(ofImage(id));
      dialog.close();
    };
    const tileFor = (/** @type {string} */ id) => tile(id, () => choose(id));
    dialog.append(finder({ title: t("references.choose"), search: {}, tileFor, onlyDone: true }, signal).element);
  }

  /**
   * Lets files be dropped on, or pasted into, all of `area`.
   * @type {(area: GlobalEventHandlers, signal: AbortSignal) => void}
   */
  function catchFiles(area, signal) {
    /** @type {(event: Event, transfer: DataTransfer | null) => void} */
    function receive(event, transfer) {
      zone.classList.remove("over");
      const isBehindADialog = document.querySelector("dialog[open]") && !element.closest("dialog");
      if (!transfer?.files.length) return;
      const files = [...transfer.files];
      // A file manager gives a copied file's name as text too. Any other text is pasted along with the picture.
      const text = event.type === "paste" ? transfer.getData("text/plain").trim() : "";
      if (!text || files.some(({ name }) => text.endsWith(name))) event.preventDefault();
      if (!isBehindADialog) addFiles(files);
    }
    /** @param {DragEvent} event */
    function hover(event) {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.add("over");
    }
    area.addEventListener("paste", (event) => receive(event, event.clipboardData), { signal });
    area.addEventListener("drop", (event) => receive(event, event.dataTransfer), { signal });
    area.addEventListener("dragover", hover, { signal });
    area.addEventListener("dragleave", () => zone.classList.remove("over"), { signal });
  }

  draw();
  // A form waits for `settled`, or it would be sent without a picture that is still on its way.
  return { element, catchFiles, draw, settled: () => arriving };
}

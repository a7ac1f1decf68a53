// A strip of reference images, filled by upload, drop, paste or from the gallery.

import { fill, h, icon } from "../shared/dom.js";
import { isReady } from "../shared/status.js";
import { t } from "../shared/words.js";
import { previewUrl } from "./api.js";
import { button, modal, toast } from "./controls.js";
import { recordOf } from "./records.js";
import { picker } from "./views/gallery.js";

const MAX_BYTES = 50e6;

/** @type {(id: string) => Reference} */
export const ofImage = (id) => ({ source: id, label: id });

/** @type {(file: File) => Promise<Reference>} */
async function ofFile(file) {
  /** @type {string} */
  const data = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error(t("references.unreadable", { name: file.name })));
    reader.readAsDataURL(file);
  });
  // The name is for a refusal to give.
  const named = (/** @type {string} */ uri) =>
    uri.replace(";base64,", `;name=${encodeURIComponent(file.name)};base64,`);
  // The server reads more formats than a browser can show, so a file without a sketch is still taken.
  const bitmap = await createImageBitmap(file, { resizeWidth: 320, resizeQuality: "medium" }).catch(() => undefined);
  const canvas = bitmap && h("canvas", { width: bitmap.width, height: bitmap.height });
  if (bitmap) canvas?.getContext("2d")?.drawImage(bitmap, 0, 0);
  return { source: named(data), sketch: canvas && named(canvas.toDataURL()), label: file.name };
}

/** @param {Reference} item */
export function thumbnail(item) {
  const src = item.sketch ?? item.thumbnail ?? (item.source.startsWith("img_") && previewUrl(item.source));
  /** @param {Event} event */
  const onerror = ({ target }) => /** @type {Element} */ (target).replaceWith(icon("picture"));
  return src ? h("img", { src, alt: item.label, onerror }) : icon("picture");
}

/**
 * @param {string} label
 * @param {Reference[]} items changed in place
 * @param {() => void} [onChange]
 */
export function referenceStrip(label, items, onChange = () => {}) {
  const list = h("ul.references");
  const accept = "image/*,.heic,.heif,.psd,.tif,.tiff";
  const chooser = h("input", { type: "file", accept, multiple: true, hidden: true });
  const upload = button(t("references.upload"), () => chooser.click(), { symbol: "add" });
  const choose = button(t("references.gallery"), pick, { symbol: "gallery" });
  const zone = h(".dropzone", list, h(".actions", upload, choose), h("small", t("references.hint")));
  const element = h("fieldset", h("legend", label), zone, chooser);

  function draw() {
    /** @type {(item: Reference, index: number) => HTMLElement} */
    const entry = (item, index) => {
      const remove = () => {
        items.splice(index, 1);
        changed();
        upload.focus();
      };
      return h(
        "li",
        { title: item.label },
        thumbnail(item),
        button(t("references.remove"), remove, { symbol: "close", only: true }),
      );
    };
    fill(list, items.map(entry));
  }

  function changed() {
    draw();
    onChange();
  }

  /** @param {Reference} item */
  function add(item) {
    if (!items.some(({ source }) => source === item.source)) items.push(item);
    changed();
  }

  /** @param {File[]} files */
  async function addFiles(files) {
    for (const file of files) {
      if (file.size > MAX_BYTES) toast(t("references.large", { name: file.name }), "bad");
      else await ofFile(file).then(add, (error) => toast(error.message, "bad"));
    }
  }

  function pick() {
    const close = button(t("app.close"), () => dialog.close(), { symbol: "close", only: true, kind: "corner" });
    const { dialog, signal } = modal(".picker", t("references.choose"), close);
    /** @param {string} id */
    const take = (id) => {
      if (!isReady(recordOf(id))) return toast(t("tile.missing"), "bad");
      add(ofImage(id));
      dialog.close();
    };
    dialog.append(picker(t("references.choose"), take, signal));
  }

  /**
   * Lets files be dropped on, or pasted into, all of `area`.
   * @type {(area: GlobalEventHandlers, signal: AbortSignal) => void}
   */
  function catchFiles(area, signal) {
    /** @type {(event: Event, transfer: DataTransfer | null) => void} */
    function take(event, transfer) {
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
    area.addEventListener("paste", (event) => take(event, event.clipboardData), { signal });
    area.addEventListener("drop", (event) => take(event, event.dataTransfer), { signal });
    area.addEventListener("dragover", hover, { signal });
    area.addEventListener("dragleave", () => zone.classList.remove("over"), { signal });
  }

  chooser.onchange = () => {
    addFiles([...(chooser.files ?? [])]);
    chooser.value = "";
  };
  draw();
  return { element, catchFiles };
}

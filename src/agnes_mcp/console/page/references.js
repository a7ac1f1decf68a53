// A strip of reference images, filled by upload, drop, paste or from the gallery.

import { pictureUrl } from "./api.js";
import { button, modal, toast } from "./controls.js";
import { fill, h, icon } from "./dom.js";
import { gallery } from "./views/gallery.js";
import { t } from "./words.js";

const MAX_BYTES = 50e6;

export function fromRecord(record) {
  return { source: record.id, thumbnail: pictureUrl(record.id, "preview"), label: record.id };
}

async function fromFile(file) {
  const data = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror: reject });
    reader.readAsDataURL(file);
  });
  const source = data.replace(";base64,", `;name=${encodeURIComponent(file.name)};base64,`); // for a refusal to name
  // The server reads more formats than a browser can show, so a file without a thumbnail is still taken.
  const bitmap = await createImageBitmap(file, { resizeWidth: 320, resizeQuality: "medium" }).catch(() => null);
  const canvas = bitmap && h("canvas", { width: bitmap.width, height: bitmap.height });
  canvas?.getContext("2d").drawImage(bitmap, 0, 0);
  const thumbnail = canvas?.toDataURL();
  return { source, thumbnail, sketch: thumbnail, label: file.name };
}

/** `items` is changed in place. Each has a `source` to send, and perhaps a small `sketch` of the same shape. */
export function referenceStrip(label, items, onChange = () => {}) {
  const list = h("ul.references");
  const chooser = h("input", { type: "file", accept: "image/*,.heic,.heif,.psd,.tif,.tiff", multiple: true, hidden: true });
  const upload = button(t("references.upload"), () => chooser.click(), { symbol: "add" });
  const choose = button(t("references.gallery"), pick, { symbol: "gallery" });
  const zone = h(".dropzone", list, h(".actions", upload, choose), h("small", t("references.hint")));
  const element = h("fieldset", h("legend", label), zone, chooser);

  function draw() {
    const entry = (item, index) => {
      const remove = () => (items.splice(index, 1), draw(), upload.focus());
      const picture = item.thumbnail ? h("img", { src: item.thumbnail, alt: item.label }) : icon("picture");
      return h(
        "li",
        { title: item.label },
        picture,
        button(t("references.remove"), remove, { symbol: "close", only: true }),
      );
    };
    fill(list, items.map(entry));
    onChange();
  }

  function add(item) {
    if (!items.some(({ source }) => source === item.source)) items.push(item);
    draw();
  }

  async function addFiles(files) {
    for (const file of [...files]) {
      if (file.size > MAX_BYTES) toast(t("references.large", { name: file.name }), "bad");
      else add(await fromFile(file));
    }
  }

  function pick() {
    const closing = new AbortController();
    const close = button(t("app.close"), () => dialog.close(), { symbol: "close", only: true, kind: "corner" });
    const open = (record) => !record.missing && (add(fromRecord(record)), dialog.close());
    const dialog = modal(
      ".picker",
      t("references.choose"),
      close,
      gallery(closing.signal, { open, title: t("references.choose") }),
    );
    dialog.addEventListener("close", () => closing.abort());
  }

  /** Lets files be dropped on, or pasted into, all of `area`. */
  function catchFiles(area, signal) {
    const take = (transfer) => (event) => {
      zone.classList.remove("over");
      if (!element.isConnected || !event[transfer].files.length) return;
      event.preventDefault();
      event.stopPropagation();
      addFiles(event[transfer].files);
    };
    const hover = (event) =>
      event.dataTransfer.types.includes("Files") && (event.preventDefault(), zone.classList.add("over"));
    area.addEventListener("paste", take("clipboardData"), { signal });
    area.addEventListener("drop", take("dataTransfer"), { signal });
    area.addEventListener("dragover", hover, { signal });
    area.addEventListener("dragleave", () => zone.classList.remove("over"), { signal });
  }

  chooser.onchange = () => addFiles(chooser.files).then(() => (chooser.value = ""));
  draw();
  return { element, catchFiles };
}

// The space in use, and getting some of it back.

import { fill, h, listOf } from "../../shared/dom.js";
import { bytes, t } from "../../shared/words.js";
import { api } from "../api.js";
import { button, toast } from "../controls.js";
import { ask } from "../forms.js";
import { recheckAll } from "../records.js";

const PARTS = ["images", "previews", "references", "database"];

export function storage() {
  const summary = h(".card.stack");

  async function load() {
    const usage = await api("GET", "/storage");
    /** @param {string} part */
    function share(part) {
      const element = h(`i.${part}`, { hidden: !usage[part].bytes });
      element.style.flexGrow = usage[part].bytes;
      return element;
    }
    const row = (/** @type {string} */ part) =>
      h("li", h(`i.${part}`), h("span", t(`part.${part}`)), h("b", bytes(usage[part].bytes)));
    const total = PARTS.reduce((sum, part) => sum + usage[part].bytes, 0);
    const heading = h("p.total", h("b", bytes(total)), t("storage.records", { count: usage.records }));
    const { files, bytes: size } = usage.elsewhere;
    const others = files && h("small", t("storage.elsewhere", { count: files, size: bytes(size) }));
    fill(summary, heading, h(".meter", PARTS.map(share)), h("ul.legend", PARTS.map(row)), others);
  }

  async function clean() {
    const removed = await api("POST", "/storage/clean");
    toast(t("storage.cleaned", { count: removed.files, size: bytes(removed.bytes) }));
    await load();
  }

  async function clear() {
    const { kept } = await api("DELETE", "/history");
    if (kept) toast(t("storage.kept", { count: kept }), "long");
    recheckAll();
    await load();
  }

  const consequences = () =>
    listOf(".points", [t("storage.clearGoes"), t("storage.clearStays"), t("storage.clearKeeps")]);
  const askToClear = () =>
    ask({ title: t("storage.clear"), action: t("storage.clear"), danger: true, work: clear }, consequences());
  /** @type {(title: string, text: string, action: Child) => HTMLElement} */
  const task = (title, text, action) => h(".card.task", h("div", h("h2", title), h("p", text)), action);

  load().catch((error) => fill(summary, h("p.problem", error.message)));
  return h(
    "section.page.narrow",
    h("header", h("h1", t("nav.storage"))),
    h(
      ".stack",
      summary,
      task(t("storage.leftovers"), t("storage.cleanText"), button(t("storage.clean"), clean)),
      task(t("settings.history"), t("storage.clearText"), button(t("storage.clear"), askToClear, { kind: "risky" })),
    ),
  );
}

// The space in use, and getting some of it back.

import { api } from "../api.js";
import { ask, button, explain, toast } from "../controls.js";
import { fill, h } from "../dom.js";
import { bytes, t } from "../words.js";

const PARTS = ["images", "previews", "references", "database"];

export function storage() {
  const summary = h(".card.stack");

  async function load() {
    const usage = await api("GET", "/storage");
    const share = (part) => {
      const element = h(`i.${part}`, { hidden: !usage[part].bytes });
      element.style.flexGrow = usage[part].bytes;
      return element;
    };
    const row = (part) => h("li", h(`i.${part}`), h("span", t(`part.${part}`)), h("b", bytes(usage[part].bytes)));
    const total = PARTS.reduce((sum, part) => sum + usage[part].bytes, 0);
    const heading = h("p.total", h("b", bytes(total)), t("storage.records", { count: usage.records }));
    fill(summary, heading, h(".meter", PARTS.map(share)), h("ul.legend", PARTS.map(row)));
  }

  async function clean() {
    const removed = await api("POST", "/storage/clean");
    toast(t("storage.cleaned", { count: removed.files, size: bytes(removed.bytes) }));
    await load();
  }

  function clear() {
    const work = () => api("DELETE", "/history").then(load);
    ask({ title: t("storage.clear"), action: t("storage.clear"), danger: true, work }, h("p", t("storage.clearText")));
  }

  load().catch((error) => fill(summary, h("p.problem", explain(error))));
  const task = (title, text, action) => h(".card.task", h("div", h("h2", title), h("p", text)), action);
  return h(
    "section.page.narrow",
    h("header", h("h1", t("nav.storage"))),
    h(
      ".stack",
      summary,
      task(t("storage.leftovers"), t("storage.cleanText"), button(t("storage.clean"), clean)),
      task(t("settings.history"), t("storage.clearText"), button(t("storage.clear"), clear, { kind: "risky" })),
    ),
  );
}

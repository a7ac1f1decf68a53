// Start-up, navigation, and the hand-overs between views.

import { loadState, on, state } from "./api.js";
import { button, empty, explain } from "./controls.js";
import { fill, h, icon } from "./dom.js";
import { followHost, framed } from "./host.js";
import { fromRecord } from "./references.js";
import { view } from "./viewer.js";
import { create, draft } from "./views/create.js";
import { gallery } from "./views/gallery.js";
import { presets } from "./views/presets.js";
import { applyTheme, settings } from "./views/settings.js";
import { storage } from "./views/storage.js";
import { chooseLanguage, t } from "./words.js";

const VIEWS = { create, gallery: (signal) => gallery(signal, { open: view }), presets, settings, storage };
const [bar, main] = ["bar", "view"].map((id) => document.getElementById(id));
let leaving = new AbortController();

/** The state is read afresh each time, since tools and the command line change it too. */
async function render() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const name = Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "create";
  const problem = await loadState().catch((error) => error);
  await chooseLanguage(state.settings?.language.value ?? "auto").catch(() => {});
  if (signal.aborted) return;

  const link = (own) =>
    h("a", { href: `#${own}`, "aria-current": own === name && "page" }, icon(own), h("span", t(`nav.${own}`)));
  const focused = bar.contains(document.activeElement);
  fill(bar, h("p.brand", h("img", { src: "mark.svg", alt: "" }), "Agnes"), h("nav", Object.keys(VIEWS).map(link)));
  document.title = `${t(`nav.${name}`)} · Agnes`;
  const scrolled = main.dataset.view === name ? main.scrollTop : 0;
  main.dataset.view = name;
  fill(
    main,
    problem
      ? empty("warning", t("app.problem"), explain(problem), button(t("app.retry"), render))
      : VIEWS[name](signal),
  );
  main.scrollTop = scrolled;
  if (focused || document.activeElement === document.body) main.focus({ preventScroll: true });
}

async function compose(values) {
  Object.assign(draft.values, values);
  history.pushState(null, "", "#create");
  await render();
  main.querySelector("textarea")?.focus();
}

on("state", undefined, render);
on("use", undefined, (preset) => compose({ preset, tier: "", ratio: "", provider: "", model: "" }));
on("edit", undefined, (record) => {
  draft.references.splice(0, Infinity, fromRecord(record));
  compose({ prompt: "", tier: "", ratio: "" });
});
addEventListener("hashchange", render);
if (framed) followHost(render);
else {
  applyTheme();
  render();
}

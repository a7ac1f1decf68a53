// What the viewer tells of a file in a project: whether it is up to date, and what it has held before.

import { fill, h, listOf } from "../shared/dom.js";
import { dateAndTime, dotted, t, within } from "../shared/words.js";
import { api, inProject, nameOfFile } from "./api.js";
import { button, toast } from "./controls.js";
import { announce } from "./events.js";
import { refresh } from "./records.js";
import { ofImage, thumbnail } from "./references.js";

/** @type {(record: Picture, show: (id: string) => void) => HTMLElement} it fills itself once the server has answered */
export function standing({ id, project, place }, show) {
  const element = h(".stack");

  /** @param {string[]} image */
  async function rebuild(image) {
    /** @type {{images: Picture[], next?: string}} */
    const { images, next } = await api("POST", inProject("/export", project), { image, refresh: true });
    const written = images.filter(({ path }) => path);
    const problems = images.flatMap(({ error }) => error?.message ?? []);
    toast([t("file.refreshed", { count: written.length }), ...problems, next].filter(Boolean).join("\n"), "long");
    announce("changed");
    const own = written.find(({ path }) => path === place);
    if (own && own.id !== id) show(own.id);
    else await load();
  }

  async function load() {
    /** @type {Standing} */
    const { retouched, changed_sources: sources, bought, stale = [] } = await api("GET", `/history/${id}/standing`);
    const free = stale.filter((each) => !each.bought && !each.retouched);
    const refresher = (/** @type {string} */ label, /** @type {string[]} */ paths) =>
      button(label, () => rebuild(paths), { symbol: "again" });
    fill(
      element,
      retouched && h("p.note", t("file.retouched")),
      sources &&
        h(
          ".note",
          bought ? t("file.staleAndBought") : t("file.stale"),
          listOf(
            ".paths",
            sources.map((path) => within(path, project)),
          ),
          !bought && !retouched && refresher(t("file.refresh"), sources),
        ),
      stale.length &&
        h(
          ".note",
          t("file.dependants"),
          listOf(
            ".paths",
            stale.map((it) =>
              dotted(within(it.path, project), it.retouched && t("mark.retouched"), it.bought && t("file.drawn")),
            ),
          ),
          free.length && refresher(t("file.refreshDependants", { count: free.length }), [id]),
        ),
    );
  }
  load().catch((error) => fill(element, h("p.problem", error.message)));
  return element;
}

/** @type {(record: Picture, show: (id: string) => void) => Child} */
export function versions({ id, versions = [], place, path, project, missing, restorable }, show) {
  async function goBack() {
    const restored = missing
      ? (await api("POST", inProject("/export", project), { image: id, out: place, overwrite: true })).images[0]
      : await api("POST", `/history/${id}/restore`);
    await refresh([id, restored.id]);
    announce("changed");
    show(restored.id);
  }

  /** @param {NonNullable<Picture["versions"]>[number]} version */
  function link(version) {
    const title = version.path === place ? t("file.current") : dateAndTime(version.created);
    const attributes = { title, "aria-label": title, "aria-pressed": String(version.id === id) };
    return h("button", { ...attributes, onclick: () => show(version.id) }, thumbnail(ofImage(version.id)));
  }
  const isEarlier = Boolean(path) && path !== place && versions.some((version) => version.id === id);
  const label = isEarlier ? t("file.goBack") : t("file.putBack");
  const canGoBack = missing ? restorable : isEarlier;
  return (
    (versions.length > 1 || canGoBack) &&
    h(
      "section.versions",
      h("h3", t("file.versions", { name: nameOfFile(place, project) })),
      h(".relatives", versions.map(link)),
      canGoBack && button(label, goBack, { symbol: "undo", kind: "primary" }),
    )
  );
}

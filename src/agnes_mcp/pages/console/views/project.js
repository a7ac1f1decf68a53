// A project's pictures by folder, as they are on disk now.

import { fill, guarded, h, icon } from "../../shared/dom.js";
import { fillByKey } from "../../shared/redrawing.js";
import { bytes, dotted, fileName, nameAmong, pixels, t } from "../../shared/words.js";
import { api, connection, fileUrl, pictureUrl, state } from "../api.js";
import { button, empty, options, searchBox, select, toastError } from "../controls.js";
import { on } from "../events.js";
import { askToExportAFolder } from "../exporting.js";
import { take } from "../records.js";
import { plays } from "../tile.js";
import { moveThrough, view } from "../viewer.js";

const [PAGE, POLL_MS, IDLE_SHARE] = [36, 2000, 20];
const MARKS = ["stale", "retouched", "missing"];
/** It outlives the view. */
const search = { query: "", mark: "" };

/** @param {AbortSignal} signal */
export function project(signal) {
  const query = searchBox(t("project.search"), search.query, searchAnew);
  const marks = [["", t("project.all")], ...MARKS.map((name) => [name, t(`mark.${name}`)])];
  const mark = Object.assign(select("mark", marks, search.mark), { ariaLabel: t("gallery.status") });
  const chooser = Object.assign(select("in", []), { ariaLabel: t("nav.project"), hidden: true });
  const [folders, foot] = [h(".folders"), h(".foot")];
  const scroller = h(".scroller", folders, foot);
  let [limit, round] = [PAGE, 0];
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  const address = (/** @type {string} */ path, /** @type {Values} */ values) =>
    `${path}?${new URLSearchParams({ in: chooser.value, ...values })}`;
  const listed = {
    pictures: /** @type {string[]} */ ([]),
    hasMore: false,
    async more() {
      limit = listed.pictures.length + 3 * PAGE;
      await load();
    },
    /** @param {string} path */
    async idOf(path) {
      /** @type {Picture} */
      const record = await api("POST", address("/project/open", { path }));
      take([record]);
      return record.id;
    },
  };

  async function load() {
    const [mine, began] = [++round, performance.now()];
    clearTimeout(timer);
    if (!chooser.value || signal.aborted) return;
    /** @type {{files: ProjectFile[], has_more?: boolean, notes?: string[]} | Error} */
    const page = await api("GET", address("/project", { ...search, limit: String(limit) })).catch((error) => error);
    if (mine !== round) return;
    if (page instanceof Error) return fill(foot, h(".problem.actions", page.message, button(t("app.retry"), load)));
    Object.assign(listed, { pictures: page.files.map(({ path }) => path), hasMore: Boolean(page.has_more) });
    draw(page.files);
    fill(
      foot,
      !page.files.length && nothing(),
      page.notes?.map((note) => h("p.note", note)),
    );
    nearTheEnd.unobserve(foot);
    nearTheEnd.observe(foot);
    // A chat beside this page may be writing files. A project that is slow to read is read less often.
    timer = setTimeout(() => document.hidden || load(), Math.max(POLL_MS, IDLE_SHARE * (performance.now() - began)));
  }

  /** @param {ProjectFile[]} files */
  function draw(files) {
    const byFolder = [...Map.groupBy(files, ({ path }) => path.slice(0, path.lastIndexOf("/") + 1))];
    fillByKey(folders, byFolder, ([folder, own]) => [chooser.value, folder, canExportAll(own)], section);
    for (const [index, tiles] of folders.querySelectorAll(".tiles").entries()) {
      fillByKey(tiles, byFolder[index][1], (file) => file, tile);
    }
  }

  /** @param {[string, ProjectFile[]]} entry */
  function section([folder, files]) {
    const exportAll = () => askToExportAFolder(folder || "./", chooser.value, view);
    const exporter = canExportAll(files) && button(t("group.export"), exportAll, { kind: "link" });
    const title = h("h2", icon("folder"), folder || fileName(chooser.value));
    return h("section.folder", h("header", title, exporter), h(".tiles"));
  }

  /** @param {ProjectFile} file */
  function tile(file) {
    const { path, version = "", id = "", mark, is_coming } = file;
    const [name, format] = [fileName(path), path.split(".").at(-1)?.toUpperCase()];
    const badge = is_coming ? t("status.running") : mark && t(`mark.${mark}`);
    const frame = h("button.frame", { "aria-label": dotted(name, badge) });
    frame.onclick = () => guarded(frame, async () => view(await listed.idOf(path), path), toastError);
    const placard = (/** @type {Child} */ symbol, text = "") => h("span.placard", symbol, h("small", text));
    const still = pictureUrl("/project/preview", { in: chooser.value, path, version });
    const onerror = () => fill(frame, placard(icon("document"), t("project.noPreview")));
    if (version) fill(frame, h("img", { loading: "lazy", alt: "", src: plays(file) ? fileUrl(id) : still, onerror }));
    else fill(frame, is_coming ? placard(h("i.spinner")) : placard(icon("picture"), t("app.fileGone")));
    return h(
      "figure.tile",
      { "data-path": path, "data-mark": mark },
      frame,
      h("small.badge", badge),
      h(
        "figcaption",
        h("span", { title: path }, name),
        h("small", dotted(pixels(file), format, version && bytes(file.bytes))),
      ),
    );
  }

  function nothing() {
    if (search.query || search.mark) return empty("project", t("gallery.noMatch"), t("gallery.noMatchHint"));
    return empty("project", t("project.empty"), t("project.emptyHint"));
  }

  async function start() {
    /** @type {{projects: string[]}} */
    const { projects } = await api("GET", "/projects");
    const current = state.project;
    const all = [...new Set([...(current ? [current] : []), ...projects])];
    const remembered = [sessionStorage.getItem("project"), current, localStorage.getItem("project")];
    fill(chooser, options(all.map((path) => [path, nameAmong(all, path)])));
    chooser.value = remembered.find((path) => path && all.includes(path)) ?? all[0] ?? "";
    chooser.hidden = !all.length;
    if (!all.length) fill(foot, empty("project", t("project.none"), t("project.noneHint")));
    await load();
  }

  function searchAnew() {
    Object.assign(search, { query: query.value, mark: mark.value });
    [limit, scroller.scrollTop] = [PAGE, 0];
    return load();
  }

  const nearTheEnd = new IntersectionObserver(
    ([entry]) => entry.isIntersecting && listed.hasMore && limit <= listed.pictures.length && listed.more(),
    { root: scroller, rootMargin: "400px" },
  );
  const restart = () => start().catch((error) => fill(foot, h("p.problem", error.message)));
  mark.onchange = searchAnew;
  chooser.onchange = () => {
    for (const storage of [sessionStorage, localStorage]) storage.setItem("project", chooser.value);
    searchAnew();
  };
  for (const name of /** @type {const} */ (["made", "changed", "deleted"])) on(name, load, signal);
  on("connection", () => connection.trouble || restart(), signal);
  document.addEventListener("visibilitychange", () => document.hidden || load(), { signal });
  addEventListener("focus", restart, { signal }); // files are moved and retouched in other programs
  signal.addEventListener("abort", () => nearTheEnd.disconnect());
  moveThrough(listed, signal);
  restart();
  return h("section.gallery.project", h("header", h("h1", t("nav.project")), query, chooser, mark), scroller);
}

/** @param {ProjectFile[]} files those of a folder that are listed */
function canExportAll(files) {
  const pictures = files.filter(({ path, version }) => version && !/\.(pdf|pptx)$/i.test(path));
  return pictures.length > 1 && !search.query && !search.mark;
}

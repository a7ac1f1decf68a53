// The history as a wall, to search and filter: for the gallery, and for picking a reference.

import { fill, h } from "../shared/dom.js";
import { nameAmong, t } from "../shared/words.js";
import { api, state } from "./api.js";
import { button, empty, options, searchBox, select } from "./controls.js";
import { on } from "./events.js";
import { Listing } from "./listing.js";
import { wall } from "./wall.js";

const STATUSES = ["done", "running", "queued", "failed", "cancelled"];

/**
 * @param {{title: string, search: Values, tileFor(id: string): HTMLElement, onlyDone?: boolean}} what
 * @param {AbortSignal} signal
 */
export function finder({ title, search, tileFor, onlyDone }, signal) {
  const query = searchBox(t("gallery.search"), search.query, searchAnew);
  const statuses = [["", t("gallery.all")], ...STATUSES.map((name) => [name, t(`status.${name}`)])];
  const status = select("status", statuses, search.status);
  const anyProject = ["", t("gallery.allProjects")];
  const project = select("in", [anyProject], search.in);
  const starred = button(t("gallery.starred"), toggleStarred, { symbol: "star", kind: "star" });
  starred.ariaPressed = search.starred || "false";
  Object.assign(status, { ariaLabel: t("gallery.status"), hidden: onlyDone });
  Object.assign(project, { ariaLabel: t("nav.project"), hidden: !search.in });

  const isUnfiltered = onlyDone ? undefined : () => !search.query && !search.starred && !search.status;
  const listing = new Listing(() => ({ ...search, ...(onlyDone && { status: "done" }) }), draw, signal, isUnfiltered);
  const tiles = wall(listing, tileFor, signal);

  function draw() {
    const retry = () => (listing.loaded && listing.hasMore ? listing.more() : listing.restart());
    const problem = listing.problem && h(".problem.actions", listing.problem, button(t("app.retry"), retry));
    fill(tiles.foot, problem || (!listing.ids.length && !listing.hasMore && nothing()));
    tiles.layOut();
  }

  function nothing() {
    if (!state.settings.history.value) return empty("lock", t("gallery.off"), t("gallery.offHint"));
    if (Object.values(search).some(Boolean)) return empty("gallery", t("gallery.noMatch"), t("gallery.noMatchHint"));
    return empty("picture", t("gallery.empty"), t("gallery.emptyHint"));
  }

  async function searchAnew() {
    const flags = { starred: starred.ariaPressed === "true" ? "true" : "", project: project.value && "true" };
    Object.assign(search, { query: query.value, status: status.value, in: project.value, ...flags });
    tiles.toTheTop();
    await listing.restart();
  }

  async function offerProjects() {
    /** @type {{projects: string[]}} */
    const { projects } = await api("GET", "/projects");
    fill(project, options([anyProject, ...projects.map((path) => [path, nameAmong(projects, path)])]));
    Object.assign(project, { value: projects.includes(search.in) ? search.in : "", hidden: !projects.length });
    if (project.value !== (search.in ?? "")) await searchAnew();
  }

  function toggleStarred() {
    starred.ariaPressed = String(starred.ariaPressed !== "true");
    searchAnew();
  }

  status.onchange = project.onchange = searchAnew;
  const keepProjects = () => void offerProjects().catch(() => {}); // the listing tells of any trouble
  on("deleted", keepProjects, signal);
  addEventListener("focus", keepProjects, { signal });
  keepProjects();
  listing.restart();
  return {
    listing,
    element: h("section.gallery", h("header", h("h1", title), query, starred, project, status), tiles.element),
  };
}

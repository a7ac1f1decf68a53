// Making images: the form, and the latest results beside it.

import { fill, h } from "../../shared/dom.js";
import { fillByKey, redrawIfChanged } from "../../shared/redrawing.js";
import { t } from "../../shared/words.js";
import { hasProvider, state } from "../api.js";
import { empty } from "../controls.js";
import { on } from "../events.js";
import { gathered, groupAt, imagesOf, keyOfTile, Listing } from "../listing.js";
import { groupActions } from "../members.js";
import { membersOf, recordOf } from "../records.js";
import { tile, titleOf } from "../tile.js";
import { moveThrough, view } from "../viewer.js";
import { composer } from "./composer.js";
import { welcome } from "./welcome.js";

const RECENT = 12;
let lookingAround = false;
/** @type {string[]} shown even with the history turned off, and all of a large batch */
let madeHere = [];

on("made", (ids) => {
  madeHere = [...new Set([...ids, ...madeHere])].slice(0, Math.max(RECENT, ids.length));
});

/** @param {AbortSignal} signal */
export function create(signal) {
  const element = h(".view");
  let begun = false;
  function draw() {
    if (begun) return;
    begun = hasProvider() || lookingAround;
    if (begun) fill(element, h("section.create", composer(signal), results(signal)));
    else if (!element.firstChild) fill(element, welcome(lookAround));
  }
  function lookAround() {
    lookingAround = true;
    draw();
  }
  on("state", draw, signal);
  draw();
  return element;
}

/** @param {AbortSignal} signal */
function results(signal) {
  const [element, grid] = [h("section.results", { "aria-label": t("create.recent") }), h(".tiles")];
  const listing = new Listing(() => ({ limit: String(RECENT) }), draw, signal);
  const shown = { pictures: /** @type {string[]} */ ([]) };

  function draw() {
    const own = madeHere.filter((id) => recordOf(id).status !== "forgotten");
    // What a chat has made since stands first. A batch made here keeps its order, so models compare left to right.
    const listed = state.settings.history.value ? listing.ids : [];
    const newer = listed.filter(
      (id) => !own.includes(id) && (recordOf(id).created ?? "") > (recordOf(own[0]).created ?? ""),
    );
    const recent = [...new Set([...newer, ...own, ...listed])].slice(0, Math.max(RECENT, own.length));
    const tiles = gathered(recent, true);
    shown.pictures = tiles.flatMap(imagesOf);
    fillByKey(grid, tiles, keyOfTile, block);
    const nothing = listing.problem
      ? h("p.problem", listing.problem)
      : empty("create", t("create.empty"), t("create.emptyHint"));
    const any = shown.pictures.length > 0;
    redrawIfChanged(element, any || listing.problem, () => (any ? [h("h2", t("create.recent")), grid] : nothing));
  }

  function showNew() {
    draw();
    if (!document.querySelector("dialog"))
      grid.firstElementChild?.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
  on("made", showNew, signal);
  on("changed", draw, signal);
  moveThrough(shown, signal);
  listing.restart();
  return element;
}

const opening = (/** @type {string} */ id) => tile(id, () => view(id));

/** @param {string} id of an image, or of a set */
function block(id) {
  const group = groupAt(id);
  if (!group) return opening(id);
  return h(
    "section.together",
    h("header", h("h3", titleOf(group)), h(".actions", groupActions(group, view))),
    h(".tiles", [...membersOf(group), ...(group.coming ?? [])].map(opening)),
  );
}

// The whole history, to look through and select from.

import { t } from "../../shared/words.js";
import { finder } from "../finder.js";
import { groupAt, imagesOf } from "../listing.js";
import { groupTile, tile } from "../tile.js";
import { moveThrough, view } from "../viewer.js";
import { Selection } from "./selection.js";

/** @type {Values} The gallery's search outlives the view. */
const search = {};

/** @param {AbortSignal} signal */
export function gallery(signal) {
  /** @param {string} id of an image, or of a set */
  function tileFor(id) {
    /** @param {MouseEvent} event */
    function open({ shiftKey, ctrlKey, metaKey }) {
      if (selection.any || shiftKey || ctrlKey || metaKey) selection.toggle(id, shiftKey);
      else view(imagesOf(id)[0]);
    }
    const group = groupAt(id);
    return group ? groupTile(group, open, selection.checkbox(id)) : tile(id, open, selection.checkbox(id));
  }
  const { element, listing } = finder({ title: t("nav.gallery"), search, tileFor }, signal);
  const selection = new Selection(listing, element, signal);
  element.append(selection.bar);
  moveThrough(listing, signal);
  return element;
}

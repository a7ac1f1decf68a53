// The whole history, to look through and select from.

import { t } from "../../shared/words.js";
import { finder } from "../finder.js";
import { recordOf } from "../records.js";
import { groupTile, starButton, tile } from "../tile.js";
import { moveThrough, view } from "../viewer.js";
import { Selection } from "./selection.js";

/** @type {Values} The gallery's search outlives the view. */
const search = {};

/** @param {AbortSignal} signal */
export function gallery(signal) {
  /** @param {string} id of an image, or of a series */
  function tileFor(id) {
    /** @param {MouseEvent} event */
    function open({ shiftKey, ctrlKey, metaKey }) {
      if (selection.any || shiftKey || ctrlKey || metaKey) selection.toggle(id, shiftKey);
      else view(listing.imagesOf(id)[0]);
    }
    const [series, { group }] = [listing.series.get(id), recordOf(id)];
    if (series) return groupTile(series, open, selection.checkbox(id));
    if (group?.id === id) return groupTile(group, open, starButton(id), selection.checkbox(id));
    return tile(id, open, selection.checkbox(id));
  }
  const [onSearch, onChange] = [() => selection.clear(), () => selection.keepTheListed()];
  const { element, listing } = finder({ title: t("nav.gallery"), search, tileFor, onSearch, onChange }, signal);
  const selection = new Selection(listing, element, signal);
  element.append(selection.bar);
  const neighbours = {
    get ids() {
      return listing.tiles.flatMap((id) => listing.imagesOf(id));
    },
    get hasMore() {
      return listing.hasMore;
    },
    more: () => listing.more(),
  };
  moveThrough(neighbours, signal);
  return element;
}

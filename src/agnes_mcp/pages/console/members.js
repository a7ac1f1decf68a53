// A set of pictures: its members in the viewer, and what can be done with all of them.

import { fill, h, icon } from "../shared/dom.js";
import { isOpen, isReady } from "../shared/status.js";
import { t } from "../shared/words.js";
import { askToRedo, downloadAll, hasFailed, withPictures } from "./actions.js";
import { button } from "./controls.js";
import { askToExport } from "./exporting.js";
import { follow, followAll, membersOf } from "./records.js";
import { ofImage, thumbnail } from "./references.js";
import { nameOf, titleOf } from "./tile.js";

/** @type {(group: Group, shown: string, show: (id: string) => void) => HTMLElement} */
export function memberList(group, shown, show) {
  /** @param {string} id */
  function link(id) {
    const element = h("button", { "aria-pressed": String(id === shown), onclick: () => show(id) });
    follow(element, id, (record) => {
      const hasAPicture = isReady(record) && !record.incomplete;
      element.title = element.ariaLabel = nameOf(record) || id;
      fill(element, hasAPicture ? thumbnail(ofImage(id)) : isOpen(record) ? h("i.spinner") : icon("warning"));
    });
    return element;
  }
  const uncut = h("p.problem");
  followAll(uncut, group.members, (members) => {
    fill(uncut, members.some(({ incomplete, is_a_cell }) => incomplete && is_a_cell) && t("group.uncut"));
  });
  return h(
    "section.members",
    h("h3", titleOf(group)),
    uncut,
    h(".relatives", [...(group.sheets ?? []), ...membersOf(group), ...(group.coming ?? [])].map(link)),
    h(".actions.grid", groupActions(group, show)),
  );
}

/** @type {(group: Group, show: (id: string) => void) => Child} */
export function groupActions(group, show) {
  const pictures = () => withPictures(membersOf(group));
  const failed = () => membersOf(group).filter(hasFailed);
  const exporter = button(t("group.export"), () => askToExport(pictures(), show), { symbol: "export" });
  const zipper = button(t("group.download"), () => downloadAll(pictures(), group), { symbol: "download" });
  const retry = button(t("group.retry"), () => askToRedo(failed()), { symbol: "again" });
  followAll(retry, group.members, (members) => {
    const isUnfinished = members.some(isOpen) || Boolean(group.coming);
    exporter.disabled = zipper.disabled = retry.disabled = isUnfinished; // or a deck would lack a slide
    retry.hidden = !failed().length;
    exporter.hidden = zipper.hidden = failed().length === members.length;
  });
  return [exporter, zipper, retry];
}

// A search of the history, read a page at a time. It holds only ids: the records are in the store.

import { api, connection } from "./api.js";
import { announce, on } from "./events.js";
import { groupOf, membersOf, take, versionOf } from "./records.js";

/** @type {(tile: string) => Group | undefined} */
export const groupAt = (tile) => (groupOf(tile)?.id === tile ? groupOf(tile) : undefined);

export const keyOfTile = (/** @type {string} */ tile) => [tile, versionOf(groupAt(tile))];

/** @type {(tile: string) => string[]} */
export function imagesOf(tile) {
  const group = groupAt(tile);
  return group ? membersOf(group) : [tile];
}

/**
 * A search shows a set only if all of it matches, and otherwise the pictures that do.
 * @type {(ids: string[], isUnfiltered: boolean) => string[]}
 */
export function gathered(ids, isUnfiltered) {
  const listed = new Set(ids);
  const isWhole = (/** @type {Group} */ { members, sheets = [] }) =>
    isUnfiltered || sheets.some((sheet) => listed.has(sheet)) || members.every((member) => listed.has(member));
  const tiles = ids.map((id) => {
    const group = groupOf(id);
    return group && isWhole(group) ? group.id : id;
  });
  return [...new Set(tiles)];
}

export class Listing {
  /** @type {string[]} newest first */
  ids = [];
  /** @type {string[]} the same as `ids`, but with the id of a set once in the place of its pictures */
  tiles = [];
  /** Why the latest page could not be read. */
  problem = "";
  loaded = false;
  /** @type {string | undefined} */
  #cursor;
  /** @type {Promise<void> | undefined} */
  #next;
  #round = 0;
  #search;
  #onChange;

  /**
   * @param {() => Values} search
   * @param {() => void} onChange
   * @param {AbortSignal} signal
   * @param {() => boolean} [isUnfiltered] without it, no pictures are gathered into sets
   */
  constructor(search, onChange, signal, isUnfiltered) {
    this.#search = search;
    this.#onChange = () => {
      if (this.problem && !this.loaded) this.ids = []; // they are those of another search
      this.tiles = isUnfiltered ? gathered(this.ids, isUnfiltered()) : this.ids;
      onChange();
      announce("listed");
    };
    /** @param {string[]} gone */
    const remove = (gone) => {
      const set = new Set(gone);
      this.ids = this.ids.filter((id) => !set.has(id));
      this.#onChange();
      if (this.ids.some((id) => groupOf(id)?.members.some((member) => set.has(member)))) this.update(); // an earlier take may have its place back
    };
    on("deleted", remove, signal);
    on("made", () => this.update(), signal);
    on("changed", () => this.update(), signal);
    on("starred", () => this.#search().starred && this.restart(), signal);
    on("connection", () => connection.trouble || this.update(), signal);
    // Tools and the command line add images too, and coming back to the page is when the user wants to see them.
    addEventListener("focus", () => this.update(), { signal });
  }

  get hasMore() {
    return Boolean(this.#cursor);
  }

  get pictures() {
    return this.tiles.flatMap(imagesOf);
  }

  /** For another search. */
  restart() {
    this.loaded = false;
    return this.update();
  }

  update() {
    this.#next = this.#read("");
    return this.#next;
  }

  async more() {
    if (this.#cursor) this.#next ??= this.#read(this.#cursor);
    await this.#next;
  }

  /** @param {string} cursor empty for the first page */
  async #read(cursor) {
    const round = ++this.#round;
    const query = new URLSearchParams({ limit: "100", ...this.#search(), cursor });
    /** @type {{images: Picture[], cursor?: string} | Error} */
    const page = await api("GET", `/history?${query}`).catch((error) => error);
    if (round !== this.#round) return;
    this.#next = undefined;
    if (page instanceof Error) this.problem = page.message;
    else {
      const ids = page.images.map(({ id }) => id);
      // When the first page is read again, the later ones are kept if they still follow on from it.
      const joint = !cursor && this.loaded && page.cursor ? this.ids.indexOf(ids[ids.length - 1]) : -1;
      if (joint >= 0) this.ids = [...ids, ...this.ids.slice(joint + 1)];
      else [this.ids, this.#cursor] = [cursor ? [...new Set([...this.ids, ...ids])] : ids, page.cursor];
      [this.problem, this.loaded] = ["", true];
      take(page.images);
    }
    this.#onChange();
  }
}

// The picture card: a call's images in the chat, and one of them on the easel in full screen.

import {
  byId,
  fill,
  h,
  icon,
  ignoreHeldEnter,
  ignoreSecondClicks,
  isComposing,
  isInAField,
  withCode,
} from "../shared/dom.js";
import { Easel } from "../shared/easel.js";
import { fillByKey, redrawIfChanged } from "../shared/redrawing.js";
import { isDocument, isOpen, isReady } from "../shared/status.js";
import { bytes, dotted, fileName, languageOf, pixels, speak, t } from "../shared/words.js";
import { download, handBack, reveal } from "./actions.js";
import { asDataUri, isNotFound, listen, post, readFile, request } from "./host.js";
import { FEW, fileUri, follow, recordUri, slotFor, slotsOf } from "./slots.js";

/** @import {Slot} from "./slots.js" */

const WORDS = JSON.parse(byId("words").textContent ?? "");
const [root, grid, stage, notice] = [document.documentElement, byId("card"), byId("stage"), byId("notice")];
const sharedNotes = byId("notes");

/** @type {{theme?: string, locale?: string, styles?: any, displayMode?: string, availableDisplayModes?: string[]}} */
const context = {};
/** @type {{serverTools?: object, experimental?: Record<string, object>}} */
const abilities = {};
/** @type {{language?: string, words?: Record<string, Record<string, string>>}} a person's words for the model's */
const server = {};
let language = "";
let slots = [slotFor({ status: "running" })];
/** @type {string | undefined} what a result with no images, such as a dry run, says in their place */
let remark;
let following = new AbortController();
/** @type {Slot | undefined} */
let editing;
/** @type {{slot: Slot, file?: string} | undefined} the file is the whole picture, once that has been read */
let enlarged;
/** @type {Easel | undefined} */
let easel;

/** @param {Slot[]} fresh */
function show(fresh) {
  slots = fresh;
  enlarged = editing = undefined;
  fill(grid); // its figures act on the earlier slots, however alike those look
  draw();
  followAnew();
}

function followAnew() {
  following.abort();
  following = new AbortController();
  /** @param {Slot} slot */
  const onChange = ({ image }) => {
    if (image.batch) server.language = image.language; // only a full record tells
    adapt({});
  };
  follow(slots, onChange, following.signal);
}

/** @param {typeof context} changes */
function adapt(changes) {
  if (context.displayMode === "fullscreen" && changes.displayMode === "inline") enlarged = undefined;
  const { theme, locale, styles, displayMode } = Object.assign(context, changes);
  const wanted = languageOf(server.language ?? locale ?? navigator.language);
  if (wanted !== language) {
    [language, easel] = [wanted, undefined];
    speak(language, WORDS[language]);
    for (const slot of slots) slot.current = false; // their notes and errors are in the other language
    followAnew();
  }
  root.style.colorScheme = theme ?? "";
  root.classList.toggle("fullscreen", displayMode === "fullscreen");
  for (const [name, value] of Object.entries(styles?.variables ?? {})) root.style.setProperty(name, value ?? "");
  draw();
}

// Full screen

/** @param {"inline" | "fullscreen"} wanted */
async function requestMode(wanted) {
  if (context.displayMode === wanted || !context.availableDisplayModes?.includes("fullscreen")) return;
  const { mode } = await request("ui/request-display-mode", { mode: wanted }).catch(() => ({}));
  if (mode) adapt({ displayMode: mode });
}

/** @param {Slot} slot */
async function enlarge(slot) {
  /** @type {typeof enlarged} */
  const mine = { slot };
  enlarged = mine;
  fill(notice);
  draw();
  stage.focus();
  await requestMode("fullscreen");
  if (!slot.image.id || slot.image.missing || isDocument(slot.image)) return;
  try {
    mine.file = asDataUri(await readFile(fileUri(slot.image)));
    draw();
  } catch {
    if (enlarged === mine) fill(notice, t("card.onlyPreview", { path: slot.image.path }));
  }
}

async function shrink() {
  const place = enlarged ? slots.indexOf(enlarged.slot) : -1;
  enlarged = undefined;
  draw();
  grid.children[place]?.querySelector("button")?.focus();
  await requestMode("inline");
}

/** @param {number} step */
function neighbour(step) {
  const shown = slots.filter(({ image, preview }) => isReady(image) && preview);
  return enlarged && shown[shown.indexOf(enlarged.slot) + step];
}

/** @type {(image: Picture, edit: Edit) => Promise<void>} */
async function sendEdit(image, edit) {
  fill(notice, await handBack(image, edit));
  if (enlarged) await shrink();
}

/** @param {NonNullable<typeof enlarged>} shown */
function drawStage({ slot, file }) {
  const { image, preview = "" } = slot;
  easel ??= new Easel({
    action: t("card.send"),
    canPaint: Boolean(abilities.serverTools),
    memory: new Map(),
    send: async (edit) => enlarged && sendEdit(enlarged.slot.image, edit),
  });
  // A contact sheet or a document is no one picture, so it can only be looked at.
  const body = isEditable(image) ? easel.element : h("img.sheet", { src: preview, alt: nameOf(image) });
  if (stage.lastChild !== body) fill(stage, h("header"), body);
  const isAnEdit = image.is_an_edit && !image.export;
  easel.show({
    key: `${image.id} ${image.path}`,
    src: file ?? preview,
    alt: nameOf(image),
    width: image.width ?? 1024,
    height: image.height ?? 1024,
    moves: image.animated,
    before: isAnEdit ? async () => asDataUri(await readFile(`${recordUri(image)}/source`)) : undefined,
  });
  /** @type {(symbol: "previous" | "next", label: string, step: number) => Child} */
  const arrow = (symbol, label, step, other = neighbour(step)) =>
    other && h("button.only", { "aria-label": label, onclick: () => enlarge(other) }, icon(symbol));
  const arrows = [arrow("previous", t("app.previous"), -1), arrow("next", t("app.next"), 1)];
  const header = () => [caption(image), arrows, fileActions(slot), action(t("card.back"), shrink)];
  redrawIfChanged(stage.children[0], [image, neighbour(-1)?.image.id, neighbour(1)?.image.id], header);
}

// In the chat

/** A figure that has not changed keeps its element, and with it the focus and anything being typed. */
function draw() {
  [grid.hidden, stage.hidden] = [Boolean(enlarged), !enlarged];
  sharedNotes.hidden = grid.hidden;
  if (enlarged) return drawStage(enlarged);
  grid.className = slots.length > FEW ? "many" : slots.length > 1 ? "few" : "";
  const common = [grid.className, language, abilities, comparesModels()];
  /** @param {Slot} slot */
  const keyOf = (slot) => [
    slots.indexOf(slot),
    slot.image,
    slot.preview?.length,
    slot.trouble,
    editing === slot,
    common,
  ];
  fillByKey(grid, slots, keyOf, figure);
  fill(sharedNotes, slots.length > FEW && notesOfMany(), !slots.length && remark && h("li", worded(remark)));
}

/** @type {(image: Picture) => string[]} */
const notesOf = (image) => (image.notes ?? []).map(worded);

/** Small figures have no room for notes. So each is told once under them all, with the pictures that it is about. */
function notesOfMany() {
  /** @type {Map<string, string[]>} */
  const about = new Map();
  for (const { image } of slots) {
    for (const note of notesOf(image)) about.set(note, [...(about.get(note) ?? []), nameOf(image)]);
  }
  return [...about].map(([note, names]) =>
    h("li", h("small", names.length < slots.length && h("b", `${names.join(", ")}: `), withCode(note))),
  );
}

/** @type {(label: string, onclick: (event: MouseEvent) => void) => HTMLElement} */
const action = (label, onclick) => h("button", { onclick }, label);
const isEditable = (/** @type {Picture} */ image) => Boolean(image.path) && !isDocument(image);
const comparesModels = () => new Set(slots.flatMap(({ image }) => image.model ?? [])).size > 1;
const worded = (/** @type {string} */ text) => server.words?.[text]?.[language] ?? text;

/** @param {Picture} image */
function nameOf(image) {
  const inProject = image.project && image.path?.startsWith(image.project) && image.path.slice(image.project.length);
  const relative = image.relative_path ?? (inProject && /^[\\/](.+)/.exec(inProject)?.[1]);
  return image.subject || relative || fileName(image.path) || image.id;
}

/** @param {Picture} image */
function caption(image) {
  const shape = isDocument(image) ? dotted(image.format?.toUpperCase(), bytes(image.bytes)) : pixels(image);
  const facts = dotted(comparesModels() && image.model, shape, nameOf(image) !== image.id && image.id);
  return h("span.caption", h("b", { title: image.path }, nameOf(image)), h("small", facts));
}

/** @param {Slot} slot */
function figure(slot) {
  const { image, preview } = slot;
  const [name, roomy] = [nameOf(image), grid.className !== "many"];
  const opener = { title: t("card.open"), "aria-label": `${t("card.open")}: ${name}`, onclick: () => enlarge(slot) };
  const picture = h("img", { src: preview, alt: name });
  if (image.width) picture.style.maxWidth = `${image.width}px`; // or a small animation would be blurred
  const frame = isReady(image) && preview && h("button.frame", opener, picture);
  const edit = () => {
    editing = editing === slot ? undefined : slot;
    draw();
    grid.querySelector("input")?.focus();
  };
  const buttons = (roomy || isDocument(image)) &&
    isReady(image) && [isEditable(image) && !image.animated && action(t("card.edit"), edit), fileActions(slot)];
  const notes = [...(image.restorable ? [t("card.moved")] : []), ...(roomy ? notesOf(image) : [])];
  return h(
    image.error ? "figure.failed" : "figure",
    frame || placard(slot),
    name && h("figcaption", caption(image), buttons),
    !roomy && image.incomplete && h("small.note.bad", t("card.incomplete")),
    notes.map((note) => h("small.note", withCode(note))),
    editing === slot && editor(image),
  );
}

/** @type {(slot: Slot) => Child} */
function fileActions(slot) {
  const { image } = slot;
  /** @type {(label: string, work: (image: Picture) => Promise<unknown>) => HTMLElement} */
  function orTellThePath(label, work) {
    const button = action(label, async () => {
      if (button.ariaBusy === "true") return;
      button.ariaBusy = "true";
      fill(notice);
      await work(image).catch((error) => {
        if (!isNotFound(error)) return fill(notice, t("card.savedAt", { path: image.path }));
        slot.image = { ...image, missing: true };
        return shrink();
      });
      button.ariaBusy = "false";
    });
    return button;
  }
  if (!image.id || image.missing) return [];
  const canReveal = abilities.experimental?.["agnes/reveal"];
  return [orTellThePath(t("app.download"), download), canReveal && orTellThePath(t("app.reveal"), reveal)];
}

/** @param {Slot} slot */
function placard({ image, trouble, why }) {
  const lost = trouble && (isOpen(image) || isReady(image));
  const waiting = image.held_up ?? image.progress?.match(/^[^(（]*?(?:: |：)(.*)/)?.[1];
  const cutShort = image.status === "cancelled" && !image.id && t("card.stillSaved");
  const [title, detail] = lost
    ? [isOpen(image) ? t("status.unknown") : t("status.done"), t(`card.${trouble}`)]
    : [
        image.missing ? t("app.fileGone") : t(`status.${image.status}`),
        image.error ? worded(image.error.message) : waiting,
      ];
  return h(
    `.frame.placard.${image.status}`,
    isOpen(image) && !lost && h("i.spinner"),
    h("b", title),
    h("small", withCode(detail || cutShort || "")),
    lost && h("small", withCode(worded(why ?? ""))),
  );
}

/**
 * Not a form, since a host's sandbox may forbid those and would then swallow the submit.
 * @param {Picture} image
 */
function editor(image) {
  const input = h("input", { placeholder: t("easel.change"), "aria-label": t("easel.change") });
  function send() {
    const change = input.value.trim();
    if (!change) return input.focus();
    // Closed first, so that a second click or Enter cannot ask for a second image.
    editing = undefined;
    draw();
    sendEdit(image, { change });
  }
  input.addEventListener("keydown", (event) => event.key === "Enter" && !isComposing(event) && send());
  return h(".editor", input, action(t("card.send"), send));
}

// Start

listen({
  "ui/notifications/tool-input": ({ arguments: given }) => {
    const listed = [given?.subjects, given?.items].find((list) => Array.isArray(list) && list.length);
    const length = Math.min(FEW, (Number(given?.count) || 1) * (listed?.length ?? 1));
    if (!slots[0]?.image.id) show(Array.from({ length }, () => slotFor({ status: "running" })));
  },
  "ui/notifications/tool-result": ({ content = [], _meta }) => {
    Object.assign(server, _meta?.["agnes/card"]);
    adapt({});
    const found = slotsOf(content);
    remark = found.length ? undefined : JSON.parse(content[0].text).next;
    show(found);
  },
  "ui/notifications/tool-cancelled": () => show([slotFor({ status: "cancelled" })]),
  "ui/notifications/host-context-changed": adapt,
  "ui/resource-teardown": () => following.abort(),
  ping: () => {},
});
ignoreHeldEnter();
ignoreSecondClicks();
addEventListener("keydown", (event) => {
  if (!enlarged || isComposing(event) || easel?.takeKey(event)) return;
  const other = !isInAField(event) && neighbour({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? Number.NaN);
  if (other) enlarge(other);
  if (event.key === "Escape") shrink();
});
adapt({});
const { hostContext, hostCapabilities } = await request("ui/initialize", {
  protocolVersion: "2026-01-26",
  appInfo: { name: "agnes-card", version: "1" },
  appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
});
Object.assign(abilities, hostCapabilities);
adapt(hostContext ?? {});
post({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() => {
  const height = Math.ceil(document.body.getBoundingClientRect().height);
  post({ method: "ui/notifications/size-changed", params: { height } });
}).observe(document.body);

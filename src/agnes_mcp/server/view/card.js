// The picture card: an MCP App that speaks JSON-RPC with its host through postMessage.

/**
 * A record of the server's, as far as the card reads it.
 * @typedef {object} Picture
 * @property {"queued" | "running" | "done" | "failed" | "cancelled" | "forgotten"} status
 * @property {string} [id] absent until the call has answered, and for the export of a file
 * @property {number} [export] which of the image's exports this is
 * @property {string} [subject]
 * @property {string} [provider]
 * @property {string} [model]
 * @property {string} [path]
 * @property {string} [project]
 * @property {string} [relative_path]
 * @property {number} [width]
 * @property {number} [height]
 * @property {boolean} [missing]
 * @property {string} [progress]
 * @property {string[]} [notes]
 * @property {{message: string}} [error]
 * @property {string} [language] the `language` setting, unless it follows the page
 */

/**
 * One place in the card.
 * @typedef {object} Slot
 * @property {Picture} image
 * @property {boolean} [current] whether `image` needs no reading again
 * @property {string} [preview] as a data URI
 * @property {string} [full] the file itself, while it is enlarged
 * @property {{state: string, element: HTMLElement}} [drawn]
 */

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const WORDS = JSON.parse(byId("words").textContent ?? "");
const [root, card, notice] = [document.documentElement, byId("card"), byId("notice")];
const FEW = 4;
const POLL_MS = 2000;
const MAX_FAILED_POLLS = 20;
const NOT_FOUND = [-32002, -32602];
const NO_SUCH_METHOD = -32601;

/** @type {{theme?: string, locale?: string, styles?: any, displayMode?: string, availableDisplayModes?: string[]}} */
const context = {};
let canReveal = false;
/** @type {{language?: string, words?: Record<string, Record<string, string>>}} a person's words for the model's */
const server = {};
/** @type {Slot[]} */
let slots = [{ image: { status: "running" } }];
/** @type {Slot | undefined} */
let enlarged;
/** @type {Slot | undefined} */
let editing;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

// The host

/** @type {Map<number, {resolve(result: any): void, reject(error: unknown): void}>} */
const pending = new Map();
let lastId = 0;
const post = (/** @type {object} */ message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @type {(method: string, params: object) => Promise<any>} */
function request(method, params) {
  post({ id: ++lastId, method, params });
  return new Promise((resolve, reject) => pending.set(lastId, { resolve, reject }));
}

/** @type {Record<string, (params: any) => void>} */
const handlers = {
  "ui/notifications/tool-input": ({ arguments: given }) => {
    const listed = [given?.subjects, given?.items].find((list) => Array.isArray(list) && list.length);
    const count = (Number(given?.count) || 1) * (listed?.length ?? 1);
    if (!slots[0]?.image.id) show(Array.from({ length: Math.min(FEW, count) }, () => ({ status: "running" })));
  },
  "ui/notifications/tool-result": takeResult,
  "ui/notifications/tool-cancelled": () => show([{ status: "cancelled" }]),
  "ui/notifications/host-context-changed": follow,
  "ui/resource-teardown": () => clearTimeout(timer),
  ping: () => {},
};

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (!data.method) {
    const waiting = pending.get(data.id);
    pending.delete(data.id);
    if (data.error) waiting?.reject(data.error);
    else waiting?.resolve(data.result);
    return;
  }
  const handler = handlers[data.method];
  handler?.(data.params ?? {});
  const unknown = { code: NO_SUCH_METHOD, message: "Method not found" };
  if ("id" in data) post({ id: data.id, ...(data.method in handlers ? { result: {} } : { error: unknown }) });
});

/** @param {typeof context} changes */
function follow(changes) {
  if (context.displayMode === "fullscreen" && changes.displayMode === "inline") enlarged = undefined;
  const { theme, locale, styles, displayMode } = Object.assign(context, changes);
  const before = root.lang;
  root.lang = (server.language ?? locale ?? navigator.language).startsWith("zh") ? "zh" : "en";
  if (root.lang !== before && slots.some(({ image }) => image.id)) {
    for (const slot of slots) slot.current = false; // their notes and errors are in the other language
    catchUp(0);
  }
  root.style.colorScheme = theme ?? "";
  root.classList.toggle("fullscreen", displayMode === "fullscreen");
  for (const [name, value] of Object.entries(styles?.variables ?? {})) root.style.setProperty(name, value ?? "");
  draw();
}

// The images

const isOpen = (/** @type {Picture} */ image) => image.status === "queued" || image.status === "running";
const isReady = (/** @type {Picture} */ image) => image.status === "done" && !image.missing;
const recordUri = (/** @type {Picture} */ image) => `agnes://history/${image.id}`;
const fileUri = (/** @type {Picture} */ image) =>
  `${recordUri(image)}/${image.export ? `exports/${image.export}` : "image"}`;
const read = async (/** @type {string} */ uri) => (await request("resources/read", { uri })).contents[0];

/** @param {string} uri */
async function readPicture(uri) {
  const { mimeType, blob } = await read(uri);
  return `data:${mimeType};base64,${blob}`;
}

/** @param {Picture[]} images */
function show(images) {
  slots = images.map((image) => ({ image }));
  enlarged = editing = undefined;
  draw();
}

/** @param {{content?: {type: string, text?: string, data?: string, mimeType?: string}[], _meta?: any}} result */
function takeResult({ content = [], _meta }) {
  Object.assign(server, _meta?.["agnes/card"]);
  follow({});
  const text = content.find((block) => block.type === "text")?.text ?? "";
  try {
    show(JSON.parse(text).images);
  } catch {
    return show([{ status: "failed", error: { message: text } }]); // a refusal, which comes in plain words
  }
  const previews = content.filter(({ type }) => type === "image").map((it) => `data:${it.mimeType};base64,${it.data}`);
  const ready = slots.filter(({ image }) => isReady(image));
  const makers = new Set(slots.map(({ image }) => `${image.provider} ${image.model}`));
  // For many images or models the one preview is a contact sheet, and each picture is read on its own instead.
  if (slots.length <= FEW && makers.size === 1 && previews.length === ready.length) {
    for (const [index, slot] of ready.entries()) slot.preview = previews[index];
  } else if (previews.length && ready.some(({ image }) => !image.id)) {
    // But exports of the user's own files have no id to read them by.
    const notes = [...new Set(ready.flatMap(({ image }) => image.notes ?? []))];
    const subject = t("files", { count: ready.length });
    const failed = slots.filter((slot) => !ready.includes(slot));
    slots = [{ image: { status: "done", subject, notes }, preview: previews[0] }, ...failed];
  }
  draw();
  catchUp(0);
}

/**
 * Resources rather than get_images: that would count as handing the images to the model, which has not seen them.
 * @param {number} failures how many rounds in a row have failed, as while a server restarts
 */
async function catchUp(failures) {
  clearTimeout(timer);
  const ours = slots;
  let failed = false;
  for (const slot of ours.filter(({ image }) => image.id)) {
    try {
      await refresh(slot);
    } catch (error) {
      const { code } = /** @type {{code: number}} */ (error);
      if (code === NO_SUCH_METHOD) return; // this host reads no resources, so what the result said stays
      if (NOT_FOUND.includes(code))
        Object.assign(slot, { image: { ...slot.image, status: "forgotten" }, current: true });
      else failed = true;
    }
    draw();
  }
  if (slots !== ours) return;
  if (failed && failures >= MAX_FAILED_POLLS) notice.textContent = t("unreachable");
  else if (failed || slots.some(({ image }) => isOpen(image))) {
    timer = setTimeout(catchUp, POLL_MS * (failed ? failures + 1 : 1), failed ? failures + 1 : 0);
  }
}

/**
 * A result is worded for the model, and may be long past when a chat is opened again. So its record is read anew.
 * @param {Slot} slot
 */
async function refresh(slot) {
  // An image's record and preview are those of its main file, and say nothing of an export.
  if (!slot.current && !slot.image.export) {
    slot.image = JSON.parse((await read(`${recordUri(slot.image)}?language=${root.lang}`)).text);
    if (slot.image.language !== (server.language ?? undefined)) {
      server.language = slot.image.language;
      follow({});
    }
  }
  const { image } = slot;
  slot.current = !isOpen(image);
  if (isReady(image)) slot.preview ??= await readPicture(image.export ? fileUri(image) : `${recordUri(image)}/preview`);
}

/** @param {"inline" | "fullscreen"} wanted */
async function requestMode(wanted) {
  if (!context.availableDisplayModes?.includes("fullscreen")) return;
  const { mode } = await request("ui/request-display-mode", { mode: wanted }).catch(() => ({}));
  if (mode) follow({ displayMode: mode });
}

/** @param {Slot} slot */
async function enlarge(slot) {
  enlarged = slot;
  draw();
  card.querySelector("button")?.focus();
  await requestMode("fullscreen");
  // Some hosts cannot carry a large file, and then the preview has to do.
  const full = slot.image.id && (await readPicture(fileUri(slot.image)).catch(() => undefined));
  if (enlarged === slot) slot.full = full;
  draw();
}

async function shrink() {
  const slot = enlarged;
  if (!slot) return;
  enlarged = slot.full = undefined;
  draw();
  slot.drawn?.element.querySelector("button")?.focus();
  await requestMode("inline");
}

/** @param {Picture} image */
async function download(image) {
  const { mimeType, blob } = await read(fileUri(image));
  const resource = { uri: `file:///${encodeURIComponent(fileName(image))}`, mimeType, blob };
  if ((await request("ui/download-file", { contents: [{ type: "resource", resource }] })).isError) throw new Error();
}

/** @type {(image: Picture, change: string) => Promise<void>} */
async function handBack(image, change) {
  const reference = image.export || !image.id ? image.path : image.id;
  const text = t("request", { id: reference, change });
  // Closed first, so that a second click or Enter cannot ask for a second image.
  editing = undefined;
  shrink();
  draw();
  const message = {
    role: "user",
    content: [{ type: "text", text }],
    _meta: { "agnes/edit": { image: reference, change } },
  };
  const { isError } = await request("ui/message", message).catch(() => ({ isError: true }));
  notice.textContent = isError ? t("unsent", { message: text }) : t("sent");
}

// The page

/** @type {(key: string, values?: Record<string, unknown>) => string} */
function t(key, values = {}) {
  return WORDS[root.lang][key].replace(
    /\{(\w+)\}/g,
    (/** @type {string} */ _, /** @type {string} */ name) => values[name],
  );
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string | false | undefined)[]} children
 */
function h(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(label: string, onclick: () => void) => HTMLElement} */
const action = (label, onclick) => h("button", { type: "button", onclick }, label);
const worded = (/** @type {string} */ text) => server.words?.[text]?.[root.lang] ?? text;
const fileName = (/** @type {Picture} */ image) => image.path?.split(/[\\/]/).at(-1) ?? "";

/** @param {Picture} image */
function nameOf(image) {
  const inProject = image.project && image.path?.startsWith(image.project) && image.path.slice(image.project.length);
  const relative = image.relative_path ?? (inProject && /^[\\/](.+)/.exec(inProject)?.[1]);
  return image.subject || relative || fileName(image) || image.id || "";
}

/** A figure that has not changed keeps its element, and with it the focus and anything being typed. */
function draw() {
  const shown = enlarged ? [enlarged] : slots;
  card.className = enlarged ? "single" : shown.length > FEW ? "many" : shown.length > 1 ? "few" : "";
  for (const [index, slot] of shown.entries()) {
    const state = JSON.stringify([
      slot.image,
      Boolean(slot.preview),
      card.className,
      editing === slot,
      root.lang,
      canReveal,
    ]);
    if (slot.drawn?.state !== state) slot.drawn = { state, element: figure(slot) };
    const [{ element }, old] = [slot.drawn, card.children[index]];
    if (!old) card.append(element);
    else if (element !== old) old.replaceWith(element);
    const picture = element.querySelector("img");
    if (picture && slot.full && picture.src !== slot.full) picture.src = slot.full;
  }
  while (card.children.length > shown.length) card.lastChild?.remove();
}

/** @param {Slot} slot */
function figure(slot) {
  const { image, preview } = slot;
  const [name, roomy] = [nameOf(image), card.className !== "many"];
  const picture = isReady(image) && preview && h("img", { src: preview, alt: name });
  const opener = {
    className: "frame",
    title: t("open"),
    ariaLabel: `${t("open")}: ${name}`,
    onclick: () => void enlarge(slot),
  };
  const frame = enlarged ? h("div", { className: "frame" }, picture) : h("button", opener, picture);
  const facts = [image.width && `${image.width} × ${image.height}`, name !== image.id && image.id].filter(Boolean);
  const label = h("span", {}, h("b", { title: image.path ?? "" }, name), h("small", {}, facts.join(" · ")));
  const buttons = [...(isReady(image) && roomy ? actions(slot) : []), enlarged && action(t("close"), shrink)];
  const notes = roomy ? (image.notes ?? []).map((note) => h("small", { className: "note" }, worded(note))) : [];
  return h(
    "figure",
    {},
    picture ? frame : placard(image, roomy),
    name && h("figcaption", {}, label, ...buttons),
    ...notes,
    editing === slot && editor(image),
  );
}

/** @param {Slot} slot */
function actions(slot) {
  const { image } = slot;
  /** @type {(work: () => Promise<unknown>) => () => void} */
  const orTellThePath = (work) => () => {
    notice.textContent = "";
    work().catch((error) => {
      if (NOT_FOUND.includes(error.code)) slot.image = { ...image, missing: true };
      else notice.textContent = t("savedAt", { path: image.path });
      draw();
    });
  };
  const edit = () => {
    editing = editing === slot ? undefined : slot;
    draw();
    card.querySelector("input")?.focus();
  };
  const reveal = () => request("agnes/reveal", { uri: fileUri(image) });
  return [
    image.path && action(t("edit"), edit),
    image.id &&
      action(
        t("download"),
        orTellThePath(() => download(image)),
      ),
    image.id && canReveal && action(t("reveal"), orTellThePath(reveal)),
  ];
}

/** @type {(image: Picture, roomy: boolean) => HTMLElement} */
function placard(image, roomy) {
  const why = image.progress?.match(/^[^(（]*?(?:: |：)(.*)/)?.[1];
  const detail = image.error
    ? worded(image.error.message)
    : (why ?? (image.status === "cancelled" && !image.id && t("stillSaved")));
  return h(
    "div",
    { className: `frame placard ${image.status}` },
    isOpen(image) && h("i", { className: "spinner" }),
    h("b", { title: detail || "" }, image.missing ? t("missing") : t(image.status)),
    detail && roomy && h("small", {}, detail),
  );
}

/**
 * No real submit: a host's sandbox may forbid forms, and would then swallow the event.
 * @param {Picture} image
 */
function editor(image) {
  const input = h("input", { placeholder: t("change"), ariaLabel: t("change") });
  const send = () => (input.value.trim() ? handBack(image, input.value.trim()) : input.focus());
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    send();
  });
  return h("form", {}, input, action(t("send"), send));
}

addEventListener("keydown", ({ key, isComposing }) => {
  if (key === "Escape" && !isComposing) shrink();
});
draw();
const { hostContext, hostCapabilities } = await request("ui/initialize", {
  protocolVersion: "2026-01-26",
  appInfo: { name: "agnes-card", version: "1" },
  appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
});
canReveal = Boolean(hostCapabilities?.experimental?.["agnes/reveal"]);
follow(hostContext ?? {});
post({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() => {
  const height = Math.ceil(document.body.getBoundingClientRect().height);
  post({ method: "ui/notifications/size-changed", params: { height } });
}).observe(document.body);

// The picture card: an MCP App that speaks JSON-RPC with its host through postMessage.

const WORDS = JSON.parse(document.getElementById("words").textContent);
const [card, notice] = ["card", "notice"].map((id) => document.getElementById(id));
const FEW = 4;
const POLL_MS = 2000;

const context = {}; // what the host has said about itself
const pictures = new Map(); // id -> data URI
const fullPictures = new Map();
let images = [{ status: "running" }];
let [enlarged, editing, timer] = [];

// The host

const pending = new Map();
let lastId = 0;
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

function request(method, params) {
  post({ id: ++lastId, method, params });
  return new Promise((resolve, reject) => pending.set(lastId, { resolve, reject }));
}

const handlers = {
  "ui/notifications/tool-input": ({ arguments: given }) => {
    const count = Math.min(FEW, Number(given?.count) || 1);
    if (!images[0]?.id) show(Array.from({ length: count }, () => ({ status: "running" })));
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
    const { resolve, reject } = pending.get(data.id) ?? {};
    pending.delete(data.id);
    return data.error ? reject?.(data.error) : resolve?.(data.result);
  }
  const handler = handlers[data.method];
  handler?.(data.params ?? {});
  if ("id" in data)
    post({ id: data.id, ...(handler ? { result: {} } : { error: { code: -32601, message: "Method not found" } }) });
});

function follow(changes) {
  const { theme, locale, styles, displayMode } = Object.assign(context, changes);
  const root = document.documentElement;
  root.lang = (locale ?? navigator.language).startsWith("zh") ? "zh" : "en";
  root.style.colorScheme = theme ?? "";
  root.classList.toggle("fullscreen", displayMode === "fullscreen");
  for (const [name, value] of Object.entries(styles?.variables ?? {})) root.style.setProperty(name, value ?? "");
  if (changes.displayMode === "inline" && enlarged?.fullscreen) enlarged = undefined;
  draw();
}

// The images

const isOpen = (image) => image.status === "queued" || image.status === "running";
const isReady = (image) => image.status === "done" && !image.missing;
const dataUri = (type, base64) => `data:${type};base64,${base64}`;
const read = async (id, tail = "") =>
  (await request("resources/read", { uri: `agnes://history/${id}${tail}` })).contents[0];

function takeResult({ content = [] }) {
  const text = content.find((block) => block.type === "text")?.text ?? "";
  if (!text.startsWith("{")) return show([{ status: "failed", error: { message: text } }]);
  const given = JSON.parse(text).images;
  const [previews, ready] = [content.filter((block) => block.type === "image"), given.filter(isReady)];
  // Past a few images the one preview is a contact sheet, and each picture is read on its own instead.
  if (given.length <= FEW && previews.length === ready.length) {
    ready.forEach(({ id }, index) => pictures.set(id, dataUri(previews[index].mimeType, previews[index].data)));
  }
  show(given);
  catchUp();
}

// Resources rather than get_images: that would count as handing the images to the model, which has not seen them.
async function catchUp() {
  clearTimeout(timer);
  let progressing = false;
  for (const image of images.filter(({ id }) => id)) {
    try {
      if (isOpen(image)) Object.assign(image, { progress: undefined }, JSON.parse((await read(image.id)).text));
      progressing ||= isOpen(image);
      if (isReady(image) && !pictures.has(image.id)) {
        const { mimeType, blob } = await read(image.id, "/preview");
        pictures.set(image.id, dataUri(mimeType, blob));
        draw();
      }
    } catch {
      // This host reads no resources, or the record is gone: what the result said stays.
    }
  }
  draw();
  if (progressing) timer = setTimeout(catchUp, POLL_MS);
}

async function enlarge(image) {
  enlarged = { id: image.id };
  draw();
  if (context.availableDisplayModes?.includes("fullscreen")) {
    const { mode } = await request("ui/request-display-mode", { mode: "fullscreen" }).catch(() => ({}));
    if (enlarged) enlarged.fullscreen = mode === "fullscreen";
    follow({ displayMode: mode });
  }
  const file = await read(image.id, "/image").catch(() => undefined); // past 6 MiB the preview has to do
  if (file) fullPictures.set(image.id, dataUri(file.mimeType, file.blob));
  draw();
}

async function shrink() {
  const wasFullscreen = enlarged.fullscreen;
  enlarged = undefined;
  const { mode } = wasFullscreen ? await request("ui/request-display-mode", { mode: "inline" }) : {};
  follow(mode ? { displayMode: mode } : {});
}

async function download(image) {
  try {
    const { mimeType, blob } = await read(image.id, "/image");
    const resource = { uri: `file:///${encodeURIComponent(nameOf(image))}`, mimeType, blob };
    if ((await request("ui/download-file", { contents: [{ type: "resource", resource }] })).isError) throw new Error();
    notice.textContent = "";
  } catch {
    notice.textContent = t("savedAt", { path: image.path });
  }
}

async function handBack(image, change) {
  const message = t("request", { id: image.id, change });
  const refused = await request("ui/message", { role: "user", content: [{ type: "text", text: message }] }).then(
    ({ isError }) => isError,
    () => true,
  );
  notice.textContent = refused ? t("unsent", { message }) : t("sent");
  editing = undefined;
  draw();
}

// The page

function t(key, values = {}) {
  return WORDS[document.documentElement.lang][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

const nameOf = (image) => image.path?.split(/[\\/]/).at(-1);
const action = (label, onclick) => h("button", { type: "button", onclick }, label);

function show(given) {
  images = given;
  draw();
}

let drawn = new Map();

/** A figure that has not changed keeps its element, and with it the focus and anything being typed. */
function draw() {
  const shown = enlarged ? images.filter(({ id }) => id === enlarged.id) : images;
  card.className = enlarged ? "single" : shown.length > FEW ? "many" : shown.length > 1 ? "few" : "";
  const before = drawn;
  drawn = new Map();
  shown.forEach((image, index) => {
    const source = (enlarged && fullPictures.get(image.id)) || pictures.get(image.id);
    const key = JSON.stringify([
      index,
      image,
      source?.length,
      card.className,
      editing === image.id,
      document.documentElement.lang,
    ]);
    drawn.set(key, before.get(key) ?? figure(image, source));
    const [element, old] = [drawn.get(key), card.children[index]];
    if (element !== old) old ? old.replaceWith(element) : card.append(element);
  });
  while (card.children.length > shown.length) card.lastChild.remove();
}

function figure(image, source) {
  const name = image.subject ?? nameOf(image)?.replace(/^\d{8}-\d{6}-/, "") ?? image.id;
  const picture = isReady(image) && source && h("img", { src: source, alt: name });
  const frame = !picture
    ? placard(image)
    : enlarged
      ? h("div", { className: "frame" }, picture)
      : h(
          "button",
          { className: "frame", title: t("open"), ariaLabel: `${t("open")}: ${name}`, onclick: () => enlarge(image) },
          picture,
        );
  const facts = [image.width && `${image.width} × ${image.height}`, name !== image.id && image.id]
    .filter(Boolean)
    .join(" · ");
  const edit = () => (
    (editing = editing === image.id ? undefined : image.id),
    draw(),
    card.querySelector("input")?.focus()
  );
  const actions =
    isReady(image) && card.className !== "many"
      ? [action(t("edit"), edit), action(t("download"), () => download(image))]
      : [];
  const label = h("span", {}, h("b", { title: image.path ?? "" }, name), h("small", {}, facts));
  const caption = image.id && h("figcaption", {}, label, ...actions, enlarged && action(t("close"), shrink));
  return h("figure", {}, frame, caption, image.id && editing === image.id && editor(image));
}

function placard(image) {
  // The server words its progress in English only.
  const progress = document.documentElement.lang === "en" && image.progress?.split(": ")[1];
  const detail = image.error?.message ?? progress;
  const title = h("b", { title: detail || "" }, image.missing ? t("missing") : t(image.status));
  const small = detail && card.className !== "many" && h("small", {}, detail);
  return h(
    "div",
    { className: `frame placard ${image.status}` },
    isOpen(image) && h("i", { className: "spinner" }),
    title,
    small,
  );
}

/** No real submit: a host's sandbox may forbid forms, and would then swallow the event. */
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

addEventListener("keydown", (event) => event.key === "Escape" && enlarged && shrink());
draw();
const { hostContext } = await request("ui/initialize", {
  protocolVersion: "2026-01-26",
  appInfo: { name: "agnes-card", version: "1" },
  appCapabilities: { availableDisplayModes: ["inline", "fullscreen"] },
});
follow(hostContext ?? {});
post({ method: "ui/notifications/initialized", params: {} });
new ResizeObserver(() => {
  post({
    method: "ui/notifications/size-changed",
    params: { height: Math.ceil(document.body.getBoundingClientRect().height) },
  });
}).observe(document.body);

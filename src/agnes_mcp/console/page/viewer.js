// One image, full screen, with its record and all that can be done with it.

import { announce, api, fullRecords, pictureUrl } from "./api.js";
import { ask, button, explain, field, input, modal, redraw, select, toast, toggle } from "./controls.js";
import { fill, h, icon } from "./dom.js";
import { cancel, isOpen, placard, watch } from "./tile.js";
import { bytes, moment, pixels, t } from "./words.js";

/** `neighbours` are the records that the arrow keys move through. */
export function view(first, neighbours = []) {
  const [stage, panel] = [h(".stage"), h("aside")];
  const close = button(t("app.close"), () => dialog.close(), { symbol: "close", only: true, kind: "corner" });
  const dialog = modal(".viewer", t("viewer.title"), close, stage, panel);
  let current = first.id;

  async function show(id) {
    try {
      current = id;
      const [record] = await fullRecords([id]);
      if (current !== id) return;
      draw(record);
      watch(stage, record, (fresh) => current === id && draw(fresh));
    } catch (error) {
      toast(explain(error), "bad");
    }
  }

  function neighbour(step) {
    const place = neighbours.findIndex(({ id }) => id === current);
    return place < 0 ? undefined : neighbours[place + step];
  }

  function draw(record) {
    const ready = record.status === "done" && !record.missing;
    const arrow = (label, symbol, step) =>
      neighbour(step) && button(label, () => show(neighbour(step).id), { symbol, only: true, kind: symbol });
    const picture = ready && h("img", { src: pictureUrl(record.id, "image"), alt: record.prompt });
    redraw(
      stage,
      picture || placard(record),
      arrow(t("viewer.previous"), "previous", -1),
      arrow(t("viewer.next"), "next", 1),
    );
    redraw(
      panel,
      h("p.prompt", record.prompt),
      record.error && h("p.problem", record.error.message),
      actions(record, ready, { show, close: () => dialog.close() }),
      record.notes?.map((note) => h("p.note", note)),
      relatives(t("viewer.parents"), record.parents, show),
      relatives(t("viewer.children"), record.children, show),
      files(record),
      facts(record),
    );
    if (!dialog.contains(document.activeElement)) close.focus();
  }

  dialog.onkeydown = (event) => {
    const target = neighbour({ ArrowLeft: -1, ArrowRight: 1 }[event.key]);
    if (target) show(target.id);
  };
  show(current);
}

function actions(record, ready, { show, close }) {
  const path = `/history/${record.id}`;
  const edit = () => (close(), announce("edit", record));
  const copy = () => navigator.clipboard.writeText(record.prompt).then(() => toast(t("viewer.copied")));
  const resume = () => api("POST", "/resume", { ids: [record.id] }).then(() => (announce("history"), show(record.id)));
  const again = async () => {
    const [made] = (await api("POST", `${path}/again`)).images;
    announce("made", await fullRecords([made.id]));
    await show(made.id);
  };
  return h(
    ".actions.grid",
    ready &&
      h(
        "a.button.primary",
        { href: pictureUrl(record.id, "image"), download: true },
        icon("download"),
        t("viewer.download"),
      ),
    ready && button(t("viewer.export"), () => exportDialog(record, show), { symbol: "export" }),
    ready && button(t("viewer.edit"), edit, { symbol: "edit" }),
    record.error && record.link && button(t("viewer.resume"), resume, { symbol: "download", kind: "primary" }),
    record.status === "queued" && button(t("app.cancel"), () => cancel(record), { symbol: "close" }),
    button(t("viewer.again"), again, { symbol: "again" }),
    button(t("viewer.copy"), copy, { symbol: "copy" }),
    ready && button(t("viewer.reveal"), () => api("POST", `${path}/reveal`), { symbol: "folder" }),
    !isOpen(record) && button(t("app.delete"), () => deleteDialog(record, close), { symbol: "delete", kind: "risky" }),
  );
}

function exportDialog(record, show) {
  const work = async (values) => {
    const [file] = (await api("POST", "/export", { image: record.id, ...values })).images;
    toast([t("export.saved", { path: file.path }), ...(file.notes ?? [])].join(" "), "long");
    await show(record.id);
  };
  const sides = ["center", "top", "bottom", "left", "right"].map((side) => [side, t(`anchor.${side}`)]);
  ask(
    { title: t("export.title"), action: t("viewer.export"), work },
    h("p.note", t("export.free")),
    h(
      ".columns",
      field(t("export.size"), input("size", "", { placeholder: "600x200" })),
      field(t("export.anchor"), select("anchor", sides, "center")),
      field(t("choice.format"), select("format", [["", t("export.same")], "png", "jpg", "webp", "avif"])),
      field(t("export.limit"), input("max_kb", "", { type: "number", min: 1 })),
    ),
    field(t("export.out"), input("out", "", { placeholder: "public/img/banner.webp" }), t("export.outHint")),
  );
}

function deleteDialog(record, close) {
  const work = async (values) => {
    await api("DELETE", `/history/${record.id}?files=${Boolean(values.files)}`);
    announce("deleted", record.id);
    close();
  };
  ask(
    { title: t("delete.title"), action: t("app.delete"), danger: true, work },
    h("p", t("delete.text")),
    toggle("files", t("delete.files")),
  );
}

function relatives(title, ids, show) {
  const link = (id) => {
    const element = h("button", { type: "button", "aria-label": id, title: id, onclick: () => show(id) });
    return fill(
      element,
      h("img", { src: pictureUrl(id, "preview"), alt: "", onerror: () => fill(element, icon("picture")) }),
    );
  };
  return ids && h("section", h("h3", title), h(".relatives", ids.map(link)));
}

function files(record) {
  const row = (path, which, detail, missing) => {
    const name = path.split(/[\\/]/).at(-1);
    const link = { href: pictureUrl(record.id, "image", which), download: true, title: path };
    return h("li", missing ? h("s", name) : h("a", link, name), h("small", missing ? t("status.missing") : detail));
  };
  const rows = record.exports?.map((file, index) =>
    row(file.path, index + 1, `${pixels(file)} · ${bytes(file.bytes)}`, file.missing),
  );
  const original = record.original && row(record.original, "original", t("viewer.original"));
  return rows && h("section", h("h3", t("viewer.files")), h("ul.files", rows, original));
}

function facts(record) {
  const spelled = (values) =>
    Object.entries(values ?? {})
      .filter(([, value]) => typeof value !== "object")
      .map((pair) => pair.join(" "))
      .join(", ");
  const rows = [
    [t("fact.id"), record.id],
    [t("fact.created"), moment(record.created)],
    [
      t("fact.file"),
      record.format && [pixels(record), record.format.toUpperCase(), bytes(record.bytes)].filter(Boolean).join(" · "),
    ],
    [t("fact.path"), record.path],
    [t("choice.provider"), record.provider],
    [t("choice.model"), record.model],
    [t("fact.request"), spelled(record.request)],
    [t("references.title"), record.references?.join("\n")],
    [
      t("fact.duration"),
      record.duration_seconds != null &&
        t("fact.took", { seconds: record.duration_seconds, attempts: record.attempts.length }),
    ],
    [t("fact.revised"), record.revised_prompt],
    [t("fact.usage"), spelled(record.usage)],
    [t("fact.link"), record.link],
    [t("fact.key"), record.key_source],
  ];
  return h(
    "dl",
    rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

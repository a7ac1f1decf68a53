// The half of the plugin that runs in DSH's page. It draws nothing of its own but a title and any failure: the card and
// the console are the server's pages, held in frames. DSH loads one classic script, so this stays one file.

window.__ModuleLoader__.load({
  id: "agnes-mcp-dsh",
  factory(require) {
    /** @type {typeof import("react")} */
    const { createElement: h, useEffect, useLayoutEffect, useRef, useState } = require("react");

    const WORDS = {
      en: {
        title: "Agnes Image",
        generate_image: "Image",
        redo_images: "Redo",
        get_images: "Collect images",
        export_image: "Export",
        unavailable: "Agnes Image is not available",
        retry: "Try again",
        correct: "Put it back in the box",
      },
      zh: {
        title: "Agnes 生图",
        generate_image: "生图",
        redo_images: "重做",
        get_images: "获取图片",
        export_image: "导出",
        unavailable: "Agnes 生图暂时无法使用",
        retry: "重试",
        correct: "放回输入框",
      },
    };
    const TOOLS = /** @type {const} */ (["generate_image", "redo_images", "get_images", "export_image"]);
    // The variables of MCP Apps, which both pages use, and DSH's names for the same colours.
    const VARIABLES = {
      "--color-background-primary": "--dsw-alias-bg-layer-2",
      "--color-background-secondary": "--dsw-alias-bg-module-platform",
      "--color-background-inverse": "--dsw-alias-button-primary-fill",
      "--color-border-primary": "--dsw-alias-border-l2",
      "--color-text-primary": "--dsw-alias-label-primary",
      "--color-text-secondary": "--dsw-alias-label-tertiary",
      "--color-text-inverse": "--dsw-alias-label-primary-foreground",
      "--color-text-danger": "--dsw-alias-state-error-primary",
      "--font-sans": "--dsw-font-family",
    };
    const CARD_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
    const STYLE = `
      .agnes-row { display: grid; grid-template-columns: minmax(0, 1fr); gap: 6px; margin: 2px 0 6px; }
      .agnes-title { display: flex; align-items: center; gap: 8px; color: var(--dsw-alias-label-tertiary); font-size: 14px; line-height: 24px; white-space: nowrap; }
      .agnes-title svg { flex: none; width: 16px; margin-right: -2px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
      .agnes-title b { color: var(--dsw-alias-label-secondary); font-weight: 400; }
      .agnes-title span { overflow: hidden; text-overflow: ellipsis; }
      .agnes-card { height: 0; }
      .agnes-frame { display: block; width: 100%; height: 100%; border: 0; }
      .agnes-frame:popover-open { inset: 0; margin: 0; padding: 0; background: var(--dsw-alias-bg-layer-2); }
      .agnes-problem { display: grid; gap: 6px; justify-items: start; padding: 12px 14px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 12px; color: var(--dsw-alias-label-secondary); font-size: 13px; overflow-wrap: anywhere; }
      .agnes-problem b { color: var(--dsw-alias-state-error-primary); font-weight: 500; }
      .agnes-button { justify-self: start; font-size: 13px; padding: 5px 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 16px; background: none; color: var(--dsw-alias-label-primary); font-family: inherit; cursor: pointer; }
      .agnes-dock { flex: none; overflow-y: auto; box-sizing: border-box; width: 100%; max-height: 62vh; padding: 0 20px; }
    `;

    /** @type {Dsh.PageContext} */
    let dsh;
    const words = () => WORDS[dsh.locale.getLocale().active.startsWith("zh") ? "zh" : "en"];

    // Asking the server

    /**
     * @param {string} path
     * @param {RequestInit} [options]
     */
    async function ask(path, options) {
      const response = await fetch(`agnes/${path}`, options);
      if (response.ok) return response;
      const { error } = await response.json().catch(() => ({ error: response.statusText }));
      throw Object.assign(new Error(error), { code: response.status === 404 ? -32002 : -32603 });
    }

    /** @param {string} uri one of an image's files, as the card names it */
    async function reveal(uri) {
      const [, id, number] = /^agnes:\/\/history\/(\w+)\/(?:image|exports\/(\d+))$/.exec(uri) ?? [];
      await ask(`console/api/history/${id}/reveal${number ? `?file=${number}` : ""}`, { method: "POST" });
    }

    /** @param {{uri: string, mimeType: string, blob: string}} file */
    async function save({ uri, mimeType, blob }) {
      const href = URL.createObjectURL(await (await fetch(`data:${mimeType};base64,${blob}`)).blob());
      const download = decodeURIComponent(uri.slice(uri.lastIndexOf("/") + 1));
      Object.assign(document.createElement("a"), { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }

    // Holding a page in a frame

    function look() {
      const style = getComputedStyle(document.body);
      const variables = Object.entries(VARIABLES).map(([ours, theirs]) => [ours, style.getPropertyValue(theirs)]);
      return {
        theme: document.body.hasAttribute("data-ds-dark-theme") ? "dark" : "light",
        locale: dsh.locale.getLocale().active,
        styles: { variables: Object.fromEntries(variables) },
      };
    }

    /**
     * Be the MCP Apps host of a frame: answer its requests, and tell it when DSH's theme or language changes.
     * @param {Record<string, (params: any) => unknown>} answers
     */
    function useFrame(answers) {
      const frame = useRef(/** @type {HTMLIFrameElement | null} */ (null));
      const latest = useRef(answers);
      latest.current = answers;
      const [post] = useState(
        () => (/** @type {object} */ message) =>
          frame.current?.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*"),
      );

      useLayoutEffect(() => {
        /** @param {MessageEvent} event */
        async function receive({ source, data }) {
          if (!source || source !== frame.current?.contentWindow || !data?.method) return;
          const answer = Object.hasOwn(latest.current, data.method) && latest.current[data.method];
          try {
            if (!answer) throw Object.assign(new Error("Method not found"), { code: -32601 });
            const result = (await answer(data.params)) ?? {};
            if (data.id) post({ id: data.id, result });
          } catch (error) {
            const { code = -32603, message } = /** @type {Error & {code?: number}} */ (error);
            if (data.id) post({ id: data.id, error: { code, message } });
          }
        }
        const tell = () => post({ method: "ui/notifications/host-context-changed", params: look() });
        const theme = new MutationObserver(tell);
        theme.observe(document.body, { attributeFilter: ["data-ds-dark-theme", "style"] });
        const unsubscribe = dsh.locale.subscribe(tell);
        addEventListener("message", receive);
        return () => {
          theme.disconnect();
          unsubscribe();
          removeEventListener("message", receive);
        };
      }, [post]);
      return { frame, post };
    }

    /**
     * Shows its content once the server has answered, and otherwise why it has not.
     * @param {{path: string, content(reply: any): import("react").ReactElement}} props
     */
    function OnceServed({ path, content }) {
      const [state, setState] = useState(/** @type {{reply?: unknown, error?: Error} | undefined} */ (undefined));
      useEffect(() => {
        if (state) return;
        ask(path)
          .then(async (response) => setState({ reply: await response.text() }))
          .catch((error) => setState({ error }));
      }, [path, state]);
      if (!state?.error) return state ? content(state.reply) : null;
      return h(
        "div",
        { className: "agnes-problem", role: "alert" },
        h("b", null, words().unavailable),
        state.error.message,
        h("button", { type: "button", className: "agnes-button", onClick: () => setState(undefined) }, words().retry),
      );
    }

    // The card

    /**
     * @typedef {object} CardProps
     * @property {object} input the call's arguments
     * @property {Mcp.Result | "cancelled" | undefined} result
     * @property {(message: {content: Mcp.Block[], _meta: any}) => Promise<{ok: boolean}>} onEdit
     */

    /** @param {Element} row */
    const scrollerOf = (row) => row.closest(".agnes-dock, [data-conversation-scroll]");

    /**
     * A chat that is at its end stays there. DSH takes several cards growing at once for the reader scrolling away.
     * @type {(card: HTMLElement, height: number) => void}
     */
    function resize(card, height) {
      const chat = scrollerOf(card);
      const atEnd = chat && chat.scrollHeight - chat.clientHeight - chat.scrollTop < 25;
      card.style.height = `${height}px`;
      if (atEnd) chat.scrollTop = chat.scrollHeight;
    }

    /** @param {CardProps} props */
    function Card(props) {
      return h(OnceServed, {
        path: "resource?uri=ui://agnes/card.html",
        content: (reply) => h(CardFrame, { ...props, html: JSON.parse(reply).text }),
      });
    }

    /** @param {CardProps & {html: string}} props */
    function CardFrame({ html, input, result, onEdit }) {
      const [loads, setLoads] = useState(0);
      const { frame, post } = useFrame({
        "ui/initialize": () => ({
          protocolVersion: "2026-01-26",
          hostInfo: { name: "agnes-mcp-dsh", version: "1" },
          hostCapabilities: { serverResources: {}, serverTools: {}, experimental: { "agnes/reveal": {} } },
          hostContext: { ...look(), displayMode: "inline", availableDisplayModes: ["inline", "fullscreen"] },
        }),
        "ui/notifications/initialized": () => {
          post({ method: "ui/notifications/tool-input", params: { arguments: input } });
          setLoads((count) => count + 1);
        },
        "ui/notifications/size-changed": (size) => {
          if (frame.current?.parentElement && !frame.current.popover) resize(frame.current.parentElement, size.height);
        },
        "ui/request-display-mode": ({ mode }) => {
          // A popover rises above the whole page without moving in the document, which would load the frame anew.
          if (frame.current) frame.current.popover = mode === "fullscreen" ? "manual" : null;
          if (mode === "fullscreen") frame.current?.showPopover();
          return { mode };
        },
        "resources/read": async ({ uri }) => ({
          contents: [await (await ask(`resource?uri=${encodeURIComponent(uri)}`)).json()],
        }),
        // The card calls one tool, and the route for it reaches no other.
        "tools/call": async (call) => (await ask("mask", { method: "POST", body: call.arguments.mask })).json(),
        "ui/download-file": ({ contents }) => save(contents[0].resource),
        "ui/message": async (message) => ({ isError: !(await onEdit(message)).ok }),
        "agnes/reveal": ({ uri }) => reveal(uri),
      });

      const settled = JSON.stringify(result); // DSH makes new objects whenever the chat changes
      useEffect(() => {
        if (!loads || !settled) return;
        const params = JSON.parse(settled);
        if (params === "cancelled") post({ method: "ui/notifications/tool-cancelled", params: {} });
        else post({ method: "ui/notifications/tool-result", params });
      }, [loads, settled, post]);

      const srcDoc = html.replace(
        "<head>",
        `<head><meta http-equiv="Content-Security-Policy" content="${CARD_POLICY}">`,
      );
      const attributes = {
        ref: frame,
        className: "agnes-frame",
        title: words().title,
        sandbox: "allow-scripts",
        srcDoc,
      };
      return h("div", { className: "agnes-card" }, h("iframe", attributes));
    }

    /** @param {{title: string, detail?: string, children?: import("react").ReactNode}} props */
    function Row({ title, detail, children }) {
      const icon = h(
        "svg",
        { viewBox: "0 0 24 24", "aria-hidden": true },
        h("path", { d: "M3 4h18v16H3zM3 16l5-5 5 5 3-3 5 5" }),
      );
      const heading = h(
        "div",
        { className: "agnes-title" },
        icon,
        h("b", null, title),
        h("span", { title: detail }, detail),
      );
      return h("div", { className: "agnes-row" }, heading, children);
    }

    /** @param {string | undefined} text */
    function parsed(text) {
      try {
        return JSON.parse(text ?? "") ?? {};
      } catch {
        return {};
      }
    }

    /** @type {(block: Dsh.ToolNode) => Mcp.Result | "cancelled" | undefined} */
    function resultOf({ content, meta, isError, error }) {
      if (!content) return undefined;
      const text = content[0]?.text?.replace(/^Error: /, "") ?? "";
      if (
        /^(ABORTED|interrupted|TOOL_OUTCOME_UNKNOWN|TOOL_NOT_STARTED)/.test(error?.code ?? "") ||
        text === "The call was cancelled."
      )
        return "cancelled";
      return { content: meta?.content ?? [{ type: "text", text }], isError, _meta: meta?._meta };
    }

    /** @type {(text: string | undefined) => {id: string, status: string}[]} */
    const imagesIn = (text) => parsed(text).images ?? [];

    /** @param {Dsh.ToolNode} block */
    function textOf(block) {
      const result = resultOf(block);
      return typeof result === "object" ? result.content[0].text : undefined;
    }

    /**
     * A model polls for slow images. The card of the call that asked for them fills in by itself, so a poll in the same
     * turn needs none.
     * @param {readonly Dsh.ChatNode[]} nodes
     * @param {Dsh.ToolNode} poll
     */
    function isShownAbove(nodes, poll) {
      const before = nodes.filter(({ seq }) => seq < poll.seq);
      const turn = before.slice(before.findLastIndex(({ kind }) => kind === "user") + 1);
      const earlier = turn.flatMap((node) => (node.kind === "tool-result" ? imagesIn(textOf(node)) : []));
      const first = (/** @type {string} */ id) => earlier.find((image) => image.id === id)?.status ?? "";
      const failed = (/** @type {string} */ id) =>
        earlier.some((image) => image.id === id && image.status === "failed");
      const images = imagesIn(textOf(poll));
      return images.length > 0 && images.every(({ id }) => ["queued", "running"].includes(first(id)) && !failed(id));
    }

    /** @param {Dsh.SessionProps & {toolName: string, block: Dsh.ToolNode}} props */
    function ToolView({ toolName, block, sessionId, useSession }) {
      const tool = /** @type {typeof TOOLS[number]} */ (toolName.replace("mcp__agnes__", ""));
      const input = parsed(block.argsRaw ?? block.call?.argsRaw);
      const result = resultOf(block);
      const redundant = useSession(
        ({ nodes }) => tool === "get_images" && (typeof result !== "object" || isShownAbove(nodes, block)),
      );
      /** @type {CardProps["onEdit"]} */
      const onEdit = ({ content }) => dsh.sessions.binding(sessionId).session.prompt(content, "queue");
      const detail = String(input.prompt ?? input.image ?? input.ids ?? "");
      return h(Row, { title: words()[tool], detail }, !redundant && h(Card, { input, result, onEdit }));
    }

    /** @param {Pick<Dsh.SessionProps, "sessionId" | "inputActions"> & {node: Dsh.CommandNode}} props */
    function CommandView({ sessionId, inputActions, node: { args, outcome, time } }) {
      const row = useRef(/** @type {HTMLDivElement | null} */ (null));
      // DSH scrolls to a new message but not to a new command, and one that is out of sight would be run again.
      useLayoutEffect(() => {
        const chat = row.current && scrollerOf(row.current);
        if (chat && Date.now() - time < 5000) chat.scrollTop = chat.scrollHeight;
      }, [time]);
      const result = outcome ? { content: [{ type: "text", text: outcome.text ?? "" }] } : undefined;
      /**
       * What was made without the model is edited without it.
       * @type {CardProps["onEdit"]}
       */
      const onEdit = ({ _meta: { "agnes/edit": edit } }) => {
        const area = edit.ratio ? ` --fit extend --ratio ${edit.ratio}` : edit.mask ? ` --mask ${edit.mask}` : "";
        return dsh.sessions.binding(sessionId).session.command(`/image --image ${edit.image}${area} -- ${edit.change}`);
      };
      const putBack = {
        type: "button",
        className: "agnes-button",
        onClick: () => inputActions.setDraft(`/image${args}`),
      };
      const correct = outcome?.kind === "error" && args?.trim() && h("button", putBack, words().correct);
      const card = h(Card, { input: {}, result, onEdit });
      return h("div", { ref: row }, h(Row, { title: "/image", detail: args ?? "" }, card, correct));
    }

    /**
     * A file that was picked from DSH's @ menu would reach a command as its bare name, which may be another file's. So
     * it is spelled out. And Chinese puts no space after the command, without which DSH would send it to the model.
     * @param {Dsh.Input} input
     */
    function spelledOut({ draft, occurrences }) {
      if (!/^\s*\/image(?![!-~])/.test(draft)) return draft;
      let text = draft;
      for (const { offset, length, clipboardText } of occurrences.toSorted((a, b) => b.offset - a.offset)) {
        text = text.slice(0, offset) + clipboardText + text.slice(offset + length);
      }
      return text.replace(/^(\s*\/image)(?=\S)/, "$1 ");
    }

    /**
     * Until a chat has a message, DSH shows its welcome in place of the rows, so commands get theirs above the input.
     * @param {Dsh.SessionProps & {session: Dsh.Chat, input: Dsh.Input}} props
     */
    function AboveTheInput({ sessionId, inputActions, input, session: { composerPhase, nodes } }) {
      useEffect(() => {
        if (spelledOut(input) !== input.draft) inputActions.setDraft(spelledOut(input));
      }, [input, inputActions]);
      if (composerPhase !== "blank") return null;
      const commands = nodes.filter((node) => node.kind === "command").filter(({ name }) => name === "image");
      const rows = commands.map((node) => h(CommandView, { key: node.commandId, sessionId, inputActions, node }));
      return rows.length ? h("div", { className: "agnes-dock" }, rows) : null;
    }

    // The console

    /** @param {{close(): void}} props */
    function ConsoleFrame({ close }) {
      const { frame } = useFrame({
        "ui/initialize": () => ({ hostContext: look() }),
        "ui/notifications/request-teardown": close,
      });
      return h("iframe", { ref: frame, className: "agnes-frame", title: words().title, src: "agnes/console/" });
    }

    /** @param {{close(): void}} props */
    function Settings({ close }) {
      return h(OnceServed, { path: "console/", content: () => h(ConsoleFrame, { close }) });
    }

    /** @param {Dsh.PageContext} ctx */
    function apply(ctx) {
      dsh = ctx;
      ctx.effect(() => {
        const style = Object.assign(document.createElement("style"), { textContent: STYLE });
        document.head.append(style);
        return () => style.remove();
      });
      const tellLanguage = () =>
        void ask(`language?tag=${ctx.locale.getLocale().active}`, { method: "POST" })
          .then((reply) => reply.text()) // or the request stays open
          .catch(() => {});
      tellLanguage();
      ctx.effect(() => ctx.locale.subscribe(tellLanguage));
      ctx.on("connection/reset", tellLanguage); // DSH has restarted
      // With `locale`, DSH draws a view again when the language changes.
      ctx.effect(() => ctx.locale.register("agnes", WORDS));
      /** @type {(name: string, options: object, view: (props: any) => unknown) => void} */
      const add = (name, options, view) =>
        ctx.slots.inject(name, () => ctx.slots.register({ name, locale: "agnes", ...options }, view));
      for (const tool of TOOLS) add("tool.call.toolview", { key: `mcp__agnes__${tool}` }, ToolView);
      add("conversation.chat.commandview", { key: "image" }, CommandView);
      add("conversation.input.dock", { id: "agnes" }, AboveTheInput);
      add("settings.section", { id: "agnes", order: 50, label: () => words().title }, Settings);
    }

    return { inject: ["slots", "locale", "sessions"], apply };
  },
});

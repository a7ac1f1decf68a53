// The card and the console are the server's pages, held in frames. This is their MCP Apps host.

import { appearance, onAppearanceChange, React } from "./dsh.js";

/**
 * Answers a frame's requests, and tells it when DSH's theme or language changes.
 * @param {Record<string, (params: any) => unknown>} answers
 */
export function useFrame(answers) {
  const frame = React.useRef(/** @type {HTMLIFrameElement | null} */ (null));
  const latest = React.useRef(answers);
  latest.current = answers;
  const [post] = React.useState(
    () => (/** @type {object} */ message) =>
      frame.current?.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*"),
  );

  React.useLayoutEffect(() => {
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
    const unsubscribe = onAppearanceChange(() =>
      post({ method: "ui/notifications/host-context-changed", params: appearance() }),
    );
    addEventListener("message", receive);
    return () => {
      unsubscribe();
      removeEventListener("message", receive);
    };
  }, [post]);
  return { frame, post };
}

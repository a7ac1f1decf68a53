// Asking the other half of the plugin, and showing why it does not answer.

import { h, React } from "./dsh.js";
import { useWords } from "./words.js";

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function ask(path, options) {
  const response = await fetch(`agnes/${path}`, options);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { code: response.status === 404 ? -32002 : -32603 });
}

/**
 * Shows its content once the server has answered, and otherwise why it has not.
 * @param {{path: string, content(reply: any): import("react").ReactElement}} props
 */
export function OnceServed({ path, content }) {
  const words = useWords();
  const [state, setState] = React.useState(/** @type {{reply?: unknown, error?: Error} | undefined} */ (undefined));
  React.useEffect(() => {
    if (state) return;
    ask(path)
      .then(async (response) => setState({ reply: await response.text() }))
      .catch((error) => setState({ error }));
  }, [path, state]);
  if (!state) return null;
  if (!state.error) return content(state.reply);
  return h(
    "div",
    { className: "agnes-problem", role: "alert" },
    h("b", null, words.unavailable),
    state.error.message,
    h("button", { type: "button", className: "agnes-button", onClick: () => setState(undefined) }, words.retry),
  );
}

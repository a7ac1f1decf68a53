// Following the theme and language of a host that holds the console in a frame, as DSH's settings do.
// The host speaks as it does to the card, in the messages of MCP Apps.

import { isComposing, isInAField } from "../shared/dom.js";

export const framed = parent !== window;

/** @type {{locale?: string}} */
export const host = {};

/** @param {() => void} render called once the host has answered, and whenever its language changes */
export function followHost(render) {
  const root = document.documentElement;
  root.classList.add("framed");
  addEventListener("message", ({ source, origin, data }) => {
    const look = source === parent && origin === location.origin && (data?.result?.hostContext ?? data?.params);
    if (!look) return;
    root.dataset.theme = look.theme;
    for (const [name, value] of Object.entries(look.styles.variables)) root.style.setProperty(name, String(value));
    if (host.locale === look.locale) return;
    host.locale = look.locale;
    render();
  });
  const post = (/** @type {object} */ message) => parent.postMessage({ jsonrpc: "2.0", ...message }, location.origin);
  // Keys pressed in a frame do not reach the host, whose dialog Escape should still close.
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || isComposing(event) || isInAField(event) || document.querySelector("dialog[open]"))
      return;
    post({ method: "ui/notifications/request-teardown", params: {} });
  });
  post({ id: 1, method: "ui/initialize", params: {} });
}

// The console, as a section of DSH's settings.

import { appearance, h } from "./dsh.js";
import { useFrame } from "./frame.js";
import { OnceServed } from "./server.js";
import { words } from "./words.js";

/** @param {{close(): void}} props */
export function Settings({ close }) {
  return h(OnceServed, { path: "console/", content: () => h(ConsoleFrame, { close }) });
}

/** @param {{close(): void}} props */
function ConsoleFrame({ close }) {
  const { frame } = useFrame({
    "ui/initialize": () => ({ hostContext: appearance() }),
    "ui/notifications/request-teardown": close,
  });
  return h("iframe", { ref: frame, className: "agnes-frame", title: words().title, src: "agnes/console/" });
}

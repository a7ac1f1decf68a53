// The half of the plugin that runs inside DSH. It passes tool calls, /image and page requests on to one agnes-mcp
// process, which holds every rule. client.js is the half that runs in the browser.

import { keepTheModelInformed, offerCommand } from "./chat.js";
import { serveRoutes } from "./routes.js";
import { Server } from "./server.js";
import { offerTools } from "./tools.js";

export const name = "agnes";
export const inject = ["tools"];

/**
 * @param {Dsh.Context} ctx
 * @param {Dsh.Config} config
 */
export function apply(ctx, config) {
  /** An error that leaves a plugin stops DSH from starting, and a name that another plugin has taken raises one. */
  const attempt = (/** @type {() => unknown} */ part) =>
    (async () => part())().catch((error) => ctx.logger.error(`agnes: ${error.message}`));

  const server = new Server(config ?? {});
  ctx.effect(() => () => server.stop());
  attempt(() => offerTools(ctx, server));
  attempt(() => keepTheModelInformed(ctx));
  // Not in `inject` above: DSH would wait for ever in a profile that lacks these, such as headless.
  ctx.inject(["commands"], (ctx) => void attempt(() => offerCommand(ctx, server)));
  ctx.inject(["webServer"], (ctx) => void attempt(() => serveRoutes(ctx, server)));
}

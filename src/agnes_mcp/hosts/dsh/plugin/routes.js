// The server's pages on DSH's own port: its MCP resources at /agnes/resource, the card's painted masks at /agnes/mask,
// and the console under /agnes/console/.

import { request as forward } from "node:http";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";

/** @import {IncomingMessage, ServerResponse} from "node:http" */
/** @import {Server} from "./server.js" */

const CONSOLE = "/agnes/console";
const NOT_FOUND = -32002;
const LOOPBACK = /^(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])$/;

/**
 * @param {Dsh.Context} ctx
 * @param {Server} server
 */
export function serveRoutes(ctx, server) {
  /** @type {(request: IncomingMessage, response: ServerResponse) => Promise<void>} */
  async function handler(request, response) {
    if (!isFromOurPage(request)) return fail(response, 403, "This opens only from DSH's own page, at localhost.");
    try {
      if (request.url?.startsWith(`${CONSOLE}/`))
        return passOn(request, response, await server.request("agnes/console"));
      const { pathname, searchParams } = new URL(request.url ?? "", "http://localhost");
      if (pathname === "/agnes/language" && request.method === "POST") {
        server.language = searchParams.get("tag") ?? "en";
        return send(response, 200, {});
      }
      if (pathname === "/agnes/mask" && request.method === "POST") {
        const call = { name: "keep_mask", arguments: { mask: await text(request) } };
        return send(response, 200, await server.request("tools/call", call));
      }
      if (pathname !== "/agnes/resource") return fail(response, 404, "Not found");
      send(response, 200, (await server.request("resources/read", { uri: searchParams.get("uri") })).contents[0]);
    } catch (error) {
      const { code, message } = /** @type {Error & {code?: number}} */ (error);
      fail(response, code === NOT_FOUND ? 404 : 503, message);
    }
  }
  ctx.effect(() => ctx.webServer.register({ kind: "prefix", path: "/agnes", handler }));
}

/**
 * DSH checks nothing on a plugin's routes. This keeps out other machines, other web pages and rebound host names.
 * @param {IncomingMessage} request
 */
function isFromOurPage({ headers, socket }) {
  const { host = "", origin = `http://${host}`, "sec-fetch-site": site = "none" } = headers;
  return (
    LOOPBACK.test(socket.remoteAddress ?? "") &&
    LOOPBACK.test(host.replace(/:\d+$/, "")) &&
    [`http://${host}`, `https://${host}`].includes(origin) &&
    ["same-origin", "none"].includes(String(site))
  );
}

/**
 * The console's token is added here, and so never reaches the browser.
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 * @param {{url: string, token: string}} to
 */
function passOn(request, response, { url, token }) {
  const headers = { ...request.headers, authorization: `Bearer ${token}` };
  // An agent of its own, since the shared one may send even loopback through the user's proxy.
  const options = { path: request.url?.slice(CONSOLE.length), method: request.method, headers, agent: false };
  const onward = forward(url, options, (reply) => {
    response.writeHead(reply.statusCode ?? 502, reply.headers);
    pipeline(reply, response, () => {}); // either side may hang up
  });
  onward.on("error", (error) => fail(response, 503, `agnes-mcp did not answer (${error.message}). Try again.`));
  request.on("error", () => onward.destroy()).pipe(onward);
}

/** @type {(response: ServerResponse, status: number, error: string) => void} */
function fail(response, status, error) {
  if (response.headersSent) response.destroy();
  else send(response, status, { error });
}

/** @type {(response: ServerResponse, status: number, body: object) => void} */
function send(response, status, body) {
  response.writeHead(status, { "Content-Type": "application/json", "Cache-Control": "no-store" });
  response.end(JSON.stringify(body));
}

// The least of DSH: it loads the plugin whose path it is given, and lets a test use what that registers, over HTTP.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [plugin, config] = process.argv.slice(2);
/** @type {Map<string, any>} */
const registered = new Map();
/** @type {(thing: any) => () => void} */
const register = (thing) => {
  registered.set(thing.name ?? thing.path, thing);
  return () => registered.delete(thing.name ?? thing.path);
};
const services = {
  llm: {
    resolveModelInfo: async (/** @type {string} */ _, /** @type {string} */ model) => ({
      inputModalities: model === "vision" ? ["text", "image"] : ["text"],
    }),
  },
  attachments: {
    saveImages: async (/** @type {{mediaType: string}[]} */ images) => images.map(({ mediaType }) => ({ mediaType })),
  },
};
const ctx = {
  logger: console,
  tools: { register },
  commands: { register },
  webServer: { register },
  effect: (/** @type {() => void} */ start) => start(),
  inject: (/** @type {unknown} */ _, /** @type {(ctx: unknown) => void} */ start) => start(ctx),
  on: () => {},
  get: (/** @type {keyof services} */ name) => services[name],
};
(await import(pathToFileURL(plugin).href)).apply(ctx, JSON.parse(config));

let stop = new AbortController();

/** @param {any} order */
async function obey({ tool, args, line, pasted = [], cwd, model }) {
  stop = new AbortController();
  const session = { header: { cwd }, requestHeader: () => ({ config: { provider: "any", model } }) };
  const call = { agent: { options: {}, session }, signal: stop.signal };
  if (!tool) {
    const attachments = pasted.map((/** @type {string} */ id) => ({ type: "image", attachment: { attachmentId: id } }));
    return registered.get("image").handler({ ...call, rawInput: line, attachments });
  }
  const { execute, output } = registered.get(`mcp__agnes__${tool}`);
  return { content: output.render(args, await execute(args, call)) };
}

const server = createServer(async (request, response) => {
  if (request.url?.startsWith("/agnes")) return registered.get("/agnes").handler(request, response);
  if (request.url === "/names") return response.end(JSON.stringify([...registered.keys()]));
  if (request.url === "/stop") return response.end(String(stop.abort()));
  response.end(JSON.stringify(await obey(await json(request)).catch((error) => ({ error: error.message }))));
});
server.listen(0, "127.0.0.1", () => console.log(/** @type {any} */ (server.address()).port));

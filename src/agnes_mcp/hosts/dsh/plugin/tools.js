// The server's tools as DSH tools, under the names that DSH's plain MCP client would give them.

import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";

/** @import {Server} from "./server.js" */
/** @typedef {{name: string, description: string, inputSchema: object, _meta?: {ui?: object}}} Tool */
/** @typedef {{content: Mcp.Block[], structuredContent?: object, _meta?: object, attachments: Dsh.Attachment[]}} Value */

// DSH 0.1 would show the markdown as stray italic words, and later versions as a second picture.
const ABOUT_THE_CARD = " The chat shows the user each picture by itself, so leave the markdown out of your reply.";
const VALUE = {
  type: "object",
  properties: { content: { type: "array", items: {} }, structuredContent: {}, _meta: {}, attachments: {} },
  required: ["content"],
  additionalProperties: false,
};

/**
 * The list that was saved at installation is offered at once, so DSH never waits for the server. It is also what lets
 * a call explain why the server does not start.
 * @param {Dsh.Context} ctx
 * @param {Server} server
 */
export async function offerTools(ctx, server) {
  const register = (/** @type {Tool} */ tool) => ctx.tools.register(definition(ctx, server, tool));
  const saved = JSON.parse(readFileSync(new URL("tools.json", import.meta.url), "utf8"));
  const withdrawals = saved.map(register);
  const { tools } = await server.request("tools/list");
  if (isDeepStrictEqual(tools, saved)) return;
  for (const withdraw of withdrawals) withdraw();
  tools.forEach(register);
}

/**
 * @param {Dsh.Context} ctx
 * @param {Server} server
 * @param {Tool} tool
 */
function definition(ctx, server, tool) {
  return {
    name: `mcp__agnes__${tool.name}`,
    description: tool.description + (tool._meta?.ui ? ABOUT_THE_CARD : ""),
    parameters: tool.inputSchema,
    output: {
      schema: VALUE,
      render: (/** @type {unknown} */ _, /** @type {Value} */ { content, attachments }) => [
        { type: "text", text: content[0].text },
        ...attachments.map((attachment) => ({ type: "image", attachment })),
      ],
      // Saved with the chat for the card, since DSH shortens a long text. The history has the previews, but for those
      // of exports.
      presentationMeta: (/** @type {unknown} */ _, /** @type {Value} */ { content, _meta = {} }) =>
        tool._meta?.ui ? { content: tool.name === "export_image" ? content : content.slice(0, 1), _meta } : {},
    },
    /** @type {(args: unknown, call: Dsh.Call) => Promise<Value>} */
    async execute(args, call) {
      const params = { name: tool.name, arguments: args instanceof Object ? args : {} };
      const { content, structuredContent, isError, _meta = {} } = await server.request("tools/call", params, call);
      if (isError) throw new Error(content[0].text);
      const attachments = await previewsForTheModel(ctx, call, content).catch((error) => {
        ctx.logger.warn(`agnes: the model gets no preview (${error.message})`);
        return [];
      });
      return { content, attachments, _meta, ...(structuredContent && { structuredContent }) };
    },
  };
}

/**
 * None for a text-only model: one picture in its history would fail every later turn of the chat.
 * @param {Dsh.Context} ctx
 * @param {Dsh.Call} call
 * @param {Mcp.Block[]} content
 */
async function previewsForTheModel(ctx, { agent, signal }, content) {
  const previews = content.filter(({ type }) => type === "image");
  if (!previews.length || !agent) return [];
  const { provider, model } = { ...agent.options, ...agent.session.requestHeader()?.config };
  const { inputModalities } = await ctx.get("llm").resolveModelInfo(provider, model, signal);
  if (!inputModalities?.includes("image")) return [];
  const images = previews.map(({ data = "", mimeType }) => ({
    data: Buffer.from(data, "base64"),
    mediaType: mimeType,
  }));
  return ctx.get("attachments").saveImages(images);
}

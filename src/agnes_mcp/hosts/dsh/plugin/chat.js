// The /image command, and what the model is told about pictures that it did not ask for itself.

import { randomUUID } from "node:crypto";

/** @import {Server} from "./server.js" */

/**
 * @param {Dsh.Context} ctx
 * @param {Server} server
 */
export function offerCommand(ctx, server) {
  ctx.commands.register({
    name: "image",
    description: "Make or edit an image · 生成或编辑图片",
    input: { hint: "a lighthouse at dusk --size 1200x630 --out public/hero.webp", images: true },
    async handler(call) {
      const params = { line: call.rawInput, pasted: namesOfPictures(call.attachments), language: server.language };
      try {
        const { content, isError } = await server.request("agnes/image", params, call);
        if (isError) return { kind: "error", text: content[0].text };
        return { kind: "success", text: JSON.stringify({ ...JSON.parse(content[0].text), pasted: params.pasted }) };
      } catch (error) {
        return { kind: "error", text: /** @type {Error} */ (error).message };
      }
    },
  });
}

/**
 * Before each of the model's steps, it is told of the pictures that it could not otherwise name.
 * @param {Dsh.Context} ctx
 */
export function keepTheModelInformed(ctx) {
  ctx.on("agent/pre-step", async ({ agent }, next) => {
    const step = await next();
    if (!step.messages) return step;
    // A vision model sees a pasted picture, but DSH gives it no name to hand to a tool.
    const pasted = namesOfPictures(step.messages.flatMap(({ content }) => content));
    const lines = [...untoldCommands(agent), ...(pasted.length ? [aboutPasted(pasted)] : [])];
    return lines.length ? { ...step, messages: [...step.messages, notice(lines.join("\n"))] } : step;
  });
}

/**
 * So that "now use it on the page" makes sense. Read from the chat's log, which outlasts a restart.
 * @param {Dsh.Agent} agent
 */
function untoldCommands({ session: { events } }) {
  const told = events.findLastIndex(({ type, data }) => type === "user/message" && data.source?.plugin === "agnes");
  return events.slice(told + 1).flatMap(({ type, data }) => {
    if (type !== "command/done" || data.kind !== "success") return [];
    const run = events.findLast((event) => event.type === "command/run" && event.data.commandId === data.commandId);
    if (run?.data.name !== "image" || !data.text?.startsWith('{"images"')) return []; // an earlier plugin's /image
    const { images, pasted } = JSON.parse(data.text);
    const ids = JSON.stringify(images.map((/** @type {{id: string}} */ image) => image.id));
    return [
      `The user ran /image${run.data.args}`,
      ...(pasted.length ? [aboutPasted(pasted)] : []),
      `Its images have the ids ${ids}. get_images gives their files.`,
    ];
  });
}

/** @param {string[]} names */
function aboutPasted(names) {
  return `For the agnes image tools, the pasted pictures are named, in order: ${JSON.stringify(names)}`;
}

/** @param {readonly Dsh.Block[]} blocks */
function namesOfPictures(blocks) {
  return blocks.flatMap(({ type, attachment }) => (type === "image" && attachment ? [attachment.attachmentId] : []));
}

/**
 * @param {string} text
 * @returns {Dsh.Message}
 */
function notice(text) {
  const source = { kind: "plugin", plugin: "agnes", form: "notice", summary: "Pictures" };
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
}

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
      const params = { line: call.rawInput, pasted: namesOfPictures(call.attachments) };
      try {
        const { content, isError } = await server.request("agnes/image", params, call);
        if (isError) return { kind: "error", text: content[0].text };
        tellOfCommand(call, JSON.parse(content[0].text).images);
        return { kind: "success", text: content[0].text };
      } catch (error) {
        return { kind: "error", text: /** @type {Error} */ (error).message };
      }
    },
  });
}

/**
 * Left for the model's next turn, so that "now use it on the page" makes sense to it. No turn is started.
 * @param {Dsh.CommandCall} call
 * @param {{id: string}[]} images
 */
function tellOfCommand({ agent, rawInput, attachments }, images) {
  const lines = [
    `The user ran /image${rawInput}`,
    ...namesOfPictures(attachments).map((name) => `They pasted a picture, which the image tools know as ${name}`),
    `Its images have the ids ${JSON.stringify(images.map(({ id }) => id))}. get_images gives their files.`,
  ];
  agent.inject(notice("/image", lines.join("\n")));
}

/**
 * A vision model sees a pasted picture, but DSH gives it no name to hand to a tool.
 * @param {Dsh.Context} ctx
 */
export function tellOfPastedPictures(ctx) {
  ctx.on("agent/pre-step", async (_, next) => {
    const step = await next();
    const names = namesOfPictures(step.messages?.flatMap(({ content }) => content) ?? []);
    if (!step.messages || !names.length) return step;
    const text = `For the agnes image tools, the pasted pictures are named, in order: ${JSON.stringify(names)}`;
    return { ...step, messages: [...step.messages, notice("Pasted pictures", text)] };
  });
}

/** @param {readonly Dsh.Block[]} blocks */
function namesOfPictures(blocks) {
  return blocks.flatMap(({ type, attachment }) => (type === "image" && attachment ? [attachment.attachmentId] : []));
}

/**
 * @param {string} summary
 * @param {string} text
 * @returns {Dsh.Message}
 */
function notice(summary, text) {
  const source = { kind: "plugin", plugin: "agnes", form: "notice", summary };
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
}

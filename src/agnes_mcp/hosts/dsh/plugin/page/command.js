// /image on the page: its card, and help with typing it.

import { Card, Row, scrollerOf } from "./card.js";
import { useClaim, useIsClaimed } from "./claims.js";
import { h, React, sessionOf, useChat } from "./dsh.js";
import { useWords } from "./words.js";

const JUST_RUN_MS = 5000;

/** @typedef {Pick<Dsh.SessionProps, "sessionId" | "inputActions"> & {node: Dsh.Command}} CommandProps */

/** @param {CommandProps} props */
export function CommandRow(props) {
  useClaim(props.node.commandId);
  return h(CommandCard, props);
}

/**
 * Until a chat has a message, DSH shows its welcome in place of the rows, so commands get theirs above the input.
 * @param {Dsh.SessionProps & {session: {blank: boolean}}} props
 */
export function BlankChatCommands(props) {
  const { sessionId, inputActions, session } = props;
  if (typeof session.blank !== "boolean") throw new Error("DSH does not say whether a chat is new");
  const commands = useChat(props, (chat) => (session.blank ? imageCommands(chat) : []));
  const rows = commands.map((node) => h(UnlessInTheChat, { key: node.commandId, sessionId, inputActions, node }));
  return rows.length ? h("div", { className: "agnes-dock" }, rows) : null;
}

/** @param {CommandProps} props */
function UnlessInTheChat(props) {
  return useIsClaimed(props.node.commandId) ? null : h(CommandCard, props);
}

/** @param {Dsh.Chat} chat */
function imageCommands(chat) {
  const commands = chat.nodes.values().flatMap((node) => (node.kind === "command" ? [node.data] : []));
  return commands.filter(({ name }) => name === "image").sort((a, b) => a.time - b.time);
}

/** @param {CommandProps} props */
function CommandCard({ sessionId, inputActions, node: { args, outcome, time } }) {
  const words = useWords();
  const row = React.useRef(/** @type {HTMLDivElement | null} */ (null));
  // DSH scrolls to a new message but not to a new command, and one that is out of sight would be run again.
  React.useLayoutEffect(() => {
    const chat = row.current && scrollerOf(row.current);
    if (chat && Date.now() - time < JUST_RUN_MS) chat.scrollTop = chat.scrollHeight;
  }, [time]);

  /**
   * What was made without the model is edited without it.
   * @type {import("./card.js").CardProps["onEdit"]}
   */
  const onEdit = ({ _meta }) => sessionOf(sessionId).command(commandFor(_meta["agnes/edit"]));
  const result = outcome ? { content: [{ type: "text", text: outcome.text ?? "" }] } : undefined;
  const card = h(Card, { input: {}, result, onEdit });
  const putBack = { type: "button", className: "agnes-button", onClick: () => inputActions.setDraft(`/image${args}`) };
  const correct = outcome?.kind === "error" && args?.trim() ? h("button", putBack, words.correct) : null;
  return h("div", { ref: row }, h(Row, { title: "/image", detail: args ?? "" }, card, correct));
}

/** @param {Edit & {image: string, provider?: string, model?: string}} edit */
function commandFor({ image, ratio, mask, change, provider, model }) {
  const given = Object.entries({ image, provider, model, fit: ratio && "extend", ratio, mask });
  const quoted = (/** @type {string} */ value) => (/\s/.test(value) ? `"${value}"` : value);
  const options = given.flatMap(([name, value]) => (value ? `--${name} ${quoted(value)}` : []));
  return `/image ${options.join(" ")} -- ${change}`;
}

/**
 * Draws nothing.
 * @param {Dsh.SessionProps & {input: Dsh.Input}} props
 */
export function SpellOutCommand({ input, inputActions }) {
  React.useEffect(() => {
    const text = spelledOut(input);
    if (text !== input.draft) inputActions.setDraft(text);
  }, [input, inputActions]);
  return null;
}

/**
 * In DSH 0.1.0, a file from the @ menu would reach a command as its bare name, which may be another file's. And Chinese
 * puts no space after the command, without which DSH would send it to the model.
 * @param {Dsh.Input} input
 */
function spelledOut({ draft, occurrences }) {
  if (!/^\s*\/image(?![!-~])/.test(draft)) return draft;
  let text = draft;
  for (const { offset, length, clipboardText } of occurrences.toSorted((a, b) => b.offset - a.offset)) {
    const isKnown = Number.isInteger(offset + length) && typeof clipboardText === "string";
    if (!isKnown) throw new Error("DSH does not say where a mention stands"); // rather than garble what was typed
    text = text.slice(0, offset) + clipboardText + text.slice(offset + length);
  }
  return text.replace(/^(\s*\/image)(?=\S)/, "$1 ");
}

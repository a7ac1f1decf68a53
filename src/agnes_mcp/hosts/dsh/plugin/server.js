// An MCP client of one agnes-mcp process, which is started when it is needed and again after it has died.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";

const START_MS = 60_000;
const STOP_MS = 2000;
const LAST_WORDS = 400;
// DSH keeps the same names from all of its children. The server finds keys by itself.
const PRIVATE = /KEY|PASSWORD|SECRET|TOKEN|^DSH_(?!HOME$)/i;

/**
 * The home folder counts as no project. In the folder that DSH was started in, one chat could write into another's.
 * @type {(config: Dsh.Config) => Required<Dsh.Config>}
 */
export function launchOf({ command = "agnes-mcp", args = [], env = {}, cwd }) {
  return { command, args, env, cwd: cwd || homedir() };
}

export class Server {
  /** That of DSH's page, which only the page knows. */
  language = "en";
  /** @type {Connection | undefined} */
  #connection;
  #config;
  #folderOf;
  #stopped = false;

  /**
   * @param {Dsh.Config} config
   * @param {(agent: Dsh.Agent) => Promise<string | undefined>} folderOf
   */
  constructor(config, folderOf) {
    this.#config = config;
    this.#folderOf = folderOf;
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {Dsh.Call} [call] whose chat gives the project
   * @returns {Promise<any>}
   */
  async request(method, params = {}, call = undefined) {
    if (this.#stopped) throw new Error("The Agnes plugin is being unloaded. Try again in a moment.");
    if (!this.#connection?.alive) this.#connection = new Connection(this.#config);
    const connection = this.#connection;
    await unlessAborted(connection.ready, call?.signal);
    const folder = call && (await this.#folderOf(call.agent));
    return connection.request(method, { ...params, _meta: { "agnes/workspace": folder } }, call?.signal);
  }

  stop() {
    this.#stopped = true;
    this.#connection?.close();
  }
}

class Connection {
  alive = true;
  /** @type {Map<number, {resolve(result: unknown): void, reject(error: Error): void}>} */
  #pending = new Map();
  #lastId = 0;
  #lastWords = "";
  #started = false;
  #child;

  /** @param {Dsh.Config} config */
  constructor(config) {
    const { command, args, env, cwd } = launchOf(config);
    const inherited = Object.entries(process.env).filter(([name]) => !PRIVATE.test(name));
    this.#child = spawn(command, args, {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      windowsHide: true,
    });
    this.#child.on("error", (error) => this.#end(error.message));
    this.#child.on("close", (code, signal) => this.#end(signal ?? `exit code ${code}`));
    this.#child.stdin.on("error", () => {}); // its death is reported above
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      process.stderr.write(text);
      this.#lastWords = (this.#lastWords + text).slice(-LAST_WORDS);
    });
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#receive(line));
    this.ready = this.#greet();
  }

  async #greet() {
    const timer = setTimeout(() => this.#end("no answer in a minute"), START_MS).unref();
    const clientInfo = { name: "agnes-mcp-dsh", version: "1" };
    await this.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    clearTimeout(timer);
    this.#started = true;
    this.#send({ method: "notifications/initialized" });
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  async request(method, params, signal) {
    const id = ++this.#lastId;
    const answer = new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
    this.#send({ id, method, params });
    try {
      return await unlessAborted(answer, signal);
    } finally {
      const unanswered = this.#pending.delete(id);
      if (unanswered) this.#send({ method: "notifications/cancelled", params: { requestId: id } });
    }
  }

  /** The end of its input tells the server to leave. Images that were sent are finished by a process of their own. */
  close() {
    this.#child.stdin?.end();
    setTimeout(() => this.#child.kill(), STOP_MS).unref();
  }

  /** @param {object} message */
  #send(message) {
    if (this.alive) this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** @param {string} line */
  #receive(line) {
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      return; // a wrapper script may print something of its own
    }
    const waiting = message?.method ? undefined : this.#pending.get(message?.id);
    if (!waiting) return;
    this.#pending.delete(message.id);
    if (message.error) waiting.reject(Object.assign(new Error(), message.error));
    else waiting.resolve(message.result);
  }

  /** @param {string} cause */
  #end(cause) {
    if (!this.alive) return;
    this.alive = false;
    this.close();
    const why = [cause, this.#lastWords.trim().split("\n").at(-1)].filter(Boolean).join(": ");
    const message = this.#started
      ? `agnes-mcp stopped (${why}). The next call starts it again. Images that were already sent are still saved.`
      : `agnes-mcp could not be started (${why}). Install it if it is missing, then run \`agnes-mcp install dsh\`.`;
    for (const { reject } of this.#pending.values()) reject(new Error(message));
    this.#pending.clear();
  }
}

/**
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(new Error("The call was cancelled."));
    if (signal?.aborted) abort();
    // First, so that its rejection is heard even if the signal throws. An unheard one would end DSH.
    promise
      .then(resolve, reject)
      .then(() => signal?.removeEventListener("abort", abort))
      .catch(reject);
    signal?.addEventListener("abort", abort);
  });
}

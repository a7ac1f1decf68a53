// The card is an MCP App: it speaks JSON-RPC with its host through postMessage.

const NO_SUCH_METHOD = -32601;
const READ_TIMEOUT_MS = 30_000;

/** @type {Map<number, {resolve(result: any): void, reject(error: unknown): void}>} */
const pending = new Map();
let lastId = 0;

export const post = (/** @type {object} */ message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @type {(method: string, params: object) => Promise<any>} */
export function request(method, params) {
  post({ id: ++lastId, method, params });
  return new Promise((resolve, reject) => pending.set(lastId, { resolve, reject }));
}

/** @param {Record<string, (params: any) => void>} handlers */
export function listen(handlers) {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    if (!data.method) {
      const waiting = pending.get(data.id);
      pending.delete(data.id);
      if (data.error) waiting?.reject(data.error);
      else waiting?.resolve(data.result);
      return;
    }
    handlers[data.method]?.(data.params ?? {});
    const unknown = { code: NO_SUCH_METHOD, message: "Method not found" };
    if ("id" in data) post({ id: data.id, ...(data.method in handlers ? { result: {} } : { error: unknown }) });
  });
}

const codeOf = (/** @type {unknown} */ error) => /** @type {{code: number}} */ (error).code;
export const isNotFound = (/** @type {unknown} */ error) => [-32002, -32602].includes(codeOf(error));
export const isUnsupported = (/** @type {unknown} */ error) => codeOf(error) === NO_SUCH_METHOD;

/**
 * A host may never answer what it was asked while its server restarted.
 * @type {(uri: string) => Promise<{text: string, blob: string, mimeType: string}>}
 */
export async function read(uri) {
  const late = new Promise((_, reject) => setTimeout(reject, READ_TIMEOUT_MS, new Error("No answer")));
  return (await Promise.race([request("resources/read", { uri }), late])).contents[0];
}

/**
 * In parts, since hosts limit the size of a message.
 * @param {string} uri
 */
export async function readFile(uri) {
  let whole = "";
  for (let part = 1; ; part++) {
    const { blob, mimeType } = await read(`${uri}?part=${part}`);
    if (!blob) return { mimeType, blob: whole };
    whole += blob;
  }
}

/** @type {(file: {mimeType?: string, blob?: string}) => string} */
export const asDataUri = ({ mimeType, blob }) => `data:${mimeType};base64,${blob}`;

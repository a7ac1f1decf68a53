// Talking to the console's server, and the one copy of its state.

import { host } from "./host.js";

// The token leaves the address at once, so that it is in no bookmark or screenshot.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** `status` is 0 when the server could not be reached. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function api(method, path, body) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, "Content-Type": "application/json" };
  headers["Accept-Language"] = host.locale ?? navigator.language; // for its messages, unless the settings say
  const response = await fetch(`api${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(
    (error) => {
      throw new ApiError(error.message, 0);
    },
  );
  const data = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new ApiError(data.error, response.status);
  return data;
}

export const state = {};

export async function loadState() {
  Object.assign(state, await api("GET", "/state"));
}

export function hasProvider() {
  return state.choices.some((choice) => choice.usable && (choice.default || choice.name in state.providers));
}

export function pictureUrl(id, kind, file) {
  return `api/history/${id}/${kind}?${new URLSearchParams({ pass: state.file_pass, ...(file && { file }) })}`;
}

export async function fullRecords(ids) {
  return (await api("GET", `/images?ids=${ids.join(",")}`)).images;
}

/** What the views tell each other. */
export const events = new EventTarget();

export function announce(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

/** Listens until the view that owns `signal` is replaced. */
export function on(name, signal, listener) {
  events.addEventListener(name, (event) => listener(event.detail), { signal });
}

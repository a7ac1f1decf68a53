// What the parts of the page tell each other. state.d.ts lists the announcements.

const events = new EventTarget();

/** @type {<Name extends keyof Announcements>(name: Name, detail?: Announcements[Name]) => void} */
export function announce(name, detail) {
  events.dispatchEvent(new CustomEvent(name, { detail }));
}

/**
 * Listens until whatever owns `signal` is closed.
 * @type {<Name extends keyof Announcements>(name: Name, listener: (detail: Announcements[Name]) => void, signal?: AbortSignal) => void}
 */
export function on(name, listener, signal) {
  events.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/**
 * For work that follows typing: it runs after a pause, never twice at once, and again if it was asked for meanwhile.
 * @type {(work: (isStale: () => boolean) => Promise<unknown>, milliseconds: number) => () => void}
 */
export function afterAPause(work, milliseconds) {
  let asked = 0;
  /** @type {Promise<unknown>} */
  let running = Promise.resolve();
  return () => {
    const mine = ++asked;
    const isStale = () => mine !== asked;
    setTimeout(() => {
      running = running.then(() => isStale() || work(isStale)).catch(reportError);
    }, milliseconds);
  };
}

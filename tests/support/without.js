// Stands between DSH and the plugin, in Node or in the page. It lists all that the plugin reads of DSH, and can take
// one of those things away.

/**
 * @param {string} missing such as "tools.register", or "service tools"
 * @param {(feature: string) => void} onUse
 * @returns {(thing: any, name: string) => any} gives the plugin's view of something of DSH's
 */
export function without(missing, onUse) {
  const views = new WeakMap();
  const originals = new WeakMap();

  /** @param {string} feature */
  function isThere(feature) {
    onUse(feature);
    return feature !== missing;
  }

  /** @type {(thing: any, name: string) => any} */
  function view(thing, name) {
    if (thing instanceof Promise) return thing.then((value) => view(value, name));
    if (Array.isArray(thing)) return thing.map((item) => view(item, name));
    if (typeof thing !== "object" || !thing || isStandard(thing) || originals.has(thing)) return thing;
    if (/Iterator|Generator/.test(thing[Symbol.toStringTag])) return view([...thing], name);
    if (!views.has(thing)) {
      // Over an empty object, since a proxy must show a frozen one as it is.
      const proxy = new Proxy(
        {},
        {
          get: (_, key) => read(thing, name, key),
          has: (_, key) => key in thing,
          ownKeys: () => Object.keys(thing),
          getOwnPropertyDescriptor: (_, key) =>
            Object.hasOwn(thing, key) ? { enumerable: true, configurable: true } : undefined,
        },
      );
      views.set(thing, proxy);
      originals.set(proxy, thing);
    }
    return views.get(thing);
  }

  /** @type {(thing: any, name: string, key: string | symbol) => any} */
  function read(thing, name, key) {
    if (typeof key === "symbol" || key === "then") return thing[key]?.bind?.(thing) ?? thing[key];
    const value = thing[key];
    if (value === undefined || !isThere(`${name}.${key}`)) return undefined;
    if (typeof value !== "function") return view(value, key);
    return (/** @type {any[]} */ ...args) => {
      const kind = ASKS_BY_NAME[`${name}.${key}`];
      if (kind && !isThere(`${kind} ${args[0]}`)) return undefined;
      const given = name === "ctx" && key === "inject" ? "ctx" : `${key}'s argument`;
      const result = value.apply(thing, forDsh(args, given));
      return view(result, name === "ctx" && key === "get" ? args[0] : `${key}()`);
    };
  }

  /**
   * What the plugin hands over. DSH calls its functions with more things of its own.
   * @type {(thing: any, given: string) => any}
   */
  function forDsh(thing, given) {
    if (originals.has(thing)) return originals.get(thing);
    if (thing instanceof Promise) return thing.then((value) => forDsh(value, given));
    if (Array.isArray(thing)) return thing.map((item) => forDsh(item, given));
    if (typeof thing === "function") {
      return (/** @type {any[]} */ ...args) => forDsh(thing(...view(args, given)), given);
    }
    if (!thing || thing.$$typeof || Object.getPrototypeOf(thing) !== Object.prototype) return thing;
    // What `execute` returned comes back to `output`, and is not DSH's.
    const entries = Object.entries(thing).map(([key, value]) => [
      key,
      key === "output" ? value : forDsh(value, `${key}'s argument`),
    ]);
    return Object.fromEntries(entries);
  }

  return view;
}

/** @type {Record<string, string>} */
const ASKS_BY_NAME = { "ctx.get": "service", "ctx.inject": "service", "ctx.on": "event", "slots.inject": "slot" };

/** Node's requests, responses and modules are not DSH's to change. */
const isStandard = (/** @type {any} */ thing) => "pipe" in thing || thing[Symbol.toStringTag] === "Module";

// A card has a best place and a second best. The view in the best place claims it, and the other draws it only while
// nobody has. So whichever of them DSH leaves out, the card is there, and there once.

import { React } from "./dsh.js";

/** @type {string[]} with repeats, since DSH can show one chat in two panes */
const claimed = [];
const changes = new EventTarget();

/** @param {string} key */
export function useClaim(key) {
  React.useLayoutEffect(() => {
    claimed.push(key);
    changes.dispatchEvent(new Event(key));
    return () => {
      claimed.splice(claimed.indexOf(key), 1);
      changes.dispatchEvent(new Event(key));
    };
  }, [key]);
}

/** @param {string} key */
export function useIsClaimed(key) {
  const subscribe = React.useCallback(
    (/** @type {() => void} */ listener) => {
      changes.addEventListener(key, listener);
      return () => changes.removeEventListener(key, listener);
    },
    [key],
  );
  return React.useSyncExternalStore(subscribe, () => claimed.includes(key));
}

// What the browser keeps for the page. Where it refuses to, a value lasts until the page is left.

/** @param {"localStorage" | "sessionStorage"} area @param {string} name */
export function stored(area, name) {
  /** @type {string | null} */
  let value = null;
  try {
    value = window[area].getItem(name);
  } catch { /* blocked */ }
  return {
    get: () => value,
    /** @param {string} next */
    set(next) {
      value = next;
      try {
        window[area].setItem(name, next);
      } catch { /* blocked, or full */ }
    },
  };
}

// What the browser remembers between visits. Sandboxed pages may not, and must still work.

/** @param {string} key */
export function recall(key) {
  try {
    return localStorage.getItem(`reportgen.${key}`);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string} value */
export function remember(key, value) {
  try {
    localStorage.setItem(`reportgen.${key}`, value);
  } catch {
    // The setting then lasts until the page is closed.
  }
}

/**
 * A button that opens a function's source, or null if the page has none for it.
 * @param {import("../store.js").Store} _store @param {string} _name @returns {HTMLElement | null}
 */
export function sourceButton(_store, _name) {
  return null;
}

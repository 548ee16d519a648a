// The browser's storage, which a sandboxed page cannot reach.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** @param {Area} area @param {string} key */
function load(area, key) {
  try {
    return window[area].getItem(`reportgen.${key}`);
  } catch {
    return null;
  }
}

/** @param {Area} area @param {string} key @param {string} value */
function save(area, key, value) {
  try {
    window[area].setItem(`reportgen.${key}`, value);
  } catch {
    // The value then lasts until the page is closed.
  }
}

export const loadPreference = (/** @type {string} */ key) => load("localStorage", key);
export const savePreference = (/** @type {string} */ key, /** @type {string} */ value) => save("localStorage", key, value);
export const loadForTab = (/** @type {string} */ key) => load("sessionStorage", key);
export const saveForTab = (/** @type {string} */ key, /** @type {string} */ value) => save("sessionStorage", key, value);

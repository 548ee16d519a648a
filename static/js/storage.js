// Preferences in localStorage, which a sandboxed page cannot reach.

/** @param {string} key */
export function loadPreference(key) {
  try {
    return localStorage.getItem(`reportgen.${key}`);
  } catch {
    return null;
  }
}

/** @param {string} key @param {string} value */
export function savePreference(key, value) {
  try {
    localStorage.setItem(`reportgen.${key}`, value);
  } catch {
    // The setting then lasts until the page is closed.
  }
}

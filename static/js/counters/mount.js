/** @param {HTMLElement} _root @param {import("../view.js").View} _view */
export function mountCounters(_root, _view) {}

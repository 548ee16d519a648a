/** @param {HTMLElement} _root @param {import("../view.js").View} _view */
export function mountLogs(_root, _view) {}

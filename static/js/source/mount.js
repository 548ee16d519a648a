/** @param {HTMLElement} _root @param {import("../view.js").View} _view */
export function mountSource(_root, _view) {}

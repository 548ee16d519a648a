/** @param {HTMLElement} _root @param {import("../view.js").View} _view */
export function mountMemory(_root, _view) {}

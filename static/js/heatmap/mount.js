/** @param {HTMLElement} node @param {import("../store.js").Store} store @param {PageData} data */
export function mountHeatmap(node, store, data) {
  void [node, store, data];
}

// Links to the source from the tables and flame graphs that the document itself holds.

import { all } from "../dom.js";
import { sourceLink } from "./link.js";

/** @typedef {import("../store.js").Store} Store */

/** @param {ListedFunction[]} functions @param {string} text a name, whole or as its label */
function nameIn(functions, text) {
  return (functions.find(({ name }) => name === text) ?? functions.find(({ label }) => label === text))?.name;
}

/** @param {HTMLElement} root @param {Store} store @param {ListedFunction[]} functions */
function linkTables(root, store, functions) {
  for (const cell of all(root, "td.name:not(:has(a))")) {
    if (cell.closest(".grid-view")) continue;
    const name = nameIn(functions, cell.title || (cell.textContent ?? ""));
    cell.append((name && sourceLink(store, name)) ?? "");
  }
}

/** @param {HTMLElement} root @param {Store} store @param {ListedFunction[]} functions */
export function linkStaticParts(root, store, functions) {
  // After the views have replaced their static forms, and again when a switch may have shown more.
  let timer = 0;
  store.watch(null, () => {
    clearTimeout(timer);
    timer = setTimeout(() => linkTables(root, store, functions), 50);
  });

  /** A box's tip starts with its function. @param {Event} event */
  function linkOf({ target }) {
    const tip = target instanceof SVGPathElement ? (target.firstElementChild?.textContent ?? "") : "";
    const listed = functions.find(({ name, label }) => tip.startsWith(`${name}: `) || tip.startsWith(`${label}: `));
    return listed && sourceLink(store, listed.name);
  }
  root.addEventListener("pointerover", (event) => linkOf(event) && /** @type {Element} */ (event.target).classList.add("opens-source"));
  root.addEventListener("click", (event) => {
    const link = linkOf(event);
    if (!link) return;
    // Only a link in the document is followed as the others are.
    root.appendChild(link).click();
    link.remove();
  });
}

// Listings, the links to them, and the slices of time.

import { queryAll } from "../dom.js";
import { mountLineStepper } from "./line-stepper.js";
import { registerListings, sourceLink } from "./link.js";
import { mountSlices } from "./slices.js";

/** @typedef {import("../store.js").Store} Store */

/** @param {ListedFunction[]} functions @param {string} text a name, whole or as its label */
function findName(functions, text) {
  return (functions.find(({ name }) => name === text) ?? functions.find(({ label }) => label === text))?.name;
}

/** @param {HTMLElement} root @param {Store} store @param {ListedFunction[]} functions */
function linkTables(root, store, functions) {
  for (const cell of queryAll(root, "td.name:not(:has(a))")) {
    if (cell.closest(".grid-view")) continue;
    const name = findName(functions, cell.title || (cell.textContent ?? ""));
    cell.append((name && sourceLink(store, name, { line: cell.nextElementSibling?.textContent ?? "" })) ?? "");
  }
}

/** @param {HTMLElement} root @param {Store} store @param {ListedFunction[]} functions */
function linkStaticParts(root, store, functions) {
  // After the views have replaced their static forms, and again when a switch may have shown more.
  let timer = 0;
  store.watch(null, () => {
    clearTimeout(timer);
    timer = setTimeout(() => linkTables(root, store, functions), 50);
  });

  /** The source link of a static flame graph's box, whose tooltip starts with its function. @param {Event} event */
  function linkOf({ target }) {
    const tip = target instanceof SVGPathElement ? (target.firstElementChild?.textContent ?? "") : "";
    const listed = functions.find(({ name, label }) => tip.startsWith(`${name}: `) || tip.startsWith(`${label}: `));
    return listed && sourceLink(store, listed.name);
  }
  root.addEventListener("pointerover", (event) => {
    if (linkOf(event)) /** @type {Element} */ (event.target).classList.add("opens-source");
  });
  root.addEventListener("click", (event) => {
    const link = linkOf(event);
    if (!link) return;
    // Navigation handles clicks only on links that are in the document.
    root.appendChild(link).click();
    link.remove();
  });
}

/** @param {HTMLElement} root @param {import("../page-context.js").PageContext} view */
export function mountSource(root, view) {
  const { store, data } = view;
  const [tools] = queryAll(root, '[data-widget="source"]');
  const section = tools?.closest("section");
  if (section && data.source) {
    registerListings(store, section.id, data.source.functions);
    for (const node of queryAll(section, '[data-widget="more-source"]')) node.remove();
    mountLineStepper(section, tools, store, data.source.functions);
    linkStaticParts(root, store, data.source.functions);
  }
  if (data.source?.elsewhere) {
    registerListings(store, data.source.elsewhere, data.source.functions);
    linkStaticParts(root, store, data.source.functions);
  }
  const [strip] = queryAll(root, '[data-widget="slices"]:has(.picture)');
  if (strip && data.slices) mountSlices(strip, view, data.slices);
}

// Links from a function's name to its listing.

import { el } from "../dom.js";
import { shorten } from "../format.js";

/** @typedef {import("../store.js").Store} Store */
/** What tells functions of one name apart, where it is known, and the `file:line` to go to. @typedef {{module?: string, place?: string, line?: string}} ListingHints */

/** The setting for the chosen line of a listing. */
export const LINE_KEY = "source.line";

/** @type {WeakMap<Store, {section: string, functions: ListedFunction[]}>} */
const pages = new WeakMap();

/** @param {Store} store @param {string} section its id @param {ListedFunction[]} functions */
export function registerListings(store, section, functions) {
  pages.set(store, { section, functions });
}

/** The listing of a function by name and hints. Without hints, the costliest of that name. @param {ListedFunction[]} functions @param {string} name @param {ListingHints} hints */
function findListing(functions, name, { module, place }) {
  const named = functions.filter((one) => one.name === name && (module === undefined || one.module === module));
  const exact = named.find((one) => one.place === place);
  // Another line of the same file is another function.
  const file = (/** @type {string} */ text) => text.replace(/:\d+$/, ":");
  return exact ?? named.find((one) => !place || file(one.place) !== file(place));
}

/** @param {Store} store @param {string} name @param {ListingHints} hints @param {string} kind @param {string} [text] */
function createLink(store, name, hints, kind, text) {
  const page = pages.get(store);
  const listed = page && findListing(page.functions, name, hints);
  if (!listed) return null;
  const title = `Show the code of ${shorten(name, 120)}`;
  const settings = new URLSearchParams({ source: listed.key, [LINE_KEY]: /:(\d+)\D*$/.exec(hints.line ?? "")?.[1] ?? "" });
  return el("a", { class: kind, href: `#${page.section}`, "data-settings": String(settings), title, "aria-label": title }, text);
}

/**
 * A button that opens a function's source, or null if the page has none for it.
 * @param {Store} store @param {string} name @param {ListingHints} [hints] @returns {HTMLElement | null}
 */
export function sourceButton(store, name, hints = {}) {
  return createLink(store, name, hints, "source-button", "Source");
}

/** The same link as an icon, for a table cell. @param {Store} store @param {string} name @param {ListingHints} [hints] */
export function sourceLink(store, name, hints = {}) {
  return createLink(store, name, hints, "source-link");
}

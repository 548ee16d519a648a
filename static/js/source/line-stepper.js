// Choosing a function, and stepping through the sampled lines of its listing.

import { selector } from "../controls.js";
import { button, el, queryAll, toolbar } from "../dom.js";
import { LINE_KEY } from "./link.js";

// The setting starts with this while the assembly is open.
const ASSEMBLY = "asm";

/** A value of the setting for each row: its label, with a count where inlined files repeat it. @param {HTMLElement[]} rows @param {string} prefix */
function lineKeys(rows, prefix) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return rows.map((row) => {
    const label = row.querySelector(".at")?.textContent ?? "";
    const count = (seen.get(label) ?? 0) + 1;
    seen.set(label, count);
    return prefix + label + (count > 1 ? `_${count}` : "");
  });
}

/** @param {HTMLElement} row */
function scrollToRow(row) {
  const box = /** @type {HTMLElement} */ (row.closest(".listing-text"));
  box.scrollTop = row.offsetTop - (box.clientHeight - row.offsetHeight) / 2;
}

/**
 * @param {HTMLElement} section @param {HTMLElement} place for the tools
 * @param {import("../store.js").Store} store @param {ListedFunction[]} functions
 */
export function mountLineStepper(section, place, store, functions) {
  /** @type {ControlData} */
  const control = { key: "source", label: "Function", options: functions.map(({ key, label }) => [key, label]), default: functions[0].key, resets: [LINE_KEY] };
  const status = el("span", { class: "count", role: "status" });
  /** @type {HTMLElement[]} */
  let rows = [];
  /** @type {string[]} */
  let keys = [];
  let position = -1;
  // A line that was clicked is in view, and must not move under the pointer.
  let isClicked = false;
  const hottest = () => Math.max(0, rows.findIndex((row) => row.matches(".hottest")));
  const wantsAssembly = () => store.get(LINE_KEY).startsWith(ASSEMBLY);
  const shownListings = () => queryAll(section, "[data-switch] > div:not([hidden]) > .listing");

  /** @param {number} to */
  function go(to) {
    store.set({ [LINE_KEY]: keys[(to + rows.length) % rows.length] });
    showLine();
  }
  const buttons = [
    button("↑ Previous", () => go(position - 1), "The previous sampled line (p)"),
    button("↓ Next", () => go(position + 1), "The next sampled line (n)"),
    button("Hottest", () => go(hottest()), "The costliest line (h)"),
  ];

  /** Marks the chosen line, or else the hottest, in the assembly while that is open, or else in the source. */
  function showLine() {
    clearTimeout(timer);
    const listings = shownListings();
    for (const listing of listings) if (listing instanceof HTMLDetailsElement) listing.open = wantsAssembly();
    const listing = listings.filter((one) => one.matches("div, [open]")).at(-1);
    rows = listing ? queryAll(listing, "tr.sampled") : [];
    keys = lineKeys(rows, listing instanceof HTMLDetailsElement ? ASSEMBLY : "");
    position = keys.includes(store.get(LINE_KEY)) ? keys.indexOf(store.get(LINE_KEY)) : hottest();
    for (const row of queryAll(section, "tr[aria-current]")) row.removeAttribute("aria-current");
    status.textContent = rows.length ? `${position + 1} of ${rows.length} sampled` : "";
    for (const node of buttons) node.disabled = !rows.length;
    rows[position]?.setAttribute("aria-current", "true");
    if (rows.length && !isClicked) scrollToRow(rows[position]);
  }
  let timer = 0;
  place.replaceChildren(toolbar(selector(store, control), el("span", { class: "cluster" }, ...buttons), status));
  // Deferred, since the switch shows the new listing only after this watcher has run.
  store.watch(["source", LINE_KEY], () => {
    clearTimeout(timer);
    timer = setTimeout(showLine);
  });
  section.addEventListener("click", ({ target }) => {
    const clicked = rows.findIndex((row) => target instanceof Node && row.contains(target));
    isClicked = clicked >= 0;
    if (isClicked) go(clicked);
    isClicked = false;
  });
  section.addEventListener("toggle", ({ target }) => {
    const isShown = target instanceof HTMLDetailsElement && shownListings().includes(target);
    if (isShown && target.open !== wantsAssembly()) store.set({ [LINE_KEY]: target.open ? ASSEMBLY : "" });
  }, true);
  section.addEventListener("keydown", (event) => {
    const inListing = event.target instanceof Element && event.target.matches(".listing-text, button");
    if (inListing && !event.ctrlKey && !event.metaKey && !event.altKey) buttons[["p", "n", "h"].indexOf(event.key)]?.click();
  });
}

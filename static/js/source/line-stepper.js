// Choosing a function, and stepping through the sampled lines of its listing.

import { selector } from "../controls.js";
import { button, el, queryAll, toolbar } from "../dom.js";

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
  const control = { key: "source", label: "Function", options: functions.map(({ key, label }) => [key, label]), default: functions[0].key };
  const status = el("span", { class: "count", role: "status" });
  /** @type {HTMLElement[]} */
  let rows = [];
  let position = -1;
  // The line number to go to, from the table row that was clicked.
  let wanted = "";

  /** @param {number} to */
  function go(to) {
    for (const row of queryAll(section, "tr[aria-current]")) row.removeAttribute("aria-current");
    position = rows.length ? (to + rows.length) % rows.length : -1;
    status.textContent = rows.length ? `${position + 1} of ${rows.length} sampled` : "";
    for (const node of buttons) node.disabled = !rows.length;
    if (!rows.length) return;
    rows[position].setAttribute("aria-current", "true");
    scrollToRow(rows[position]);
  }
  const toHottest = () => go(Math.max(0, rows.findIndex((row) => row.matches(".hottest"))));
  const buttons = [
    button("↑ Previous", () => go(position - 1), "The previous sampled line (p)"),
    button("↓ Next", () => go(position + 1), "The next sampled line (n)"),
    button("Hottest", toHottest, "The costliest line (h)"),
  ];

  /** Step through the assembly while that is open, or else the source. */
  function syncListing() {
    const listing = queryAll(section, "[data-switch] > div:not([hidden]) > :is(div, details[open]).listing").at(-1);
    rows = listing ? queryAll(listing, "tr.sampled") : [];
    const asked = rows.findIndex((row) => row.querySelector(".at")?.textContent === wanted);
    wanted = "";
    if (asked < 0) toHottest();
    else go(asked);
  }
  let timer = 0;
  /** Deferred, since the switch shows the new listing only after this watcher has run. */
  function scheduleSync() {
    clearTimeout(timer);
    timer = setTimeout(syncListing);
  }
  place.replaceChildren(toolbar(selector(store, control), el("span", { class: "cluster" }, ...buttons), status));
  store.watch(["source"], scheduleSync);
  section.addEventListener("click", ({ target }) => {
    const place = target instanceof Element && target.closest(".source-link")?.closest("tr")?.cells[1]?.textContent;
    if (!place) return;
    wanted = /:(\d+)\D*$/.exec(place)?.[1] ?? "";
    scheduleSync();
  });
  section.addEventListener("toggle", ({ target }) => {
    if (target instanceof Element && target.matches(".listing")) syncListing();
  }, true);
  section.addEventListener("keydown", (event) => {
    const inListing = event.target instanceof Element && event.target.matches(".listing-text, button");
    if (inListing && !event.ctrlKey && !event.metaKey && !event.altKey) buttons[["p", "n", "h"].indexOf(event.key)]?.click();
  });
}

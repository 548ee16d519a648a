// Which page and section are shown, kept in step with the address.

import { all, el } from "./dom.js";
import { shorten } from "./format.js";
import { Store, parseAddress } from "./store.js";

/** @typedef {{article: HTMLElement, store: Store, ready?: Promise<void>}} Page */

// A section counts as current once its top has passed this line.
const READING_LINE = 140;

export class Navigation {
  /** @param {(article: HTMLElement, store: Store) => Promise<void>} mount */
  constructor(mount) {
    this.mount = mount;
    /** @type {Page[]} */
    this.pages = all(document, "main > article").map((article) => ({ article, store: new Store() }));
    this.page = this.pages[0];
    this.place = "";
    this.settled = false;
    this.restingAt = 0;
    /** The section that the address led to, until the user moves on. @type {HTMLElement | null} */
    this.target = null;
    this.switcher = el("select", { "aria-label": "Run", hidden: this.pages.length < 2 });
    for (const { article, store } of this.pages) {
      this.switcher.append(el("option", { value: article.id }, shorten(article.dataset.name ?? "", 70)));
      store.watch(null, () => this.writeAddress());
    }
    this.switcher.addEventListener("change", () => this.switchTo(this.switcher.value));
    document.addEventListener("click", (event) => this.onClick(event));
    // Unlike hashchange, this comes before the scroll event that would write another address.
    addEventListener("popstate", () => this.followAddress());
    addEventListener("scroll", () => this.followScroll(), { passive: true });
    for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (this.target = null), true);
    // Charts change their height when they are drawn, which would push the section out of view.
    new ResizeObserver(() => this.showTarget()).observe(document.body);
    history.scrollRestoration = "manual";
  }

  /** @param {string} anchor */
  pageOf(anchor) {
    return this.pages.find(({ article }) => article.id === anchor);
  }

  /** Go to another run, at the same section if it has one. @param {string} anchor */
  switchTo(anchor) {
    const same = this.place.replace(this.page.article.id, anchor);
    this.go(document.getElementById(same) && !same.endsWith("-summary") ? same : anchor);
  }

  /** @param {string} place @param {string} [settings] in place of that page's own */
  go(place, settings) {
    const query = settings ?? String(this.pageOf(parseAddress(place).page)?.store ?? "");
    const hash = `#${place}${query && "?"}${query}`;
    if (hash === location.hash) this.followAddress();
    else location.hash = hash;
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const link = /** @type {HTMLElement} */ (event.target).closest?.('a[href^="#"]');
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // A link to evidence starts afresh: an earlier filter or zoom could hide what it points at.
    this.go(link.hash.slice(1), link.dataset.settings);
  }

  async followAddress() {
    const { place, page: anchor, query } = parseAddress(location.hash);
    const page = (this.page = this.pageOf(anchor) ?? this.pages[0]);
    this.settled = false;
    this.target = null;
    this.place = place;
    this.showPage();
    page.store.load(query);
    await (page.ready ??= this.mount(page.article, page.store));
    if (page !== this.page) return;
    const target = place ? document.getElementById(place) : null;
    this.target = target !== page.article && !place.endsWith("-summary") ? target : null;
    if (this.target) this.showTarget();
    else scrollTo(0, 0);
    this.markCurrent(target && target !== page.article ? place : `${page.article.id}-summary`);
    this.restingAt = scrollY;
    this.settled = true;
  }

  showTarget() {
    if (!this.target) return;
    this.target.scrollIntoView();
    this.restingAt = scrollY;
  }

  showPage() {
    const { article } = this.page;
    for (const page of this.pages) page.article.hidden = page !== this.page;
    for (const group of all(document, ".side [data-page]")) {
      for (const list of all(group, "ul")) list.hidden = group.dataset.page !== article.id;
    }
    this.switcher.value = article.id;
    const link = /** @type {HTMLAnchorElement} */ (document.getElementById("badge"));
    const badge = /** @type {HTMLElement} */ (link.querySelector(".badge"));
    badge.textContent = article.dataset.diagnostics ?? "";
    badge.classList.toggle("warning", "warnings" in article.dataset);
    link.dataset.first ??= link.hash;
    link.href = document.getElementById(`${article.id}-diagnostics`) ? `#${article.id}-diagnostics` : link.dataset.first;
  }

  followScroll() {
    // The last sections cannot reach the top, and stay current until the user scrolls away.
    if (!this.settled || scrollY === this.restingAt) return;
    this.restingAt = NaN;
    this.target = null;
    const sections = all(this.page.article, "section");
    const current = sections.filter((section) => section.getBoundingClientRect().top < READING_LINE).at(-1) ?? sections[0];
    if (current.id === this.place) return;
    this.place = current.id;
    this.markCurrent(current.id);
    this.writeAddress();
  }

  /** @param {string} place */
  markCurrent(place) {
    for (const link of all(document, ".side li a")) {
      if (link.getAttribute("href") === `#${place}`) link.setAttribute("aria-current", "true");
      else link.removeAttribute("aria-current");
    }
  }

  writeAddress() {
    if (!this.settled) return;
    const query = String(this.page.store);
    history.replaceState(null, "", `#${this.place || this.page.article.id}${query && "?"}${query}`);
  }
}

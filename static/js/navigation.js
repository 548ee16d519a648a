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
    this.switcher = el("select", { "aria-label": "Run", hidden: this.pages.length < 2 });
    for (const { article, store } of this.pages) {
      this.switcher.append(el("option", { value: article.id }, shorten(article.dataset.name ?? "", 70)));
      store.watch(null, () => this.writeAddress());
    }
    this.switcher.addEventListener("change", () => this.switchTo(this.switcher.value));
    document.addEventListener("click", (event) => this.onClick(event));
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("scroll", () => this.followScroll(), { passive: true });
    history.scrollRestoration = "manual";
  }

  /** @param {string} anchor */
  pageOf(anchor) {
    return this.pages.find(({ article }) => article.id === anchor);
  }

  /** Go to another run, at the same section if it has one. @param {string} anchor */
  switchTo(anchor) {
    const same = this.place.replace(this.page.article.id, anchor);
    this.go(document.getElementById(same) && !same.endsWith("-summary") ? same : anchor, "");
  }

  /** @param {string} place @param {string} settings changes to that page's settings */
  go(place, settings) {
    const store = this.pageOf(parseAddress(place).page)?.store;
    const query = new URLSearchParams(Object.fromEntries([...(store?.values ?? []), ...new URLSearchParams(settings)])).toString();
    const hash = `#${place}${query && "?"}${query}`;
    if (hash === location.hash) this.followAddress();
    else location.hash = hash;
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const link = /** @type {HTMLElement} */ (event.target).closest?.('a[href^="#"]');
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.go(link.hash.slice(1), link.dataset.settings ?? "");
  }

  async followAddress() {
    const { place, page: anchor, query } = parseAddress(location.hash);
    const page = (this.page = this.pageOf(anchor) ?? this.pages[0]);
    this.settled = false;
    this.place = place;
    this.showPage();
    page.store.load(query);
    await (page.ready ??= this.mount(page.article, page.store));
    if (page !== this.page) return;
    const target = document.getElementById(place);
    if (target && target !== page.article && !place.endsWith("-summary")) target.scrollIntoView();
    else scrollTo(0, 0);
    this.markCurrent(target && target !== page.article ? place : `${page.article.id}-summary`);
    this.restingAt = scrollY;
    this.settled = true;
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

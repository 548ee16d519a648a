// Which page and section are shown, kept in step with the URL.

import { el, queryAll } from "./dom.js";
import { shorten } from "./format.js";
import { Store, formatHash, parseHash } from "./store.js";

/** @typedef {{article: HTMLElement, store: Store, ready?: Promise<void>}} Page */

// A section counts as current once its top has passed this line.
const READING_LINE = 140;

export class Navigation {
  /** @param {(article: HTMLElement, store: Store) => Promise<void>} mount */
  constructor(mount) {
    this.mount = mount;
    /** @type {Page[]} */
    this.pages = queryAll(document, "main > article").map((article) => ({ article, store: new Store() }));
    this.page = this.pages[0];
    this.sectionId = "";
    this.isReady = false;
    this.scrollAfterJump = 0;
    /** The section that the URL led to, until the user moves on. @type {HTMLElement | null} */
    this.target = null;
    this.switcher = el("select", { "aria-label": "Run", hidden: this.pages.length < 2 });
    for (const { article, store } of this.pages) {
      this.switcher.append(el("option", { value: article.id }, shorten(article.dataset.name ?? "", 70)));
      store.watch(null, () => this.saveToUrl());
    }
    this.switcher.addEventListener("change", () => this.switchTo(this.switcher.value));
    document.addEventListener("click", (event) => this.onClick(event));
    // Unlike hashchange, this comes before the scroll event that would write another URL.
    addEventListener("popstate", () => this.loadFromUrl());
    addEventListener("scroll", () => this.onScroll(), { passive: true });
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
    const same = this.sectionId.replace(this.page.article.id, anchor);
    this.navigate(document.getElementById(same) && !same.endsWith("-summary") ? same : anchor);
  }

  /** @param {string} sectionId @param {string} [settings] in place of that page's own */
  navigate(sectionId, settings) {
    const query = settings ?? String(this.pageOf(parseHash(sectionId).page)?.store ?? "");
    const hash = formatHash(sectionId, query);
    if (hash === location.hash) this.loadFromUrl();
    else location.hash = hash;
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const link = /** @type {HTMLElement} */ (event.target).closest?.('a[href^="#"]');
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // A link to evidence starts afresh: an earlier filter or zoom could hide what it points at.
    this.navigate(link.hash.slice(1), link.dataset.settings);
  }

  async loadFromUrl() {
    const { place: sectionId, page: anchor, query } = parseHash(location.hash);
    const page = (this.page = this.pageOf(anchor) ?? this.pages[0]);
    this.isReady = false;
    this.target = null;
    this.sectionId = sectionId;
    this.showPage();
    page.store.load(query);
    await (page.ready ??= this.mount(page.article, page.store));
    if (page !== this.page) return;
    const target = sectionId ? document.getElementById(sectionId) : null;
    this.target = target !== page.article && !sectionId.endsWith("-summary") ? target : null;
    if (this.target) this.showTarget();
    else scrollTo(0, 0);
    this.markCurrent(target && target !== page.article ? sectionId : `${page.article.id}-summary`);
    this.scrollAfterJump = scrollY;
    this.isReady = true;
  }

  showTarget() {
    if (!this.target) return;
    this.target.scrollIntoView();
    this.scrollAfterJump = scrollY;
  }

  showPage() {
    const { article } = this.page;
    for (const page of this.pages) page.article.hidden = page !== this.page;
    for (const group of queryAll(document, ".side [data-page]")) {
      for (const list of queryAll(group, "ul")) list.hidden = group.dataset.page !== article.id;
    }
    this.switcher.value = article.id;
    const link = /** @type {HTMLAnchorElement} */ (document.getElementById("badge"));
    const badge = /** @type {HTMLElement} */ (link.querySelector(".badge"));
    badge.textContent = article.dataset.diagnostics ?? "";
    badge.classList.toggle("warning", "warnings" in article.dataset);
    link.dataset.first ??= link.hash;
    link.href = document.getElementById(`${article.id}-diagnostics`) ? `#${article.id}-diagnostics` : link.dataset.first;
  }

  onScroll() {
    // The last sections cannot reach the top, and stay current until the user scrolls away.
    if (!this.isReady || scrollY === this.scrollAfterJump) return;
    this.scrollAfterJump = NaN;
    this.target = null;
    const sections = queryAll(this.page.article, "section");
    const current = sections.filter((section) => section.getBoundingClientRect().top < READING_LINE).at(-1) ?? sections[0];
    if (current.id === this.sectionId) return;
    this.sectionId = current.id;
    this.markCurrent(current.id);
    this.saveToUrl();
  }

  /** @param {string} sectionId */
  markCurrent(sectionId) {
    for (const link of queryAll(document, ".side li a")) {
      if (link.getAttribute("href") === `#${sectionId}`) link.setAttribute("aria-current", "true");
      else link.removeAttribute("aria-current");
    }
  }

  saveToUrl() {
    if (!this.isReady) return;
    const query = String(this.page.store);
    history.replaceState(null, "", formatHash(this.sectionId || this.page.article.id, query));
  }
}

// Which page and place are shown, kept in step with the URL and the browser's history.

import { el, queryAll } from "./dom.js";
import { shorten } from "./format.js";
import { HistoryEntries } from "./history-entries.js";
import { ReportState } from "./report-state.js";
import { WORK, filtersOf } from "./setting-roles.js";
import { loadForTab, saveForTab } from "./storage.js";
import { formatHash, parseHash } from "./store.js";

/** @typedef {import("./store.js").Store} Store */
/** @typedef {import("./history-entries.js").Entry} Entry */
/** @typedef {import("./history-entries.js").Position} Position */
/** @typedef {{article: HTMLElement, store: Store, ready?: Promise<void>}} Page */

// A section counts as current once its top has passed this line.
const READING_LINE = 140;

/** By a block, since charts that are drawn later move all that follows them. @param {Element} section @returns {Position} */
function positionIn(section) {
  const boxes = [...section.children].map((child) => child.getBoundingClientRect());
  const block = boxes.map(({ top, height }) => height > 0 && top < READING_LINE).lastIndexOf(true);
  return { block, top: (boxes[block] ?? section.getBoundingClientRect()).top };
}

/** Tab then goes on from there. @param {HTMLElement} node */
function moveFocusTo(node) {
  if (node.tabIndex < 0 && !node.hasAttribute("tabindex")) {
    node.tabIndex = -1;
    node.addEventListener("blur", () => node.removeAttribute("tabindex"), { once: true });
  }
  node.focus({ preventScroll: true });
}

/** @param {Event} event */
function linkOf({ target }) {
  const link = target instanceof Element && target.closest('a[href^="#"]');
  return link instanceof HTMLAnchorElement ? link : null;
}

export class Navigation {
  /** @param {(article: HTMLElement, store: Store) => Promise<void>} mount @param {string} savedHash the state of a saved copy */
  constructor(mount, savedHash) {
    const articles = queryAll(document, "main > article");
    this.mount = mount;
    this.savedHash = savedHash;
    this.state = new ReportState(articles.map(({ id }) => id), parseHash(savedHash).query);
    /** @type {Page[]} */
    this.pages = [...this.state.stores.values()].map((store, index) => ({ article: articles[index], store }));
    this.page = this.pages[0];
    this.sectionId = "";
    this.entries = new HistoryEntries();
    /** @type {string} */
    this.visit = history.state?.visit ?? `${Date.now()}.${Math.random()}`;
    /** The links that were followed, to which Back returns the focus. @type {Map<number | undefined, HTMLElement>} */
    this.origins = new Map();
    /** Counts the moves, so that one that waited for its page gives way to a later one. */
    this.moves = 0;
    this.isReady = false;
    this.steps = "";
    this.scrollAfterJump = 0;
    /** Scrolls to where the last move led, until the user moves on. @type {(() => void) | null} */
    this.holdPlace = null;
    this.switcher = el("select", { "aria-label": "Run", hidden: this.pages.length < 2 });
    for (const { article, store } of this.pages) {
      this.switcher.append(el("option", { value: article.id }, shorten(article.dataset.name ?? "", 70)));
      store.watch(null, () => this.onChange());
    }
    this.switcher.addEventListener("change", () => this.switchTo(this.switcher.value));
    document.addEventListener("click", (event) => this.onClick(event));
    for (const type of ["auxclick", "contextmenu"]) document.addEventListener(type, (event) => this.exposeSettings(linkOf(event)));
    // Unlike hashchange, this comes before the scroll event that would write another URL.
    addEventListener("popstate", ({ state }) => this.onPopState(state));
    addEventListener("scroll", () => this.onScroll(), { passive: true });
    addEventListener("beforeunload", () => this.entries.flush());
    for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => this.hold(null), true);
    // Charts change their height when they are drawn, which would push the section out of view.
    new ResizeObserver(() => this.showPlace()).observe(document.body);
  }

  /** Show what the URL names, or else what the copy was saved with. */
  start() {
    const { place, query } = parseHash(location.hash || this.savedHash);
    /** @type {Entry | null} */
    const entry = history.state;
    // An entry that is reached from another site holds the work of its own time, and the tab the latest.
    const work = loadForTab(`work.${this.visit}`);
    this.turnTo(place);
    this.state.open(query, this.page.article.id);
    if (work !== null) this.state.replace(work, "", (key) => WORK.has(key));
    return this.arrive(entry?.position, (target) => {
      if (place && place !== this.page.article.id) moveFocusTo(target);
      if (!entry) this.announce(target);
    });
  }

  /** @param {Entry | null} entry null for a URL that was typed or pasted */
  onPopState(entry) {
    const { place, query } = parseHash(location.hash);
    const hasMoved = place !== this.sectionId;
    this.entries.dropPending();
    this.turnTo(place);
    const shown = this.page.article.id;
    if (entry) this.state.replace(query, shown, (key) => !WORK.has(key));
    // Such a URL states its page's whole view.
    else this.state.add(query, shown, () => query !== "");
    return this.arrive(entry?.position, (target) => {
      const origin = this.origins.get(entry?.origin);
      if (origin?.isConnected) moveFocusTo(origin);
      else if (hasMoved || !entry) moveFocusTo(target);
      if (!entry && query) this.announce(target);
    });
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const link = linkOf(event);
    if (!link) return;
    if (event.ctrlKey || event.metaKey || event.shiftKey) return this.exposeSettings(link);
    event.preventDefault();
    const { place, query } = parseHash(link.hash);
    this.follow(place, link.dataset.settings ?? (query || null), link);
  }

  /** A link that is copied or opened in a new tab has only its URL. @param {HTMLAnchorElement | null} link */
  exposeSettings(link) {
    if (link?.dataset.settings) link.setAttribute("href", formatHash(parseHash(link.hash).place, link.dataset.settings));
  }

  /** Go to another run, at the same section if it has one. @param {string} anchor */
  switchTo(anchor) {
    const same = this.sectionId.replace(this.page.article.id, anchor);
    this.follow(document.getElementById(same) && !same.endsWith("-summary") ? same : anchor, null, null);
  }

  /** @param {string} place @param {string | null} settings those of a link to evidence @param {HTMLElement | null} link */
  follow(place, settings, link) {
    const origin = Date.now();
    if (link) this.origins.set(origin, link);
    if (this.isReady) this.entries.replace(this.describe({ origin }));
    const staysHere = settings === null && place === this.sectionId;
    this.turnTo(place);
    const addSettings = () => {
      const section = document.getElementById(place)?.closest("section");
      if (settings !== null) this.state.add(settings, this.page.article.id, section ? filtersOf(section, link) : undefined);
    };
    addSettings();
    if (!staysHere) this.entries.push(this.describe({ position: undefined }));
    return this.arrive(undefined, (target) => {
      // Only now are the filters known of a page, or a variant, that is shown for the first time.
      addSettings();
      if (link) moveFocusTo((settings !== null && queryAll(target, "[data-focus]")[0]) || target);
      if (settings !== null) this.announce(target);
    });
  }

  /** Tells a section that a link has led to it. @param {HTMLElement} target */
  announce(target) {
    target.dispatchEvent(new Event("linked"));
  }

  /** The first half of a move, after which settings may change without touching the history. @param {string} place */
  turnTo(place) {
    const anchor = document.getElementById(place)?.closest("article")?.id ?? parseHash(place).page;
    this.page = this.pages.find(({ article }) => article.id === anchor) ?? this.pages[0];
    this.sectionId = place;
    this.isReady = false;
    // Already now, or Firefox would anchor its scrolling in the page as it is before it is mounted.
    this.hold(() => {});
    this.showPage();
  }

  /** The second half. @param {Position | undefined} position @param {(target: HTMLElement) => void} onMounted */
  async arrive(position, onMounted) {
    const [{ page, target }, move] = [this, ++this.moves];
    await (page.ready ??= this.mount(page.article, page.store));
    if (move !== this.moves) return;
    const isTop = target === page.article || target.id.endsWith("-summary");
    this.hold(() => {
      if (position) scrollBy(0, (target.children[position.block] ?? target).getBoundingClientRect().top - position.top);
      else if (isTop) scrollTo(0, 0);
      else target.scrollIntoView();
    });
    onMounted(target);
    this.showPlace();
    this.markCurrent(isTop ? `${page.article.id}-summary` : target.id);
    this.steps = this.state.steps;
    this.isReady = true;
    this.onChange();
  }

  /** The element that the URL names. */
  get target() {
    return document.getElementById(this.sectionId) ?? this.page.article;
  }

  /** @param {(() => void) | null} scrollToPlace */
  hold(scrollToPlace) {
    this.holdPlace = scrollToPlace;
    // The browser's own corrections would pass for the user's scrolling.
    document.documentElement.style.setProperty("overflow-anchor", scrollToPlace && "none");
    this.showPlace();
  }

  showPlace() {
    if (!this.holdPlace) return;
    this.holdPlace();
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
    this.hold(null);
    const sections = queryAll(this.page.article, "section");
    const current = sections.filter((section) => section.getBoundingClientRect().top < READING_LINE).at(-1) ?? sections[0];
    const staysHere = current.id === this.sectionId;
    this.sectionId = current.id;
    if (!staysHere) this.markCurrent(current.id);
    this.entries.replace(this.describe(), staysHere);
  }

  /** @param {string} sectionId */
  markCurrent(sectionId) {
    for (const link of queryAll(document, ".side li a")) {
      if (link.getAttribute("href") === `#${sectionId}`) link.setAttribute("aria-current", "true");
      else link.removeAttribute("aria-current");
    }
  }

  onChange() {
    if (!this.isReady) return;
    const { steps, work } = this.state;
    if (steps === this.steps) this.entries.replace(this.describe());
    else this.entries.push(this.describe());
    this.steps = steps;
    saveForTab(`work.${this.visit}`, work);
  }

  /** The current state as an entry of the history. @param {Partial<Entry>} [more] */
  describe(more) {
    const { id } = this.page.article;
    const hash = formatHash(this.sectionId || id, this.state.format(id));
    return { hash, entry: { visit: this.visit, position: positionIn(this.target), ...more } };
  }
}

// Writes the browser's history, within the limits that browsers set.

/** How far from the window's top a block of a section stands. @typedef {{block: number, top: number}} Position */
/** `visit` is the same for all entries of one opening of the report. @typedef {{visit: string, position?: Position, origin?: number}} Entry */
/** @typedef {{hash: string, entry: Entry}} Written */

// Safari refuses more than 100 writes in 10 s, and the others not many more.
const LIMIT_PERIOD_MS = 10_000;
const MAX_PROMPT_WRITES = 40;
const DELAY_MS = 200;

export class HistoryEntries {
  constructor() {
    /** When the last writes were made. @type {number[]} */
    this.times = [];
    /** @type {Written | null} */
    this.pending = null;
    this.timer = 0;
    history.scrollRestoration = "manual";
  }

  /** Change the current entry. @param {Written} written @param {boolean} [canWait] */
  replace(written, canWait = false) {
    this.pending = written;
    this.times = this.times.filter((time) => time > performance.now() - LIMIT_PERIOD_MS);
    if (!canWait && this.times.length < MAX_PROMPT_WRITES) this.flush();
    else this.timer ||= setTimeout(() => this.flush(), DELAY_MS);
  }

  /** @param {Written} written */
  push(written) {
    this.flush();
    this.write("pushState", written);
  }

  flush() {
    if (this.pending) this.write("replaceState", this.pending);
    this.dropPending();
  }

  /** For when another entry has become the current one. */
  dropPending() {
    clearTimeout(this.timer);
    this.timer = 0;
    this.pending = null;
  }

  /** @param {"pushState" | "replaceState"} method @param {Written} written */
  write(method, { hash, entry }) {
    this.times.push(performance.now());
    try {
      history[method](entry, "", hash);
    } catch {
      // A page in a frame may have no URL of its own to change. It works without.
    }
  }
}

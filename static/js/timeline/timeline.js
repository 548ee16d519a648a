// The state of one timeline and what can be done to it. Views listen; they do not call each other.

import { textMatcher } from "../search.js";
import { CallPaths } from "./model/call-paths.js";
import { EventSet, EventTable } from "./model/events.js";
import { layOutPinned, layOutRows, showsLanes, showsPhases, withAncestorsAndDescendants } from "./model/layout.js";
import { withSubmissionQueues } from "./model/queues.js";
import { ALL_ROWS, REPRESENTATIVES, RankViews } from "./model/rank-views.js";
import { RowScope } from "./model/scope.js";
import { clampView, zoomView } from "./model/time-axis.js";
import { TimelineTree } from "./model/tree.js";
import { ROW_KEYS, TimelineSettings, formatRange, parseRange } from "./settings.js";

/** @typedef {import("./model/row.js").TimelineRow} TimelineRow */
/** @typedef {"paint" | "rows" | "selection" | "cursor" | "scroll" | "jump" | "picks" | "list" | "click"} Signal */

// Browsers limit how often the URL may change.
const SAVE_VIEW_AFTER_MS = 250;
const ZOOM_MARGIN = 0.15;
// An event that is jumped to is made wider than this share of the view.
const MIN_EVENT_SHARE = 1 / 200;

export class Timeline {
  /** @param {RunTimeline[]} runs @param {PageData["timeline"]} placements @param {import("../store.js").Store} store */
  constructor(runs, placements, store) {
    this.store = store;
    this.placements = placements;
    this.settings = new TimelineSettings(store, runs.some(({ header }) => header.parallel));
    this.events = new EventTable(runs.map(withSubmissionQueues));
    this.tree = new TimelineTree(this.events);
    this.rankViews = new RankViews(this.tree);
    /** The rows of the selected rank view, or null. Searches ignore it. @type {Set<TimelineRow> | null} */
    this.visibleRankRows = null;
    /** @type {Map<Signal, (() => void)[]>} */
    this.listeners = new Map();
    /** @type {CallPaths | null} */
    this.cachedPaths = null;
    this.offsets = placements.map(({ offset }) => offset);
    /** @type {TimeRange} */
    this.view = this.bounds;
    /** @type {TimeRange | null} */
    this.range = null;
    this.selected = new EventSet(this.events.count);
    /** The selected events with their relatives. */
    this.related = this.selected;
    /** @type {import("./model/events.js").Flow[]} */
    this.flows = [];
    /** What the events table's search found. @type {EventSet | null} */
    this.found = null;
    /** @type {TimelineRow[]} */
    this.foundRows = [];
    /** The row that keys and the events table act on. @type {TimelineRow | null} */
    this.cursor = null;
    /** While runs are being aligned: the event picked in each. @type {Map<number, number> | null} */
    this.picks = null;
    /** The event, else the row, that the view should scroll to. @type {{row: TimelineRow, event: number} | null} */
    this.target = null;
    /** The time of the last plain click. @type {number | null} */
    this.clickedTime = null;
    this.saveTimer = 0;
    /** Whether a row passes the hidden list, the user's view and the filter. @type {(row: TimelineRow) => boolean} */
    this.isInView = () => true;
    this.layout = this.layOut();
    /** The rows that the totals of a range cover. */
    this.scope = this.findScope();

    store.watch(["tl.offsets", "tl.view"], () => {
      const typed = this.settings.ids("tl.offsets").map(Number);
      this.offsets = placements.map(({ offset }, run) => (Number.isFinite(typed[run]) ? typed[run] : offset));
      const [start, end] = parseRange(store.get("tl.view")) ?? this.initialView;
      this.view = clampView(start, end - start, this.bounds);
    });
    store.watch(["tl.range", "tl.offsets"], () => {
      this.range = parseRange(store.get("tl.range"));
      this.emit("selection");
    });
    store.watch(ROW_KEYS, () => {
      this.layout = this.layOut();
      const scope = this.findScope();
      // Opening a row changes no total, and totals are costly.
      if (!scope.equals(this.scope)) this.scope = scope;
      this.emit("rows");
    });
    store.watch(null, () => this.emit("paint"));
  }

  /** @param {Signal} signal @param {() => void} action */
  on(signal, action) {
    this.listeners.set(signal, [...(this.listeners.get(signal) ?? []), action]);
  }

  /** @param {Signal} signal */
  emit(signal) {
    for (const action of this.listeners.get(signal) ?? []) action();
    if (signal !== "paint") this.emit("paint");
  }

  /** @returns {TimeRange} */
  get bounds() {
    const ends = this.events.runs.map(({ header }, run) => this.offsets[run] + header.length);
    const first = Math.min(...this.offsets);
    return [first, Math.max(first + 1000, ...ends)];
  }

  /** @returns {TimeRange} */
  get initialView() {
    const [{ header }, ...others] = this.events.runs;
    const view = (!others.length && header.parallel?.firstView) || null;
    return view ? clampView(view[0] + this.offsets[0], view[1] - view[0], this.bounds) : this.bounds;
  }

  get paths() {
    return (this.cachedPaths ??= new CallPaths(this.events));
  }

  /** The event that was selected last, or -1. */
  get primary() {
    return this.selected.list.at(-1) ?? -1;
  }

  /** A range of the common axis, converted to each run's own time. @param {TimeRange | null} range @returns {TimeRange[]} */
  runRanges(range) {
    return this.offsets.map((offset) => (range ? [range[0] - offset, range[1] - offset] : [-Infinity, Infinity]));
  }

  /** An event's start and end on the common axis. @param {number} event @returns {TimeRange} */
  timesOf(event) {
    const offset = this.offsets[this.events.segmentOf(event).run];
    return [this.events.start[event] + offset, this.events.end[event] + offset];
  }

  /** @param {string[]} ids */
  rowsOf(ids) {
    return ids.flatMap((id) => this.tree.byId.get(id) ?? []);
  }

  /** The name of the user's view, or the value of a built-in one. */
  get selectedView() {
    const chosen = this.store.get("tl.group");
    return chosen === ALL_ROWS || this.rankViews.has(chosen) || this.settings.groups.has(chosen) ? chosen : this.rankViews.defaultView;
  }

  set selectedView(view) {
    this.store.set({ "tl.group": view === this.rankViews.defaultView ? "" : view });
  }

  /** Put the cursor on the rank that the URL names. */
  revealRank() {
    const label = `rank ${this.store.get("tl.rank")}`;
    const row = this.tree.all.find((one) => one.kind === "process" && one.label === label);
    if (!row) return;
    // For a rank with devices, expand its busiest thread: its calls show what the devices wait for.
    if (row.children.some(({ kind }) => kind === "device")) {
      const { length } = this.events.runs[row.run].header;
      const busiest = [...row.workers].sort((a, b) => b.busyTime(0, length) - a.busyTime(0, length));
      this.settings.setOpen([row, ...busiest.slice(0, 1)], true);
    }
    this.revealRow(row);
  }

  layOut() {
    const { settings, store, tree } = this;
    const group = settings.groups.get(store.get("tl.group"));
    const only = group ? [withAncestorsAndDescendants(this.rowsOf(group))] : [];
    const matches = textMatcher(store.get("tl.rows"));
    const hidden = new Set(settings.ids("tl.hide"));
    this.isInView = (row) => only.every((set) => set.has(row)) && ![...row.pathToRoot()].some(({ id }) => hidden.has(id));
    this.foundRows = matches ? tree.all.filter((row) => (matches(row.label) || matches(row.about)) && this.isInView(row)) : [];
    let { isOpen } = settings;
    const filters = matches && store.get("tl.filter") === "1";
    this.visibleRankRows = filters ? null : this.rankViews.rowsIn(this.selectedView);
    if (filters) {
      const above = new Set(this.foundRows.flatMap((row) => [...row.pathToRoot()].slice(1)));
      const chosen = isOpen;
      isOpen = (row) => above.has(row) || chosen(row);
      only.push(withAncestorsAndDescendants(this.foundRows));
    }
    const choices = { isOpen, childLimit: settings.childLimit, hidden, only: this.visibleRankRows ? [this.visibleRankRows] : only, zoom: settings.zoom };
    const pinned = (/** @type {string} */ key) => layOutPinned(this.rowsOf(settings.ids(key)), choices);
    const roots = tree.roots.length > 1 ? tree.roots : tree.roots[0].children;
    return { top: pinned("tl.top"), middle: layOutRows(roots, choices), bottom: pinned("tl.bottom") };
  }

  /** The rows that the view, the filter and hiding leave, and the pinned ones. Representatives stand for all ranks. */
  findScope() {
    const { settings, store, tree } = this;
    const pinned = this.rowsOf([...settings.ids("tl.top"), ...settings.ids("tl.bottom")]);
    const hidden = new Set(settings.ids("tl.hide"));
    const view = this.selectedView;
    const ranks = view === REPRESENTATIVES ? null : this.visibleRankRows;
    /** @type {Set<TimelineRow>} */
    const leftOut = new Set();
    for (const row of tree.all) {
      if (!pinned.includes(row) && (hidden.has(row.id) || (row.parent && leftOut.has(row.parent)) || (ranks && !ranks.has(row) && row.parent && ranks.has(row.parent)))) leftOut.add(row);
    }
    const group = settings.groups.get(store.get("tl.group"));
    let tops = group ? this.rowsOf(group) : tree.roots;
    if (store.get("tl.filter") === "1" && store.get("tl.rows").trim()) {
      const isBelow = (/** @type {TimelineRow} */ row, /** @type {TimelineRow[]} */ rows) => [...row.pathToRoot()].some((above) => rows.includes(above));
      tops = [...this.foundRows.filter((row) => isBelow(row, tops)), ...tops.filter((row) => isBelow(row, this.foundRows))];
    }
    const title = this.visibleRankRows && (ranks ? this.rankViews.labelOf(view) : "all rows, shown or not");
    return new RowScope(tree, [...tops, ...pinned], leftOut, title ? { title, rows: ranks } : null);
  }

  /** @param {TimeRange} view */
  setView([start, end]) {
    this.view = clampView(start, end - start, this.bounds);
    this.emit("paint");
    clearTimeout(this.saveTimer);
    this.saveTimer = setTimeout(() => this.saveView(), SAVE_VIEW_AFTER_MS);
  }

  saveView() {
    const text = formatRange(this.view);
    this.store.set({ "tl.view": text === formatRange(this.initialView) ? "" : text });
  }

  restoreDefaults() {
    this.settings.restoreDefaults();
    this.setView(this.initialView);
    this.select([]);
    this.setCursor(null);
  }

  /** The start of the selection, or else the middle of the view. */
  get focusTime() {
    return this.selectionTimes?.[0] ?? (this.view[0] + this.view[1]) / 2;
  }

  /** @param {number} factor above 1 to see more @param {number} [anchor] */
  zoomBy(factor, anchor = (this.view[0] + this.view[1]) / 2) {
    this.setView(zoomView(this.view, factor, anchor, this.bounds));
  }

  /** @param {number} share of the view's length */
  panBy(share) {
    const shift = share * (this.view[1] - this.view[0]);
    this.setView([this.view[0] + shift, this.view[1] + shift]);
  }

  /** @param {number} time */
  centreOn(time) {
    const half = (this.view[1] - this.view[0]) / 2;
    this.setView([time - half, time + half]);
  }

  /** @param {TimeRange} stretch */
  zoomTo([start, end]) {
    const margin = (end - start) * ZOOM_MARGIN || (this.view[1] - this.view[0]) / 10;
    this.setView([start - margin, end + margin]);
  }

  /** The extent of the selected events, or else the range. @returns {TimeRange | null} */
  get selectionTimes() {
    if (!this.selected.list.length) return this.range;
    return this.selected.list.reduce(([first, last], event) => {
      const [start, end] = this.timesOf(event);
      return [Math.min(first, start), Math.max(last, end)];
    }, /** @type {TimeRange} */ ([Infinity, -Infinity]));
  }

  zoomToSelection() {
    const times = this.selectionTimes;
    if (times) this.zoomTo(times);
  }

  /** @param {TimeRange | null} range */
  setRange(range) {
    this.store.set({ "tl.range": range && Math.round(range[0]) < Math.round(range[1]) ? formatRange(range) : "" });
    this.range = parseRange(this.store.get("tl.range"));
  }

  /** @param {Iterable<number>} members */
  select(members) {
    const { events } = this;
    this.related = this.selected = new EventSet(events.count, members);
    this.flows = [];
    if (this.selected.list.length === 1) {
      const event = this.primary;
      this.flows = events.flowsOf(event);
      const related = this.flows.flatMap(({ source, target }) => [source, target]);
      // The callers of a kernel's launch tell where in the program it comes from.
      const launches = this.flows.filter(({ target, ahead }) => target === event || (!ahead && events.predecessor[target] >= 0)).map(({ source }) => source);
      for (const inner of [event, ...launches]) {
        for (let above = events.parent[inner]; above >= 0; above = events.parent[above]) related.push(above);
      }
      for (let inside = event, stop = events.subtreeEnd(event); inside < stop; inside++) related.push(inside);
      this.related = new EventSet(events.count, related);
    }
    this.emit("selection");
  }

  /** @param {number} event */
  toggle(event) {
    const { list } = this.selected;
    this.select(this.selected.has(event) ? list.filter((other) => other !== event) : [...list, event]);
  }

  /** Make a row visible, whatever hides it, and put the cursor on it. @param {TimelineRow} row @param {number} [event] */
  revealRow(row, event = -1) {
    const { settings, store } = this;
    const path = [...row.pathToRoot()];
    store.set(settings.listChange("tl.hide", path.map(({ id }) => id), false));
    if (!this.isInView(row)) store.set({ "tl.group": "", "tl.filter": "" });
    if (this.visibleRankRows && !this.visibleRankRows.has(row)) this.selectedView = ALL_ROWS;
    settings.setOpen(event < 0 ? path.slice(1) : path, true);
    for (const one of path) {
      while (one.parent && one.parent.children.indexOf(one) >= settings.childLimit(one.parent)) settings.showMore(one.parent);
    }
    this.target = { row, event };
    this.emit("scroll");
    if (event < 0) this.setCursor(row);
  }

  /** @param {TimelineRow | null} row */
  setCursor(row) {
    this.cursor = row;
    this.emit("cursor");
  }

  /** Bring all of an event into sight, zooming only if it is too long or too short for the view. @param {number} event */
  reveal(event) {
    const [start, end] = this.timesOf(event);
    const [duration, length] = [end - start, this.view[1] - this.view[0]];
    if (duration > length) this.zoomTo([start, end]);
    else if (duration && duration < length * MIN_EVENT_SHARE) this.setView([start - 10 * duration, end + 10 * duration]);
    else if (start < this.view[0] || end > this.view[1]) this.centreOn((start + end) / 2);
    const row = this.tree.rowOf(event);
    const pinned = [...this.layout.top.entries, ...this.layout.bottom.entries];
    const isPinned = pinned.some((entry) => (showsLanes(entry) ? entry.row === row : showsPhases(entry) && entry.row.workers.length === 1 && entry.row.workers[0] === row));
    if (isPinned) this.target = { row, event };
    else this.revealRow(row, event);
    this.emit("jump");
  }

  /** Reveal a row, and scroll the page to it too. @param {TimelineRow} row */
  jumpToRow(row) {
    this.revealRow(row);
    this.emit("jump");
  }

  /** @param {number} event */
  jumpTo(event) {
    this.select([event]);
    this.reveal(event);
  }

  /** Move the cursor to the next of some rows. @param {(row: TimelineRow) => boolean} wanted @param {number} by 1 or -1 @param {boolean} [everywhere] also among the ranks that are not drawn */
  step(wanted, by, everywhere = false) {
    const { all } = this.tree;
    const from = this.cursor ? all.indexOf(this.cursor) : by > 0 ? -1 : 0;
    for (let count = 1; count <= all.length; count++) {
      const row = all[(from + by * count + 2 * all.length) % all.length];
      if (wanted(row) && this.isInView(row) && (everywhere || !this.visibleRankRows || this.visibleRankRows.has(row))) return this.jumpToRow(row);
    }
  }

  /**
   * A bookmark belongs to a run, and moves with it: that of the row pointed at, of the selected
   * event or of the current row, or else the first that exists at its time.
   * @param {number} time @param {number} [pointedRun]
   */
  addBookmark(time, pointedRun) {
    const { settings, events, offsets, primary } = this;
    const existing = events.runs.findIndex(({ header }, run) => time >= offsets[run] && time <= offsets[run] + header.length);
    const run = pointedRun ?? (primary >= 0 ? events.segmentOf(primary).run : (this.cursor?.run ?? Math.max(0, existing)));
    const { bookmarks } = settings;
    settings.bookmarks = [...bookmarks, { number: (bookmarks.at(-1)?.number ?? 0) + 1, time: time - offsets[run], note: "", run }];
  }

  /** Its time on the common axis. @param {import("./settings.js").Bookmark} bookmark */
  bookmarkTime({ time, run }) {
    return time + (this.offsets[run] ?? 0);
  }

  /** @param {import("./settings.js").Bookmark} bookmark */
  showBookmark(bookmark) {
    this.centreOn(this.bookmarkTime(bookmark));
    this.target = null;
    this.emit("jump");
  }

  /** The first run stays at 0. @param {number[]} offsets */
  setOffsets(offsets) {
    const text = (/** @type {number[]} */ values) => values.map((value) => Math.round(value - values[0])).join("_");
    this.store.set({ "tl.offsets": text(offsets) === text(this.placements.map(({ offset }) => offset)) ? "" : text(offsets) });
  }
}

// The events of a row and its children as a table, in step with the timeline.

import { checkbox, matchStepper, searchBox, selector, tabs } from "../../controls.js";
import { csvHeading, toCsv } from "../../csv.js";
import { button, el, toolbar } from "../../dom.js";
import { formatCount, formatFixed, formatValue } from "../../format.js";
import { GridView } from "../../grid/view.js";
import { copyToClipboard, downloadCsv } from "../../output.js";
import { textMatcher } from "../../search.js";
import { menuButton } from "../menu.js";
import { EventList, matchingEvents } from "../model/event-list.js";
import { RowScope } from "../model/scope.js";
import { isWithin } from "../model/statistics.js";
import { formatExactTime } from "../model/time-axis.js";
import { eventColumns, sortKeys } from "./event-columns.js";

/** @type {ControlData} */
const SHAPE_CONTROL = { key: "tl.events", label: "List", options: [["flat", "Flat"], ["tree", "Tree"]], default: "flat" };
/** @type {ControlData} */
const SEARCH_IN = { key: "tl.in", label: "in", options: [["name", "name or id"], ["description", "description"], ["both", "both"]], default: "name" };
const COLUMN_KEY = "tl.column.";

export class EventsPane {
  /** @param {import("../timeline.js").Timeline} timeline */
  constructor(timeline) {
    const { store, events } = timeline;
    this.timeline = timeline;
    this.position = new Int32Array(events.count);
    this.allColumns = eventColumns(timeline, this.position);
    this.columns = this.allColumns;
    /** The events of the current row in the order of time. @type {Int32Array} */
    this.scope = new Int32Array();
    /** @type {Set<number>} */
    this.expanded = new Set();
    this.list = new EventList(events, this.scope, false, null, this.expanded);
    /** @type {number[]} */
    this.matches = [];
    this.match = -1;
    // Where a selection with Shift starts.
    this.anchor = 0;
    /** @type {{rows: RowScope | null, scope: string, list: string}} */
    this.built = { rows: null, scope: "?", list: "?" };
    this.rows = timeline.scope;
    this.view = new GridView("Events", {
      count: () => this.list.rows.length,
      row: (index) => this.rowAt(index),
      isSelected: (index) => timeline.selected.has(this.list.rows[index]),
      isFound: (index) => timeline.found?.has(this.list.rows[index]) ?? false,
      select: (index, keys) => this.select(index, keys),
      clear: () => timeline.select([]),
      setOpen: (index, open, deep) => {
        this.list.setOpen(this.list.rows[index], open, deep);
        this.view.refresh();
      },
      sort: (column) => this.sortBy(this.columns[column]),
      copy: () => this.copy(),
      activate: (index) => timeline.jumpTo(this.list.rows[index]),
    }, 10);
    this.view.format = (value, { key, kind }) => (key === "start" ? formatExactTime(Math.round(value * 1e9)) : key === "index" ? formatFixed(value, 0) : formatValue(value, kind));

    this.stepper = matchStepper(searchBox(store, "tl.search", "Find events"), (by) => this.step(by));
    this.title = el("span", { class: "chosen", role: "status" });
    this.selectMatches = button("Select matches", () => timeline.select(this.matches));
    this.toTimeline = button("Show in timeline", () => timeline.reveal(timeline.primary), "Or double-click a row");
    const switches = this.allColumns.filter(({ key }) => key !== "name").map(({ key, label }) => checkbox(store, COLUMN_KEY + key, label, true));
    const actions = [this.toTimeline, menuButton("Columns", () => switches), button("Copy", () => this.copy(), "Copy the selected events, or else all that are listed"), button("CSV", () => this.save(), "Export all events of this list")];
    this.element = el(
      "div",
      {},
      toolbar(this.stepper.element, selector(store, SEARCH_IN), checkbox(store, "tl.case", "Match case"), checkbox(store, "tl.word", "Whole word"), checkbox(store, "tl.only", "Only matches"), this.selectMatches),
      toolbar(tabs(store, SHAPE_CONTROL), checkbox(store, "tl.inrange", "In the selected range"), this.title, el("span", { class: "cluster push" }, ...actions)),
      this.view.element,
    );
  }

  /** Rebuild what has changed, and only that: each step takes a while at a million events. */
  update() {
    const { timeline, built } = this;
    const { store, cursor } = timeline;
    const scope = `${cursor?.id} ${timeline.offsets}`;
    const isNew = scope !== built.scope || timeline.scope !== built.rows;
    if (isNew) this.buildScope();
    const keys = ["tl.events", "tl.search", "tl.in", "tl.case", "tl.word", "tl.only", "tl.inrange", "tl.sort", ...this.allColumns.map(({ key }) => COLUMN_KEY + key)];
    const list = JSON.stringify([scope, store.get("tl.inrange") && timeline.range, ...keys.map((key) => store.get(key))]);
    this.built = { rows: timeline.scope, scope, list };
    if (isNew || list !== built.list) this.buildList();
    this.toTimeline.disabled = timeline.primary < 0;
    this.view.refresh(isNew || list !== built.list ? 0 : undefined);
  }

  buildScope() {
    const { timeline } = this;
    const { events, offsets, tree, cursor, scope } = timeline;
    this.rows = cursor ? new RowScope(tree, [cursor], scope.leftOut.has(cursor) ? new Set() : scope.leftOut) : scope;
    const members = Array.from(this.rows.members);
    const start = events.start.map((time, event) => time + offsets[events.segmentOf(event).run]);
    this.scope = Int32Array.from(members.sort((a, b) => start[a] - start[b]));
    this.scope.forEach((event, position) => (this.position[event] = position));
  }

  buildList() {
    const { timeline } = this;
    const { store, events, range, cursor } = timeline;
    const isOn = (/** @type {string} */ key) => store.get(key) === "1";
    const ranges = timeline.runRanges(range);
    let members = isOn("tl.inrange") && range ? this.scope.filter((event) => isWithin(events, event, ranges)) : this.scope;
    const matcher = textMatcher(store.get("tl.search"), { matchCase: isOn("tl.case"), wholeWord: isOn("tl.word") });
    const found = (timeline.found = matcher && matchingEvents(events, members, store.get("tl.search"), matcher, store.choice(SEARCH_IN)));
    if (found && isOn("tl.only")) members = Int32Array.from(found.list);

    this.columns = this.allColumns.filter(({ key }) => store.get(COLUMN_KEY + key) !== "0");
    const sort = store.get("tl.sort");
    const sorted = this.columns.find(({ key }) => key === sort.replace(/^-/, ""));
    const descending = sort.startsWith("-");
    const keys = sorted ? sortKeys(sorted, this.scope, events.count, descending ? -1 : 1) : null;
    this.view.isTree = store.choice(SHAPE_CONTROL) === "tree";
    this.list = new EventList(events, members, this.view.isTree, keys, this.expanded);
    this.view.setColumns(this.columns);
    this.view.showOrder(sorted ? { column: this.columns.indexOf(sorted), descending } : null);
    this.view.cursor = -1;

    this.matches = found ? this.list.allEvents().filter((event) => found.has(event)) : [];
    this.match = -1;
    this.stepper.show(this.match, this.matches.length);
    this.selectMatches.disabled = !this.matches.length;
    const hint = isOn("tl.inrange") && !range ? "; no range is selected" : cursor ? "" : "; click a row's name to narrow it";
    this.title.textContent = `${formatCount(members.length, "event")} of ${this.rows.describe()}${hint}`;
    this.title.title = this.title.textContent;
    timeline.emit("paint");
  }

  /** @param {number} index */
  rowAt(index) {
    const { events } = this.timeline;
    const event = this.list.rows[index];
    const { label, colour } = events.nameOf(event);
    const expand = this.list.hasChildren[event] ? () => [] : null;
    return { cells: this.columns.map(({ value }) => value(event)), label, colour, depth: this.list.asTree ? events.depth[event] : 0, expand, open: this.expanded.has(event) };
  }

  /** @param {number} index @param {{shiftKey: boolean, ctrlKey: boolean, metaKey: boolean}} keys */
  select(index, { shiftKey, ctrlKey, metaKey }) {
    const { rows } = this.list;
    if (!shiftKey) this.anchor = index;
    if (ctrlKey || metaKey) this.timeline.toggle(rows[index]);
    else this.timeline.select(rows.slice(Math.min(index, this.anchor), Math.max(index, this.anchor) + 1));
  }

  /** @param {Column} column */
  sortBy(column) {
    const { store } = this.timeline;
    const first = ["duration", "size", "waited"].includes(column.key) ? `-${column.key}` : column.key;
    const second = first.startsWith("-") ? column.key : `-${column.key}`;
    store.set({ "tl.sort": store.get("tl.sort") === first ? second : first });
  }

  /** @param {number} by */
  step(by) {
    const count = this.matches.length;
    if (!count) return;
    this.match = (this.match < 0 && by < 0 ? count - 1 : this.match + by + count) % count;
    this.stepper.show(this.match, count);
    this.timeline.jumpTo(this.matches[this.match]);
    this.show(this.matches[this.match]);
  }

  /** Scroll to an event, widening the list if it is not in it. @param {number} event */
  show(event) {
    if (!this.list.listed[event]) {
      this.timeline.store.set({ "tl.only": "", "tl.inrange": "" });
      this.timeline.setCursor(this.timeline.tree.rowOf(event));
      this.update();
    }
    this.view.show((this.anchor = Math.max(0, this.list.reveal(event))));
  }

  /** @param {number[]} members @param {typeof this.columns} columns */
  *exportRows(members, columns) {
    yield columns.map(csvHeading);
    for (const event of members) yield columns.map(({ value }) => value(event));
  }

  copy() {
    const { selected } = this.timeline;
    const chosen = this.list.allEvents().filter((event) => selected.has(event));
    copyToClipboard(toCsv(this.exportRows(chosen.length ? chosen : this.list.rows, this.columns), "\t"));
  }

  save() {
    downloadCsv("events", toCsv(this.exportRows(this.list.allEvents(), this.allColumns)));
  }
}

// The timeline's settings, as they are written in the URL.

import { formatFlag } from "../store.js";

/** @typedef {import("./model/row.js").TimelineRow} TimelineRow */
/** `time` counts from the start of its run. @typedef {{number: number, time: number, note: string, run: number}} Bookmark */

/** @type {Record<string, ControlData>} */
export const CONTROLS = {
  drag: { key: "tl.drag", label: "Dragging", options: [["pan", "Pan"], ["range", "Range"], ["box", "Rectangle"]], default: "pan" },
  colour: { key: "tl.colour", label: "Colour by", options: [["name", "name"], ["op", "operation class"], ["row", "row"]], default: "name" },
  load: { key: "tl.load", label: "Utilisation in", options: [["share", "percent"], ["time", "time"]], default: "share" },
  clock: { key: "tl.clock", label: "Ruler in", options: [["session", "session time"], ["wall", "wall-clock time"]], default: "session" },
  limit: {
    key: "tl.limit",
    label: "Children shown",
    options: [...["5", "10", "20", "50"].map((n) => /** @type {[string, string]} */ ([n, `first ${n}`])), ["Infinity", "all"]],
    default: "20",
  },
};

/** Each switch's label and default. @type {Record<string, [string, boolean]>} */
export const SWITCHES = {
  "tl.relatives": ["Highlight relatives", true],
  "tl.nesting": ["Parent-child arrows", true],
  "tl.flows": ["Synchronisation arrows", true],
  "tl.guides": ["Vertical guides", true],
  "tl.jumps": ["Jump buttons", true],
  "tl.offcpu": ["Time off the CPU", false],
  "tl.messages": ["Messages", true],
  critical: ["Critical path", false],
  "tl.submissions": ["Submissions", true],
  "tl.wakeups": ["Wake-ups", true],
  "tl.vsync": ["VSync", true],
};

/** @param {string} table @returns {(tree: import("./model/tree.js").TimelineTree) => boolean} */
const hasRows = (table) => ({ events }) => events.runs.some(({ tables }) => tables[table]?.start.length);

/** The switches beside the legend, each with a test of whether the timeline has data for it. @type {Record<string, ReturnType<typeof hasRows>>} */
export const OVERLAYS = {
  "tl.messages": hasRows("arrows"),
  critical: hasRows("critical"),
  "tl.submissions": ({ events }) => events.queued.length > 0,
  "tl.wakeups": hasRows("wakeups"),
  "tl.vsync": ({ vsyncTimes }) => vsyncTimes.some(({ length }) => length),
};

/** What changes which rows are shown, or their height. */
export const ROW_KEYS = ["tl.open", "tl.all", "tl.hide", "tl.top", "tl.bottom", "tl.more", "tl.limit", "tl.groups", "tl.group", "tl.rows", "tl.filter", "tl.zoom"];

/** "start_end" in nanoseconds, or null. @param {string} text @returns {TimeRange | null} */
export function parseRange(text) {
  const [start, end] = text.split("_").map(Number);
  return Number.isFinite(start) && Number.isFinite(end) && start < end ? [start, end] : null;
}

/** @param {TimeRange | null} range */
export function formatRange(range) {
  return range ? range.map(Math.round).join("_") : "";
}

export class TimelineSettings {
  /** @param {import("../store.js").Store} store @param {boolean} [isParallel] MPI and OpenMP runs start out by phase, with all ranks */
  constructor(store, isParallel = false) {
    this.store = store;
    /** @type {Record<string, ControlData>} */
    this.controls = { ...CONTROLS };
    if (isParallel) Object.assign(this.controls, { colour: { ...CONTROLS.colour, default: "op" }, limit: { ...CONTROLS.limit, default: "Infinity" } });
  }

  /** @param {string} name */
  choice(name) {
    return this.store.choice(this.controls[name]);
  }

  /** @param {string} key */
  isOn(key) {
    return this.store.get(key, formatFlag(SWITCHES[key][1])) === "1";
  }

  /** @param {string} key */
  ids(key) {
    return this.store.get(key).split("_").filter(Boolean);
  }

  /** The change that adds ids to a list, or removes them. @param {string} key @param {string[]} ids @param {boolean} present */
  listChange(key, ids, present) {
    const others = this.ids(key).filter((id) => !ids.includes(id));
    return { [key]: (present ? [...others, ...ids] : others).join("_") };
  }

  /** A setting as a JSON list of lists. Empty if the URL was edited or cut short. @param {string} key @returns {unknown[][]} */
  tuples(key) {
    try {
      const value = JSON.parse(this.store.get(key, "[]"));
      return Array.isArray(value) ? value.filter(Array.isArray) : [];
    } catch {
      return [];
    }
  }

  /** @param {string} key @param {unknown[][]} tuples */
  setTuples(key, tuples) {
    this.store.set({ [key]: tuples.length ? JSON.stringify(tuples) : "" });
  }

  /** @returns {Bookmark[]} */
  get bookmarks() {
    const all = this.tuples("tl.marks").map(([number, time, note, run]) => ({ number: Number(number), time: Number(time), note: String(note ?? ""), run: Number(run) || 0 }));
    return all.filter(({ number, time }) => Number.isFinite(number) && Number.isFinite(time)).sort((a, b) => a.number - b.number);
  }

  set bookmarks(list) {
    this.setTuples("tl.marks", list.map(({ number, time, note, run }) => [number, Math.round(time), note, ...(run ? [run] : [])]));
  }

  /** Row ids by the name of their group. */
  get groups() {
    return new Map(this.tuples("tl.groups").map(([name, ...ids]) => [String(name), ids.map(String)]));
  }

  set groups(groups) {
    this.setTuples("tl.groups", [...groups].filter(([, ids]) => ids.length).map(([name, ids]) => [name, ...ids]));
  }

  get zoom() {
    return Math.max(0.25, Math.min(4, Number(this.store.get("tl.zoom")) || 1));
  }

  set zoom(zoom) {
    this.store.set({ "tl.zoom": Math.abs(zoom - 1) < 0.02 ? "" : Math.max(0.25, Math.min(4, zoom)).toFixed(2) });
  }

  /** `tl.stack` lists the counters that differ from their default. @param {TimelineRow} row */
  isStacked(row) {
    return row.isStack !== this.ids("tl.stack").includes(row.id);
  }

  /** `tl.open` lists the rows that differ from `tl.all`, or from their default. */
  get isOpen() {
    const toggled = new Set(this.ids("tl.open"));
    return (/** @type {TimelineRow} */ row) => this.openUnlessToggled(row) !== toggled.has(row.id);
  }

  /** @param {TimelineRow} row */
  openUnlessToggled(row) {
    const all = this.store.get("tl.all");
    return all ? all === "1" : row.openByDefault;
  }

  /** @param {TimelineRow[]} rows @param {boolean} open */
  setOpen(rows, open) {
    const toggled = new Set(this.ids("tl.open"));
    for (const row of rows.filter(({ canOpen }) => canOpen)) {
      if (this.openUnlessToggled(row) === open) toggled.delete(row.id);
      else toggled.add(row.id);
    }
    this.store.set({ "tl.open": [...toggled].join("_") });
  }

  /** A row is in `tl.more` once for each time that more of its children were asked for. */
  get childLimit() {
    const asked = this.ids("tl.more");
    const limit = Number(this.choice("limit"));
    return (/** @type {TimelineRow} */ row) => limit * 2 ** asked.filter((id) => id === row.id).length;
  }

  /** @param {TimelineRow} row */
  showMore(row) {
    this.store.set({ "tl.more": [...this.ids("tl.more"), row.id].join("_") });
  }

  /** Bookmarks, groups and offsets are the user's work, and stay. */
  restoreDefaults() {
    const kept = ["tl.marks", "tl.groups", "tl.offsets", "tl.solo"];
    const keys = [...this.store.values.keys()].filter((key) => key.startsWith("tl.") && !kept.includes(key));
    this.store.set(Object.fromEntries(keys.map((key) => [key, ""])));
  }
}

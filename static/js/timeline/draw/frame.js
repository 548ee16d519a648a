// Where things lie on the canvas: the ruler, then pinned, scrolling and pinned rows.

import { firstWhere } from "../model/intervals.js";
import { PADDING, showsLanes, showsPhases, squeezed } from "../model/layout.js";

/** @typedef {import("../model/layout.js").Entry} Entry */
/** An entry's top edge on the canvas, and the band that it is clipped to. @typedef {{entry: Entry, y: number, from: number, to: number}} Placed */

export const RULER = 36;
// Of the height, for the rows pinned at each end.
const MOST_PINNED = 0.4;
const SLACK_PIXELS = 3;

export class Frame {
  /** @param {import("../timeline.js").Timeline} timeline @param {number} width @param {number} height @param {number} scroll */
  constructor(timeline, width, height, scroll) {
    this.timeline = timeline;
    this.width = width;
    this.height = height;
    this.start = timeline.view[0];
    this.end = timeline.view[1];
    this.perPixel = (this.end - this.start) / width;
    const { middle } = timeline.layout;
    const most = Math.floor((height - RULER) * MOST_PINNED);
    const [top, bottom] = [squeezed(timeline.layout.top, most), squeezed(timeline.layout.bottom, most)];
    this.from = RULER + Math.min(top.height, most);
    this.to = height - Math.min(bottom.height, most);
    this.scroll = scroll;
    /** @type {Placed[]} */
    this.placed = [
      ...place(top.entries, RULER, this.from, 0),
      ...place(bottom.entries, this.to, height, 0),
      ...place(middle.entries, this.from, this.to, scroll),
    ];
  }

  /** @param {number} time */
  x(time) {
    return (time - this.start) / this.perPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.start + x * this.perPixel;
  }

  /** @param {number} y */
  placedAt(y) {
    return this.placed.find((one) => y >= Math.max(one.y, one.from) && y < Math.min(one.y + one.entry.height, one.to));
  }

  /** The lanes of an entry that touch a band, each with its top edge. @param {Placed} placed @param {number} [from] @param {number} [to] */
  lanesOf({ entry, y, ...band }, from = band.from, to = band.to) {
    if (!showsLanes(entry)) return [];
    const height = laneHeight(entry);
    const first = Math.max(0, Math.floor((Math.max(from, band.from) - y - PADDING) / height));
    const last = Math.floor((Math.min(to, band.to) - y - PADDING) / height);
    return entry.row.lanes.slice(first, Math.max(0, last + 1)).map((lane, index) => ({ lane, top: y + PADDING + (first + index) * height, height }));
  }

  /** The event under a point, or -1. @param {number} x @param {number} y */
  eventAt(x, y) {
    const { offsets, tree } = this.timeline;
    const slack = SLACK_PIXELS * this.perPixel;
    if (y < RULER) {
      const marks = y < RULER - 10 ? [] : tree.roots.flatMap((root) => root.lanes.map((lane) => lane.eventNear(this.time(x) - offsets[root.run], slack)));
      return marks.find((event) => event >= 0) ?? -1;
    }
    const placed = this.placedAt(y);
    const strip = this.stripAt(y);
    if (placed && strip) {
      const time = this.time(x) - offsets[placed.entry.row.run];
      // Between calls, a short one nearby is more likely what was meant.
      return [0, -0.5, 0.5].map((side) => strip.members[strip.at(time + side * slack)] ?? -1).find((event) => event >= 0) ?? -1;
    }
    const [found] = placed ? this.lanesOf(placed, y, y) : [];
    return placed && found ? found.lane.eventNear(this.time(x) - offsets[placed.entry.row.run], slack) : -1;
  }

  /** The phases at a height, if they are those of a single thread. @param {number} y */
  stripAt(y) {
    const entry = this.placedAt(y)?.entry;
    return entry && showsPhases(entry) && entry.row.strips.length === 1 ? entry.row.strips[0] : null;
  }

  /** The row at a height if it shows bars in place of its events. @param {number} y */
  collapsedAt(y) {
    const entry = this.placedAt(y)?.entry;
    return entry && !this.stripAt(y) && !entry.more && !entry.open && entry.row.canOpen && !entry.row.counter.length ? entry.row : null;
  }

  /** The events that a rectangle touches; in a collapsed row, all of its own. @param {number[]} corners x, y, x, y */
  *eventsIn([x0, y0, x1, y1]) {
    const [from, to] = [Math.min(y0, y1), Math.max(y0, y1)];
    for (const placed of this.placed) {
      const { row, more, height } = placed.entry;
      if (more || Math.max(placed.y, placed.from) > to || Math.min(placed.y + height, placed.to) < from) continue;
      const offset = this.timeline.offsets[row.run];
      const lanes = showsLanes(placed.entry) ? this.lanesOf(placed, from, to).map(({ lane }) => lane) : foldedLanes(placed.entry);
      for (const lane of lanes) yield* lane.between(this.time(Math.min(x0, x1)) - offset, this.time(Math.max(x0, x1)) - offset);
    }
  }

  /** The start or end of an event on screen that is nearest to a time. @param {number} time */
  nearestEdge(time) {
    const { offsets, events } = this.timeline;
    let best = Infinity;
    for (const placed of this.placed) {
      const offset = offsets[placed.entry.row.run];
      for (const lane of placed.entry.row.lanes) {
        const index = lane.indexAt(time - offset);
        for (const event of lane.members.subarray(Math.max(0, index - 1), index + 1)) {
          for (const edge of [events.start[event] + offset, events.end[event] + offset]) {
            if (Math.abs(edge - time) < Math.abs(best - time)) best = edge;
          }
        }
      }
    }
    return Number.isFinite(best) ? best : time;
  }

  /**
   * The middle of an event's lane, or of the nearest row that stands for it, from the top of the
   * scrolling rows. Null if no row does.
   * @param {import("../model/row.js").TimelineRow} home @param {number} event or -1 for the row's top
   */
  depthOf(home, event) {
    const { layout, tree } = this.timeline;
    for (const row of home.lineage()) {
      const entry = entryOf(layout.middle, row);
      if (entry) return entry.top + offsetIn(entry, row === home && event >= 0 ? tree.laneOf[event] : -1);
    }
    return null;
  }

  /** The middle of a row's innermost lane, or of the scrolling row that stands for it. @param {import("../model/row.js").TimelineRow} home @param {boolean} foot for its foot instead */
  middleOf(home, foot) {
    for (const row of home.lineage()) {
      const entry = entryOf(this.timeline.layout.middle, row);
      // An open group stands for none of its rows: this one is hidden.
      if (entry && row !== home && entry.open) return null;
      if (entry && foot) return this.from - this.scroll + entry.top + entry.height - PADDING;
      if (entry) return this.from - this.scroll + entry.top + (showsLanes(entry) ? offsetIn(entry, row.lanes.length - 1) : entry.height / 2);
    }
    return null;
  }

  /** Where an arrow meets an event, kept on the canvas. @param {number} event */
  yOf(event) {
    const { tree } = this.timeline;
    const home = tree.homeOf(event);
    const pinned = this.placed.find(({ entry, from }) => entry.row === home && from !== this.from);
    if (pinned) return pinned.y + offsetIn(pinned.entry, tree.laneOf[event]);
    const depth = this.depthOf(home, event);
    return depth === null ? null : Math.max(this.from, Math.min(this.to, this.from + depth - this.scroll));
  }
}

/** @type {WeakMap<object, Map<object, Entry>>} */
const entriesByRow = new WeakMap();

/** @param {import("../model/layout.js").Band} band @param {import("../model/row.js").TimelineRow} row */
function entryOf(band, row) {
  if (!entriesByRow.has(band)) entriesByRow.set(band, new Map(band.entries.filter(({ more }) => !more).map((entry) => [entry.row, entry])));
  return entriesByRow.get(band)?.get(row);
}

/** The lanes that lie on top of each other in a collapsed row. @param {Entry} entry */
export function foldedLanes(entry) {
  const { row } = entry;
  if (showsPhases(entry) && row.strips.length === 1) return row.workers.flatMap(({ lanes }) => lanes);
  return row.kind === "run" ? [] : row.lanes;
}

/** @param {Entry} entry */
function laneHeight(entry) {
  return (entry.height - 2 * PADDING) / entry.row.lanes.length;
}

/** @param {Entry} entry @param {number} lane or -1 */
function offsetIn(entry, lane) {
  return lane >= 0 && showsLanes(entry) ? PADDING + (lane + 0.5) * laneHeight(entry) : Math.min(entry.height / 2, 12);
}

/** @param {Entry[]} entries @param {number} from @param {number} to @param {number} scroll @returns {Placed[]} */
function place(entries, from, to, scroll) {
  const first = firstWhere(0, entries.length, (index) => entries[index].top + entries[index].height > scroll);
  const stop = firstWhere(first, entries.length, (index) => entries[index].top >= scroll + to - from);
  return entries.slice(first, stop).map((entry) => ({ entry, y: from + entry.top - scroll, from, to }));
}

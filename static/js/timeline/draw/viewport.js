// Where things lie on the canvas: the ruler, then pinned, scrolling and pinned rows.

import { bisect } from "../model/intervals.js";
import { PADDING, showsLanes, showsPhases, shrinkBand } from "../model/layout.js";
import { RowScope } from "../model/scope.js";

/** @typedef {import("../model/layout.js").Entry} Entry */
/** @typedef {import("../model/row.js").TimelineRow} TimelineRow */
/** Where an arrow meets a row. @typedef {{y: number, inSight: boolean}} RowEnd */
/** An entry's top edge on the canvas, and the band that it is clipped to. @typedef {{entry: Entry, y: number, from: number, to: number}} PlacedEntry */

export const RULER_HEIGHT = 36;
// The share of the height that the pinned rows at each end may take.
const MAX_PINNED_SHARE = 0.4;
const HIT_TOLERANCE_PIXELS = 3;

export class Viewport {
  /** @param {import("../timeline.js").Timeline} timeline @param {number} width @param {number} height @param {number} scroll */
  constructor(timeline, width, height, scroll) {
    this.timeline = timeline;
    this.width = width;
    this.height = height;
    this.start = timeline.view[0];
    this.end = timeline.view[1];
    this.perPixel = (this.end - this.start) / width;
    const { middle } = timeline.layout;
    const maxHeight = Math.floor((height - RULER_HEIGHT) * MAX_PINNED_SHARE);
    const [top, bottom] = [shrinkBand(timeline.layout.top, maxHeight), shrinkBand(timeline.layout.bottom, maxHeight)];
    this.from = RULER_HEIGHT + Math.min(top.height, maxHeight);
    this.to = height - Math.min(bottom.height, maxHeight);
    this.scroll = scroll;
    this.pinned = [...placeEntries(top.entries, RULER_HEIGHT, this.from, 0), ...placeEntries(bottom.entries, this.to, height, 0)];
    this.placed = [...this.pinned, ...placeEntries(middle.entries, this.from, this.to, scroll)];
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

  /** The lanes of an entry that touch a band, each with its top edge. @param {PlacedEntry} placed @param {number} [from] @param {number} [to] */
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
    const tolerance = HIT_TOLERANCE_PIXELS * this.perPixel;
    if (y < RULER_HEIGHT) {
      const marks = y < RULER_HEIGHT - 10 ? [] : tree.roots.flatMap((root) => root.lanes.map((lane) => lane.eventNear(this.time(x) - offsets[root.run], tolerance)));
      return marks.find((event) => event >= 0) ?? -1;
    }
    const placed = this.placedAt(y);
    const strip = this.stripAt(y);
    if (placed && strip) {
      const time = this.time(x) - offsets[placed.entry.row.run];
      // Between calls, a short one nearby is more likely what was meant.
      return [0, -0.5, 0.5].map((side) => strip.members[strip.at(time + side * tolerance)] ?? -1).find((event) => event >= 0) ?? -1;
    }
    const [found] = placed ? this.lanesOf(placed, y, y) : [];
    return placed && found ? found.lane.eventNear(this.time(x) - offsets[placed.entry.row.run], tolerance) : -1;
  }

  /** The phase strip at a y coordinate, if it shows a single thread. @param {number} y */
  stripAt(y) {
    const entry = this.placedAt(y)?.entry;
    return entry && showsPhases(entry) && entry.row.strips.length === 1 ? entry.row.strips[0] : null;
  }

  /** The row at a y coordinate, if it is collapsed to utilisation bars. @param {number} y */
  collapsedAt(y) {
    const entry = this.placedAt(y)?.entry;
    return entry && !this.stripAt(y) && !entry.more && !entry.open && entry.row.canOpen && !entry.row.counter.length ? entry.row : null;
  }

  /** The events that a rectangle touches; in a collapsed or summing row, all that it stands for. @param {number[]} corners x, y, x, y */
  *eventsIn([x0, y0, x1, y1]) {
    const [from, to] = [Math.min(y0, y1), Math.max(y0, y1)];
    for (const placed of this.placed) {
      const { row, more, height } = placed.entry;
      if (more || Math.max(placed.y, placed.from) > to || Math.min(placed.y + height, placed.to) < from) continue;
      const offset = this.timeline.offsets[row.run];
      const lanes = showsLanes(placed.entry) ? this.lanesOf(placed, from, to).map(({ lane }) => lane) : this.lanesBehind(placed.entry);
      for (const lane of lanes) yield* lane.between(this.time(Math.min(x0, x1)) - offset, this.time(Math.max(x0, x1)) - offset);
    }
  }

  /** @param {Entry} entry one that does not show its lanes */
  lanesBehind({ row, open }) {
    const { tree, scope } = this.timeline;
    if (open && row.children.length) return [];
    const shown = new Set(scope.rows);
    const rows = new RowScope(tree, [row], scope.leftOut).rows.filter((one) => one === row || shown.has(one));
    // Their lanes repeat those of other rows, which may be hidden.
    return rows.flatMap(({ kind, lanes }) => (kind === "run" || kind === "all streams" ? [] : lanes));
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
   * @param {TimelineRow} eventRow @param {number} event or -1 for the row's top
   */
  scrollOffsetOf(eventRow, event) {
    const { layout, tree } = this.timeline;
    for (const row of eventRow.pathToRoot()) {
      const entry = entryOf(layout.middle, row);
      if (entry) return entry.top + offsetIn(entry, row === eventRow && event >= 0 ? tree.laneOf[event] : -1);
    }
    return null;
  }

  /** @param {number} y */
  withinScrolling(y) {
    return Math.max(this.from, Math.min(this.to, y));
  }

  /** The pinned row that is this one, or else its process. @param {TimelineRow} row */
  pinnedFor(row) {
    return this.pinned.find(({ entry }) => entry.row === row) ?? this.pinned.find(({ entry }) => entry.row === row.parent && entry.row.kind === "process");
  }

  /**
   * Where arrows meet a row: its innermost lane, or the collapsed ancestor shown in its place. A
   * pinned row takes them. Null if the row is hidden.
   * @param {TimelineRow} eventRow @param {boolean} [atBottom] for its foot instead @returns {RowEnd | null}
   */
  rowEnd(eventRow, atBottom = false) {
    const offset = (/** @type {Entry} */ entry) => (atBottom ? entry.height - PADDING : showsLanes(entry) ? offsetIn(entry, entry.row.lanes.length - 1) : entry.height / 2);
    /** @type {RowEnd | null} */
    let end = null;
    for (const row of eventRow.pathToRoot()) {
      const entry = entryOf(this.timeline.layout.middle, row);
      if (!entry) continue;
      const y = this.from - this.scroll + entry.top + offset(entry);
      // If the nearest visible ancestor is expanded, the row itself was hidden.
      if (row === eventRow || !entry.open) end = { y, inSight: y >= this.from && y <= this.to };
      break;
    }
    const pinned = this.pinnedFor(eventRow);
    // The threads of a pinned process keep the arrows between them while they are in sight.
    const keepsOwn = end?.inSight && pinned?.entry.row !== eventRow && pinned?.entry.row.hasPhases === false;
    return pinned && !keepsOwn ? { y: pinned.y + offset(pinned.entry), inSight: true } : end;
  }

  /** Where an arrow meets an event, kept on the canvas. @param {number} event */
  eventY(event) {
    const { tree } = this.timeline;
    const eventRow = tree.rowOf(event);
    const pinned = this.pinnedFor(eventRow);
    const depth = this.scrollOffsetOf(eventRow, event);
    const y = depth === null ? null : this.from + depth - this.scroll;
    if (pinned && (pinned.entry.row === eventRow || y === null || y !== this.withinScrolling(y))) return pinned.y + offsetIn(pinned.entry, tree.laneOf[event]);
    return y === null ? null : this.withinScrolling(y);
  }
}

/** @type {WeakMap<object, Map<object, Entry>>} */
const entriesByRow = new WeakMap();

/** @param {import("../model/layout.js").Band} band @param {TimelineRow} row */
function entryOf(band, row) {
  if (!entriesByRow.has(band)) entriesByRow.set(band, new Map(band.entries.filter(({ more }) => !more).map((entry) => [entry.row, entry])));
  return entriesByRow.get(band)?.get(row);
}

/** The lanes that lie on top of each other in a collapsed row. @param {Entry} entry */
export function collapsedLanes(entry) {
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

/** @param {Entry[]} entries @param {number} from @param {number} to @param {number} scroll @returns {PlacedEntry[]} */
function placeEntries(entries, from, to, scroll) {
  const first = bisect(0, entries.length, (index) => entries[index].top + entries[index].height > scroll);
  const stop = bisect(first, entries.length, (index) => entries[index].top >= scroll + to - from);
  return entries.slice(first, stop).map((entry) => ({ entry, y: from + entry.top - scroll, from, to }));
}

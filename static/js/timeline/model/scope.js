// Which rows a total covers, and their events, each counted once.

import { formatCount, shorten } from "../../format.js";
import { rowPath } from "./event-details.js";
import { concatEvents, segmentEvents } from "./lanes.js";

/** @typedef {import("./row.js").TimelineRow} TimelineRow */
/** @typedef {import("./tree.js").TimelineTree} TimelineTree */

const MAX_NAMED_ROWS = 3;

/** A row's label, after its rank's where it has one. @param {TimelineRow} row */
export function labelWithRank(row) {
  const rank = [...row.pathToRoot()].slice(1).find(({ kind, label }) => kind === "process" && label.startsWith("rank "));
  return rank ? `${rank.label} › ${row.label}` : row.label;
}

/** A few rows by name, or many by their number. @param {TimelineRow[]} rows */
export function listRows(rows) {
  const names = rows.slice(0, MAX_NAMED_ROWS).map((row) => shorten(rowPath(row), 70)).join(", ");
  return rows.length > MAX_NAMED_ROWS ? `${names} and ${formatCount(rows.length - MAX_NAMED_ROWS, "more row")}` : names;
}

/** The rows that are not below another of them. @param {TimelineRow[]} rows */
function topmostRows(rows) {
  const all = new Set(rows);
  return [...all].filter((row) => ![...row.pathToRoot()].slice(1).some((above) => all.has(above)));
}

export class RowScope {
  /**
   * @param {TimelineTree} tree @param {TimelineRow[]} tops each with all below it
   * @param {Set<TimelineRow>} leftOut their events do not count, even where another row repeats them
   * @param {{title: string, rows: Set<TimelineRow> | null} | null} [rankView] its title says what it leaves out
   */
  constructor(tree, tops, leftOut, rankView = null) {
    this.rankView = rankView;
    this.tree = tree;
    this.tops = topmostRows(tops.filter((row) => !leftOut.has(row)));
    this.leftOut = leftOut;
    /** @type {Int32Array | null} */
    this.cachedMembers = null;
  }

  /** @param {RowScope} other */
  equals({ tops, leftOut, rankView }) {
    const ids = (/** @type {Iterable<TimelineRow>} */ rows) => Array.from(rows, ({ id }) => id).join();
    return ids(tops) === ids(this.tops) && ids(leftOut) === ids(this.leftOut) && rankView?.title === this.rankView?.title;
  }

  /** The chosen rows and those that they sum up, whether or not they are left out. */
  get reached() {
    return [...new Set(this.tops.flatMap((top) => [...top.subtree()]).flatMap((row) => [row, ...row.sources]))];
  }

  /** The rows whose events count. */
  get rows() {
    return this.reached.filter((row) => !this.leftOut.has(row));
  }

  /** Their events, by track and start. */
  get members() {
    if (this.cachedMembers) return this.cachedMembers;
    const { events, trackRows } = this.tree;
    const { rows } = this;
    const own = new Set(rows.flatMap(({ segments }) => segments));
    const isMissing = events.segments.map((segment) => !own.has(segment) && !this.leftOut.has(trackRows[segment.run][segment.track]));
    /** @param {(row: TimelineRow) => boolean} isWanted */
    const mirroredBy = (isWanted) => {
      const all = concatEvents(rows.filter(isWanted).flatMap(({ mirrored }) => mirrored?.filter((event) => isMissing[events.segment[event]]) ?? [])).sort();
      return all.filter((event, index) => event !== all[index - 1]);
    };
    // Cores have no events of their own. Derived packets count only where there is nothing else.
    const recorded = concatEvents([...[...own].map(segmentEvents), mirroredBy(({ kind }) => kind === "core" || kind === "thread")]);
    return (this.cachedMembers = recorded.length ? recorded : mirroredBy(({ kind }) => kind === "queue"));
  }

  /** Such as "all rows, without stream 7". */
  describe() {
    const { roots } = this.tree;
    const isWhole = roots.every((root) => this.tops.includes(root));
    // Hiding a counter, or a row that only repeats others, takes nothing away.
    const hasOwn = (/** @type {TimelineRow} */ top) => [...top.subtree()].some(({ segments, kind, lanes }) => segments.length || (kind === "core" && lanes[0]?.kind === "running"));
    const leftOut = topmostRows(this.reached.filter((row) => this.leftOut.has(row) && (this.rankView?.rows?.has(row) ?? true))).filter(hasOwn);
    const isOutside = (/** @type {TimelineRow | null} */ row) => row && (this.leftOut.has(row) || this.rankView?.rows?.has(row) === false);
    // Only a pin brings back a row that the view or a hidden parent leaves out.
    const pinned = topmostRows(this.rows.filter((row) => isOutside(row) || isOutside(row.parent)));
    const chosen = isWhole ? `all rows${roots.length > 1 ? ` of ${formatCount(roots.length, "run")}` : ""}` : listRows(this.tops) || "no rows";
    return [(isWhole && this.rankView?.title) || chosen, leftOut.length && `without ${listRows(leftOut)}`, pinned.length && `with ${listRows(pinned)}`].filter(Boolean).join(", ");
  }
}

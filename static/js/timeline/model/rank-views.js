// Views of a run with many ranks: its representatives and outliers, or one of its groups.

import { formatCount } from "../../format.js";

/** @typedef {import("./row.js").TimelineRow} TimelineRow */

// Values of `tl.group`, beside the names of the user's own views.
export const ALL_ROWS = "*";
export const REPRESENTATIVES = "*leading";
const OUTLIER = -1;

/** @param {number} group */
const viewOf = (group) => (group === OUTLIER ? "*outliers" : `*${group + 1}`);

export class RankViews {
  /** @param {import("./tree.js").TimelineTree} tree */
  constructor({ events, trackRows, byId, all }) {
    this.rows = all;
    this.ranks = events.runs.flatMap(({ header: { ranks } }, run) =>
      (ranks?.track ?? []).map((track, index) => ({ row: trackRows[run][track], group: ranks?.group[index] ?? OUTLIER })),
    ).filter(({ row }) => byId.has(row.id));
    const startsNarrow = events.runs.some(({ header }) => header.ranks?.startsNarrow);
    /** The view that is shown when the URL names none. */
    this.defaultView = startsNarrow && this.ranks.some(({ row }) => row.role) ? REPRESENTATIVES : ALL_ROWS;
    /** Value and label. @type {[string, string][]} */
    this.options = this.ranks.length ? [[REPRESENTATIVES, "Representatives and outliers"]] : [];
    // The groups of different runs have nothing in common.
    const groups = events.runs.length > 1 || this.ranks.every(({ row }) => row.role) ? [] : [...new Set(this.ranks.map(({ group }) => group))];
    const outliersLast = (/** @type {number} */ group) => (group === OUTLIER ? Infinity : group);
    for (const group of groups.length > 1 ? groups.sort((a, b) => outliersLast(a) - outliersLast(b)) : []) {
      const size = formatCount(this.ranksIn(viewOf(group)).length, "rank");
      this.options.push([viewOf(group), `${group === OUTLIER ? "Outliers" : `Group ${group + 1}`} (${size})`]);
    }
  }

  /** @param {string} view */
  has(view) {
    return this.options.some(([value]) => value === view);
  }

  /** @param {string} view */
  labelOf(view) {
    return this.options.find(([value]) => value === view)?.[1];
  }

  /** The rows of a view's ranks. The busiest and the most waiting rank count as representatives. @param {string} view */
  ranksIn(view) {
    return this.ranks.filter(({ row, group }) => (view === REPRESENTATIVES ? row.role || row.marks.length : viewOf(group) === view)).map(({ row }) => row);
  }

  /** All rows but those of other ranks and of their nodes. Null for a view that is not of ranks. @param {string} view */
  rowsIn(view) {
    if (!this.has(view)) return null;
    const chosen = this.ranksIn(view);
    const needed = new Set(chosen.flatMap((row) => [...row.pathToRoot()]));
    const rows = new Set(this.rows);
    for (const { row } of this.ranks) {
      const top = row.parent?.kind === "host" && !needed.has(row.parent) ? row.parent : row;
      if (!needed.has(top) && rows.has(top)) for (const below of top.subtree()) rows.delete(below);
    }
    return rows;
  }

  /** What a view leaves out, as a sentence. @param {string} view */
  describe(view) {
    const shown = this.has(view) ? this.ranksIn(view).length : this.ranks.length;
    if (shown === this.ranks.length) return "";
    const which = view === REPRESENTATIVES ? ": representatives, outliers and those marked" : "";
    return `Showing ${formatCount(shown, "rank")} of ${this.ranks.length.toLocaleString("en")}${which}. “View” and “Find rows” lead to the others.`;
  }
}

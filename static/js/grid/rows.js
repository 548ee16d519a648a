// The rows of a flat or tree table: sorting, filtering, expanding and finding. No drawing.

/**
 * @typedef {object} Row
 * @property {CellValue[]} cells
 * @property {string} [label] a short form of the first cell
 * @property {string} [colour]
 * @property {string} [detail] more about the row, shown while it is selected
 * @property {(() => Row[]) | null} [expand] makes the children, when they are first needed
 * @property {Row[]} [children]
 * @property {Row} [parent]
 * @property {number} [depth]
 * @property {boolean} [open]
 */

const collator = new Intl.Collator("en", { numeric: true });

/** Missing values sort last in both directions. @param {CellValue} a @param {CellValue} b @param {number} sign */
export function compareCells(a, b, sign) {
  if (a === null) return b === null ? 0 : 1;
  if (b === null) return -1;
  return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(String(a), String(b)));
}

export class RowTree {
  /** @param {Row[]} roots */
  constructor(roots) {
    this.roots = roots;
    /** @type {{column: number, descending: boolean} | null} */
    this.order = null;
    /** The row filter. A row that fails it is hidden with its descendants. @type {(row: Row) => boolean} */
    this.keep = () => true;
  }

  /** @param {Row} row */
  childrenOf(row) {
    if (!row.children) {
      row.children = row.expand?.() ?? [];
      for (const child of row.children) {
        child.parent = row;
        child.depth = (row.depth ?? 0) + 1;
      }
    }
    return row.children;
  }

  /**
   * Rows in display order. A loop, since call stacks can be deeper than JavaScript's own.
   * @param {(row: Row) => boolean} descend @param {Row[]} [from] @param {(row: Row) => boolean} [keep]
   */
  *walk(descend, from = this.roots, keep = this.keep) {
    /** @type {Row[]} */
    const pending = [];
    const schedule = (/** @type {Row[]} */ rows) => {
      const kept = rows.filter(keep);
      if (this.order) {
        const { column, descending } = this.order;
        kept.sort((a, b) => compareCells(a.cells[column], b.cells[column], descending ? -1 : 1));
      }
      for (const row of kept.reverse()) pending.push(row);
    };
    schedule(from);
    for (let row = pending.pop(); row; row = pending.pop()) {
      yield row;
      if (row.expand && descend(row)) schedule(this.childrenOf(row));
    }
  }

  visibleRows() {
    return [...this.walk((row) => row.open ?? false)];
  }

  /** Every row, whether hidden or collapsed. */
  allRows() {
    return this.walk(() => true, this.roots, () => true);
  }

  /** Matches among the kept rows, collapsed ones too. @param {(row: Row) => boolean} matches */
  find(matches) {
    return [...this.walk(() => true)].filter(matches);
  }

  /** Open or close some rows and all below them. @param {boolean} open @param {Row[]} [from] */
  setOpen(open, from = this.roots) {
    for (const row of this.walk((one) => open || Boolean(one.children), from)) row.open = open;
  }

  /** @param {Row} row */
  reveal(row) {
    for (let above = row.parent; above; above = above.parent) above.open = true;
  }
}

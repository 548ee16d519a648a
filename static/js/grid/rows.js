// The rows of a flat or tree table: sorting, filtering, expanding and finding. No drawing.

import { OpenRules, laterRule, rowId } from "./open-rules.js";

/**
 * @typedef {object} Row
 * @property {CellValue[]} cells
 * @property {string} [label] a short form of the first cell
 * @property {string} [colour]
 * @property {string} [detail] more about the row, shown while it is selected
 * @property {(() => Row[]) | null} [expand] makes the children, when they are first needed
 * @property {string} [key] tells it from its siblings, where the first cell does not
 * @property {boolean} [startsOpen] until the user decides
 * @property {string} [id]
 * @property {import("./open-rules.js").Rule} [deepRule] the one that holds for all below it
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

/** @param {Row[]} siblings @param {string} parentId */
function assignIds(siblings, parentId) {
  const taken = new Set();
  for (const row of siblings.filter(({ expand }) => expand)) {
    row.id = rowId(parentId, row.key ?? String(row.cells[0]));
    while (taken.has(row.id)) row.id = rowId(row.id, "");
    taken.add(row.id);
  }
}

export class RowTree {
  /** @param {Row[]} roots @param {string} [name] of this arrangement of rows, so that each has its own open rows */
  constructor(roots, name = "") {
    this.roots = roots;
    this.id = rowId("", name);
    assignIds(roots, this.id);
    this.rules = new OpenRules("");
    /** Open, whatever the rules say, since they hold the row that was found. @type {Set<Row>} */
    this.revealed = new Set();
    /** @type {{column: number, descending: boolean} | null} */
    this.order = null;
    /** The row filter. A row that fails it is hidden with its descendants. @type {(row: Row) => boolean} */
    this.keep = () => true;
  }

  /** @param {Row} row */
  childrenOf(row) {
    if (!row.children) {
      row.children = row.expand?.() ?? [];
      assignIds(row.children, row.id ?? "");
      for (const child of row.children) {
        child.parent = row;
        child.depth = (row.depth ?? 0) + 1;
      }
    }
    return row.children;
  }

  /**
   * Rows in display order. A loop, since call stacks can be deeper than JavaScript's own.
   * @param {(row: Row) => boolean} descend @param {Row[]} [from]
   */
  *walk(descend, from = this.roots) {
    /** @type {Row[]} */
    const pending = [];
    const schedule = (/** @type {Row[]} */ rows) => {
      const kept = rows.filter(this.keep);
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

  /** Its parent must have been asked before. @param {Row} row */
  isOpenByRules(row) {
    const { rules } = this;
    const id = row.id ?? "";
    row.deepRule = laterRule(row.parent ? row.parent.deepRule : rules.get(this.id, true), rules.get(id, true));
    return laterRule(row.deepRule, rules.get(id, false))?.open ?? row.startsOpen ?? false;
  }

  visibleRows() {
    return [...this.walk((row) => (row.open = this.isOpenByRules(row) || this.revealed.has(row)))];
  }

  /** Every row that the filter keeps, collapsed ones too. */
  keptRows() {
    return [...this.walk(() => true)];
  }

  /** @param {Row | null} row null for all @param {boolean} open @param {boolean} [deep] all below it too */
  setOpen(row, open, deep = false) {
    this.keepRevealed();
    if (!row) this.rules = new OpenRules("");
    const id = row ? row.id : this.id;
    if (id === undefined) return;
    this.rules.delete(id);
    if (!row || deep || this.isOpenByRules(row) !== open) this.rules.set(id, open, deep || !row);
  }

  /** Open the rows above one, until another is revealed. @param {Row} row */
  reveal(row) {
    const path = [];
    for (let above = row.parent; above; above = above.parent) path.push(above);
    this.revealed = new Set(path.reverse());
  }

  /** Make rules of the revealed rows, so that they stay open. */
  keepRevealed() {
    for (const row of this.revealed) if (!this.isOpenByRules(row)) this.rules.set(row.id ?? "", true, false);
    this.revealed.clear();
  }
}

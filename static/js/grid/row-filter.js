// The search and the column filters of a flat table, or of groups that open to their rows. No drawing.

import { isNumeric } from "../format.js";
import { columnFilter, equalsAsShown, parseAmount, textMatcher } from "../search.js";

/** @typedef {import("./rows.js").Row} Row */
/** A row in a group also goes by the group's name. @typedef {(row: Row) => boolean} Condition */

/** Null if the filter cannot be read. @param {string} text @param {Column[]} columns @param {number} index @returns {Condition | null} */
export function columnCondition(text, columns, index) {
  const passes = columnFilter(text, columns[index]);
  if (!passes) return null;
  // A group's blank cell says nothing of its rows.
  if (index > 0) return ({ cells, expand }) => !(expand && cells[index] === "") && passes(cells[index]);
  const isNamed = (/** @type {Row} */ row) => passes(row.cells[0], row.label);
  if (text.startsWith("!")) return (row) => isNamed(row) && (!row.parent || isNamed(row.parent));
  return (row) => isNamed(row) || (row.parent !== undefined && isNamed(row.parent));
}

/** Finds a part of any text, or a whole figure as it is shown. Null without a query. @param {string} query @param {Column[]} columns @returns {Condition | null} */
export function searchCondition(query, columns) {
  const matches = textMatcher(query);
  if (!matches) return null;
  const hasUnit = /\d\s*[^\d\s.,]/.test(query);
  const tests = columns.map((column) => {
    if (!isNumeric(column)) return (/** @type {CellValue} */ cell) => !column.skipsSearch && cell !== null && matches(String(cell));
    const amount = hasUnit || ["count", "ratio"].includes(column.kind) ? parseAmount(query, column.kind) : NaN;
    const equals = Number.isNaN(amount) ? null : equalsAsShown(amount, column.kind);
    return (/** @type {CellValue} */ cell) => equals !== null && typeof cell === "number" && equals(cell);
  });
  return ({ cells, label, parent }) =>
    cells.some((cell, index) => tests[index](cell)) || matches(label ?? "") || (parent !== undefined && tests[0](parent.cells[0]));
}

/**
 * Sets the tree's filter, and counts what it keeps. A group that stays only for its rows opens.
 * @param {import("./rows.js").RowTree} tree @param {Condition[]} conditions
 */
export function filterRows(tree, conditions) {
  const passes = (/** @type {Row} */ row) => conditions.every((condition) => condition(row));
  /** @type {Set<Row>} */
  const kept = new Set();
  const counts = { roots: 0, members: 0, allMembers: 0 };
  for (const root of tree.roots) {
    const all = root.expand && conditions.length ? tree.childrenOf(root) : [];
    const [members, isMatch] = [all.filter(passes), passes(root)];
    root.startsOpen = !isMatch;
    counts.members += members.length;
    counts.allMembers += all.length;
    if (!isMatch && !members.length) continue;
    for (const row of [root, ...members]) kept.add(row);
    counts.roots++;
  }
  tree.keep = (row) => !conditions.length || kept.has(row);
  return counts;
}

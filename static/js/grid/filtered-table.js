// A table with a search box and a filter on each column.

import { searchBox, textInput } from "../controls.js";
import { el, toolbar } from "../dom.js";
import { formatCount, formatFixed, isNumeric } from "../format.js";
import { columnCondition, filterRows, searchCondition } from "./row-filter.js";
import { Table } from "./table.js";

/** @typedef {import("../store.js").Store} Store */

/** @type {Record<string, string>} */
const FILTER_PLACEHOLDERS = { s: "> 1 ms", share: "> 5 %", count: "> 100", bytes: "> 1 MiB", "bytes/s": "> 1 GiB", ratio: "> 1", change: "> 5 %", W: "> 1 W", J: "> 1 J" };

export class FilteredTable {
  /** @param {Store} store @param {string} id @param {string} label @param {number} [pageRows] */
  constructor(store, id, label, pageRows) {
    this.store = store;
    this.id = id;
    this.table = new Table(store, id, label, pageRows);
    /** @type {Map<string, HTMLInputElement>} */
    this.inputs = new Map();
    this.count = el("span", { class: "count row-count", role: "status" });
    this.tools = [searchBox(store, `${id}.search`, "Search"), this.count, this.table.exportButtons(() => id)];
    this.hasContent = false;
    store.watch([`${id}.search`, `${id}.sort`], () => this.applyFilters());
  }

  /** @param {Column} column */
  inputFor(column) {
    const key = `${this.id}.filter.${column.key}`;
    let input = this.inputs.get(key);
    if (!input) {
      this.inputs.set(key, (input = textInput(this.store, key, {})));
      this.store.watch([key], () => this.applyFilters());
    }
    input.placeholder = FILTER_PLACEHOLDERS[column.kind] ?? "Filter";
    input.title = isNumeric(column) ? "Such as >x, <=x, =x or x..y, with a unit" : "A part of the text; !part excludes it";
    input.setAttribute("aria-label", `Filter ${column.label}`);
    return input;
  }

  /** @param {Column[]} columns @param {import("./rows.js").Row[]} rows @param {string} defaultSort */
  setContent(columns, rows, defaultSort) {
    this.hasContent = false;
    this.table.setContent(columns, rows, defaultSort, { filters: columns.map((column) => this.inputFor(column)) });
    this.hasContent = true;
    this.applyFilters();
  }

  applyFilters() {
    if (!this.hasContent) return;
    const { tree, view } = this.table;
    const conditions = view.columns.map((column, index) => {
      const text = this.store.get(`${this.id}.filter.${column.key}`).trim();
      const condition = text ? columnCondition(text, view.columns, index) : null;
      this.inputFor(column).setAttribute("aria-invalid", String(Boolean(text) && !condition));
      return condition;
    });
    conditions.push(searchCondition(this.store.get(`${this.id}.search`), view.columns));
    const { roots, members, allMembers } = filterRows(tree, conditions.filter((one) => one !== null));
    this.table.update(0);
    /** @param {number} kept @param {number} all @param {string} noun */
    const part = (kept, all, noun) => (kept < all ? `${formatFixed(kept, 0)} of ` : "") + formatCount(all, noun);
    this.count.textContent =
      members < allMembers
        ? `${part(members, allMembers, "row")} in ${part(roots, tree.roots.length, "group")}; a group's figures are not filtered`
        : part(roots, tree.roots.length, view.isTree ? "group" : "row");
  }
}

/** @param {Table} table @param {import("./rows.js").Row[]} rows @param {NonNullable<TableData["links"]>} links @param {string} page */
function showLinks(table, rows, { label, targets }, page) {
  const byRow = new Map(Object.entries(targets).map(([index, target]) => [rows[Number(index)], target]));
  table.view.afterName = (row) => {
    const [section, settings] = byRow.get(row) ?? [];
    const id = `${page}-${section}`;
    return section && document.getElementById(id) ? el("a", { class: "row-link", href: `#${id}`, "data-settings": settings }, label) : null;
  };
}

/** @param {HTMLElement} node @param {Store} store @param {string} id @param {TableData} data */
export function mountTable(node, store, id, data) {
  const filtered = new FilteredTable(store, id, id, 12);
  const leftOut = data.leftOut > 0 && el("p", { class: "note" }, `${formatCount(data.leftOut, "more row")} are only in the JSON and CSV output.`);
  node.replaceChildren(el("div", {}, toolbar(...filtered.tools), filtered.table.element, leftOut));
  const rows = data.rows.map((cells, index) => ({ cells, label: data.labels?.[index] }));
  if (data.links) showLinks(filtered.table, rows, data.links, node.closest("article")?.id ?? "");
  filtered.setContent(data.columns, rows, "");
}

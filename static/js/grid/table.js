// A sortable flat or tree table whose settings live in the store, under `id.`.

import { csvHeading, toCsv } from "../csv.js";
import { button, el } from "../dom.js";
import { isNumeric, shorten } from "../format.js";
import { copyToClipboard, downloadCsv } from "../output.js";
import { sourceLink } from "../source/link.js";
import { OpenRules } from "./open-rules.js";
import { RowTree } from "./rows.js";
import { GridView } from "./view.js";

/** @typedef {import("./rows.js").Row} Row */

export class Table {
  /** @param {import("../store.js").Store} store @param {string} id @param {string} label @param {number} [pageRows] */
  constructor(store, id, label, pageRows) {
    this.store = store;
    this.id = id;
    this.tree = new RowTree([]);
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row | null} */
    this.selected = null;
    /** @type {Set<Row>} */
    this.found = new Set();
    this.defaultSort = "";
    this.onChange = () => {};
    /** The settings of the whole page, where `store` holds only those of one view. */
    this.pageStore = store;
    this.detail = el("p", { class: "grid-detail note" });
    const clear = button("Clear selection", () => {
      this.select(null);
      this.view.element.focus();
    }, "Or press Escape, or click the row again");
    this.selection = el("div", { class: "grid-selection", hidden: true }, this.detail, clear);
    this.view = new GridView(label, {
      count: () => this.rows.length,
      row: (index) => this.rows[index],
      isSelected: (index) => this.rows[index] === this.selected,
      isFound: (index) => this.found.has(this.rows[index]),
      select: (index) => this.select(this.rows[index]),
      clear: () => this.select(null),
      setOpen: (index, open, deep) => this.setOpen(this.rows[index], open, deep),
      sort: (column) => this.sortBy(column),
      copy: () => this.copy(),
    }, pageRows);
    this.view.afterName = (row, name) => {
      const [module, line] = ["module", "place"].map((key) => row.cells[this.view.columns.findIndex((column) => column.key === key)]);
      return sourceLink(this.pageStore, name, { module: typeof module === "string" ? module : undefined, place: row.detail, line: String(line ?? "") });
    };
    this.element = el("div", {}, this.view.element, this.selection);
    store.watch([`${id}.open`], () => {
      this.tree.rules = new OpenRules(store.get(`${id}.open`));
      if (this.view.columns.length) this.update();
    });
  }

  /**
   * @param {Column[]} columns @param {Row[]} roots
   * @param {string} defaultSort a column's key, after a minus for descending
   * @param {{filters?: HTMLElement[], name?: string}} [options] `name` tells arrangements with the same first heading apart
   */
  setContent(columns, roots, defaultSort, { filters, name = columns[0].label } = {}) {
    this.tree = new RowTree(roots, name);
    this.tree.rules = new OpenRules(this.store.get(`${this.id}.open`));
    this.defaultSort = defaultSort;
    this.view.isTree = roots.some((row) => row.expand);
    this.view.setColumns(columns, filters, defaultSort.replace(/^-/, ""));
    this.view.cursor = -1;
    this.markSelected(null);
  }

  /** Apply the sort order and the tree's filter. @param {number} [first] */
  update(first) {
    const orderOf = (/** @type {string} */ sort) => {
      const column = this.view.columns.findIndex(({ key }) => key === sort.replace(/^-/, ""));
      return column < 0 ? null : { column, descending: sort.startsWith("-") };
    };
    this.tree.order = orderOf(this.store.get(`${this.id}.sort`)) ?? orderOf(this.defaultSort);
    this.rows = this.tree.visibleRows();
    this.view.cursor = this.selected ? this.rows.indexOf(this.selected) : -1;
    // Copy and the buttons must not act on a row that cannot be seen.
    if (this.view.cursor < 0) this.markSelected(null);
    this.view.showOrder(this.tree.order);
    this.view.refresh(first);
    this.onChange();
  }

  /** @param {number} index */
  sortBy(index) {
    const column = this.view.columns[index];
    const descending = this.tree.order?.column === index ? !this.tree.order.descending : isNumeric(column);
    this.store.set({ [`${this.id}.sort`]: (descending ? "-" : "") + column.key });
  }

  /** @param {Row | null} row */
  markSelected(row) {
    this.selected = row;
    this.selection.hidden = !row;
    this.detail.textContent = row && shorten([row.cells[0], row.detail].filter(Boolean).join(" · "), 3000);
  }

  /** @param {Row | null} row */
  select(row) {
    this.markSelected(row);
    this.view.draw();
    this.onChange();
  }

  /** Select a row, wherever it is hidden. @param {Row} row */
  goTo(row) {
    this.tree.reveal(row);
    this.select(row);
    this.update();
    this.view.show(this.rows.indexOf(row));
  }

  /** @param {Row | null} row null for all @param {boolean} open @param {boolean} deep */
  setOpen(row, open, deep) {
    this.tree.setOpen(row, open, deep);
    this.saveOpenRows();
  }

  /** Put the open rows into the store, also those that a search has opened. */
  saveOpenRows() {
    this.tree.keepRevealed();
    const [key, text] = [`${this.id}.open`, String(this.tree.rules)];
    if (text === this.store.get(key)) this.update();
    else this.store.set({ [key]: text });
  }

  /** @param {Iterable<Row>} rows */
  *exportRows(rows) {
    const { isTree, columns } = this.view;
    yield [...(isTree ? ["Depth"] : []), ...columns.map(csvHeading)];
    for (const row of rows) yield isTree ? [row.depth ?? 0, ...row.cells] : row.cells;
  }

  /** The selected row with its open rows, or else all that are shown. */
  copy() {
    const rows = this.selected ? this.tree.walk((row) => row.open ?? false, [this.selected]) : this.rows;
    copyToClipboard(toCsv(this.exportRows(rows), "\t"));
  }

  /** @param {() => string} name of the file */
  exportButtons(name) {
    const save = () => downloadCsv(name(), toCsv(this.exportRows(this.tree.keptRows())));
    return el(
      "span",
      { class: "cluster push" },
      button("Copy", () => this.copy(), "Copy the selected row, or all rows that are shown"),
      button("CSV", save, "Export the rows that pass the filters, collapsed ones too"),
    );
  }
}

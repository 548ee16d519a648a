// A sortable flat or tree table whose settings live in the store, under `id.`.

import { csvHeading, toCsv } from "../csv.js";
import { button, el } from "../dom.js";
import { isNumeric, shorten } from "../format.js";
import { copyToClipboard, downloadCsv } from "../output.js";
import { sourceLink } from "../source/link.js";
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
    this.detail = el("p", { class: "grid-detail note" });
    this.view = new GridView(label, {
      count: () => this.rows.length,
      row: (index) => this.rows[index],
      isSelected: (index) => this.rows[index] === this.selected,
      isFound: (index) => this.found.has(this.rows[index]),
      select: (index) => this.select(this.rows[index]),
      setOpen: (index, open, deep) => this.setOpen(this.rows[index], open, deep),
      sort: (column) => this.sortBy(column),
      copy: () => this.copy(),
    }, pageRows);
    this.view.afterName = (row, name) => {
      const module = row.cells[this.view.columns.findIndex(({ key }) => key === "module")];
      return sourceLink(store, name, { module: typeof module === "string" ? module : undefined, place: row.detail });
    };
    this.element = el("div", {}, this.view.element, this.detail);
  }

  /**
   * @param {Column[]} columns @param {Row[]} roots
   * @param {string} defaultSort a column's key, after a minus for descending
   * @param {HTMLElement[] | null} [filters]
   */
  setContent(columns, roots, defaultSort, filters) {
    this.tree = new RowTree(roots);
    this.defaultSort = defaultSort;
    this.view.isTree = roots.some((row) => row.expand);
    this.view.setColumns(columns, filters);
    this.view.cursor = -1;
    this.selected = null;
    this.detail.textContent = "";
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

  /** @param {Row} row */
  select(row) {
    this.selected = row;
    this.detail.textContent = shorten([row.cells[0], row.detail].filter(Boolean).join(" · "), 3000);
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
    if (row && !deep) row.open = open;
    else this.tree.setOpen(open, row ? [row] : undefined);
    this.update();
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
    const save = () => downloadCsv(name(), toCsv(this.exportRows(this.tree.allRows())));
    return el(
      "span",
      { class: "cluster push" },
      button("Copy", () => this.copy(), "Copy the selected row, or all rows that are shown"),
      button("CSV", save, "Export all rows, hidden ones too"),
    );
  }
}

// A table that draws only the rows on screen, so that its cost does not grow with its length.

import { el, queryAll, swatch } from "../dom.js";
import { NOT_RECORDED, formatValue, isNumeric, shorten } from "../format.js";
import { signalMoreColumns } from "../overflow.js";

/** @typedef {import("./rows.js").Row} Row */
/**
 * @typedef {object} GridSource
 * @property {() => number} count
 * @property {(index: number) => Row} row
 * @property {(index: number) => boolean} isSelected
 * @property {(index: number) => boolean} isFound
 * @property {(index: number, keys: {shiftKey: boolean, ctrlKey: boolean, metaKey: boolean}) => void} select
 * @property {(index: number, open: boolean, deep: boolean) => void} setOpen
 * @property {(column: number) => void} sort
 * @property {() => void} copy
 * @property {() => void} [clear] the selection
 * @property {(index: number) => void} [activate]
 */

export const ROW_HEIGHT = 26;
// Near the browsers' limit on element height. Longer tables scroll by less than ROW_HEIGHT a row.
const MAX_SCROLL_HEIGHT = 8e6;
// As in the stylesheet.
const PHONE = "(max-width: 760px)";
const MAX_INDENTS = 22;
// The end of a name stays in view when its column is too narrow for it.
const NAME_TAIL_LENGTH = 10;

/** The stylesheet has a width for each of these, which depends on the screen. @param {Column} column */
function widthClass(column) {
  if (isNumeric(column)) return column.bar ? "bar" : "number";
  return column.kind === "word" || column.kind === "level" ? column.kind : "flexible";
}

/** @param {Column} column */
function cssWidth(column) {
  return column.width ? `${column.width}px` : `var(--${widthClass(column)}-column)`;
}

/** The position of the column that names the rows. @param {Column[]} columns */
function leadColumn(columns) {
  return Math.max(0, columns.findIndex((column) => column.kind === "name"));
}

/** The positions of the main figure and of the one beside it, which is usually its share. @param {Column[]} columns @param {string} mainKey */
function mainColumns(columns, mainKey) {
  const figures = [...columns.keys()].filter((at) => at !== leadColumn(columns) && isNumeric(columns[at]));
  const main = figures.find((at) => columns[at].key === mainKey) ?? figures.find((at) => columns[at].kind !== "count" || columns[at + 1]?.bar) ?? figures[0];
  return figures.filter((at) => at >= main).slice(0, 2);
}

/** @param {string} name */
function splitNameTail(name) {
  const characters = [...name];
  const tail = characters.length > 2 * NAME_TAIL_LENGTH ? characters.splice(-NAME_TAIL_LENGTH).join("") : "";
  return [el("span", { class: "head" }, characters.join("")), tail && el("span", { class: "tail" }, tail)];
}

export class GridView {
  /** @param {string} label @param {GridSource} source @param {number} [pageRows] */
  constructor(label, source, pageRows = 16) {
    this.source = source;
    this.pageRows = pageRows;
    /** @type {Column[]} */
    this.columns = [];
    /** The positions of the columns from left to right. @type {number[]} */
    this.layout = [];
    /** @type {number[]} */
    this.main = [];
    /** @type {HTMLElement[] | null} */
    this.filters = null;
    /** @type {{column: number, descending: boolean} | null} */
    this.order = null;
    /** @type {(value: number, column: Column) => string} */
    this.format = (value, column) => formatValue(value, column.kind);
    /** Returns the element shown after a row's name. @type {(row: Row, name: string) => HTMLElement | null} */
    this.afterName = () => null;
    this.isTree = false;
    this.first = 0;
    // The row that the keyboard acts on.
    this.cursor = -1;
    this.head = el("thead");
    this.body = el("tbody");
    this.table = el("table", { class: "data", role: "treegrid", "aria-label": label }, this.head, this.body);
    this.spacer = el("div");
    this.element = el("div", { class: "grid-view", tabindex: 0, role: "group", "aria-label": label }, this.table, this.spacer);
    this.element.addEventListener("scroll", () => this.onScroll());
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    this.body.addEventListener("click", (event) => this.onClick(event));
    new ResizeObserver(() => this.fitHeight()).observe(this.table);
    this.markOverflow = signalMoreColumns(this.element);
    this.phone = matchMedia(PHONE);
    this.phone.addEventListener("change", () => {
      if (!this.columns.length) return;
      this.drawHead();
      this.refresh();
    });
  }

  /** @param {Column[]} columns @param {HTMLElement[] | null} [filters] an input for each column @param {string} [mainKey] of the column that matters most */
  setColumns(columns, filters = null, mainKey = "") {
    this.columns = columns;
    this.filters = filters;
    this.main = mainColumns(columns, mainKey);
    this.drawHead();
  }

  /** A phone has room only for the name and the main figures, so these come first there. */
  drawHead() {
    const { columns, filters, main } = this;
    const [lead, isPhone] = [leadColumn(columns), this.phone.matches];
    this.layout = [...new Set([...(isPhone ? [lead, ...main] : []), ...columns.keys()])];
    const widths = columns.map(cssWidth);
    if (isPhone && !isNumeric(columns[lead])) widths[lead] = `clamp(110px, ${["100cqw - var(--peek)", ...main.map((at) => widths[at])].join(" - ")}, 280px)`;
    const headings = this.layout.map((index) => {
      const column = columns[index];
      const sorter = el("button", { type: "button" }, column.label);
      sorter.addEventListener("click", () => this.source.sort(index));
      const attributes = { scope: "col", title: column.help, style: (isPhone || widthClass(column) !== "flexible") && `width:${widths[index]}` };
      return el("th", { ...attributes, class: isNumeric(column) && "number" }, sorter);
    });
    this.head.replaceChildren(el("tr", {}, ...headings));
    if (filters) this.head.append(el("tr", { class: "filters" }, ...this.layout.map((index) => el("th", {}, filters[index]))));
    this.table.style.minWidth = `calc(${widths.join(" + ")})`;
    this.showOrder(this.order);
    requestAnimationFrame(this.markOverflow);
  }

  /** @param {{column: number, descending: boolean} | null} order */
  showOrder(order) {
    this.order = order;
    [...this.head.rows[0].cells].forEach((heading, at) => {
      if (this.layout[at] !== order?.column) heading.removeAttribute("aria-sort");
      else heading.setAttribute("aria-sort", order.descending ? "descending" : "ascending");
    });
  }

  get maxFirstRow() {
    return Math.max(0, this.source.count() - this.pageRows);
  }

  get pixelsPerRow() {
    return Math.min(ROW_HEIGHT, MAX_SCROLL_HEIGHT / Math.max(1, this.maxFirstRow));
  }

  fitHeight() {
    const frame = this.element.offsetHeight - this.element.clientHeight;
    if (this.table.offsetHeight) this.element.style.height = `${this.table.offsetHeight + frame}px`;
  }

  onScroll() {
    const first = Math.min(this.maxFirstRow, Math.round(this.element.scrollTop / this.pixelsPerRow));
    if (first === this.first) return;
    this.first = first;
    this.draw();
  }

  /** Draw again after the rows have changed. @param {number} [first] */
  refresh(first = this.first) {
    this.first = Math.max(0, Math.min(first, this.maxFirstRow));
    this.spacer.style.height = `${Math.ceil(this.maxFirstRow * this.pixelsPerRow)}px`;
    this.draw();
    this.fitHeight();
    this.element.scrollTop = this.first * this.pixelsPerRow;
  }

  /** Put the cursor on a row, and that row on screen. @param {number} index */
  show(index) {
    this.cursor = index;
    const step = index === this.first + this.pageRows ? this.first + 1 : index === this.first - 1 ? index : null;
    const onScreen = index >= this.first && index < this.first + this.pageRows;
    this.refresh(onScreen ? this.first : (step ?? index - Math.floor(this.pageRows / 2)));
  }

  draw() {
    const count = this.source.count();
    const length = Math.min(this.pageRows, count - this.first);
    const rows = Array.from({ length }, (_, offset) => this.drawRow(this.first + offset));
    const empty = el("tr", {}, el("td", { colspan: this.columns.length, class: "note" }, "No rows"));
    this.body.replaceChildren(...(count ? rows : [empty]));
    this.table.setAttribute("aria-rowcount", String(count));
  }

  /** @param {number} index */
  drawRow(index) {
    const row = this.source.row(index);
    const attributes = {
      "data-index": index,
      class: this.source.isFound(index) && "found",
      "aria-selected": String(this.source.isSelected(index)),
      "aria-level": (row.depth ?? 0) + 1,
      "aria-expanded": row.expand ? String(row.open ?? false) : null,
    };
    const lead = leadColumn(this.columns);
    const cells = this.layout.map((position) => {
      const column = this.columns[position];
      return position === lead && !isNumeric(column) ? this.drawNameCell(row, position) : this.drawCell(row.cells[position], column);
    });
    return el("tr", attributes, ...cells);
  }

  /** @param {Row} row @param {number} position */
  drawNameCell(row, position) {
    const name = String(row.cells[position] ?? NOT_RECORDED);
    const depth = row.depth ?? 0;
    const content = el(
      "div",
      { class: "lead", style: `padding-left:calc(${Math.min(depth, MAX_INDENTS)} * var(--indent))` },
      depth > MAX_INDENTS && el("span", { class: "count", title: "Depth" }, `${depth + 1}\u00a0`),
      this.isTree && el("span", { class: "twisty" }, row.expand ? (row.open ? "▾" : "▸") : ""),
      row.colour ? swatch(row.colour) : null,
      ...splitNameTail(row.label || shorten(name, 200)),
      this.afterName(row, name),
    );
    return el("td", { title: shorten(name, 2000) }, content);
  }

  /** @param {CellValue} value @param {Column} column */
  drawCell(value, column) {
    const kind = isNumeric(column) ? "number" : column.kind;
    if (value === null) return el("td", { class: kind, title: "Not recorded" }, NOT_RECORDED);
    if (typeof value === "string" || !isNumeric(column)) {
      const text = shorten(String(value), 2000);
      return el("td", { class: kind === "level" ? `level-${text}` : kind, title: text }, text);
    }
    const bar = column.bar && el("span", { class: "bar" }, el("span", { style: `width:${Math.min(1, value) * 100}%` }));
    return el("td", { class: kind }, this.format(value, column), bar);
  }

  /** @param {MouseEvent} event */
  onClick(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const index = Number(target.closest("tr")?.dataset.index ?? NaN);
    if (Number.isNaN(index) || target.closest("a")) return;
    const isPlain = event.detail < 2 && !event.shiftKey && !event.ctrlKey && !event.metaKey && !target.matches(".twisty");
    if (isPlain && this.source.clear && index === this.cursor && this.source.isSelected(index)) return this.source.clear();
    this.cursor = index;
    this.source.select(index, event);
    // Rows are drawn anew on the first click, so no dblclick event would reach them.
    if (target.matches(".twisty")) this.source.setOpen(index, !this.source.row(index).open, event.shiftKey);
    else if (event.detail === 2) this.activate(index);
  }

  /** @param {number} index */
  activate(index) {
    if (this.source.activate) this.source.activate(index);
    else this.source.setOpen(index, !this.source.row(index).open, false);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const count = this.source.count();
    if (event.target !== this.element || !count) return;
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: this.pageRows, PageUp: -this.pageRows, End: count, Home: -count };
    const onRow = this.cursor >= 0 && this.cursor < count;
    if (event.key in moves) {
      const index = Math.max(0, Math.min(count - 1, this.cursor + moves[event.key]));
      this.source.select(index, event);
      this.show(index);
    } else if (onRow && (event.key === "ArrowRight" || event.key === "ArrowLeft")) {
      this.source.setOpen(this.cursor, event.key === "ArrowRight", event.shiftKey);
    } else if (onRow && event.key === "Enter") {
      this.activate(this.cursor);
    } else if (event.key === "Escape" && this.source.clear) {
      this.source.clear();
    } else if (onRow && event.key === "s" && !event.ctrlKey && !event.metaKey) {
      queryAll(this.body, `[data-index="${this.cursor}"] .source-link`)[0]?.click();
    } else if (event.key === "c" && (event.ctrlKey || event.metaKey) && !String(getSelection())) {
      this.source.copy();
    } else {
      return;
    }
    event.preventDefault();
  }
}

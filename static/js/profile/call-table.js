// The table half of the function view: top-down, bottom-up and flat.

import { checkbox, field, matchStepper, searchBox, selector, tabs, textInput } from "../controls.js";
import { button, el, toolbar } from "../dom.js";
import { Table } from "../grid/table.js";
import { textMatcher } from "../search.js";

/** @typedef {import("../grid/rows.js").Row} Row */
/** @typedef {import("./call-trees.js").CallNode} CallNode */

/** @type {ControlData} */
const VIEW_CONTROL = { key: "tree", label: "Table", options: [["top-down", "Top-down"], ["bottom-up", "Bottom-up"], ["flat", "Flat"]], default: "top-down" };
/** @type {ControlData} */
const SEARCH_IN = { key: "tree.in", label: "in", options: [["name", "symbol"], ["module", "module"], ["both", "both"]], default: "name" };
/** @type {ControlData} */
const DECIMALS = {
  key: "tree.decimals",
  label: "Decimals",
  options: ["auto", "0", "1", "2", "3", "4", "6"].map((value) => [value, value]),
  default: "auto",
};
// The top-down table starts with its hottest path open, down to this share of the whole.
const MIN_EXPANDED_SHARE = 0.15;
const MAX_EXPANDED_DEPTH = 10;

export const FILTER_KEYS = ["tree.search", "tree.case", "tree.in", "tree.hide", "tree.sort", "tree.decimals"];

export class CallTable {
  /** @param {import("./profile.js").Profile} profile @param {() => import("./functions.js").Trees} trees */
  constructor(profile, trees) {
    const { store } = profile;
    this.profile = profile;
    this.trees = trees;
    const table = (this.table = new Table(store, "tree", "Call tree"));
    table.pageStore = profile.pageStore;
    /** @type {Row[]} */
    this.matches = [];
    this.position = -1;
    const search = searchBox(store, "tree.search", "Find");
    // Without its text, the URL would no longer lead to the rows that the search has opened.
    search.addEventListener("input", () => search.value || table.saveOpenRows());
    this.stepper = matchStepper(search, (by) => this.step(by));

    const whole = [button("Expand all", () => table.setOpen(null, true, true)), button("Collapse all", () => table.setOpen(null, false, true))];
    const subtree = [
      button("Expand subtree", () => table.setOpen(table.selected, true, true), "Everything below the selected row (Shift+→)"),
      button("Collapse subtree", () => table.setOpen(table.selected, false, true), "Everything below the selected row (Shift+←)"),
    ];
    table.onChange = () => {
      for (const node of whole) node.disabled = !table.view.isTree;
      for (const node of subtree) node.disabled = !table.selected?.expand;
    };
    const threshold = field("Hide under", textInput(store, "tree.hide", { type: "number", min: 0, max: 100, step: "any", placeholder: 0 }));
    threshold.append("%");
    const exports = table.exportButtons(() => store.choice(VIEW_CONTROL));
    this.element = el(
      "div",
      { class: "part" },
      toolbar(tabs(store, VIEW_CONTROL), this.stepper.element, profile.hasModules && selector(store, SEARCH_IN), checkbox(store, "tree.case", "Match case")),
      toolbar(el("span", { class: "cluster" }, ...whole, ...subtree), threshold, selector(store, DECIMALS), exports),
      table.element,
    );
  }

  rebuild() {
    const { profile } = this;
    const trees = this.trees();
    const view = profile.store.choice(VIEW_CONTROL);
    const columns = profile.columns(view === "flat" ? trees.metric.flat : trees.metric.paths).filter(({ key }) => view !== "bottom-up" || !key.startsWith("total"));
    /** @param {CallNode} node @returns {Row} */
    const rowOf = (node) => ({
      ...profile.row(columns, node.fn, node, trees.whole),
      key: String(node.fn),
      expand: node.isLeaf ? null : () => node.children().map(rowOf),
    });
    if (view === "flat") {
      const rows = Array.from(trees.flat, ([fn, values]) => profile.row(columns, fn, values, trees.whole));
      this.table.setContent(columns, rows, "-self");
    } else if (view === "bottom-up") {
      this.table.setContent(columns, trees.bottomUp.children().map(rowOf), "-self", { name: view });
    } else {
      this.table.setContent(columns, trees.topDown.children().map(rowOf), "-total", { name: view });
      let [row, node] = [this.table.tree.roots[0], trees.topDown.children()[0]];
      while (node && node.total >= MIN_EXPANDED_SHARE * trees.whole && (row.depth ?? 0) < MAX_EXPANDED_DEPTH) {
        row.startsOpen = true;
        [row, node] = [this.table.tree.childrenOf(row)[0], node.children()[0]];
      }
    }
    this.filter();
  }

  filter() {
    const { store } = this.profile;
    const { tree, view } = this.table;
    const position = (/** @type {string} */ key) => view.columns.findIndex((column) => column.key === key);
    const share = position(store.choice(VIEW_CONTROL) === "top-down" ? "totalShare" : "selfShare");
    const minShare = Number(store.get("tree.hide")) / 100 || 0;
    // A row that stands exactly at the threshold stays, however its sum was rounded.
    tree.keep = (row) => Number(row.cells[share]) >= minShare * (1 - 1e-9);
    const decimals = store.choice(DECIMALS);
    view.format = (value, column) => this.profile.format(value, column.kind, decimals === "auto" ? null : Number(decimals));
    this.table.update(0);

    const matchesText = textMatcher(store.get("tree.search"), { matchCase: store.get("tree.case") === "1" });
    const where = store.choice(SEARCH_IN);
    const searched = (where === "both" ? ["name", "module"] : [where]).map(position);
    const texts = (/** @type {Row} */ { cells, label }) => searched.flatMap((index) => (index === 0 && label ? [cells[0], label] : [cells[index] ?? ""]));
    this.matches = matchesText ? tree.keptRows().filter((row) => texts(row).some((text) => matchesText(String(text)))) : [];
    this.table.found = new Set(this.matches);
    this.position = -1;
    this.step(1);
  }

  /** @param {number} by */
  step(by) {
    const count = this.matches.length;
    if (count) this.table.goTo(this.matches[(this.position = (this.position + by + count) % count)]);
    else this.table.view.draw();
    this.stepper.show(this.position, count);
  }
}

// The graph half of the function view: flame or icicle, search, zoom and copying.

import { searchBox, tabs } from "../controls.js";
import { button, definitionList, el, swatch, toolbar } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { copyToClipboard } from "../output.js";
import { textMatcher } from "../search.js";
import { sourceButton } from "../source/link.js";
import { ROOT, matchedShare, nodeAt, pathTo } from "./call-trees.js";
import { FlameCanvas } from "./flame-canvas.js";
import { nodeAtInEitherView } from "./my-code.js";

/** @typedef {import("./call-trees.js").CallNode} CallNode */
/** @typedef {import("./functions.js").Trees} Trees */

/** @type {ControlData} */
const GRAPH_CONTROL = { key: "graph", label: "Graph", options: [["flame", "Flame graph"], ["icicle", "Inverted icicle"]], default: "flame", resets: ["zoom"] };
const ROOT_COLOUR = "#d5d9e0";
const MAX_LEGEND_ENTRIES = 10;

export class FlameView {
  /** @param {import("./profile.js").Profile} profile @param {() => Trees} trees */
  constructor(profile, trees) {
    const { store } = profile;
    this.profile = profile;
    this.trees = trees;
    this.fn = ROOT;
    const { name, module } = profile.data.functions;
    this.canvas = new FlameCanvas({
      label: ({ fn, width }) => (fn === ROOT ? `all: ${profile.format(width, profile.metric.unit)}` : profile.label(fn)),
      colour: ({ fn }) => (fn === ROOT ? ROOT_COLOUR : profile.boxColour(fn)),
      describe: (node) => this.describe(node),
      choose: (node) => this.choose(node),
      zoom: (node) => store.set({ zoom: node ? pathTo(node).join(".") : "" }),
    });
    this.matched = el("span", { class: "count", role: "status" });
    // A keyboard and a finger get no tooltip. Below the graph, a second line moves no box.
    this.chosen = el("p", { class: "flame-chosen", role: "status" });
    this.legend = el("p", { class: "legend" });
    this.reset = button("Reset zoom", () => store.set({ zoom: "" }));
    this.copyName = button("Copy name", () => copyToClipboard(name[this.fn]));
    this.copyModule = button("Copy module", () => copyToClipboard(module[this.fn]));
    this.source = el("span");
    const actions = el("span", { class: "cluster push" }, this.source, this.copyName, this.copyModule, this.reset);
    this.element = el(
      "div",
      {},
      toolbar(tabs(store, GRAPH_CONTROL), searchBox(store, "flame", "Highlight"), this.matched, actions),
      this.canvas.element,
      this.chosen,
      this.legend,
    );
  }

  get isIcicle() {
    return this.profile.store.choice(GRAPH_CONTROL) === "icicle";
  }

  update() {
    const { store, data } = this.profile;
    const trees = this.trees();
    const zoom = store.get("zoom").split(".").filter(Boolean).map(Number);
    const root = this.isIcicle ? trees.bottomUp : trees.topDown;
    const focus = data.codeView && !this.isIcicle ? nodeAtInEitherView(root, zoom, data.functions.owner) : nodeAt(root, zoom);
    const matchesText = textMatcher(store.get("flame"));
    const { name, label, module } = data.functions;
    const hits = matchesText && name.map((text, fn) => matchesText(text) || matchesText(label[fn]) || matchesText(module[fn]));
    this.canvas.matches = hits && (({ fn }) => hits[fn] ?? false);
    this.matched.textContent = hits ? this.describeMatches(hits) : "";
    this.canvas.show(focus, this.isIcicle);
    this.reset.disabled = focus.fn === ROOT;
    this.choose(focus);

    const entries = this.profile.legend.slice(0, MAX_LEGEND_ENTRIES);
    this.legend.replaceChildren(...entries.map(([label, colour]) => el("span", {}, swatch(colour ?? ROOT_COLOUR), shorten(label, 40))), this.canvas.hint);
  }

  /** Says so if the search would find more in what is folded. @param {boolean[]} hits by function */
  describeMatches(hits) {
    const { topDown, allCode } = this.trees();
    const [shown, all] = [topDown, allCode].map((root) => formatValue(matchedShare(root, (fn) => hits[fn]), "share"));
    return shown === all ? `${shown} matched` : `${shown} matched, ${all} in all code`;
  }

  /** @param {CallNode} node */
  choose(node) {
    this.fn = node.fn;
    if (node.fn === ROOT) this.chosen.replaceChildren(el("span", { class: "note" }, "Click a box to zoom in"));
    else this.chosen.replaceChildren(el("strong", {}, this.profile.label(node.fn)), ...this.valuesOf(node).map(([key, value]) => el("span", {}, el("span", { class: "note" }, key), ` ${value}`)));
    const { pageStore, data } = this.profile;
    this.source.replaceChildren((node.fn !== ROOT && sourceButton(pageStore, data.functions.name[node.fn], { module: data.functions.module[node.fn], place: this.profile.location(node.fn) })) || "");
    this.copyName.disabled = node.fn === ROOT;
    this.copyModule.disabled = !this.profile.data.functions.module[node.fn];
  }

  /** @param {number} value */
  formatAmount(value) {
    return `${this.profile.format(value, this.profile.metric.unit)} (${formatValue(value / this.trees().whole, "share")})`;
  }

  /** @param {CallNode} node */
  describe(node) {
    if (node.fn === ROOT) return [el("strong", {}, "all"), definitionList([["Total", this.formatAmount(this.trees().whole)]])];
    return [el("strong", {}, shorten(this.profile.data.functions.name[node.fn], 400)), definitionList(this.valuesOf(node))];
  }

  /** @param {CallNode} node */
  valuesOf({ fn, self, total, calls, parent }) {
    const { module, owner } = this.profile.data.functions;
    /** @type {[string, string][]} */
    const values = this.isIcicle
      ? [[parent?.parent ? "Self, through here" : "Self", this.formatAmount(self)]]
      : [["Total", this.formatAmount(total)], ["Self", this.formatAmount(self)]];
    if (calls !== null) values.push([this.profile.callsLabel, formatValue(calls, "count")]);
    if (module[fn]) values.push(["Module", this.profile.location(fn) || module[fn]]);
    if (this.profile.data.showsOwners && owner[fn]) values.push(["Owner", owner[fn] + (this.profile.isEntryPoint(fn) ? ", with all that runs inside" : "")]);
    return values;
  }
}

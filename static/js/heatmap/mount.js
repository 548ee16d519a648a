// The communication heatmap, with its controls and the panes beside it.

import { field, selector, tabs, textInput } from "../controls.js";
import { button, el, onWidthChange, toolbar } from "../dom.js";
import { shorten } from "../format.js";
import { onThemeChange } from "../theme.js";
import { HeatmapCanvas } from "./canvas.js";
import { communicatorList } from "./communicators.js";
import { detailsPane } from "./details.js";
import { listenToKeys, listenToPointer } from "./input.js";
import { HeatmapView, KEYS, LEVEL_CONTROL, RESET_VIEW, SCALE_CONTROL, kindControl, measureControl } from "./view.js";

// Cells stay a few pixels wide, so that a single pair among thousands of ranks shows.
const MAX_BINS = 128;
const HINT = "Drag to zoom, click for details. Arrows and Shift select, Enter, + and − zoom, 0 resets.";

/** @param {HeatmapView} view @param {boolean} isLog */
function caption({ traffic, measure, rows, columns }, isLog) {
  const { noun, level, isEstimate, data } = traffic;
  const [down, across] = [rows, columns].map((axis) => axis.width * level.block);
  return [
    `${measure.label} between ${noun}s${isLog ? ", on a logarithmic scale" : ""}.`,
    down * across > 1 && `A cell holds ${down} by ${across} ${noun}s.`,
    level.block > 1 && `So many pairs communicate that the page keeps only blocks of ${level.block} ${noun}s; the JSON output has every point-to-point pair.`,
    isEstimate && "An estimate: each rank's bytes are spread over the ranks that they reach.",
    noun === "node" && data.nodeOfRank.includes(-1) && "Ranks whose node is unknown are left out.",
  ].filter(Boolean).join(" ");
}

/** @param {HTMLElement} node @param {import("../store.js").Store} store @param {PageData} page */
export function mountHeatmap(node, store, { traffic }) {
  if (!traffic) return;
  const data = traffic;
  const map = new HeatmapCanvas();
  let view = new HeatmapView(store, data, MAX_BINS);

  const levels = data.node && tabs(store, LEVEL_CONTROL);
  // A zoom or selection in ranks does not apply to nodes.
  levels?.addEventListener("click", () => store.set(RESET_VIEW));
  const measures = data.kinds.map((kind) => selector(store, measureControl(kind)));
  const spans = [KEYS.senders, KEYS.receivers].map((key) => textInput(store, key, { class: "map-span", spellcheck: "false", title: "A rank, or a span such as 0-63" }));
  const spanFields = el("span", { class: "cluster" }, field("Senders", spans[0]), field("Receivers", spans[1]));
  const [zoomIn, zoomOut] = [button("Zoom in", () => view.zoom(0.5)), button("Zoom out", () => view.zoom(2))];
  const reset = button("Show all", () => store.set({ ...RESET_VIEW, [KEYS.communicator]: "" }));
  const [heading, note] = [el("h3"), el("figcaption")];
  const pane = el("div", { class: "map-details", "aria-live": "polite" });
  node.replaceChildren(
    toolbar(levels, selector(store, kindControl(data)), ...measures, selector(store, SCALE_CONTROL)),
    toolbar(el("span", { class: "cluster" }, zoomIn, zoomOut, reset), spanFields),
    el("div", { class: "map" }, el("figure", {}, heading, map.element, note, el("p", { class: "note map-hint" }, HINT)), el("div", {}, pane, communicatorList(store, data))),
  );
  map.cells.setAttribute("aria-label", `Heatmap. ${HINT}`);

  function draw() {
    if (!map.element.clientWidth) return;
    note.textContent = caption(view, map.draw(view, store.choice(SCALE_CONTROL)).isLog);
    map.canvas.setAttribute("aria-label", note.textContent);
    map.mark(view.selection);
  }

  function showDetails() {
    // The focused button is about to be removed.
    if (pane.contains(document.activeElement)) map.cells.focus({ preventScroll: true });
    pane.replaceChildren(...detailsPane(view));
    map.mark(view.selection);
  }

  function update() {
    view = new HeatmapView(store, data, MAX_BINS);
    const { rows, columns, traffic: { kind, noun }, communicator } = view;
    heading.textContent = kind.label + (communicator < 0 ? "" : ` on ${shorten(data.communicators[communicator].name, 60)}`);
    measures.forEach((one, index) => {
      if (one) one.hidden = data.kinds[index] !== kind;
    });
    spanFields.hidden = noun !== "rank";
    [rows, columns].forEach((axis, index) => {
      spans[index].placeholder = axis.span().join("-");
      spans[index].setAttribute("aria-invalid", String(Boolean(spans[index].value.trim()) && !axis.isLimited));
    });
    zoomIn.disabled = rows.places.length * columns.places.length === 1;
    zoomOut.disabled = rows.isWhole && columns.isWhole;
    reset.disabled = zoomOut.disabled && communicator < 0;
    draw();
    showDetails();
  }

  store.watch(Object.values(KEYS).filter((key) => key !== KEYS.selection), update);
  store.watch([KEYS.selection], showDetails);
  listenToPointer(map, () => view);
  listenToKeys(map, () => view);
  onThemeChange(draw);
  onWidthChange(map.element, draw);
}

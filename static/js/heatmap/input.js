// The pointer and the keys on the heatmap.

import { definitionList, el } from "../dom.js";
import { hideTooltip, showTooltip } from "../output.js";
import { clamp } from "./axis.js";
import { areaName, describeArea } from "./details.js";
import { emptySums } from "./traffic.js";
import { KEYS, RESET_VIEW } from "./view.js";

/** @typedef {import("./view.js").HeatmapView} HeatmapView */
/** @typedef {import("./view.js").Cell} Cell */
/** @typedef {import("./canvas.js").HeatmapCanvas} HeatmapCanvas */

// A pointer that moves less is a click.
const MIN_DRAG_PIXELS = 5;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** @param {HeatmapCanvas} map @param {() => HeatmapView} current */
export function listenToPointer(map, current) {
  /** @type {PointerEvent | null} */
  let pressed = null;
  const dragStart = (/** @type {PointerEvent} */ event) =>
    pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) >= MIN_DRAG_PIXELS ? map.cellAt(pressed) : null;

  map.cells.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pressed = event;
    map.cells.setPointerCapture(event.pointerId);
  });
  map.cells.addEventListener("pointermove", (event) => {
    const [view, from, cell] = [current(), dragStart(event), map.cellAt(event)];
    if (from) map.mark({ rows: [from.row, cell.row], columns: [from.column, cell.column] });
    const area = view.area(from ?? cell, cell);
    const sums = view.sums.get(cell.row * view.columns.bins + cell.column) ?? emptySums();
    showTooltip(event, el("strong", {}, areaName(view.traffic, ...area)), ...(from ? [] : [definitionList(describeArea(view, sums, ...area))]));
  });
  map.cells.addEventListener("pointerup", (event) => {
    const [view, from, cell] = [current(), dragStart(event), map.cellAt(event)];
    if (from) view.show(...view.area(from, cell));
    else if (pressed) view.select(...view.area(cell, cell));
    release();
  });
  function release() {
    pressed = null;
    hideTooltip();
    map.mark(current().selection);
  }
  map.cells.addEventListener("pointercancel", release);
  map.cells.addEventListener("pointerleave", hideTooltip);
  map.cells.addEventListener("dblclick", (event) => current().zoom(0.5, map.cellAt(event)));
}

/** @param {HeatmapCanvas} map @param {() => HeatmapView} current */
export function listenToKeys(map, current) {
  /** @param {HeatmapView} view @param {[number, number]} by @param {boolean} extend */
  function move(view, [down, across], extend) {
    const { selection, rows, columns } = view;
    if (!selection) return view.select(rows.span(0, 0), columns.span(0, 0));
    const first = { row: selection.rows[0], column: selection.columns[0] };
    const last = { row: clamp(selection.rows[1] + down, 0, rows.bins - 1), column: clamp(selection.columns[1] + across, 0, columns.bins - 1) };
    view.select(...view.area(extend ? first : last, last));
  }

  map.cells.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const view = current();
    const { selection, store } = view;
    if (event.key in ARROWS) move(view, ARROWS[event.key], event.shiftKey);
    else if (event.key === "Enter" && selection) view.show(selection.senders, selection.receivers);
    else if (event.key === "+" || event.key === "=") view.zoom(0.5);
    else if (event.key === "-") view.zoom(2);
    else if (event.key === "Escape" && selection) store.set({ [KEYS.selection]: "" });
    else if (event.key === "Escape" || event.key === "0") store.set(RESET_VIEW);
    else return;
    event.preventDefault();
  });
}

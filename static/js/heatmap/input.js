// The pointer and the keys on the heatmap.

import { el, pairs } from "../dom.js";
import { hideTooltip, showTooltip } from "../output.js";
import { clamp } from "./axis.js";
import { areaName, describe } from "./details.js";
import { noSums } from "./traffic.js";
import { KEYS, WHOLE } from "./view.js";

/** @typedef {import("./view.js").View} View */
/** @typedef {import("./view.js").Cell} Cell */
/** @typedef {import("./canvas.js").MapCanvas} MapCanvas */

// A pointer that moves less is a click.
const SHORTEST_DRAG = 5;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** @param {MapCanvas} map @param {() => View} current */
export function followPointer(map, current) {
  /** @type {PointerEvent | null} */
  let pressed = null;
  const dragged = (/** @type {PointerEvent} */ event) =>
    pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) >= SHORTEST_DRAG ? map.cellAt(pressed) : null;

  map.cells.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pressed = event;
    map.cells.setPointerCapture(event.pointerId);
  });
  map.cells.addEventListener("pointermove", (event) => {
    const [view, from, cell] = [current(), dragged(event), map.cellAt(event)];
    if (from) map.mark({ rows: [from.row, cell.row], columns: [from.column, cell.column] });
    const area = view.area(from ?? cell, cell);
    const sums = view.sums.get(cell.row * view.columns.bins + cell.column) ?? noSums();
    showTooltip(event, el("strong", {}, areaName(view.traffic, ...area)), ...(from ? [] : [pairs(describe(view, sums, ...area))]));
  });
  map.cells.addEventListener("pointerup", (event) => {
    const [view, from, cell] = [current(), dragged(event), map.cellAt(event)];
    if (from) view.show(...view.area(from, cell));
    else if (pressed) view.pick(...view.area(cell, cell));
    release();
  });
  function release() {
    pressed = null;
    hideTooltip();
    map.mark(current().picked);
  }
  map.cells.addEventListener("pointercancel", release);
  map.cells.addEventListener("pointerleave", hideTooltip);
  map.cells.addEventListener("dblclick", (event) => current().zoom(0.5, map.cellAt(event)));
}

/** @param {MapCanvas} map @param {() => View} current */
export function followKeys(map, current) {
  /** @param {View} view @param {[number, number]} by @param {boolean} extend */
  function move(view, [down, across], extend) {
    const { picked, rows, columns } = view;
    if (!picked) return view.pick(rows.span(0, 0), columns.span(0, 0));
    const first = { row: picked.rows[0], column: picked.columns[0] };
    const last = { row: clamp(picked.rows[1] + down, 0, rows.bins - 1), column: clamp(picked.columns[1] + across, 0, columns.bins - 1) };
    view.pick(...view.area(extend ? first : last, last));
  }

  map.cells.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const view = current();
    const { picked, store } = view;
    if (event.key in ARROWS) move(view, ARROWS[event.key], event.shiftKey);
    else if (event.key === "Enter" && picked) view.show(picked.senders, picked.receivers);
    else if (event.key === "+" || event.key === "=") view.zoom(0.5);
    else if (event.key === "-") view.zoom(2);
    else if (event.key === "Escape" && picked) store.set({ [KEYS.picked]: "" });
    else if (event.key === "Escape" || event.key === "0") store.set(WHOLE);
    else return;
    event.preventDefault();
  });
}

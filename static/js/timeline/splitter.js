// A bar that resizes a pane, by dragging or with the arrow keys.

import { el } from "../dom.js";

const KEY_STEP = 24;

/**
 * The size is kept in the store and shown through a CSS variable of `host`.
 * @param {import("../store.js").Store} store @param {HTMLElement} host
 * @param {{key: string, label: string, axis: "x" | "y", min: number, max: number, measure: () => number}} pane
 */
export function splitter(store, host, { key, label, axis, min, max, measure }) {
  const orientation = axis === "x" ? "vertical" : "horizontal";
  const attributes = { role: "separator", tabindex: 0, "aria-label": label, "aria-orientation": orientation, "aria-valuenow": min };
  const bar = el("div", { class: `tl-splitter ${axis}`, title: `${label}. A double click resets it.`, ...attributes });
  const clampSize = (/** @type {number} */ size) => Math.round(Math.max(min, Math.min(max, size)));
  const show = (/** @type {number} */ size) => {
    host.style.setProperty(`--${key.replace(".", "-")}`, size ? `${clampSize(size)}px` : "");
    bar.setAttribute("aria-valuenow", String(clampSize(size)));
  };
  store.watch([key], () => show(Number(store.get(key))));
  let [from, size] = [0, 0];
  const sizeAt = (/** @type {PointerEvent} */ event) => clampSize(size + event[axis] - from);
  bar.addEventListener("pointerdown", (event) => {
    [from, size] = [event[axis], measure()];
    bar.setPointerCapture(event.pointerId);
  });
  bar.addEventListener("pointermove", (event) => {
    if (bar.hasPointerCapture(event.pointerId)) show(sizeAt(event));
  });
  bar.addEventListener("pointerup", (event) => {
    if (event[axis] !== from) store.set({ [key]: String(sizeAt(event)) });
  });
  bar.addEventListener("dblclick", () => store.set({ [key]: "" }));
  bar.addEventListener("keydown", (event) => {
    const direction = (axis === "x" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (direction < 0) return;
    store.set({ [key]: String(clampSize(measure() + (direction ? KEY_STEP : -KEY_STEP))) });
    event.preventDefault();
    event.stopPropagation();
  });
  return bar;
}

// Form controls that show and change a setting of the store.

import { button, el } from "./dom.js";
import { formatFlag } from "./store.js";

/** @typedef {import("./store.js").Store} Store */

/** @param {string} label @param {HTMLElement} input */
export function field(label, input) {
  input.setAttribute("aria-label", label);
  return el("label", { class: "field" }, label, input);
}

/** @param {Store} store @param {ControlData} control @param {string} value */
function setChoice(store, control, value) {
  const cleared = value === store.choice(control) ? [] : (control.resets ?? []).map((key) => [key, ""]);
  store.set({ ...Object.fromEntries(cleared), [control.key]: value === control.default && !control.isShared ? "" : value });
}

/** A drop-down for a control, or null if it has fewer than two options. @param {Store} store @param {ControlData} control */
export function selector(store, control) {
  if (control.options.length < 2) return null;
  const select = el("select");
  for (const [value, label] of control.options) select.append(el("option", { value }, label));
  select.addEventListener("change", () => setChoice(store, control, select.value));
  store.watch([control.key], () => (select.value = store.choice(control)));
  return field(control.label, select);
}

/** @param {Store} store @param {ControlData} control */
export function tabs(store, control) {
  const buttons = control.options.map(([value, label]) => {
    const node = button(label, () => setChoice(store, control, value));
    store.watch([control.key], () => node.setAttribute("aria-pressed", String(store.choice(control) === value)));
    return node;
  });
  return el("div", { class: "tabs", role: "group", "aria-label": control.label }, ...buttons);
}

/**
 * @param {Store} store @param {string} key @param {string} label
 * @param {boolean} [defaultValue] its state while the store has none
 */
export function checkbox(store, key, label, defaultValue = false) {
  const input = el("input", { type: "checkbox" });
  input.addEventListener("change", () => store.set({ [key]: input.checked === defaultValue ? "" : formatFlag(input.checked) }));
  store.watch([key], () => (input.checked = store.get(key, formatFlag(defaultValue)) === "1"));
  return el("label", { class: "field" }, input, label);
}

/** @param {Store} store @param {string} key @param {Record<string, string | number>} attributes */
export function textInput(store, key, attributes) {
  const input = el("input", attributes);
  input.addEventListener("input", () => store.set({ [key]: input.value }));
  store.watch([key], () => {
    if (input.value !== store.get(key)) input.value = store.get(key);
  });
  return input;
}

/** @param {Store} store @param {string} key @param {string} label */
export function searchBox(store, key, label) {
  return textInput(store, key, { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
}

/**
 * A match count with previous and next buttons, which Enter and Shift+Enter in the input press too.
 * @param {HTMLInputElement} input @param {(by: number) => void} step
 */
export function matchStepper(input, step) {
  const count = el("span", { class: "count", role: "status" });
  const buttons = [button("↑", () => step(-1), "Previous match"), button("↓", () => step(1), "Next match")];
  for (const node of buttons) node.setAttribute("aria-label", node.title);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
  });
  return {
    element: el("span", { class: "cluster" }, input, ...buttons, count),
    /** @param {number} position from 0, or -1 before the first step @param {number} total */
    show(position, total) {
      const all = total.toLocaleString("en");
      const found = position < 0 ? `${all} found` : `${(position + 1).toLocaleString("en")} of ${all}`;
      count.textContent = !input.value ? "" : total ? found : "No match";
      for (const node of buttons) node.disabled = !total;
    },
  };
}

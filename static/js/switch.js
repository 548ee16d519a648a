// Blocks that a control chooses between. A variant is built when it is first shown.

import { selector, tabs } from "./controls.js";
import { el, toolbar } from "./dom.js";

const MAX_TABS = 4;
const MAX_TAB_CHARACTERS = 44;

/** @param {ControlData} control */
function fitsInTabs({ options }) {
  return options.length > 1 && options.length <= MAX_TABS && options.map(([, label]) => label).join("").length <= MAX_TAB_CHARACTERS;
}

/**
 * @param {HTMLElement} node @param {import("./store.js").Store} store @param {SwitchData} data
 * @param {(root: HTMLElement, blocks: BlocksData) => void} mount
 */
export function mountSwitch(node, store, { control, showsControl, variants }, mount) {
  const panes = new Map([[control.default, /** @type {HTMLElement} */ (node.firstElementChild)]]);
  if (showsControl) {
    node.prepend(fitsInTabs(control) ? toolbar(el("span", { class: "field" }, control.label), tabs(store, control)) : toolbar(selector(store, control)));
  }
  store.watch([control.key], () => {
    const chosen = store.choice(control);
    for (const [value, part] of panes) part.hidden = value !== chosen;
    const variant = !panes.has(chosen) && variants.find(({ value }) => value === chosen);
    if (!variant) return;
    const part = node.appendChild(el("div"));
    panes.set(chosen, part);
    // This HTML comes from the same templates as the document, and is already escaped.
    part.innerHTML = variant.html;
    mount(part, variant);
  });
}

// Blocks that a control chooses between. A variant is built when it is first shown.

import { selector, tabs } from "./controls.js";
import { el, toolbar } from "./dom.js";

const MOST_TABS = 4;
const MOST_TAB_CHARACTERS = 44;

/** @param {ControlData} control */
function suitsTabs({ options }) {
  return options.length > 1 && options.length <= MOST_TABS && options.map(([, label]) => label).join("").length <= MOST_TAB_CHARACTERS;
}

/**
 * @param {HTMLElement} node @param {import("./store.js").Store} store @param {SwitchData} data
 * @param {(root: HTMLElement, blocks: BlocksData) => void} mount
 */
export function mountSwitch(node, store, { control, showsControl, variants }, mount) {
  const made = new Map([[control.default, /** @type {HTMLElement} */ (node.firstElementChild)]]);
  if (showsControl) {
    node.prepend(suitsTabs(control) ? toolbar(el("span", { class: "field" }, control.label), tabs(store, control)) : toolbar(selector(store, control)));
  }
  store.watch([control.key], () => {
    const chosen = store.choice(control);
    for (const [value, part] of made) part.hidden = value !== chosen;
    const variant = !made.has(chosen) && variants.find(({ value }) => value === chosen);
    if (!variant) return;
    const part = node.appendChild(el("div"));
    made.set(chosen, part);
    // The templates that wrote the document wrote and escaped this too.
    part.innerHTML = variant.html;
    mount(part, variant);
  });
}

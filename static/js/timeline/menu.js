// Small pop-up menus.

import { button, el } from "../dom.js";

/** @typedef {HTMLElement | [string, () => void] | null | false} MenuItem */

/** Open a menu below an element. It closes on a choice, on Escape or on a click elsewhere. @param {Element} anchor @param {MenuItem[]} items */
export function openMenu(anchor, items) {
  const menu = el("div", { class: "tl-menu", popover: "auto" });
  const close = () => menu.hidePopover();
  /** @param {string} label @param {() => void} action */
  const itemButton = (label, action) => button(label, () => {
    close();
    action();
  });
  for (const item of items) {
    if (Array.isArray(item)) menu.append(itemButton(...item));
    else if (item) menu.append(item);
  }
  menu.addEventListener("toggle", () => menu.matches(":popover-open") || menu.remove());
  menu.addEventListener("keydown", (event) => event.stopPropagation());
  anchor.closest(".timeline")?.append(menu);
  const { left, bottom } = anchor.getBoundingClientRect();
  menu.showPopover();
  menu.style.left = `${Math.max(4, Math.min(left, innerWidth - menu.offsetWidth - 20))}px`;
  menu.style.top = `${Math.max(4, Math.min(bottom + 2, innerHeight - menu.offsetHeight - 4))}px`;
  /** @type {HTMLElement | null} */ (menu.querySelector("button, select, input"))?.focus({ preventScroll: true });
  return close;
}

/** @param {string} label @param {() => MenuItem[]} items */
export function menuButton(label, items) {
  const node = button(`${label} ▾`, () => openMenu(node, items()));
  node.setAttribute("aria-haspopup", "true");
  return node;
}

// Tooltips, toasts, the clipboard and downloads.

import { el } from "./dom.js";

const tooltip = el("div", { class: "tooltip", role: "tooltip", hidden: true });

/** In full screen only the full-screen element is drawn. */
function topLayer() {
  return document.fullscreenElement ?? document.body;
}

/** @param {{clientX: number, clientY: number}} at @param {...Node} content */
export function showTooltip(at, ...content) {
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  topLayer().append(tooltip);
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const below = at.clientY + 18 + height < window.innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(at.clientX + 12, window.innerWidth - width - 20))}px`;
  tooltip.style.top = `${below ? at.clientY + 18 : Math.max(4, at.clientY - height - 10)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/** @param {string} message */
export function showToast(message) {
  const node = el("div", { class: "toast", role: "status" }, message);
  document.querySelector(".toast")?.remove();
  topLayer().append(node);
  setTimeout(() => node.remove(), Math.max(2200, 60 * message.length));
}

/** @param {string} text */
export async function copyToClipboard(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Pages served over plain HTTP have no clipboard API.
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    const field = el("textarea", { style: "position:fixed;opacity:0" }, text);
    topLayer().append(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused?.focus();
    if (!copied) return showToast("The browser did not allow copying");
  }
  showToast("Copied");
}

/** @param {string} name @param {Blob} content */
export function downloadFile(name, content) {
  const url = URL.createObjectURL(content);
  el("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 10_000);
}

/** @param {string} name @param {string} text */
export function downloadCsv(name, text) {
  // Excel reads UTF-8 only after a byte-order mark.
  downloadFile(`${name}.csv`, new Blob(["\ufeff", text], { type: "text/csv" }));
}

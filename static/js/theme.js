// Light and dark, for the parts that CSS does not reach: canvases and plotly.

import { button, el } from "./dom.js";
import { loadPreference, savePreference } from "./storage.js";

const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();
systemIsDark.addEventListener("change", () => changes.dispatchEvent(new Event("change")));

/** @param {() => void} action */
export function onThemeChange(action) {
  changes.addEventListener("change", action);
}

function readTheme() {
  const probe = document.body.appendChild(el("span", { hidden: true }));
  const colour = (/** @type {string} */ name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const theme = {
    ink: colour("ink"),
    muted: colour("muted"),
    line: colour("line"),
    surface: colour("surface"),
    ground: colour("ground"),
    accent: colour("accent"),
    soft: colour("accent-soft"),
    font: getComputedStyle(document.body).fontFamily,
  };
  probe.remove();
  return theme;
}

/** @type {ReturnType<typeof readTheme> | null} */
let current = null;
onThemeChange(() => (current = null));

export function theme() {
  return (current ??= readTheme());
}

export function themeButton() {
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
  const node = button("", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    savePreference("theme", root.dataset.theme);
    changes.dispatchEvent(new Event("change"));
  }, "Switch the theme");
  const label = () => (node.textContent = isDark() ? "Light" : "Dark");
  const saved = loadPreference("theme");
  if (saved) root.dataset.theme = saved;
  onThemeChange(label);
  label();
  return node;
}

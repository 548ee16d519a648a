// The strip of functions over time: a click shows that slice.

import { button, el, queryAll, toolbar } from "../dom.js";
import { formatValue } from "../format.js";
import { Table } from "../grid/table.js";
import { formatRange } from "../timeline/settings.js";

/** @param {Unit} unit @returns {Column[]} */
function columnsFor(unit) {
  return [
    { key: "name", label: "Function", help: "The costliest functions of this slice", kind: "name" },
    { key: "module", label: "Module", help: "The program, shared library or source file", kind: "word" },
    { key: "self", label: "Self", help: "In the function's own code, during this slice", kind: unit },
    { key: "share", label: "Of the slice", help: "Self as a share of all in this slice", kind: "share", bar: true },
    { key: "usual", label: "Of the run", help: "The same share over the whole run", kind: "share", bar: true },
  ];
}

/** @param {HTMLElement} node @param {import("../page-context.js").PageContext} view @param {SlicesData} data */
export function mountSlices(node, { store, timeline }, { labels, unit, edges, functions, slices }) {
  const seconds = (/** @type {number} */ time) => formatValue(time / 1e9, "s");
  const nameOf = (/** @type {number} */ index) => `${seconds(edges[index])} to ${seconds(edges[index + 1])}`;
  const chosen = () => Number(store.get("slice")) - 1;
  const buttons = slices.map((top, index) => {
    const title = nameOf(index) + (top.length ? `: ${functions[top[0][0]].label} has ${formatValue(top[0][2], "share")}` : "");
    const one = el("button", { type: "button", title, "aria-label": title });
    one.addEventListener("click", () => store.set({ slice: index === chosen() ? "" : String(index + 1) }));
    return one;
  });
  const overlay = el("div", { class: "slice-buttons", role: "group", "aria-label": "Slices", style: `--labels:${labels * 100}%` }, ...buttons);
  overlay.addEventListener("keydown", (event) => {
    const from = buttons.findIndex((one) => one === event.target);
    const next = { ArrowLeft: buttons[from - 1], ArrowRight: buttons[from + 1] }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
    store.set({ slice: String(buttons.indexOf(next) + 1) });
  });
  queryAll(node, ".picture")[0].append(overlay);

  const table = new Table(store, "slice", "Functions of the slice");
  const heading = el("strong", { role: "status" });
  const page = node.closest("article")?.id;
  const links = [["functions", "Show its call paths"], ["timeline", "Show it in the timeline"]]
    .filter(([section]) => timeline && document.getElementById(`${page}-${section}`))
    .map(([section, words]) => el("a", { href: `#${page}-${section}` }, words));
  // On a phone a slice is narrower than a finger.
  const steps = [button("← Earlier", () => buttons[chosen() - 1].click()), button("Later →", () => buttons[chosen() + 1].click())];
  const details = el("div", {}, toolbar(heading, el("span", { class: "cluster" }, ...steps), ...links), table.element);
  const hint = el("p", { class: "note" }, "Click a slice to see its functions.");
  node.append(hint, details);

  store.watch(["slice", "slice.sort"], () => {
    const index = chosen();
    const top = slices[index];
    buttons.forEach((one, position) => {
      one.setAttribute("aria-pressed", String(position === index));
      one.tabIndex = position === (top ? index : 0) ? 0 : -1;
    });
    [details.hidden, hint.hidden] = [!top, Boolean(top)];
    if (!top) return;
    [steps[0].disabled, steps[1].disabled] = [index === 0, index === slices.length - 1];
    heading.textContent = `From ${nameOf(index)}`;
    // A range includes its end, and that instant belongs to the next slice.
    const range = formatRange([edges[index], edges[index + 1] - (index + 1 < slices.length ? 1 : 0)]);
    for (const link of links) link.dataset.settings = String(new URLSearchParams({ slice: store.get("slice"), "tl.range": range, inRange: "1" }));
    const rows = top.map(([position, self, share]) => {
      const { name, label, module, share: usual } = functions[position];
      return { cells: [name, module || null, self, share, usual], label };
    });
    table.setContent(columnsFor(unit), rows, "-self");
    table.update(0);
  });
}

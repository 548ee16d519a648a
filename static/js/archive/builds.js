// The controls of the table of builds. Its rows are all in the page, and are only hidden.

import { button, el, queryAll, toolbar } from "../dom.js";
import { buildFilter, keyValue } from "./query.js";

const INITIAL_ROWS = 50;

/** @param {import("../store.js").Store} store @param {string} key @param {string} label @param {HTMLInputElement | HTMLSelectElement} input */
function filterField(store, key, label, input) {
  input.addEventListener("input", () => store.set({ [key]: input.value }));
  store.watch([key], () => {
    if (input.value !== store.get(key)) input.value = store.get(key);
  });
  return el("label", { class: "field" }, label, input);
}

/** @param {string[]} values */
function optionSelect(values) {
  const options = [...new Set(values)].filter(Boolean).sort().map((value) => el("option", { value }, value));
  return el("select", {}, el("option", { value: "" }, "all"), ...options);
}

/** @param {HTMLElement} section @param {import("../store.js").Store} store */
export function mountBuilds(section, store) {
  const rows = queryAll(section, "tbody tr");
  /** @type {string[][]} */
  const words = rows.map((row) => JSON.parse(row.dataset.words ?? "[]"));
  const count = el("span", { class: "count push", role: "status" });
  const more = button("Show all", () => store.set({ rows: "all" }));
  section.querySelector(".scrolls")?.before(
    toolbar(
      filterField(store, "search", "Search", el("input", { type: "search", placeholder: "commit, label or KEY=VALUE" })),
      filterField(store, "branch", "Branch", optionSelect(words.map((own) => keyValue(own, "branch")))),
      filterField(store, "status", "Status", optionSelect(words.map((own) => keyValue(own, "status")))),
      filterField(store, "from", "From", el("input", { type: "date" })),
      filterField(store, "to", "To", el("input", { type: "date" })),
      count,
    ),
  );
  section.append(toolbar(more));
  store.watch(null, () => {
    const [search, branch, status, from, to] = ["search", "branch", "status", "from", "to"].map((key) => store.get(key));
    const matches = buildFilter({ search, branch, status, from, to });
    const limit = store.get("rows") ? Infinity : INITIAL_ROWS;
    let found = 0;
    rows.forEach((row, index) => {
      const isMatch = matches(words[index]);
      if (isMatch) found += 1;
      row.hidden = !isMatch || found > limit;
    });
    more.hidden = found <= limit;
    const [some, whole] = [found, rows.length].map((number) => number.toLocaleString("en"));
    count.textContent = `${some} of ${whole}${found > limit ? `; the newest ${limit} are shown` : ""}`;
  });
}

// The controls of the table of builds. Its rows are all in the page, and are only hidden.

import { all, button, el, toolbar } from "../dom.js";
import { buildFilter, valueOf } from "./query.js";

const FIRST_ROWS = 50;

/** @param {import("../store.js").Store} store @param {string} key @param {string} label @param {HTMLInputElement | HTMLSelectElement} input */
function field(store, key, label, input) {
  input.addEventListener("input", () => store.set({ [key]: input.value }));
  store.watch([key], () => {
    if (input.value !== store.get(key)) input.value = store.get(key);
  });
  return el("label", { class: "field" }, label, input);
}

/** @param {string[]} values */
function choices(values) {
  const options = [...new Set(values)].filter(Boolean).sort().map((value) => el("option", { value }, value));
  return el("select", {}, el("option", { value: "" }, "all"), ...options);
}

/** @param {HTMLElement} section @param {import("../store.js").Store} store */
export function mountBuilds(section, store) {
  const rows = all(section, "tbody tr");
  /** @type {string[][]} */
  const words = rows.map((row) => JSON.parse(row.dataset.words ?? "[]"));
  const count = el("span", { class: "count push", role: "status" });
  const more = button("Show all", () => store.set({ rows: "all" }));
  section.querySelector(".scrolls")?.before(
    toolbar(
      field(store, "search", "Search", el("input", { type: "search", placeholder: "commit, label or KEY=VALUE" })),
      field(store, "branch", "Branch", choices(words.map((own) => valueOf(own, "branch")))),
      field(store, "status", "Status", choices(words.map((own) => valueOf(own, "status")))),
      field(store, "from", "From", el("input", { type: "date" })),
      field(store, "to", "To", el("input", { type: "date" })),
      count,
    ),
  );
  section.append(toolbar(more));
  store.watch(null, () => {
    const [search, branch, status, from, to] = ["search", "branch", "status", "from", "to"].map((key) => store.get(key));
    const matches = buildFilter({ search, branch, status, from, to });
    const most = store.get("rows") ? Infinity : FIRST_ROWS;
    let found = 0;
    rows.forEach((row, index) => (row.hidden = !(matches(words[index]) && ++found <= most)));
    more.hidden = found <= most;
    const [some, whole] = [found, rows.length].map((number) => number.toLocaleString("en"));
    count.textContent = `${some} of ${whole}${found > most ? `; the newest ${most} are shown` : ""}`;
  });
}

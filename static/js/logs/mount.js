// The Files section: one log at a time, and a search through all of them.

import { checkbox, matchStepper, searchBox, selector } from "../controls.js";
import { all, el, toolbar } from "../dom.js";
import { findInLogs } from "./search.js";

/** @typedef {import("./search.js").Match} Match */

const MOST_MARKS = 5000;

/** @param {string} text @param {Match[]} matches @param {boolean} onlyMatching */
function marked(text, matches, onlyMatching) {
  /** @type {(string | HTMLElement)[]} */
  const parts = [];
  const endOfLine = (/** @type {number} */ from) => text.indexOf("\n", from) + 1 || text.length;
  let done = 0;
  for (const { start, end } of matches) {
    const lineStart = text.lastIndexOf("\n", start) + 1;
    if (onlyMatching && lineStart > done) {
      if (done) parts.push(text.slice(done, endOfLine(done)));
      done = lineStart;
    }
    parts.push(text.slice(done, start), el("mark", {}, text.slice(start, end)));
    done = end;
  }
  if (!onlyMatching || done) parts.push(text.slice(done, onlyMatching ? endOfLine(done) : undefined));
  return parts;
}

/** @param {HTMLElement} root @param {import("../view.js").View} view */
export function mountLogs(root, { store, data }) {
  const [node] = all(root, '[data-widget="logs"]');
  const { logs } = data;
  if (!node || !logs) return;
  /** @type {ControlData} */
  const file = { key: "log", label: "File", options: logs.map(({ name }, index) => [String(index), name]), default: "0" };
  const pane = el("pre", { class: "log", tabindex: 0, role: "region", "aria-label": "The file's text" });
  const note = el("p", { class: "note" });
  const search = searchBox(store, "logfind", "Search all files");
  /** @type {Match[]} */
  let matches = [];
  let position = -1;
  const stepper = matchStepper(search, (by) => {
    if (!matches.length) return;
    position = position < 0 && by < 0 ? matches.length - 1 : (position + by + matches.length) % matches.length;
    store.set({ log: String(matches[position].file || "") });
    show();
  });

  function show() {
    if (!logs) return;
    const chosen = Number(store.choice(file));
    const own = matches.filter((match) => match.file === chosen);
    const onlyMatching = store.get("logonly") === "1" && search.value.trim() !== "";
    pane.replaceChildren(...marked(logs[chosen].text, own, onlyMatching));
    const limit = matches.length === MOST_MARKS ? ` Only the first ${MOST_MARKS.toLocaleString("en")} matches are found.` : "";
    note.textContent = `${logs[chosen].name}: ${logs[chosen].note}.${limit}`;
    stepper.show(position, matches.length);
    const current = all(pane, "mark")[own.indexOf(matches[position])];
    current?.classList.add("current");
    pane.scrollTop = current ? current.offsetTop - pane.clientHeight / 2 : 0;
  }

  node.replaceChildren(toolbar(selector(store, file), stepper.element, checkbox(store, "logonly", "Only matching lines")), pane, note);
  store.watch(["logfind"], () => {
    matches = findInLogs(logs, store.get("logfind"), MOST_MARKS);
    position = -1;
  });
  store.watch(["logfind", "log", "logonly"], show);
}

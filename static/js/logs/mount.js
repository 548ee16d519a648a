// The Files section: one log at a time, and a search through all of them.

import { checkbox, matchStepper, searchBox, selector } from "../controls.js";
import { el, queryAll, toolbar } from "../dom.js";
import { literalPattern } from "../search.js";

/** @typedef {{file: number, start: number, end: number}} Match */

const MAX_MATCHES = 5000;

/** @param {LogData[]} logs @param {string} query @param {number} limit */
function findInLogs(logs, query, limit) {
  /** @type {Match[]} */
  const matches = [];
  if (!query.trim()) return matches;
  const pattern = new RegExp(literalPattern(query), "giu");
  for (const [file, { text }] of logs.entries()) {
    for (const { index, 0: found } of text.matchAll(pattern)) {
      matches.push({ file, start: index, end: index + found.length });
      if (matches.length === limit) return matches;
    }
  }
  return matches;
}

/** @param {string} text @param {Match[]} matches @param {boolean} onlyMatching */
function highlightMatches(text, matches, onlyMatching) {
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

/** @param {HTMLElement} root @param {import("../page-context.js").PageContext} view */
export function mountLogs(root, { store, data }) {
  const [node] = queryAll(root, '[data-widget="logs"]');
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
    pane.replaceChildren(...highlightMatches(logs[chosen].text, own, onlyMatching));
    const limit = matches.length === MAX_MATCHES ? ` Only the first ${MAX_MATCHES.toLocaleString("en")} matches are found.` : "";
    note.textContent = `${logs[chosen].name}: ${logs[chosen].note}.${limit}`;
    stepper.show(position, matches.length);
    const current = queryAll(pane, "mark")[own.indexOf(matches[position])];
    current?.classList.add("current");
    pane.scrollTop = current ? current.offsetTop - pane.clientHeight / 2 : 0;
  }

  node.replaceChildren(toolbar(selector(store, file), stepper.element, checkbox(store, "logonly", "Only matching lines")), pane, note);
  store.watch(["logfind"], () => {
    matches = findInLogs(logs, store.get("logfind"), MAX_MATCHES);
    position = -1;
  });
  store.watch(["logfind", "log", "logonly"], show);
}

// What links and the browser's history do to a setting. One that is named nowhere here is part of
// the view: links keep it, and Back restores it.

/** A setting as a JSON list of lists. Empty if the URL was edited or cut short. @param {string} text @returns {unknown[][]} */
export function parseTuples(text) {
  try {
    const value = JSON.parse(text);
    return Array.isArray(value) ? value.filter(Array.isArray) : [];
  } catch {
    return [];
  }
}

/** @typedef {(own: string, added: string) => string} Merge */

/** @type {Merge} */
function mergeIds(own, added) {
  return [...new Set([...own.split("_"), ...added.split("_")])].join("_");
}

/** Views of one name get the rows of both. @type {Merge} */
function mergeViews(own, added) {
  /** @type {Map<unknown, unknown[]>} */
  const views = new Map();
  for (const [name, ...ids] of [own, added].flatMap(parseTuples)) views.set(name, [...new Set([...(views.get(name) ?? []), ...ids])]);
  return JSON.stringify([...views].map(([name, ids]) => [name, ...ids]));
}

/** A further bookmark keeps its number unless that is taken. @type {Merge} */
function mergeBookmarks(own, added) {
  const all = parseTuples(own);
  const content = (/** @type {unknown[]} */ bookmark) => JSON.stringify(bookmark.slice(1));
  const known = new Set(all.map(content));
  for (const [number, ...rest] of parseTuples(added).filter((one) => !known.has(content(one)))) {
    const taken = all.map(([other]) => Number(other) || 0);
    all.push([taken.includes(Number(number)) ? Math.max(...taken) + 1 : number, ...rest]);
  }
  return JSON.stringify(all);
}

/** The user's work, which stands outside the history, and how a link adds to it. @type {Map<string, Merge>} */
export const WORK = new Map([
  ["tl.marks", mergeBookmarks],
  ["tl.groups", mergeViews],
  ["tl.top", mergeIds],
  ["tl.bottom", mergeIds],
  ["tl.hide", mergeIds],
  ["tl.offsets", (_, added) => added],
]);

/** Whether a change makes an entry in the history, so that Back undoes it. `tl.zoom` is the rows' height. @param {string} key */
export function isStep(key) {
  return /(^|\.)zoom$/.test(key) && key !== "tl.zoom";
}

// Filters could hide what a link points at, so it clears those of its section. A final * stands for any ending.

const CALL_FILTERS = ["scope", "graph", "zoom", "flame", "tree.search", "tree.in", "tree.case", "tree.hide"];

/** @param {string} id */
export function tableFilters(id) {
  return [`${id}.search`, `${id}.filter.*`];
}

/** @param {string} id @param {PanelData} panel */
export function chartFilters(id, { controls }) {
  return [id, `${id}.zoom`, ...controls.map(({ key }) => key)];
}

/** @type {Record<string, string[] | undefined>} */
export const WIDGET_FILTERS = {
  hotspots: ["group", "metric", "node", "code", ...tableFilters("hotspots")],
  functions: ["metric", "node", "code", "inRange", ...CALL_FILTERS],
  memory: ["code", "memory-usage.at", "mem.pool", "mem.mode", ...CALL_FILTERS.map((key) => `mem.${key}`)],
  timeline: ["tl.view", "tl.rank", "tl.filter", "tl.group"],
  heatmap: ["map.traffic", "map.between", "map.communicator", "map.senders", "map.receivers", "map.picked"],
  source: ["source.line"],
  logs: ["logonly"],
};

/** @type {WeakMap<Element, string[]>} */
const declared = new WeakMap();

/** @param {HTMLElement} node @param {string[]} keys the filters of what it shows */
export function declareFilters(node, keys) {
  declared.set(node, keys);
  node.dataset.filtered = "";
}

/**
 * A test for the filters of a section. The table or chart from which a link was followed keeps its own.
 * @param {Element} section @param {Element | null} link @returns {(key: string) => boolean}
 */
export function filtersOf(section, link) {
  const parts = [...section.querySelectorAll("[data-filtered]")].filter((node) => !node.contains(link));
  const patterns = parts.flatMap((node) => declared.get(node) ?? []);
  return (key) => patterns.some((pattern) => (pattern.endsWith("*") ? key.startsWith(pattern.slice(0, -1)) : key === pattern));
}

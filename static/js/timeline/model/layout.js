// Which rows are shown, and how tall. No drawing.

/** @typedef {import("./row.js").TimelineRow} TimelineRow */
/**
 * @typedef {object} LayoutOptions
 * @property {(row: TimelineRow) => boolean} isOpen
 * @property {(row: TimelineRow) => number} childLimit
 * @property {Set<string>} hidden
 * @property {Set<TimelineRow>[]} only a row must be in each of these
 * @property {number} zoom
 */
/**
 * `more` is the number of a row's children that this entry stands for, or 0 for the row itself.
 * @typedef {{row: TimelineRow, depth: number, open: boolean, more: number, top: number, height: number}} Entry
 */

const LANE_HEIGHT = 17;
export const PADDING = 3;
const MIN_ROW_HEIGHT = 23;
const MIN_ZOOMED_ROW_HEIGHT = 14;
const COUNTER_HEIGHT = 46;
const QUEUE_DEPTH_HEIGHT = 30;

/** A set of rows with their ancestors and descendants. @param {Iterable<TimelineRow>} rows */
export function withAncestorsAndDescendants(rows) {
  return new Set([...rows].flatMap((row) => [...row.pathToRoot(), ...row.subtree()]));
}

/** Whether an entry shows its events, and not only how busy it is. @param {Entry} entry */
export function showsLanes({ row, open, more }) {
  // A run's own marks are drawn on the ruler.
  return !more && row.kind !== "run" && row.lanes.length > 0 && (open || !row.canOpen);
}

/** @param {Entry} entry */
export function showsQueueDepth(entry) {
  return !entry.more && entry.row.kind === "queue" && !showsLanes(entry) && !entry.row.lanes.some(({ kind }) => kind === "blocks");
}

/** @param {Entry} entry */
export function showsPhases({ row, open, more }) {
  return !more && (!open || row.summedThreads !== null) && row.hasPhases;
}

/** @param {TimelineRow} row @param {number} depth @param {boolean} open @param {number} zoom @returns {Entry} */
function entryFor(row, depth, open, zoom) {
  const entry = { row, depth, open, more: 0, top: 0, height: 0 };
  if (row.summedThreads) return { ...entry, height: Math.round(COUNTER_HEIGHT * zoom) };
  if (row.stripHeight && showsPhases(entry)) return { ...entry, height: Math.max(MIN_ZOOMED_ROW_HEIGHT, Math.round(row.stripHeight * zoom)) };
  const isHeading = open && row.children.length > 0;
  const content = showsLanes(entry) ? row.lanes.length * LANE_HEIGHT : isHeading ? 0 : row.counter.length && open ? COUNTER_HEIGHT : showsQueueDepth(entry) ? QUEUE_DEPTH_HEIGHT : LANE_HEIGHT;
  return { ...entry, height: Math.max(zoom < 1 && !isHeading ? MIN_ZOOMED_ROW_HEIGHT : MIN_ROW_HEIGHT, Math.round(content * zoom) + 2 * PADDING) };
}

/** @param {Entry[]} entries */
function stackEntries(entries) {
  let height = 0;
  for (const entry of entries) {
    entry.top = height;
    height += entry.height;
  }
  return { entries, height };
}

/** @param {TimelineRow[]} roots @param {LayoutOptions} choices */
export function layOutRows(roots, { isOpen, childLimit, hidden, only, zoom }) {
  /** @type {Entry[]} */
  const entries = [];
  const wanted = (/** @type {TimelineRow} */ row) => !hidden.has(row.id) && only.every((set) => set.has(row));
  /** @param {TimelineRow} row @param {number} depth */
  function add(row, depth) {
    const open = isOpen(row);
    entries.push(entryFor(row, depth, open, zoom));
    if (!open) return;
    const children = row.children.filter(wanted);
    const shown = children.slice(0, childLimit(row));
    for (const child of shown) add(child, depth + 1);
    const more = children.length - shown.length;
    if (more) entries.push({ row, depth: depth + 1, open: false, more, top: 0, height: MIN_ROW_HEIGHT });
  }
  for (const root of roots.filter(wanted)) add(root, 0);
  return stackEntries(entries);
}

/** @typedef {{entries: Entry[], height: number}} Band */
/** A cache: labels live as long as their entries, so entries must outlast a repaint. @type {WeakMap<Band, Band & {maxHeight: number}>} */
const shrunkBands = new WeakMap();

/** A band of pinned rows shrunk to fit, since it cannot scroll. The tallest rows shrink first. @param {Band} band @param {number} maxHeight @returns {Band} */
export function shrinkBand(band, maxHeight) {
  if (band.height <= maxHeight) return band;
  const known = shrunkBands.get(band);
  if (known?.maxHeight === maxHeight) return known;
  const entries = band.entries.map((entry) => ({ ...entry }));
  let left = maxHeight;
  [...entries].sort((a, b) => a.height - b.height).forEach((entry, done) => {
    entry.height = Math.min(entry.height, Math.max(MIN_ZOOMED_ROW_HEIGHT, Math.floor(left / (entries.length - done))));
    left -= entry.height;
  });
  const result = { ...stackEntries(entries), maxHeight };
  shrunkBands.set(band, result);
  return result;
}

/** Pinned rows are shown without their children, so a group is always collapsed. @param {TimelineRow[]} rows @param {LayoutOptions} choices */
export function layOutPinned(rows, { isOpen, zoom }) {
  return stackEntries(rows.map((row) => entryFor(row, 0, !row.children.length && isOpen(row), zoom)));
}

// Which rows are shown, and how tall. No drawing.

/** @typedef {import("./row.js").TimelineRow} TimelineRow */
/**
 * @typedef {object} RowChoices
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

export const LANE = 17;
export const PADDING = 3;
const LOWEST = 23;
const LOWEST_ZOOMED = 14;
const COUNTER = 46;
const QUEUE_DEPTH = 30;

/** Some rows with all above and below them. @param {Iterable<TimelineRow>} rows */
export function withFamilies(rows) {
  return new Set([...rows].flatMap((row) => [...row.lineage(), ...row.subtree()]));
}

/** Whether an entry shows its events, and not only how busy it is. @param {Entry} entry */
export function showsLanes({ row, open, more }) {
  // The marks of a whole run stand on the ruler.
  return !more && row.kind !== "run" && row.lanes.length > 0 && (open || !row.canOpen);
}

/** @param {Entry} entry */
export function showsDepth(entry) {
  return !entry.more && entry.row.kind === "queue" && !showsLanes(entry) && !entry.row.lanes.some(({ kind }) => kind === "blocks");
}

/** @param {Entry} entry */
export function showsPhases({ row, open, more }) {
  return !more && (!open || row.summed !== null) && row.hasPhases;
}

/** @param {TimelineRow} row @param {number} depth @param {boolean} open @param {number} zoom @returns {Entry} */
function entryFor(row, depth, open, zoom) {
  const entry = { row, depth, open, more: 0, top: 0, height: 0 };
  if (row.summed) return { ...entry, height: Math.round(COUNTER * zoom) };
  if (row.stripHeight && showsPhases(entry)) return { ...entry, height: Math.max(LOWEST_ZOOMED, Math.round(row.stripHeight * zoom)) };
  const isHeading = open && row.children.length > 0;
  const content = showsLanes(entry) ? row.lanes.length * LANE : isHeading ? 0 : row.counter.length && open ? COUNTER : showsDepth(entry) ? QUEUE_DEPTH : LANE;
  return { ...entry, height: Math.max(zoom < 1 && !isHeading ? LOWEST_ZOOMED : LOWEST, Math.round(content * zoom) + 2 * PADDING) };
}

/** @param {Entry[]} entries */
function stacked(entries) {
  const height = entries.reduce((top, entry) => (entry.top = top) + entry.height, 0);
  return { entries, height };
}

/** @param {TimelineRow[]} roots @param {RowChoices} choices */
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
    if (more) entries.push({ row, depth: depth + 1, open: false, more, top: 0, height: LOWEST });
  }
  for (const root of roots.filter(wanted)) add(root, 0);
  return stacked(entries);
}

/** @typedef {{entries: Entry[], height: number}} Band */
/** Labels live as long as their entries, so these must outlast a frame. @type {WeakMap<Band, Band & {room: number}>} */
const squeezedBands = new WeakMap();

/** Pinned rows do not scroll, so the tall ones share what room the others leave. @param {Band} band @param {number} room @returns {Band} */
export function squeezed(band, room) {
  if (band.height <= room) return band;
  const known = squeezedBands.get(band);
  if (known?.room === room) return known;
  const entries = band.entries.map((entry) => ({ ...entry }));
  let left = room;
  [...entries].sort((a, b) => a.height - b.height).forEach((entry, done) => {
    entry.height = Math.min(entry.height, Math.max(LOWEST_ZOOMED, Math.floor(left / (entries.length - done))));
    left -= entry.height;
  });
  const result = { ...stacked(entries), room };
  squeezedBands.set(band, result);
  return result;
}

/** Pinned rows stand alone, so a group shows only how busy it is. @param {TimelineRow[]} rows @param {RowChoices} choices */
export function layOutPinned(rows, { isOpen, zoom }) {
  return stacked(rows.map((row) => entryFor(row, 0, !row.children.length && isOpen(row), zoom)));
}

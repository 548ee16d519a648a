// Keyboard shortcuts and their help pane.

import { el } from "../dom.js";

/** @typedef {import("./tracks.js").Tracks} Tracks */
/** `run` gets the index in `keys` of the key that was pressed. @typedef {{keys: string[], text: string, run: (tracks: Tracks, position: number) => void}} Shortcut */

const KEY_NAMES = new Map([["ArrowLeft", "←"], ["ArrowRight", "→"], ["ArrowUp", "↑"], ["ArrowDown", "↓"], ["Escape", "Esc"], [" ", "Space"]]);
// These scroll the page unless the focus is in the timeline.
const PAGE_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown"];
const direction = (/** @type {number} */ position) => (position % 2 ? 1 : -1);

/** The time under the pointer, if it is over the canvas. @param {Tracks} tracks */
const timeAtPointer = (tracks) => (tracks.pointer.at ? tracks.viewport.time(tracks.pointer.at.x) : undefined);

/** Select the next event in the selected one's lane. @param {Tracks} tracks @param {number} by */
function stepEvent({ timeline }, by) {
  const { tree, primary, cursor, view, offsets } = timeline;
  const lane = primary >= 0 ? tree.rowOf(primary).lanes[tree.laneOf[primary]] : cursor?.lanes[0];
  if (!lane) return;
  const index = primary >= 0 ? lane.members.indexOf(primary) + by : lane.indexAt(view[0] - offsets[cursor?.run ?? 0]);
  if (index >= 0 && index < lane.members.length) timeline.jumpTo(lane.members[index]);
}

/** @param {Tracks} tracks */
function addBookmark(tracks) {
  const { timeline, pointer: { at } } = tracks;
  timeline.addBookmark(timeAtPointer(tracks) ?? timeline.focusTime, at ? tracks.viewport.placedAt(at.y)?.entry.row.run : undefined);
}

/** @type {Shortcut[]} */
const SHORTCUTS = [
  { keys: ["w", "s", "+", "-"], text: "Zoom in, out", run: (tracks, key) => tracks.timeline.zoomBy(1.5 ** direction(key), timeAtPointer(tracks)) },
  { keys: ["a", "d", "ArrowLeft", "ArrowRight"], text: "Pan left, right", run: ({ timeline }, key) => timeline.panBy(0.15 * direction(key)) },
  { keys: ["f"], text: "Zoom to the selection", run: ({ timeline }) => timeline.zoomToSelection() },
  { keys: ["0"], text: "Zoom out fully", run: ({ timeline }) => timeline.setView(timeline.bounds) },
  { keys: ["<", ">", "="], text: "Lower rows, taller rows, usual height", run: ({ timeline: { settings } }, key) => (settings.zoom = key === 2 ? 1 : settings.zoom * 1.25 ** direction(key)) },
  { keys: ["ArrowUp", "ArrowDown"], text: "Previous, next thread or stream", run: ({ timeline }, key) => timeline.step(({ kind }) => kind === "thread" || kind === "stream", direction(key)) },
  { keys: ["PageUp", "PageDown"], text: "Previous, next rank or process", run: ({ timeline }, key) => timeline.step(({ kind }) => kind === "process", direction(key)) },
  { keys: ["k"], text: "Next key row: busiest or most waiting", run: ({ timeline }) => timeline.step(({ marks }) => marks.length > 0, 1) },
  { keys: [" "], text: "Expand or collapse the current row", run: ({ timeline: { cursor, settings } }) => cursor && settings.setOpen([cursor], !settings.isOpen(cursor)) },
  { keys: ["[", "]"], text: "Previous, next event in the lane", run: (tracks, key) => stepEvent(tracks, direction(key)) },
  { keys: ["u"], text: "The enclosing span", run: ({ timeline }) => timeline.events.parent[timeline.primary] >= 0 && timeline.jumpTo(timeline.events.parent[timeline.primary]) },
  { keys: ["e"], text: "Show the selected event in the events table", run: ({ timeline }) => timeline.emit("list") },
  { keys: ["p"], text: "Pin the tooltip", run: (tracks) => tracks.pinTooltip(tracks.pointer.at) },
  { keys: ["b"], text: "Bookmark the pointer's time", run: addBookmark },
  {
    keys: [..."123456789"],
    text: "Jump to a bookmark",
    run({ timeline }, key) {
      const bookmark = timeline.settings.bookmarks.find(({ number }) => number === key + 1);
      if (bookmark) timeline.showBookmark(bookmark);
    },
  },
  { keys: ["Escape"], text: "Clear the selection, then the range", run: ({ timeline }) => (timeline.selected.list.length ? timeline.select([]) : timeline.setRange(null)) },
  { keys: ["?"], text: "This guide", run: ({ timeline }) => timeline.store.set({ "tl.pane": "help" }) },
];

const GESTURES = [
  ["Drag", "Pan, or what the toolbar's choice says"],
  ["Ctrl+wheel, pinch", "Zoom; over the ruler the wheel alone does. Two fingers also pan."],
  ["Shift+wheel, swipe", "Pan"],
  ["Alt+wheel", "Row height"],
  ["Click, Ctrl+click", "Select an event, add or remove one"],
  ["Click on bars", "Expand a collapsed row"],
  ["Ctrl+drag", "Select a rectangle"],
  ["Drag on the ruler", "Select, move or resize a range; Shift snaps to event edges"],
  ["Double click", "Zoom to the event or range"],
  ["Alt+click", "Pin the tooltip"],
  ["⋯ or right click on a name", "Pin, hide or group the row"],
];

/** Whether much of an element is in the window. @param {Element} element */
function isInSight(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return Math.min(bottom, innerHeight) - Math.max(top, 0) > Math.min(height, innerHeight) / 2;
}

/** Whether a key is meant for the timeline, and not for the element that has the focus or for the page. @param {KeyboardEvent} event @param {HTMLElement} rows @param {HTMLElement} host */
function isForTimeline({ target, key }, rows, host) {
  if (target === rows) return true;
  if (!(target instanceof Element) || key === " " || target.closest("input:not([type=checkbox]), textarea, dialog")) return false;
  if (host.contains(target)) return key.length === 1 || !target.matches("select, .grid-view");
  return !PAGE_KEYS.includes(key) && !target.matches('select, [tabindex="0"]') && isInSight(rows);
}

/** The keys work wherever the focus is, while the timeline is in sight. @param {Tracks} tracks @param {HTMLElement} host */
export function listenToKeys(tracks, host) {
  document.addEventListener("keydown", (event) => {
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    const shortcut = SHORTCUTS.find(({ keys }) => keys.includes(key));
    const isModified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (!shortcut || isModified || event.defaultPrevented || !isForTimeline(event, tracks.element, host)) return;
    shortcut.run(tracks, shortcut.keys.indexOf(key));
    event.preventDefault();
  });
}

export function helpPane() {
  const keyNames = (/** @type {string[]} */ keys) => (keys.length > 4 ? "1 to 9" : keys.map((key) => KEY_NAMES.get(key) ?? (key.length > 1 ? key : key.toUpperCase())).join("  "));
  const lines = [...GESTURES, ...SHORTCUTS.map(({ keys, text }) => [keyNames(keys), text])];
  return el("div", { class: "tl-help" }, ...lines.map(([keys, text]) => el("div", {}, el("kbd", {}, keys), el("span", {}, text))));
}

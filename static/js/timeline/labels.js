// The names beside the rows, with their utilisation and their menus.

import { button, el } from "../dom.js";
import { formatCount, formatValue, shorten } from "../format.js";
import { RULER_HEIGHT } from "./draw/viewport.js";
import { openMenu } from "./menu.js";
import { rowPath } from "./model/event-details.js";
import { utilisation } from "./model/row.js";

/** @typedef {import("./model/row.js").TimelineRow} TimelineRow */
/** @typedef {import("./timeline.js").Timeline} Timeline */

const INDENT = 11;

/** @param {Timeline} timeline @param {TimelineRow} row @param {Element} anchor */
function openRowMenu(timeline, row, anchor) {
  const { settings, store } = timeline;
  const has = (/** @type {string} */ key) => settings.ids(key).includes(row.id);
  const list = (/** @type {string} */ key, /** @type {boolean} */ present) => settings.listChange(key, [row.id], present);
  const pin = (/** @type {string} */ key) => () => store.set({ ...list("tl.top", key === "tl.top"), ...list("tl.bottom", key === "tl.bottom") });
  const setMember = (/** @type {string} */ name, /** @type {boolean} */ present) => {
    const others = (settings.groups.get(name) ?? []).filter((id) => id !== row.id);
    settings.groups = settings.groups.set(name, present ? [...others, row.id] : others);
  };
  const showEvents = () => {
    timeline.setCursor(row);
    store.set({ "tl.pane": "events" });
  };
  const newGroup = el("input", { placeholder: "Add to a new view…", "aria-label": "Name of a new view" });
  const close = openMenu(anchor, [
    ["Show its events", showEvents],
    row.canOpen && ["Expand all below", () => settings.setOpen([...row.subtree()], true)],
    row.canOpen && ["Collapse all below", () => settings.setOpen([...row.subtree()], false)],
    row.counter.length > 0 && [settings.isStacked(row) ? "Show as lines" : "Show as stacked areas", () => store.set(list("tl.stack", !has("tl.stack")))],
    !has("tl.top") && ["Pin to the top", pin("tl.top")],
    !has("tl.bottom") && ["Pin to the bottom", pin("tl.bottom")],
    (has("tl.top") || has("tl.bottom")) && ["Unpin", pin("")],
    ["Hide", () => store.set({ ...list("tl.hide", true), ...list("tl.top", false), ...list("tl.bottom", false) })],
    ...Array.from(settings.groups, ([name, ids]) => {
      const isMember = ids.includes(row.id);
      return /** @type {[string, () => void]} */ ([`${isMember ? "Remove from" : "Add to"} view “${name}”`, () => setMember(name, !isMember)]);
    }),
    newGroup,
  ]);
  newGroup.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !newGroup.value.trim()) return;
    event.preventDefault();
    setMember(newGroup.value.trim(), true);
    close();
  });
}

/** What a row's utilisation is taken over, as the end of a sentence. @param {TimelineRow} row @param {TimelineRow[]} workers */
function coveredRows(row, workers) {
  const [first] = workers;
  const rows = first && first !== row ? `, over all its ${formatCount(workers.length, first.kind === "all streams" ? "device" : `${first.kind} row`)}, hidden or not` : "";
  return `${rows}. Only the time in which the run was recorded counts.`;
}

export class RowLabels {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    // Packets and cores have the colours of threads.
    this.showsSwatches = timeline.tree.all.some(({ kind }) => kind === "queue" || kind === "core");
    this.base = el("div", { class: "tl-base", style: `height:${RULER_HEIGHT}px` });
    this.rows = el("div");
    this.element = el("div", { class: "tl-labels" }, this.base, this.rows);
    /** Elements live as long as their entries, so that focus and clicks survive a repaint. @type {WeakMap<object, {node: HTMLElement, load: HTMLElement, workers: TimelineRow[]}>} */
    this.labels = new WeakMap();
  }

  /** @param {import("./model/layout.js").Entry} entry @param {boolean} isPinned */
  createLabel({ row, depth, open, more, height }, isPinned) {
    const { timeline } = this;
    const meaning = row.kind.startsWith("queue")
      ? "The part of the visible range in which the queue held packets"
      : "Utilisation in the visible range, without waits" + (row.hasPhases ? ", MPI and the OpenMP runtime" : "");
    const workers = row.workers.filter(({ hasDuration }) => hasDuration);
    const load = el("span", { class: "tl-load", title: meaning + coveredRows(row, workers) });
    const node = el("div", { class: "tl-label", "data-row": more ? null : row.id, style: `padding-left:${depth * INDENT}px;--row:${height}px` });
    if (more) {
      node.append(el("div", {}, button(`Show more of ${formatCount(more, "further row")}`, () => timeline.settings.showMore(row))));
      return { node, load, workers: [] };
    }
    const toggle = button(open ? "▾" : "▸", () => timeline.settings.setOpen([row], !open), `${open ? "Collapse" : "Expand"} ${row.label}`);
    toggle.style.visibility = row.canOpen && !(isPinned && row.children.length) ? "" : "hidden";
    const menu = button("⋯", () => openRowMenu(timeline, row, menu), `Menu of ${row.label}`);
    for (const one of [toggle, menu]) one.setAttribute("aria-label", one.title);
    const rule = row.kind === "process" ? "; communication counts as waiting" : "";
    const marks = row.marks.map((mark) => el("span", { class: "tl-key", title: `The ${mark} ${row.kind}${rule}` }, mark === "busiest" ? "busiest" : "waits"));
    const roleHelp = row.role === "outlier" ? "It is far from every group of ranks" : `The representative of ${row.role}`;
    if (row.role) marks.unshift(el("span", { class: "tl-key", title: roleHelp }, row.role));
    const name = el("span", { class: "tl-name", title: `${rowPath(row)}\n${row.about}` }, isPinned ? el("bdi", {}, shorten(rowPath(row), 120)) : shorten(row.label, 120));
    name.addEventListener("click", () => timeline.setCursor(timeline.cursor === row ? null : row));
    node.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      openRowMenu(timeline, row, menu);
    });
    node.classList.toggle("group", row.children.length > 0 && (open || row.kind !== "process" || !row.hasPhases));
    node.classList.toggle("pinned", isPinned);
    node.classList.toggle("found", timeline.foundRows.includes(row));
    const swatch = row.kind === "thread" && row.colour && this.showsSwatches && el("i", { class: "tl-swatch", style: `background:${row.colour}` });
    node.append(el("div", {}, toggle, swatch, name, ...marks, load, menu));
    return { node, load, workers };
  }

  /** @param {import("./draw/viewport.js").Viewport} viewport @param {string} base what the ruler's ticks count from */
  update(viewport, base) {
    const { timeline } = this;
    this.base.textContent = base;
    const inTime = timeline.settings.choice("load") === "time";
    const nodes = viewport.placed.map(({ entry, y, from, to }) => {
      let label = this.labels.get(entry);
      if (!label) this.labels.set(entry, (label = this.createLabel(entry, !timeline.layout.middle.entries.includes(entry))));
      // A tall row keeps its name in sight while its top is scrolled away.
      const [top, bottom] = [Math.max(y, from), Math.min(y + entry.height, to)];
      Object.assign(label.node.style, { top: `${top}px`, height: `${Math.max(0, bottom - top)}px` });
      label.node.classList.toggle("current", entry.row === timeline.cursor && !entry.more);
      if (label.workers.length) {
        const [start, end] = timeline.runRanges(timeline.view)[entry.row.run];
        // Before a thread's first event and after its last, nothing says that it exists.
        const exists = label.workers.some((row) => row.kind !== "thread" || (row.lifetime[0] < end && row.lifetime[1] > start));
        const { time, share } = utilisation(exists ? label.workers : [], start, end);
        label.load.textContent = inTime ? formatValue(time && time / 1e9, "s") : formatValue(share, "share", 0);
      }
      return label.node;
    });
    const shown = [...this.rows.children];
    if (shown.length !== nodes.length || nodes.some((node, index) => node !== shown[index])) {
      const hadFocus = this.rows.contains(document.activeElement);
      this.rows.replaceChildren(...nodes);
      if (hadFocus) /** @type {HTMLElement | null} */ (this.element.closest(".tl-main"))?.focus({ preventScroll: true });
    }
  }
}

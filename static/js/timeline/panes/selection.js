// What is selected: an event with its relatives, or the statistics of many events or of a range.

import { button, el, toolbar } from "../../dom.js";
import { formatCount, shorten } from "../../format.js";
import { Table } from "../../grid/table.js";
import { sourceButton } from "../../source/link.js";
import { MAX_ARROWS } from "../draw/overlays.js";
import { menuButton } from "../menu.js";
import { rowPath } from "../model/event-details.js";
import { MESSAGE_FLOWS } from "../model/events.js";
import { labelWithRank, listRows } from "../model/scope.js";
import { isWithin, totalsByName } from "../model/statistics.js";
import { formatExactTime } from "../model/time-axis.js";
import { copyTip, eventTip, tipContent } from "../tooltips.js";
import { rangeDetails } from "./range.js";

/** @typedef {import("../timeline.js").Timeline} Timeline */
/** @typedef {import("../../grid/rows.js").Row & {event?: number}} Row */

const MAX_HOT_STACKS = 10;
const MAX_JUMPS = 6;
/** The label of a flow's other end, for outgoing and for incoming flows. @type {Record<string, string[]>} */
const FLOW_LABELS = {
  launch: ["Launches", "Launched by"],
  queue: ["Runs as", "Submitted by"],
  flow: ["Leads to", "Comes from"],
  message: ["Received by", "Sent by"],
  request: ["Receive posted by", "Send completed by"],
};
/** @type {Column[]} */
const TOTAL_COLUMNS = [
  { key: "name", label: "Name", kind: "name", help: "Open a row to see its events" },
  { key: "count", label: "Count", kind: "count", help: "How many events there are" },
  { key: "sum", label: "Sum", kind: "s", help: "Their summed duration; in a range, the part inside it. A recursive call adds nothing to its caller." },
  { key: "mean", label: "Mean", kind: "s", help: "Their mean duration" },
  { key: "min", label: "Min", kind: "s", help: "The shortest" },
  { key: "max", label: "Max", kind: "s", help: "The longest" },
  { key: "rows", label: "On", kind: "word", width: 190, help: "The rows that this total covers" },
];
/** @type {Column[]} */
const STACK_COLUMNS = [
  { key: "stack", label: "Call stack", kind: "name", help: "The innermost function first, then its callers" },
  { key: "self", label: "Self", kind: "s", help: "Time in the innermost function's own code" },
  { key: "share", label: "Share", kind: "share", bar: true, help: "Of all selected call stacks" },
  { key: "count", label: "Count", kind: "count", help: "Calls or samples" },
];

/** @param {Timeline} timeline @param {number} event */
function jumpButtons(timeline, event) {
  const { events, flows, tree } = timeline;
  /** @returns {[string, () => void, string]} */
  const jump = (/** @type {string} */ role, /** @type {number} */ other) =>
    [`${role}: ${shorten(events.nameOf(other).label, 34)}`, () => timeline.jumpTo(other), events.nameOf(other).name];
  /** @type {Map<number, string>} */
  const roles = new Map();
  // Of several sends, the latest is the one that was waited for.
  const sends = flows.filter(({ kind, ahead }) => kind === "message" && !ahead).sort((a, b) => events.start[b.source] - events.start[a.source]);
  for (const { source, target, kind, ahead } of [...sends, ...flows]) {
    const other = ahead ? target : source;
    const row = tree.rowOf(other);
    const role = kind === "queue" && row.kind === "queue" ? "Queued as" : (FLOW_LABELS[kind] ?? FLOW_LABELS.flow)[ahead ? 0 : 1];
    if (!roles.has(other)) roles.set(other, MESSAGE_FLOWS.includes(kind) ? `${role} ${shorten((row.parent ?? row).label, 20)}` : role);
    if (roles.size === MAX_ARROWS) break;
  }
  const linked = Array.from(roles, ([other, role]) => jump(role, other));
  const [child] = events.childrenOf(event);
  const more = linked.splice(MAX_JUMPS);
  const relatives = [...(events.parent[event] < 0 ? [] : [jump("Parent", events.parent[event])]), ...(child === undefined ? [] : [jump("First child", child)])];
  return [...[...relatives, ...linked].map((one) => button(...one)), more.length > 0 && menuButton("More", () => more.map(([label, action]) => [label, action]))];
}

/** Such as "samples of 4 threads". @param {Timeline} timeline @param {import("../model/statistics.js").NameTotal} total */
function placeOf({ events }, { rows, members: [event] }) {
  const [first] = rows;
  const { run, kind } = events.segmentOf(event);
  const { header } = events.runs[run];
  const noun = first.kind === "async" || first.kind === "annotation" || first.kind === "frames" ? `${first.kind} row` : first.kind;
  const several = formatCount(rows.size, noun, noun === "process" ? "processes" : undefined);
  const samples = kind === "samples" ? `, ${header.metrics[events.field(event, "metric") ?? 0].name} samples` : "";
  return `${events.runs.length > 1 ? `${header.name}: ` : ""}${rows.size > 1 ? several : labelWithRank(first)}${samples}`;
}

/** @param {Timeline} timeline @param {number} event */
function eventDetails(timeline, event) {
  const tip = eventTip(timeline, event);
  const links = Math.max(timeline.flows.filter(({ routed }) => !routed).length, timeline.events.childrenOf(event).length);
  if (links > MAX_ARROWS) tip.facts.push(["Arrows", `the first ${MAX_ARROWS} of ${formatCount(links, "link")}`]);
  return [
    toolbar(
      el("span", { class: "cluster" }, button("Copy", () => copyTip(tip)), button("Show in events", () => timeline.emit("list")), sourceButton(timeline.store, tip.title)),
      timeline.settings.isOn("tl.jumps") && el("span", { class: "cluster tl-jumps" }, ...jumpButtons(timeline, event)),
    ),
    el("div", { class: "tl-facts" }, ...tipContent(tip, Infinity)),
  ];
}

export class SelectionPane {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.element = el("div");
    /** @type {unknown[]} */
    this.shownFor = [];
    this.totals = new Table(timeline.store, "tl.totals", "Totals by name", 8);
    this.stacks = new Table(timeline.store, "tl.stacks", "Hottest call stacks", MAX_HOT_STACKS);
    this.item = el("div", { class: "tl-item" });
    this.totals.onChange = () => this.showItem();
    for (const table of [this.totals, this.stacks]) {
      timeline.store.watch([`${table.id}.sort`], () => {
        if (table.view.columns.length) table.update(0);
      });
    }
  }

  showItem() {
    const { timeline } = this;
    const event = /** @type {Row | null} */ (this.totals.selected)?.event;
    if (event === undefined) return this.item.replaceChildren();
    const facts = el("div", { class: "tl-facts" }, ...tipContent(eventTip(timeline, event), Infinity));
    this.item.replaceChildren(facts, toolbar(button("Show in timeline", () => timeline.jumpTo(event))));
  }

  /** The events that are totalled, and in words which they are. @param {TimeRange[]} ranges */
  counted(ranges) {
    const { selected, scope, events, tree } = this.timeline;
    if (!selected.list.length) {
      return { members: scope.members.filter((event) => isWithin(events, event, ranges)), text: `In the range, on ${scope.describe()}.` };
    }
    // Derived packets only repeat the launches of real work, so they count only where there is nothing else.
    const recorded = selected.list.filter((event) => events.segmentOf(event).kind !== "queued");
    const members = new Int32Array(recorded.length ? recorded : selected.list).sort();
    const rows = new Set(Array.from(members, (event) => tree.rowOf(event)));
    const derived = selected.list.length - members.length;
    const note = derived ? ` Not counted: ${formatCount(derived, "packet")} of derived queues.` : "";
    return { members, text: `The selected events in their whole length, on ${listRows([...rows])}.${note}` };
  }

  update() {
    const { timeline } = this;
    const { selected, range, scope, offsets, events, settings } = timeline;
    // All that the pane depends on: at a million events, totals take too long to repeat for nothing.
    const state = [selected.list.length ? selected : null, scope, String(range), String(offsets), settings.isOn("tl.jumps")];
    if (state.every((part, index) => part === this.shownFor[index])) return;
    this.shownFor = state;
    const top = range ? rangeDetails(timeline, range) : [];
    if (selected.list.length === 1) return this.element.replaceChildren(...eventDetails(timeline, timeline.primary), ...top);
    if (!selected.list.length && !range) {
      return this.element.replaceChildren(el("p", { class: "note" }, "Click an event, Ctrl+drag a rectangle, or drag on the ruler for a range. Ctrl+wheel zooms."));
    }
    const ranges = timeline.runRanges(selected.list.length ? null : range);
    const { members, text } = this.counted(ranges);
    this.totals.setContent(TOTAL_COLUMNS, totalsByName(timeline.tree, members, ranges).map((total) => this.totalRow(total, ranges)), "-sum");
    const hottest = timeline.paths.hottest(members, ranges, MAX_HOT_STACKS);
    this.stacks.setContent(STACK_COLUMNS, hottest.stacks.map(({ names, run, time, share, count }) => {
      const stack = (events.runs.length > 1 ? `${events.runs[run].header.name}: ` : "") + names.slice(0, 100).map(({ label }) => label).join(" ← ");
      return { cells: [stack, time === null ? null : time / 1e9, share, count], label: stack };
    }), "-share");
    const heading = el("h3", {}, `Totals of ${formatCount(members.length, "event")}`);
    const caveat = events.runs.some(({ header }) => header.isCoarse) ? " These are estimates, as the timeline does not hold every event." : "";
    const stacks = hottest.stacks.length ? [el("h3", {}, `Hottest call stacks of these ${hottest.isSampled ? "samples" : "calls"}`), this.stacks.element] : [];
    const covers = el("span", { class: "note tl-covers" }, text + caveat);
    this.element.replaceChildren(...top, toolbar(heading, covers, this.totals.exportButtons(() => "selection")), this.totals.element, this.item, ...stacks);
    this.totals.update(0);
    this.stacks.update(0);
  }

  /** @param {import("../model/statistics.js").NameTotal} total @param {TimeRange[]} ranges @returns {Row} */
  totalRow(total, ranges) {
    const { timeline } = this;
    const { events, tree } = timeline;
    const { name, members, count, sum, summed, min, max } = total;
    const { kind } = events.segmentOf(members[0]);
    const itemRow = (/** @type {number} */ event) => {
      const [one] = totalsByName(tree, Int32Array.of(event), ranges);
      return { event, cells: [`at ${formatExactTime(timeline.timesOf(event)[0])} on ${rowPath(tree.rowOf(event))}`, one.count, isTimed ? one.sum / 1e9 : null, null, null, null, ""] };
    };
    // A packet has the name of its work, but its time is the wait for it.
    const suffix = tree.rowOf(members[0]).kind === "queue" ? " (queued)" : "";
    const isTimed = kind !== "marks" && (kind !== "samples" || summed > 0);
    const times = [sum, count ? summed / count : null, ...(kind === "blocks" ? [null, null] : [min, max])].map((time) => (isTimed ? time && time / 1e9 : null));
    return { cells: [name.name + suffix, count, ...times, placeOf(timeline, total)], label: name.label + suffix, colour: name.colour, expand: () => members.map(itemRow) };
  }
}

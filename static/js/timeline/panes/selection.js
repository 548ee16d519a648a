// What is selected: an event with its relatives, or the statistics of many events or of a range.

import { button, el, pairs, toolbar } from "../../dom.js";
import { counted, formatValue, shorten } from "../../format.js";
import { Table } from "../../grid/table.js";
import { sourceButton } from "../../source/link.js";
import { MOST_ARROWS } from "../draw/overlays.js";
import { exactTime } from "../model/axis.js";
import { placeOf } from "../model/describe.js";
import { joined, membersOf } from "../model/lanes.js";
import { deviceActivity, durationWithin, isWithin, totalsByName } from "../model/statistics.js";
import { rangeText } from "../settings.js";
import { copyTip, eventTip, tipContent } from "../tooltips.js";

/** @typedef {import("../timeline.js").Timeline} Timeline */
/** @typedef {import("../../grid/rows.js").Row & {event?: number}} Row */

const HOTTEST = 10;
const MOST_JUMPS = 6;
/** What the far end of a flow is called, ahead and behind. @type {Record<string, string[]>} */
const ROLES = { launch: ["Launches", "Launched by"], queue: ["Runs as", "Submitted by"], flow: ["Leads to", "Comes from"] };
/** @type {Column[]} */
const TOTALS = [
  { key: "name", label: "Name", kind: "name", help: "Open a row to see its events" },
  { key: "count", label: "Count", kind: "count", help: "How many events there are" },
  { key: "sum", label: "Sum", kind: "s", help: "Their summed duration; in a range, the part inside it" },
  { key: "mean", label: "Mean", kind: "s", help: "Their mean duration" },
  { key: "min", label: "Min", kind: "s", help: "The shortest" },
  { key: "max", label: "Max", kind: "s", help: "The longest" },
];
/** @type {Column[]} */
const STACKS = [
  { key: "stack", label: "Call stack", kind: "name", help: "The innermost function first, then its callers" },
  { key: "self", label: "Self", kind: "s", help: "Time in the innermost function's own code" },
  { key: "share", label: "Share", kind: "share", bar: true, help: "Of all selected call stacks" },
  { key: "count", label: "Count", kind: "count", help: "Calls or samples" },
];
const seconds = (/** @type {number} */ time) => formatValue(time / 1e9, "s");

/** @param {Timeline} timeline @param {number} event */
function jumpButtons(timeline, event) {
  const { events, flows } = timeline;
  const to = (/** @type {string} */ role, /** @type {number} */ other) =>
    button(`${role}: ${shorten(events.nameOf(other).label, 34)}`, () => timeline.jumpTo(other), events.nameOf(other).name);
  /** @type {Map<number, string>} */
  const roles = new Map();
  for (const { source, target, kind, ahead } of flows) {
    const other = ahead ? target : source;
    const [onward, back] = ROLES[kind] ?? ROLES.flow;
    if (!roles.has(other)) roles.set(other, kind === "queue" && timeline.tree.homeOf(other).kind === "queue" ? "Queued as" : ahead ? onward : back);
    if (roles.size === MOST_JUMPS) break;
  }
  const linked = Array.from(roles, ([other, role]) => to(role, other));
  const [child] = events.childrenOf(event);
  return [events.parent[event] >= 0 && to("Parent", events.parent[event]), child !== undefined && to("First child", child), ...linked];
}

/** @param {Timeline} timeline @param {number} event */
function eventDetails(timeline, event) {
  const tip = eventTip(timeline, event);
  const links = Math.max(timeline.flows.filter(({ routed }) => !routed).length, timeline.events.childrenOf(event).length);
  if (links > MOST_ARROWS) tip.facts.push(["Arrows", `the first ${MOST_ARROWS} of ${counted(links, "link")}`]);
  return [
    toolbar(
      el("span", { class: "cluster" }, button("Copy", () => copyTip(tip)), button("Show in events", () => timeline.emit("list")), sourceButton(timeline.store, tip.title)),
      timeline.settings.isOn("tl.jumps") && el("span", { class: "cluster tl-jumps" }, ...jumpButtons(timeline, event)),
    ),
    el("div", { class: "tl-facts" }, ...tipContent(tip, Infinity)),
  ];
}

/** @param {Timeline} timeline @param {TimeRange} range */
function rangeDetails(timeline, range) {
  const { places, events } = timeline;
  const limits = timeline.limits(range);
  const devices = deviceActivity(timeline.tree, limits);
  /** @type {[string, string][]} */
  const facts = [["Start", exactTime(range[0])], ["Duration", exactTime(range[1] - range[0])]];
  if (devices) {
    facts.push(["Device active", formatValue(devices.active, "share")], ["Device idle", formatValue(1 - devices.active, "share")]);
    facts.push(["Kernel time", seconds(devices.kernels)], ["Memory time", seconds(devices.transfers)]);
    if (devices.merged) facts.push(["Merged device time", seconds(devices.merged)]);
  }
  const links = places.filter(({ anchor }) => document.getElementById(`${anchor}-functions`)).slice(0, MOST_JUMPS).map((place) => {
    const run = places.indexOf(place);
    const settings = new URLSearchParams({ "tl.range": rangeText(limits[run]), inRange: "1" }).toString();
    const label = places.length > 1 ? `Function view of ${shorten(events.runs[run].header.name, 30)}` : "Function view of this range";
    return el("a", { href: `#${place.anchor}-functions`, "data-settings": settings }, label);
  });
  const figures = facts.map((fact) => pairs([fact]));
  return el("div", { class: "toolbar tl-range" }, ...figures, ...links, button("Clear range", () => timeline.setRange(null)));
}

export class SelectionPane {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.element = el("div");
    this.totals = new Table(timeline.store, "tl.totals", "Totals by name", 8);
    this.stacks = new Table(timeline.store, "tl.stacks", "Hottest call stacks", HOTTEST);
    this.item = el("div", { class: "tl-item" });
    this.totals.onChange = () => this.showItem();
    timeline.store.watch(["tl.totals.sort"], () => this.totals.view.columns.length && this.totals.update(0));
    timeline.store.watch(["tl.stacks.sort"], () => this.stacks.view.columns.length && this.stacks.update(0));
  }

  showItem() {
    const { timeline } = this;
    const event = /** @type {Row | null} */ (this.totals.selected)?.event;
    if (event === undefined) return this.item.replaceChildren();
    const facts = el("div", { class: "tl-facts" }, ...tipContent(eventTip(timeline, event), Infinity));
    this.item.replaceChildren(facts, toolbar(button("Show in timeline", () => timeline.jumpTo(event))));
  }

  /** The events of the rows in view that lie in the range. @param {TimeRange[]} limits */
  eventsInRange(limits) {
    const { tree, events, isInView } = this.timeline;
    const all = joined(tree.all.filter(isInView).flatMap(({ segments }) => segments.map(membersOf)));
    return all.filter((event) => isWithin(events, event, limits));
  }

  update() {
    const { timeline } = this;
    const { selected, range } = timeline;
    const byRange = !selected.list.length;
    const top = range ? [rangeDetails(timeline, range)] : [];
    if (selected.list.length === 1) return this.element.replaceChildren(...eventDetails(timeline, timeline.primary), ...top);
    if (byRange && !range) {
      return this.element.replaceChildren(el("p", { class: "note" }, "Click an event, Ctrl+drag a rectangle, or drag on the ruler for a range. Ctrl+wheel zooms."));
    }
    const limits = timeline.limits(byRange ? range : null);
    const members = byRange ? this.eventsInRange(limits) : selected.list;
    this.totals.setContent(TOTALS, totalsByName(timeline.events, members, limits).map((total) => this.totalRow(total, limits)), "-sum");
    const hottest = timeline.paths.hottest(members, limits, HOTTEST).map(({ names, time, share, count }) => {
      const stack = names.slice(0, 100).map(({ label }) => label).join(" ← ");
      return { cells: [stack, time === null ? null : time / 1e9, share, count], label: stack };
    });
    this.stacks.setContent(STACKS, hottest, "-share");
    const heading = el("h3", {}, `Totals of ${counted(members.length, "event")}`);
    const stacks = hottest.length ? [el("h3", {}, "Hottest call stacks"), this.stacks.element] : [];
    this.element.replaceChildren(...top, toolbar(heading, this.totals.exportButtons(() => "selection")), this.totals.element, this.item, ...stacks);
    this.totals.update(0);
    this.stacks.update(0);
  }

  /** @param {import("../model/statistics.js").Total} total @param {TimeRange[]} limits @returns {Row} */
  totalRow({ name, members, sum, min, max }, limits) {
    const { timeline } = this;
    const itemRow = (/** @type {number} */ event) => ({
      event,
      cells: [`at ${exactTime(timeline.timesOf(event)[0])} on ${placeOf(timeline.tree.homeOf(event))}`, 1, durationWithin(timeline.events, event, limits) / 1e9, null, null, null],
    });
    const times = [sum, sum / members.length, min, max].map((time) => time / 1e9);
    return { cells: [name.name, members.length, ...times], label: name.label, colour: name.colour, expand: () => members.map(itemRow) };
  }
}

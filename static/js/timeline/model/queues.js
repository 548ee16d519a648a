// Packets in queues: those that launches imply, their kinds, and the threads that submitted them.

import { equalRanges } from "./intervals.js";
import { segmentEvents } from "./lanes.js";
import { countOpenIntervals } from "./series.js";

/** @typedef {import("./events.js").EventTable} EventTable */
/** @typedef {import("./row.js").TimelineRow} TimelineRow */

export const PACKET_KINDS = ["render", "present", "signal", "wait", "paging"];
export const DERIVED_NOTE = "Derived from the launch, not recorded: from the start of the call to the start of execution";
const UNKNOWN_SUBMITTER_COLOUR = "#c5cad3";

/**
 * A run with a submission queue for each stream of the devices that recorded none. Its table
 * `queued` has a packet for each launch, with the spans of its `call` and its `work`.
 * @param {RunTimeline} run @returns {RunTimeline}
 */
export function withSubmissionQueues(run) {
  const { header, tables } = run;
  const { spans, flows } = tables;
  // Without the merged spans, a queue would look emptier than it was.
  if (tables.blocks || !flows.source.length) return run;
  const { kind, parent } = header.tracks;
  const recorded = new Set(parent.filter((_, track) => kind[track] === "queue"));
  const launch = header.flowKinds.indexOf("launch");
  const callOf = new Int32Array(spans.start.length).fill(-1);
  for (let flow = 0; flow < flows.source.length; flow++) if (flows.kind[flow] === launch) callOf[flows.target[flow]] = flows.source[flow];

  /** @type {Map<number, number[]>} */
  const launched = new Map();
  for (const { key: stream, first, stop } of equalRanges(spans.track)) {
    if (kind[stream] !== "stream" || recorded.has(parent[stream])) continue;
    const own = [];
    // Clocks that disagree can put a call after its work.
    for (let work = first; work < stop; work++) if (callOf[work] >= 0 && spans.start[callOf[work]] <= spans.start[work]) own.push(work);
    if (own.length) launched.set(stream, own);
  }
  if (!launched.size) return run;

  const tracks = structuredClone(header.tracks);
  const count = [...launched.values()].reduce((sum, { length }) => sum + length, 0);
  const queued = Object.fromEntries(["track", "start", "duration", "call", "work"].map((name) => [name, new Float64Array(count)]));
  let row = 0;
  for (const [stream, own] of launched) {
    const label = `queue of ${tracks.label[stream]} (derived)`;
    const track = tracks.kind.push("queue") - 1;
    tracks.parent.push(parent[stream]);
    tracks.label.push(label);
    tracks.name.push("");
    tracks.ident.push(tracks.ident[stream]);
    tracks.about.push(DERIVED_NOTE);
    for (const work of own.sort((a, b) => spans.start[callOf[a]] - spans.start[callOf[b]])) {
      queued.track[row] = track;
      queued.start[row] = spans.start[callOf[work]];
      queued.duration[row] = spans.start[work] - queued.start[row];
      queued.call[row] = callOf[work];
      queued.work[row++] = work;
    }
  }
  return { header: { ...header, tracks }, tables: { ...tables, queued } };
}

/** @type {WeakMap<EventTable, Map<number, string>>} */
const packetKindCache = new WeakMap();

/** A packet's argument `packet`, or else the first word of its name if that is a kind. @param {EventTable} events @param {number} event */
export function packetKind(events, event) {
  if (events.segmentOf(event).kind !== "spans") return "";
  let known = packetKindCache.get(events);
  if (!known) packetKindCache.set(events, (known = new Map()));
  const key = (events.args[event] + 1) * events.names.length + events.name[event];
  let kind = known.get(key);
  if (kind === undefined) {
    const { packet } = events.argumentsOf(event);
    const [word] = events.nameOf(event).name.toLowerCase().split(/[^a-z_]/, 1);
    known.set(key, (kind = typeof packet === "string" ? packet.toLowerCase() : PACKET_KINDS.includes(word) ? word : ""));
  }
  return kind;
}

/** The row of the thread that submitted a packet, if that is known. @param {import("./tree.js").TimelineTree} tree @param {number} event */
export function submitterOf(tree, event) {
  const call = tree.events.callOf(event);
  const row = call < 0 ? null : tree.rowOf(call);
  return row?.kind === "thread" ? row : null;
}

/** @param {import("./tree.js").TimelineTree} tree @param {number} event */
export function packetColour(tree, event) {
  return submitterOf(tree, event)?.colour || UNKNOWN_SUBMITTER_COLOUR;
}

/** @param {number[]} members @param {Float64Array} times by event */
function sorted(members, times) {
  const values = new Float64Array(members.length);
  let isInOrder = true;
  for (let index = 0; index < members.length; index++) {
    values[index] = times[members[index]];
    if (index && values[index] < values[index - 1]) isInOrder = false;
  }
  // Packets mostly leave as they came, and sorting a million takes long.
  return isInOrder ? values : values.sort();
}

/** @type {WeakMap<TimelineRow, import("./series.js").Series[]>} */
const queueDepthCache = new WeakMap();

/** How many packets a queue holds over time: a series for each colour, which is its name. @param {import("./tree.js").TimelineTree} tree @param {TimelineRow} row */
export function queueDepths(tree, row) {
  let depths = queueDepthCache.get(row);
  if (!depths) {
    /** @type {Map<string, number[]>} */
    const byColour = new Map();
    for (const members of [row.mirrored ?? [], ...row.segments.filter(({ kind }) => kind === "spans").map(segmentEvents)]) {
      for (let index = 0; index < members.length; index++) {
        const event = members[index];
        const colour = packetColour(tree, event);
        const sameColour = byColour.get(colour);
        if (sameColour) sameColour.push(event);
        else byColour.set(colour, [event]);
      }
    }
    depths = Array.from(byColour, ([colour, members]) => countOpenIntervals(colour, sorted(members, tree.events.start), sorted(members, tree.events.end)));
    queueDepthCache.set(row, depths);
  }
  return depths;
}

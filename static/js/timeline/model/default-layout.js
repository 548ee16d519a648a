// The default layout of a run's rows: their order, colours and marks, and which are expanded.

import { TimelineRow } from "./row.js";

const KIND_ORDER = ["host", "frames", "process", "device", "all streams", "stream", "queue", "queues", "thread", "cores", "core", "counter", "metrics", "annotation", "async"];
// Rows start out open while they take no more lanes than this between them.
const MAX_OPEN_LANES = 14;
// Rows of these kinds start out open if they have no more lanes than this.
const MAX_OPEN_LANES_BY_KIND = new Map([["async", 4], ["annotation", 4], ["queue", 6]]);
// With more siblings than this, idle threads go last and a node's counters first.
const MANY_SIBLINGS = 12;
// A thread is idle if it works for less than this share of the busiest one's time.
const IDLE_SHARE = 0.01;
// More runs than this start out as one row each.
const MAX_OPEN_RUNS = 4;
// With more threads than this, each rank starts out as one strip of phases.
const MAX_THREAD_STRIPS = 40;
// More threads than this get a row that sums them up.
const MAX_THREADS_WITHOUT_SUMMARY = 16;
// Strips share this height, within the limits.
const [TOTAL_STRIP_HEIGHT, MIN_STRIP_HEIGHT, MAX_STRIP_HEIGHT] = [300, 16, 32];
// The minimum height of a representative's or an outlier's strip.
const REPRESENTATIVE_STRIP_HEIGHT = 22;
const collator = new Intl.Collator("en", { numeric: true });

/** The label of a node's first rank, by which nodes are sorted. @param {TimelineRow} host */
function firstRank(host) {
  return host.hasPhases && host.children.find(({ label }) => label.startsWith("rank "))?.label;
}

/** A queue's position in the submission chain. Later stages are shown nearer to the streams. @param {TimelineRow} row */
function queueStage({ kind, events, lanes }) {
  const first = kind === "queue" ? lanes.find((lane) => lane.kind === "spans")?.members.subarray(0, 100) : null;
  return first?.reduce((max, event) => Math.max(max, events.submissionChain(event).length), 0) ?? 0;
}

/** @param {TimelineRow} row of frames */
function frameCount({ segments: [{ first, stop }] }) {
  return stop - first;
}

/** The number of frames in a process's longest series. @param {TimelineRow} row */
function maxFrameCount({ children }) {
  return children.reduce((max, child) => (child.kind === "frames" ? Math.max(max, frameCount(child)) : max), 0);
}

/** @param {TimelineRow} root @param {string[]} colours */
export function arrangeRows(root, colours) {
  const { runs } = root.events;
  const { length } = runs[root.run].header;
  const load = new Map([...root.subtree()].filter(({ kind }) => kind === "thread").map((row) => [row, row.busyTime(0, length)]));
  const loadOf = (/** @type {TimelineRow} */ row) => load.get(row) ?? 0;
  const highest = [...load.values()].reduce((a, b) => Math.max(a, b), 0);
  const isIdle = (/** @type {TimelineRow} */ row) => row.kind === "thread" && loadOf(row) < IDLE_SHARE * highest;

  for (const row of [...root.subtree()].reverse()) {
    row.children = row.children.filter((child) => child.children.length || child.lanes.length || child.counter.length || child.offCpu);
    const isCrowded = row.children.length > MANY_SIBLINGS;
    // Below many ranks, the counters of their node would be out of sight.
    const countersLead = row.kind === "host" && row.children.filter(({ kind }) => kind === "process").length > MANY_SIBLINGS;
    const goesFirst = (/** @type {TimelineRow} */ one) => countersLead && one.kind === "counter";
    // Other programs' windows are in a system's trace too, but only the traced program has threads.
    const isOtherProgram = (/** @type {TimelineRow} */ one) => one.kind === "process" && one.children.every(({ kind }) => kind === "frames");
    const goesLast = (/** @type {TimelineRow} */ one) => (isCrowded && isIdle(one)) || isOtherProgram(one);
    const rank = (/** @type {TimelineRow} */ one) => (goesFirst(one) ? -1 : goesLast(one) ? KIND_ORDER.length : KIND_ORDER.indexOf(one.kind));
    const name = (/** @type {TimelineRow} */ one) => (one.kind === "thread" ? one.ident : (one.kind === "host" && firstRank(one)) || one.label);
    row.children.sort((a, b) => rank(a) - rank(b) || maxFrameCount(b) - maxFrameCount(a) || queueStage(b) - queueStage(a) || collator.compare(name(a), name(b)));
  }
  const rows = [...root.subtree()];
  const threads = rows.filter(({ kind }) => kind === "thread");
  for (const group of [threads, rows.filter(({ kind }) => kind !== "thread")]) {
    group.filter(({ lanes, offCpu }) => lanes.length || offCpu).forEach((row, index) => (row.colour = colours[index % colours.length]));
  }
  markKeyRows(threads, (row) => loadOf(row) - row.communicationTime, (row) => (isIdle(row) ? 0 : row.waitTime + row.communicationTime));
  markKeyProcesses(rows.filter(({ kind, workers }) => kind === "process" && workers[0]?.kind === "thread"), loadOf);

  if (runs.length > 1) {
    // Runs are compared at a glance, so each takes little height.
    for (const row of rows) row.openByDefault = row === root ? runs.length <= MAX_OPEN_RUNS : row.kind === "host" || row.kind === "process";
    return arrangePhases(root, rows, threads);
  }
  const rolePriority = (/** @type {TimelineRow} */ thread) => (thread.parent?.role ? 1 : 0);
  const frameCounts = new Map(rows.filter(({ kind }) => kind === "process").map((row) => [row, maxFrameCount(row)]));
  const processFrames = (/** @type {TimelineRow} */ { parent }) => (parent && frameCounts.get(parent)) || 0;
  openFirst(threads.sort((a, b) => rolePriority(b) - rolePriority(a) || processFrames(b) - processFrames(a) || loadOf(b) - loadOf(a)));
  openFirst(rows.filter(({ kind }) => kind === "frames").sort((a, b) => frameCount(b) - frameCount(a)));
  for (const row of rows) if (MAX_OPEN_LANES_BY_KIND.has(row.kind)) row.openByDefault = row.lanes.length <= Number(MAX_OPEN_LANES_BY_KIND.get(row.kind));
  arrangePhases(root, rows, threads);
}

/** @param {TimelineRow[]} rows the most telling first */
function openFirst(rows) {
  let lanes = 0;
  for (const row of rows) {
    row.openByDefault = !lanes || lanes + row.lanes.length <= MAX_OPEN_LANES;
    if (row.openByDefault) lanes += row.lanes.length;
  }
}

/** An MPI or OpenMP run starts with a strip for each rank or thread. @param {TimelineRow} root @param {TimelineRow[]} rows @param {TimelineRow[]} threads */
function arrangePhases(root, rows, threads) {
  if (!root.hasPhases) return;
  const processes = rows.filter(({ kind, hasPhases }) => kind === "process" && hasPhases);
  const isCrowded = threads.length * root.events.runs.length > MAX_THREAD_STRIPS && processes.length > 1;
  for (const row of threads) row.openByDefault = false;
  for (const process of processes) {
    const [only, ...others] = process.children.filter(({ kind }) => kind !== "counter");
    process.openByDefault = !isCrowded && (others.length > 0 || processes.length === 1);
    // The rank's own row is already the strip of its only thread.
    if (!others.length && !process.openByDefault) only.openByDefault = true;
  }
  const strips = (isCrowded ? processes : threads).length * root.events.runs.length;
  for (const row of [...processes, ...threads]) row.stripHeight = Math.max(MIN_STRIP_HEIGHT, Math.min(MAX_STRIP_HEIGHT, Math.floor(TOTAL_STRIP_HEIGHT / strips)));
  for (const row of processes) if (row.role) row.stripHeight = Math.max(row.stripHeight, REPRESENTATIVE_STRIP_HEIGHT);
  // A page that had room only for representatives and outliers cannot sum up all ranks.
  const isPartial = 2 * processes.length < (root.events.runs[root.run].header.ranks?.track.length ?? 0);
  if (threads.length <= MAX_THREADS_WITHOUT_SUMMARY || root.events.runs.length > 1 || isPartial) return;
  const all = new TimelineRow(root.events, `${root.id}.all`, root.run, "all threads", threads.length === processes.length ? "all ranks" : "all threads");
  all.summedThreads = threads;
  all.parent = root;
  root.children.unshift(all);
}

/**
 * Ranks wait for each other inside communication, so there it counts as waiting and not as work.
 * @param {TimelineRow[]} processes @param {(thread: TimelineRow) => number} loadOf
 */
function markKeyProcesses(processes, loadOf) {
  if (processes.length < 2) return;
  const sum = (/** @type {TimelineRow[]} */ rows, /** @type {(row: TimelineRow) => number} */ measure) => rows.reduce((total, row) => total + measure(row), 0);
  const communicating = (/** @type {TimelineRow} */ process) => sum([...process.subtree()], (row) => row.communicationTime);
  if (!processes.some(communicating)) {
    return markKeyRows(processes, ({ workers }) => sum(workers, loadOf), ({ workers }) => sum(workers, (row) => row.waitTime));
  }
  // While a helper thread or a device communicates, the main thread only seems to work.
  const mainLoad = (/** @type {TimelineRow} */ { workers }) => workers.reduce((max, row) => Math.max(max, loadOf(row)), 0);
  markKeyRows(processes, (process) => mainLoad(process) - communicating(process), communicating);
}

/** Mark the busiest and the most waiting row. No row gets both, and none gets one if all are equal. @param {TimelineRow[]} rows @param {...((row: TimelineRow) => number)} measures of work and of waiting */
function markKeyRows(rows, ...measures) {
  ["busiest", "most waiting"].forEach((mark, index) => {
    const values = rows.map(measures[index]);
    const max = values.reduce((a, b) => Math.max(a, b), -Infinity);
    const row = rows[values.indexOf(max)];
    if (values.some((value) => value < max) && !row.marks.length) row.marks.push(mark);
  });
}

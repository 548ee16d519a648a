// The first look of a run's rows: their order, colours and marks, and which of them are open.

import { TimelineRow } from "./row.js";

const ORDER = ["host", "frames", "process", "device", "all streams", "stream", "queue", "queues", "thread", "cores", "core", "counter", "metrics", "annotation", "async"];
// Rows start out open while they take no more lanes than this between them.
const OPEN_LANES = 14;
// Rows of these kinds start out open if they have no more lanes than this.
const MOST_LANES = new Map([["async", 4], ["annotation", 4], ["queue", 6]]);
// Among more siblings than this, quiet threads would push the others off the screen.
const CROWD = 12;
// A thread is quiet if it works for less than this share of the busiest one's time.
const QUIET = 0.01;
// More runs than this start out as one row each.
const MOST_OPEN_RUNS = 4;
// With more threads than this, each rank starts out as one strip of phases.
const MOST_THREAD_STRIPS = 40;
// More threads than this get a row that sums them up.
const MOST_UNSUMMED = 16;
// Strips share this height, within the limits.
const [STRIPS_HEIGHT, LOWEST_STRIP, TALLEST_STRIP] = [300, 16, 32];
// That of a representative or an outlier.
const LEADING_STRIP = 22;
const collator = new Intl.Collator("en", { numeric: true });

/** Nodes stand in the order of their ranks. @param {TimelineRow} host */
function firstRank(host) {
  return host.hasPhases && host.children.find(({ label }) => label.startsWith("rank "))?.label;
}

/** How far a queue lies on the way to execution. Work rises from the threads to the streams. @param {TimelineRow} row */
function stage({ kind, events, lanes }) {
  const first = kind === "queue" ? lanes.find((lane) => lane.kind === "spans")?.members.subarray(0, 100) : null;
  return first?.reduce((most, event) => Math.max(most, events.wayTo(event).length), 0) ?? 0;
}

/** @param {TimelineRow} row of frames */
function frameCount({ segments: [{ first, stop }] }) {
  return stop - first;
}

/** Those of its longest series. @param {TimelineRow} row */
function framesIn({ children }) {
  return children.reduce((most, child) => (child.kind === "frames" ? Math.max(most, frameCount(child)) : most), 0);
}

/** @param {TimelineRow} root @param {string[]} colours */
export function arrange(root, colours) {
  const { runs } = root.events;
  const { length } = runs[root.run].header;
  const load = new Map([...root.subtree()].filter(({ kind }) => kind === "thread").map((row) => [row, row.working(0, length)]));
  const loadOf = (/** @type {TimelineRow} */ row) => load.get(row) ?? 0;
  const highest = [...load.values()].reduce((a, b) => Math.max(a, b), 0);
  const isQuiet = (/** @type {TimelineRow} */ row) => row.kind === "thread" && loadOf(row) < QUIET * highest;

  for (const row of [...root.subtree()].reverse()) {
    row.children = row.children.filter((child) => child.children.length || child.lanes.length || child.counter.length || child.offCpu);
    const isCrowded = row.children.length > CROWD;
    // Below many ranks, the counters of their node would be out of sight.
    const countersLead = row.kind === "host" && row.children.filter(({ kind }) => kind === "process").length > CROWD;
    const leads = (/** @type {TimelineRow} */ one) => countersLead && one.kind === "counter";
    // Other programs' windows are in a system's trace too, but only the traced program has threads.
    const isBystander = (/** @type {TimelineRow} */ one) => one.kind === "process" && one.children.every(({ kind }) => kind === "frames");
    const trails = (/** @type {TimelineRow} */ one) => (isCrowded && isQuiet(one)) || isBystander(one);
    const rank = (/** @type {TimelineRow} */ one) => (leads(one) ? -1 : trails(one) ? ORDER.length : ORDER.indexOf(one.kind));
    const name = (/** @type {TimelineRow} */ one) => (one.kind === "thread" ? one.ident : (one.kind === "host" && firstRank(one)) || one.label);
    row.children.sort((a, b) => rank(a) - rank(b) || framesIn(b) - framesIn(a) || stage(b) - stage(a) || collator.compare(name(a), name(b)));
  }
  const rows = [...root.subtree()];
  const threads = rows.filter(({ kind }) => kind === "thread");
  for (const group of [threads, rows.filter(({ kind }) => kind !== "thread")]) {
    group.filter(({ lanes, offCpu }) => lanes.length || offCpu).forEach((row, index) => (row.colour = colours[index % colours.length]));
  }
  markKeyRows(threads, (row) => loadOf(row) - row.communicating, (row) => (isQuiet(row) ? 0 : row.waiting + row.communicating));
  markKeyProcesses(rows.filter(({ kind, workers }) => kind === "process" && workers[0]?.kind === "thread"), loadOf);

  if (runs.length > 1) {
    // Runs are compared at a glance, so each takes little height.
    for (const row of rows) row.usuallyOpen = row === root ? runs.length <= MOST_OPEN_RUNS : row.kind === "host" || row.kind === "process";
    return arrangePhases(root, rows, threads);
  }
  const leads = (/** @type {TimelineRow} */ thread) => Number(Boolean(thread.parent?.role));
  const drawn = new Map(rows.filter(({ kind }) => kind === "process").map((row) => [row, framesIn(row)]));
  const draws = (/** @type {TimelineRow} */ { parent }) => (parent && drawn.get(parent)) || 0;
  openFirst(threads.sort((a, b) => leads(b) - leads(a) || draws(b) - draws(a) || loadOf(b) - loadOf(a)));
  openFirst(rows.filter(({ kind }) => kind === "frames").sort((a, b) => frameCount(b) - frameCount(a)));
  for (const row of rows) if (MOST_LANES.has(row.kind)) row.usuallyOpen = row.lanes.length <= Number(MOST_LANES.get(row.kind));
  arrangePhases(root, rows, threads);
}

/** @param {TimelineRow[]} rows the most telling first */
function openFirst(rows) {
  let lanes = 0;
  for (const row of rows) {
    row.usuallyOpen = !lanes || lanes + row.lanes.length <= OPEN_LANES;
    if (row.usuallyOpen) lanes += row.lanes.length;
  }
}

/** An MPI or OpenMP run starts with a strip for each rank or thread. @param {TimelineRow} root @param {TimelineRow[]} rows @param {TimelineRow[]} threads */
function arrangePhases(root, rows, threads) {
  if (!root.hasPhases) return;
  const processes = rows.filter(({ kind, hasPhases }) => kind === "process" && hasPhases);
  const isCrowded = threads.length * root.events.runs.length > MOST_THREAD_STRIPS && processes.length > 1;
  for (const row of threads) row.usuallyOpen = false;
  for (const process of processes) {
    const [only, ...others] = process.children.filter(({ kind }) => kind !== "counter");
    process.usuallyOpen = !isCrowded && (others.length > 0 || processes.length === 1);
    // The rank's own row is already the strip of its only thread.
    if (!others.length && !process.usuallyOpen) only.usuallyOpen = true;
  }
  const strips = (isCrowded ? processes : threads).length * root.events.runs.length;
  for (const row of [...processes, ...threads]) row.stripHeight = Math.max(LOWEST_STRIP, Math.min(TALLEST_STRIP, Math.floor(STRIPS_HEIGHT / strips)));
  for (const row of processes) if (row.role) row.stripHeight = Math.max(row.stripHeight, LEADING_STRIP);
  // A page that had room only for representatives and outliers cannot sum up all ranks.
  const isPartial = 2 * processes.length < (root.events.runs[root.run].header.ranks?.track.length ?? 0);
  if (threads.length <= MOST_UNSUMMED || root.events.runs.length > 1 || isPartial) return;
  const all = new TimelineRow(root.events, `${root.id}.all`, root.run, "all threads", threads.length === processes.length ? "all ranks" : "all threads");
  all.summed = threads;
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
  const communicating = (/** @type {TimelineRow} */ process) => sum([...process.subtree()], (row) => row.communicating);
  if (!processes.some(communicating)) {
    return markKeyRows(processes, ({ workers }) => sum(workers, loadOf), ({ workers }) => sum(workers, (row) => row.waiting));
  }
  // While a helper thread or a device communicates, the main thread only seems to work.
  const mainLoad = (/** @type {TimelineRow} */ { workers }) => workers.reduce((most, row) => Math.max(most, loadOf(row)), 0);
  markKeyRows(processes, (process) => mainLoad(process) - communicating(process), communicating);
}

/** No row gets both marks, and none gets one in a tie of all. @param {TimelineRow[]} rows @param {...((row: TimelineRow) => number)} measures of work and of waiting */
function markKeyRows(rows, ...measures) {
  ["busiest", "most waiting"].forEach((mark, index) => {
    const values = rows.map(measures[index]);
    const most = values.reduce((a, b) => Math.max(a, b), -Infinity);
    const row = rows[values.indexOf(most)];
    if (values.some((value) => value < most) && !row.marks.length) row.marks.push(mark);
  });
}

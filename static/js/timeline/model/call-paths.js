// Call paths of the timeline's spans and samples, and their values in a range of time.

import { isWithin } from "./statistics.js";

/** @typedef {import("./events.js").EventTable} EventTable */
/** @typedef {import("./statistics.js").RunRanges} RunRanges */

export class CallPaths {
  /** @param {EventTable} events */
  constructor(events) {
    this.events = events;
    /** A parent comes before its children. @type {number[]} */
    this.parent = [];
    /** @type {number[]} */
    this.name = [];
    /** -1 for events that are not on a call stack. */
    this.ofEvent = new Int32Array(events.count).fill(-1);
    /** A span's end, or the earlier time at which a span that is not inside it takes over. */
    this.ownedUntil = events.end.slice();
    /** @type {Map<number, number>} */
    const known = new Map();
    const pathOf = (/** @type {number} */ parent, /** @type {number} */ name) => {
      const key = (parent + 1) * events.names.length + name;
      let path = known.get(key);
      if (path === undefined) {
        known.set(key, (path = this.parent.push(parent) - 1));
        this.name.push(name);
      }
      return path;
    };
    const nodePaths = events.runs.map(({ tables: { nodes } }, run) => {
      /** @type {number[]} */
      const paths = [];
      nodes.parent.forEach((parent, node) => paths.push(pathOf(paths[parent] ?? -1, events.bases[run].name + nodes.name[node])));
      return paths;
    });
    this.segments = events.segments.filter(({ run, track, kind }) => kind === "samples" || (kind === "spans" && events.runs[run].header.tracks.kind[track] === "thread"));
    for (const { run, kind, first, stop } of this.segments) {
      for (let event = first; event < stop; event++) {
        if (kind === "samples") this.ofEvent[event] = nodePaths[run][events.field(event, "node") ?? 0];
        else this.ofEvent[event] = pathOf(this.ofEvent[events.parent[event]] ?? -1, events.name[event]);
        // This span ends the self time of each earlier open span that does not contain it.
        for (let open = event - 1; kind === "spans" && open >= first && open !== events.parent[event]; open = events.parent[open]) {
          this.ownedUntil[open] = Math.min(this.ownedUntil[open], events.start[event]);
        }
      }
    }
  }

  /** Each span's self time within the ranges. @param {RunRanges} ranges */
  selfTimes(ranges) {
    const { start, parent } = this.events;
    const self = new Float64Array(this.events.count);
    for (const { run, first, stop } of this.segments.filter(({ kind }) => kind === "spans")) {
      const [low, high] = ranges[run];
      for (let event = first; event < stop; event++) {
        const owned = Math.max(0, Math.min(high, this.ownedUntil[event]) - Math.max(low, start[event]));
        self[event] += owned;
        if (parent[event] >= 0) self[parent[event]] -= owned;
      }
    }
    return self;
  }

  /** A path's names, innermost first. @param {number} path */
  namesOf(path) {
    const names = [];
    for (let step = path; step >= 0; step = this.parent[step]) names.push(this.events.names[this.name[step]]);
    return names;
  }

  /**
   * The paths with the most self time among some events; by count, if none has a duration. Samples
   * and spans measure the same time, so spans count only where there are no samples.
   * @param {Int32Array} members @param {RunRanges} ranges @param {number} limit
   */
  hottest(members, ranges, limit) {
    const { events } = this;
    const samples = this.segments.some(({ kind }) => kind === "samples") ? members.filter((event) => events.segmentOf(event).kind === "samples") : new Int32Array();
    // Those of other metrics have no duration.
    const timed = samples.filter((event) => events.end[event] > events.start[event]);
    const self = samples.length ? null : this.selfTimes(ranges);
    const [times, counts, runs] = [0, 1, 2].map(() => new Float64Array(this.parent.length));
    for (const event of self ? members : timed.length ? timed : samples) {
      const path = this.ofEvent[event];
      if (path < 0) continue;
      times[path] += self ? self[event] : events.end[event] - events.start[event];
      counts[path] += self ? 1 : (events.field(event, "count") ?? 1);
      runs[path] = events.segmentOf(event).run;
    }
    const whole = times.reduce((a, b) => a + b, 0);
    const all = counts.reduce((a, b) => a + b, 0);
    const stacks = [...counts.keys()]
      .filter((path) => (whole ? times : counts)[path] > 0)
      .sort((a, b) => times[b] - times[a] || counts[b] - counts[a])
      .slice(0, limit)
      .map((path) => ({ names: this.namesOf(path), run: runs[path], time: whole ? times[path] : null, count: counts[path], share: whole ? times[path] / whole : counts[path] / all }));
    return { stacks, isSampled: !self };
  }

  /** The threads' events that hold a metric of the only run. None do if it has no times. @param {MetricData} metric */
  segmentsWith({ name }) {
    const { header, tables } = this.events.runs[0];
    const isSampled = name === "samples" || tables.samples.metric.includes(header.metrics.findIndex((one) => one.name === name));
    return this.segments.filter(({ kind }) => (isSampled ? kind === "samples" : kind === "spans" && name === "time"));
  }

  /**
   * The profile of a range of the only run, shaped like that of the whole run.
   * @param {ProfileData} profile @param {MetricData} metric @param {TimeRange} range
   * @returns {{nodes: ProfileData["nodes"], metric: MetricData}}
   */
  profileInRange(profile, metric, range) {
    const { events } = this;
    const positions = new Map(profile.functions.id.map((id, position) => [id, position]));
    const nodes = { parent: this.parent, function: this.name.map((name) => positions.get(events.names[name].fn) ?? -1) };
    // The page's profile may have left a function out, and with it all that it calls.
    nodes.parent.forEach((parent, path) => {
      if (nodes.function[parent] === -1) nodes.function[path] = -1;
    });
    const isOutermost = (/** @type {number} */ path) => {
      let above = nodes.parent[path];
      while (above >= 0 && nodes.function[above] !== nodes.function[path]) above = nodes.parent[above];
      return above < 0;
    };
    const segments = this.segmentsWith(metric);
    const hasCalls = segments[0]?.kind === "spans";
    /** @returns {ValueRows} */
    const emptyRows = () => ({ thread: [], item: [], self: [], total: [], calls: hasCalls ? [] : null });
    const [paths, flat] = [emptyRows(), emptyRows()];
    const wholeByThread = metric.wholeByThread.map(() => 0);
    const selfTimes = hasCalls ? this.selfTimes([range]) : null;
    for (const segment of segments) {
      const thread = profile.threads.track.indexOf(segment.track);
      for (const [path, { self, total, calls }] of this.sumByPath(segment, metric.name, range, selfTimes)) {
        wholeByThread[thread] += self;
        if (nodes.function[path] < 0) continue;
        for (const rows of [paths, flat]) {
          rows.thread.push(thread);
          rows.item.push(rows === paths ? path : nodes.function[path]);
          rows.self.push(self);
          rows.total.push(rows === paths || isOutermost(path) ? total : 0);
          rows.calls?.push(calls);
        }
      }
    }
    return { nodes, metric: { ...metric, wholeByThread, paths, flat, entries: null } };
  }

  /**
   * Values by path on one thread.
   * @param {import("./events.js").Segment} segment @param {string} metric @param {TimeRange} range
   * @param {Float64Array | null} selfTimes of spans, or null for samples
   */
  sumByPath({ first, stop }, metric, range, selfTimes) {
    const { events } = this;
    /** @type {Map<number, {self: number, total: number, calls: number}>} */
    const sums = new Map();
    const of = (/** @type {number} */ path) => {
      let sum = sums.get(path);
      if (!sum) sums.set(path, (sum = { self: 0, total: 0, calls: 0 }));
      return sum;
    };
    const wanted = events.runs[0].header.metrics.findIndex(({ name }) => name === metric);
    const ranges = [range];
    for (let event = first; event < stop; event++) {
      if (!isWithin(events, event, ranges)) continue;
      if (selfTimes) {
        const sum = of(this.ofEvent[event]);
        sum.self += selfTimes[event] / 1e9;
        sum.total += (Math.min(range[1], events.end[event]) - Math.max(range[0], events.start[event])) / 1e9;
        sum.calls++;
      } else if (metric === "samples" || events.field(event, "metric") === wanted) {
        of(this.ofEvent[event]).self += events.field(event, metric === "samples" ? "count" : "weight") ?? 1;
      }
    }
    for (const [leaf, { self }] of selfTimes ? [] : [...sums]) {
      for (let path = leaf; path >= 0; path = this.parent[path]) of(path).total += self;
    }
    return sums;
  }
}

// The traffic that the settings select, summed over areas of the map.

import { formatValue } from "../format.js";
import { HeatmapAxis, formatSpan } from "./axis.js";

/** @typedef {{label: string, unit: Unit, of: (sums: TrafficSums) => number}} Measure `of` is NaN where there is nothing */

/** @type {Record<string, Measure>} */
export const MEASURES = {
  bytes: { label: "Bytes", unit: "bytes", of: (sums) => (sums.count ? sums.bytes : NaN) },
  volume: { label: "Data volume (both ways)", unit: "bytes", of: (sums) => (sums.count || sums.back ? sums.bytes + sums.back - sums.overlap : NaN) },
  count: { label: "Count", unit: "count", of: (sums) => sums.count || NaN },
  latency: { label: "Mean latency", unit: "s", of: (sums) => sums.latency / sums.matched },
};
// Collectives link every pair, so their top pairs are sought among at most so many bins a side.
const MAX_RANKED_BINS = 256;

/** A group's ranks, in the communicator's own order. @param {number[]} runs */
export function expandRanks(runs) {
  const ranks = [];
  for (let at = 0; at < runs.length; at += 3) {
    for (let index = 0; index < runs[at + 2]; index++) ranks.push(runs[at] + index * runs[at + 1]);
  }
  return ranks;
}

/** @returns {TrafficSums} */
export function emptySums() {
  return { bytes: 0, back: 0, overlap: 0, count: 0, latency: 0, matched: 0 };
}

export class Traffic {
  /** @param {TrafficData} data @param {TrafficKind} kind @param {boolean} byNode @param {number} communicator or -1 for all */
  constructor(data, kind, byNode, communicator) {
    this.data = data;
    this.kind = kind;
    this.level = (byNode && data.node) || data.rank;
    this.noun = this.level === data.rank ? "rank" : "node";
    this.isEstimate = kind.key === "collective";
    const { cells, spreads, size, block } = this.level;
    const chosen = (/** @type {number[]} */ column) => [...column.keys()].filter((row) => communicator < 0 || column[row] === communicator);
    this.cells = chosen(cells.communicator).filter((row) => cells.kind[row] === kind.id);
    /** @type {Map<number, {rows: number[], members: number[]}>} */
    this.spreads = new Map();
    for (const row of this.isEstimate ? chosen(spreads.communicator) : []) {
      const group = spreads.group[row];
      if (!this.spreads.has(group)) this.spreads.set(group, { rows: [], members: this.placesOf(group) });
      this.spreads.get(group)?.rows.push(row);
    }
    // An intercommunicator reaches ranks that are not its members.
    const used = () => [...this.placesOf(data.communicators[communicator].group), ...this.cells.flatMap((row) => [cells.sender[row], cells.receiver[row]])];
    const limited = communicator < 0 ? [] : [...new Set(used())].sort((a, b) => a - b);
    this.places = limited.length ? limited : [...Array(Math.ceil(size / block)).keys()];
  }

  /** The axis position of each member of a group. @param {number} group */
  placesOf(group) {
    const ranks = expandRanks(this.data.groups[group]);
    const numbers = this.noun === "rank" ? ranks : ranks.map((rank) => this.data.nodeOfRank[rank]);
    return numbers.filter((number) => number >= 0).map((number) => Math.floor(number / this.level.block));
  }

  /** @param {Span | null} span @param {number} maxBins */
  axis(span, maxBins) {
    return new HeatmapAxis(this.level, this.places, span, maxBins);
  }

  /** @param {Span} span */
  name(span) {
    if (this.noun === "rank") return formatSpan(span, "–");
    return [...new Set(span)].map((node) => this.data.hosts[node]).join(" – ");
  }

  /** The sums of the non-empty cells, keyed by `row * columns.bins + column`. @param {HeatmapAxis} rows @param {HeatmapAxis} columns */
  sums(rows, columns) {
    /** @type {Map<number, TrafficSums>} */
    const found = new Map();
    const cell = (/** @type {number} */ row, /** @type {number} */ column) => {
      const key = row * columns.bins + column;
      let sums = found.get(key);
      if (!sums) found.set(key, (sums = emptySums()));
      return sums;
    };
    const { sender, receiver, bytes, count, latency, matched } = this.level.cells;
    for (const index of this.cells) {
      const [from, to] = [sender[index], receiver[index]];
      if (rows.binOf[to] >= 0 && columns.binOf[from] >= 0) cell(rows.binOf[to], columns.binOf[from]).back += bytes[index];
      if (rows.binOf[from] < 0 || columns.binOf[to] < 0) continue;
      const sums = cell(rows.binOf[from], columns.binOf[to]);
      sums.bytes += bytes[index];
      if (rows.binOf[to] === rows.binOf[from] && columns.binOf[from] === columns.binOf[to]) sums.overlap += bytes[index];
      sums.count += count[index];
      sums.latency += (latency[index] * matched[index]) / 1e9;
      sums.matched += matched[index];
    }
    /** The key of the cell that has a place in both its row and its column, or -1. @param {number} place */
    const keyOf = (place) => (rows.binOf[place] < 0 || columns.binOf[place] < 0 ? -1 : rows.binOf[place] * columns.bins + columns.binOf[place]);
    for (const spread of this.spreads.values()) {
      const [down, across] = [rows, columns].map((axis) => [...this.collectiveSumsByBin((place) => axis.binOf[place], spread)]);
      for (const [row, from] of down) {
        for (const [column, to] of across) {
          const sums = cell(row, column);
          sums.bytes += from.bytes * to.members;
          sums.count += from.count * to.members;
          sums.back += to.bytes * from.members;
        }
      }
      for (const [key, both] of this.collectiveSumsByBin(keyOf, spread)) {
        cell(Math.floor(key / columns.bins), key % columns.bins).overlap += both.bytes * both.members;
      }
    }
    return found;
  }

  /** By bin: what it sends to each member, and how many members it holds. @param {(place: number) => number} binOf @param {{rows: number[], members: number[]}} spread */
  collectiveSumsByBin(binOf, { rows, members }) {
    /** @type {Map<number, {bytes: number, count: number, members: number}>} */
    const bins = new Map();
    const add = (/** @type {number} */ place, bytes = 0, count = 0, members = 0) => {
      const old = bins.get(binOf(place)) ?? { bytes: 0, count: 0, members: 0 };
      bins.set(binOf(place), { bytes: old.bytes + bytes, count: old.count + count, members: old.members + members });
    };
    const { sender, bytes, count } = this.level.spreads;
    for (const row of rows) add(sender[row], bytes[row], count[row]);
    for (const place of members) add(place, 0, 0, 1);
    bins.delete(-1);
    return bins;
  }

  /** @param {Span} senders @param {Span} receivers */
  total(senders, receivers) {
    return this.sums(this.axis(senders, 1), this.axis(receivers, 1)).get(0) ?? emptySums();
  }

  /**
   * The pairs with the largest values, and how many further ones read the same as the last of them.
   * @param {Span} senders @param {Span} receivers @param {Measure} measure @param {number} limit
   */
  topPairs(senders, receivers, measure, limit) {
    const [rows, columns] = [senders, receivers].map((span) => this.axis(span, this.spreads.size ? MAX_RANKED_BINS : Infinity));
    const pairs = [...this.sums(rows, columns)].map(([key, sums]) => {
      return { key, row: Math.floor(key / columns.bins), column: key % columns.bins, value: measure.of(sums) };
    });
    const keys = new Set(measure === MEASURES.volume ? pairs.map(({ key }) => key) : []);
    /** With both directions summed, (a, b) and (b, a) are the same pair. @param {{row: number, column: number}} pair */
    const isMirror = ({ row, column }) => {
      const [from, to] = [rows.places[row * rows.width], columns.places[column * columns.width]];
      return from > to && columns.binOf[from] >= 0 && keys.has(rows.binOf[to] * columns.bins + columns.binOf[from]);
    };
    const ranked = pairs.filter((pair) => !Number.isNaN(pair.value) && !isMirror(pair)).sort((a, b) => b.value - a.value || a.key - b.key);
    const top = ranked.slice(0, limit).map(({ row, column, value }) => ({ senders: rows.span(row, row), receivers: columns.span(column, column), value }));
    const last = formatValue(top.at(-1)?.value ?? null, measure.unit);
    const firstLower = ranked.findIndex(({ value }, at) => at >= limit && formatValue(value, measure.unit) !== last);
    return { top, tied: (firstLower < 0 ? ranked.length : firstLower) - top.length };
  }
}

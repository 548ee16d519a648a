// The rows of the events table: which events, in what order, flat or as a tree. No drawing.

import { EventSet } from "./events.js";
import { correlationOf, waitStates } from "./span-facts.js";

/** @typedef {import("./events.js").EventTable} EventTable */

/**
 * The events whose name, arguments or wait state match, and those whose correlation id is the query.
 * Each distinct text is tested once.
 * @param {EventTable} events @param {Int32Array} members @param {string} query @param {(text: string) => boolean} matches
 * @param {string} where "name", "description" or "both"
 */
export function matchingEvents(events, members, query, matches, where) {
  const names = events.names.map(({ name, label }) => where !== "description" && (matches(name) || matches(label)));
  const args = events.argumentTexts.map((text) => where !== "name" && matches(text));
  const inWaits = where !== "name" && events.runs.some(({ header }) => header.parallel?.texts.some(matches));
  const [id] = /^\d+$/.exec(query.trim()) ?? [];
  const isMatch = (/** @type {number} */ event) =>
    names[events.name[event]] || args[events.args[event]] || (id && correlationOf(events, event) === id) || (inWaits && waitStates(events, event).some(matches));
  return new EventSet(events.count, members.filter(isMatch));
}

export class EventList {
  /**
   * @param {EventTable} events @param {Int32Array} members in their default order
   * @param {boolean} asTree whose callers are listed too
   * @param {Float64Array | null} sortKeys by event @param {Set<number>} expanded
   */
  constructor(events, members, asTree, sortKeys, expanded) {
    this.events = events;
    this.asTree = asTree;
    this.sortKeys = sortKeys;
    this.expanded = expanded;
    this.listed = new Uint8Array(events.count);
    this.hasChildren = new Uint8Array(events.count);
    /** @type {number[]} */
    const roots = [];
    for (const member of members) {
      for (let event = member; event >= 0 && !this.listed[event]; event = asTree ? events.parent[event] : -1) {
        this.listed[event] = 1;
        if (asTree && events.parent[event] >= 0) this.hasChildren[events.parent[event]] = 1;
        else roots.push(event);
      }
    }
    this.roots = this.sort(roots);
    this.rows = this.flatten((event) => expanded.has(event));
  }

  /** @param {number[]} members */
  sort(members) {
    const keys = this.sortKeys;
    return keys ? members.sort((a, b) => keys[a] - keys[b]) : members;
  }

  /** @param {(event: number) => boolean} isOpen */
  flatten(isOpen) {
    if (!this.asTree) return this.roots;
    const rows = [];
    const pending = [...this.roots].reverse();
    for (let event = pending.pop(); event !== undefined; event = pending.pop()) {
      rows.push(event);
      if (!this.hasChildren[event] || !isOpen(event)) continue;
      const children = this.sort(this.events.childrenOf(event).filter((child) => this.listed[child]));
      for (const child of children.reverse()) pending.push(child);
    }
    return rows;
  }

  /** In display order, with collapsed events too. */
  allEvents() {
    return this.flatten(() => true);
  }

  /** @param {number} event @param {boolean} open @param {boolean} deep */
  setOpen(event, open, deep) {
    for (let one = event, stop = deep ? this.events.subtreeEnd(event) : event + 1; one < stop; one++) {
      if (open && this.hasChildren[one]) this.expanded.add(one);
      else this.expanded.delete(one);
    }
    this.rows = this.flatten((one) => this.expanded.has(one));
  }

  /** Open an event's callers, and return its row or -1. @param {number} event */
  reveal(event) {
    const before = this.expanded.size;
    for (let above = this.events.parent[event]; this.asTree && above >= 0; above = this.events.parent[above]) this.expanded.add(above);
    if (this.expanded.size > before) this.rows = this.flatten((one) => this.expanded.has(one));
    return this.rows.indexOf(event);
  }
}

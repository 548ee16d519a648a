// Where a text stands in the logs.

import { literalPattern } from "../search.js";

/** @typedef {{file: number, start: number, end: number}} Match */

/** @param {LogData[]} logs @param {string} query @param {number} most */
export function findInLogs(logs, query, most) {
  /** @type {Match[]} */
  const matches = [];
  if (!query.trim()) return matches;
  const pattern = new RegExp(literalPattern(query), "giu");
  for (const [file, { text }] of logs.entries()) {
    for (const { index, 0: found } of text.matchAll(pattern)) {
      if (matches.push({ file, start: index, end: index + found.length }) === most) return matches;
    }
  }
  return matches;
}

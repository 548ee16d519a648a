import assert from "node:assert/strict";
import test from "node:test";

import { columnFilter, textMatcher } from "../../static/js/search.js";

const TEXTS = ["Map<T>", "mmap", "a.map()", "x-[0]", "größe"];

for (const [query, options, found] of [
  ["map", {}, ["Map<T>", "mmap", "a.map()"]],
  ["Map", { matchCase: true }, ["Map<T>"]],
  ["map", { wholeWord: true }, ["Map<T>", "a.map()"]],
  [".map(", {}, ["a.map()"]],
  ["x-[", {}, ["x-[0]"]],
  ["GRÖ", {}, ["größe"]],
  ["map<…>", {}, ["Map<T>"]],
  ["gr...e", {}, ["größe"]],
  ["p…m", {}, []],
  ["…map", { wholeWord: true }, ["Map<T>", "mmap", "a.map()"]],
  ["…", {}, []],
]) {
  test(`the query ${query} is literal text, with ${JSON.stringify(options)}`, () => {
    assert.deepEqual(TEXTS.filter(textMatcher(query, options)), found);
  });
}

test("a blank query has no matcher", () => {
  assert.equal(textMatcher(" "), null);
});

for (const [text, kind, values, kept] of [
  ["> 1 ms", "s", [0.0005, 0.001, 0.002, null], [0.002]],
  ["<=500us", "s", [0.0005, 0.001, null], [0.0005]],
  ["1ms..2 s", "s", [0.0005, 0.001, 2, 3], [0.001, 2]],
  ["=30", "share", [0.1 + 0.2, 0.31], [0.1 + 0.2]],
  ["=2.52 s", "s", [2.514, 2.516, 2.524, 2.526], [2.516, 2.524]],
  ["=2.524 s", "s", [2.52, 2.524], [2.524]],
  ["=−3.4 %", "change", [-0.0341, 0.034], [-0.0341]],
  [">=2.52", "s", [2.514, 2.516, 3], [2.516, 3]],
  [">2.52", "s", [2.516, 2.52, 2.524], [2.524]],
  ["1,500", "count", [1499, 1500], [1500]],
  ["2k", "count", [1999, 2000], [2000]],
  ["<1 kib", "bytes", [1023, 1024], [1023]],
  [">1 GiB/s", "bytes/s", [2 ** 30, 2 ** 31], [2 ** 31]],
  ["!lib", "word", ["libc", "app", null], ["app", null]],
]) {
  test(`the column filter ${text}`, () => {
    assert.deepEqual(values.filter(columnFilter(text, { kind })), kept);
  });
}

test("an unreadable column filter is null", () => {
  assert.equal(columnFilter("1 parsec", { kind: "s" }), null);
  assert.equal(columnFilter(">1..2", { kind: "count" }), null);
});

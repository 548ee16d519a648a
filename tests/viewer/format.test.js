import assert from "node:assert/strict";
import test from "node:test";

import { formatValue, shorten } from "../../static/js/format.js";

const CASES = [
  [0, "s", "0 s"],
  [0.0012345, "s", "1.23 ms"],
  [0.99996, "s", "1.00 s"],
  [45e-9, "s", "45.0 ns"],
  [1234.6, "s", "1,235 s"],
  [-0.25, "s", "-250 ms"],
  [1536, "bytes", "1.50 KiB"],
  [12, "bytes", "12 B"],
  [3 * 2 ** 30, "bytes/s", "3.00 GiB/s"],
  [123_456, "count", "123,456"],
  [2_500_000, "count", "2.50 M"],
  [0.0001, "share", "<0.1 %"],
  [0.256, "share", "25.6 %"],
  [null, "count", "–"],
  // Exactly half way, the even digit wins.
  [1.125, "s", "1.12 s"],
  [1.375, "s", "1.38 s"],
  [0.0625, "share", "6.2 %"],
  [100.5, "ratio", "100"],
];

test("numbers have three significant digits and a unit", () => {
  for (const [value, unit, text] of CASES) assert.equal(formatValue(value, unit), text);
});

test("fixed decimals apply to all but whole counts", () => {
  assert.equal(formatValue(0.0012345, "s", 1), "1.2 ms");
  assert.equal(formatValue(7, "count", 2), "7");
});

test("a long name loses its middle", () => {
  assert.equal(shorten("abcdefghijklmnopqrstuvwxyz", 10), "abcdef…xyz");
});

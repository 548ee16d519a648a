import assert from "node:assert/strict";
import test from "node:test";

import { nodeAt } from "../../../static/js/profile/call-trees.js";
import { boxAt, layOutFlame } from "../../../static/js/profile/flame-layout.js";
import { exampleTree } from "./example-tree.js";

const { root } = exampleTree(0, 1);
const geometry = (boxes) => boxes.slice(1).map(({ node, depth, x, width }) => [node.fn, depth, x, width]);

test("boxes are as wide as their share", () => {
  assert.deepEqual(geometry(layOutFlame(root, 100)), [[0, 1, 0, 100], [2, 2, 0, 70], [1, 2, 70, 25], [1, 3, 70, 15]]);
});

test("the focus and its ancestors fill the width", () => {
  assert.deepEqual(geometry(layOutFlame(nodeAt(root, [0, 1]), 100)), [[0, 1, 0, 100], [1, 2, 0, 100], [1, 3, 0, 60]]);
});

test("narrow boxes are left out", () => {
  assert.equal(layOutFlame(root, 100, 20).length, 4);
});

test("a box includes its left edge but not its right", () => {
  const boxes = layOutFlame(root, 100);
  assert.deepEqual([69.9, 70, 95].map((x) => boxAt(boxes, 2, x)?.node.fn), [2, 1, undefined]);
});

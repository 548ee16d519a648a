import assert from "node:assert/strict";
import test from "node:test";

import { buildBottomUp, matchedShare, nodeAt, pathTo } from "../../../static/js/profile/call-trees.js";
import { exampleTree } from "./example-tree.js";

const outline = (node) => node.children().map((child) => [child.fn, child.width, ...outline(child)]);

test("top-down sums the selected threads, widest first", () => {
  assert.deepEqual(outline(exampleTree(0, 1).root), [[0, 20, [2, 14], [1, 5, [1, 3]]]]);
  assert.deepEqual(outline(exampleTree(0).root), [[0, 10, [1, 5, [1, 3]], [2, 4]]]);
});

test("bottom-up follows recursion to its callers", () => {
  assert.deepEqual(outline(buildBottomUp(exampleTree(0))), [[1, 5, [1, 3, [0, 3]], [0, 2]], [2, 4, [0, 4]], [0, 1]]);
});

test("the matched share counts recursion once", () => {
  assert.equal(matchedShare(exampleTree(0, 1).root, (fn) => fn === 1), 5 / 20);
});

test("a path is followed as far as it exists", () => {
  const { root } = exampleTree(0, 1);
  assert.deepEqual(pathTo(nodeAt(root, [0, 1, 1])), [0, 1, 1]);
  assert.deepEqual(pathTo(nodeAt(root, [0, 7, 1])), [0]);
});

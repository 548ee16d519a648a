import assert from "node:assert/strict";
import test from "node:test";

import { RowTree } from "../../../static/js/grid/rows.js";

function makeTree() {
  const row = (name, value, ...children) => ({ cells: [name, value], expand: children.length ? () => children : null });
  return new RowTree([row("t10", 1, row("x", 5, row("y", 2)), row("z", 7)), row("t2", null), row("t1", 3)]);
}

const names = (rows) => Array.from(rows, (row) => row.cells[0]).join(" ");

test("rows sort within their parent, with missing values last", () => {
  const tree = makeTree();
  tree.setOpen(true);
  for (const [column, descending, expected] of [
    [0, false, "t1 t2 t10 x y z"],
    [1, false, "t10 x y z t1 t2"],
    [1, true, "t1 t10 z x y t2"],
  ]) {
    tree.order = { column, descending };
    assert.equal(names(tree.visibleRows()), expected);
  }
});

test("rows are found while collapsed, but not while filtered out", () => {
  const tree = makeTree();
  const isY = (row) => row.cells[0] === "y";
  assert.equal(names(tree.visibleRows()), "t10 t2 t1");

  tree.reveal(tree.find(isY)[0]);
  assert.equal(names(tree.visibleRows()), "t10 x y z t2 t1");

  tree.keep = (row) => row.cells[0] !== "x";
  assert.deepEqual(tree.find(isY), []);
  assert.equal(names(tree.allRows()), "t10 x y z t2 t1");
});

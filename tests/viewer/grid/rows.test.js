import assert from "node:assert/strict";
import test from "node:test";

import { OpenRules } from "../../../static/js/grid/open-rules.js";
import { RowTree } from "../../../static/js/grid/rows.js";
import { seededIntegers } from "../random.js";

function makeTree() {
  const row = (name, value, ...children) => ({ cells: [name, value], expand: children.length ? () => children : null });
  return new RowTree([row("t10", 1, row("x", 5, row("y", 2)), row("z", 7)), row("t2", null), row("t1", 3)]);
}

const names = (rows) => Array.from(rows, (row) => row.cells[0]).join(" ");

test("rows sort within their parent, with missing values last", () => {
  const tree = makeTree();
  tree.setOpen(null, true);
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

  tree.reveal(tree.keptRows().find(isY));
  assert.equal(names(tree.visibleRows()), "t10 x y z t2 t1");

  tree.keep = (row) => row.cells[0] !== "x";
  assert.equal(names(tree.keptRows()), "t10 z t2 t1");
});

test("after any clicks, the saved rules open the same rows in a new tree", () => {
  const draw = seededIntegers(3);
  // Namesakes too: each row has the children "a", "a" and "b". A path tells the test which is which.
  const grow = (path) => ["a", "a", "b"].map((name, at) => ({ cells: [name, path + at], startsOpen: at === 0, expand: path.length < 3 ? () => grow(path + at) : null }));
  const paths = (tree) => tree.visibleRows().map((row) => row.cells[1]);
  const tree = new RowTree(grow(""));
  const all = tree.keptRows().map((row) => row.cells[1]);
  const isOpen = new Map(all.map((path) => [path, path.endsWith("0")]));
  for (let step = 0; step < 300; step++) {
    const shown = tree.visibleRows();
    const row = draw(0, 20) ? shown[draw(0, shown.length)] : null;
    const [open, deep, from] = [draw(0, 5) > 1, !row || !draw(0, 3), row?.cells[1] ?? ""];
    tree.setOpen(row, open, deep);
    for (const path of all) if (deep ? path.startsWith(from) : path === from) isOpen.set(path, open);

    const reloaded = new RowTree(grow(""));
    reloaded.rules = new OpenRules(String(tree.rules));
    assert.deepEqual(paths(reloaded), all.filter((path) => [...path.slice(1)].every((_, end) => isOpen.get(path.slice(0, end + 1)))));
  }
});

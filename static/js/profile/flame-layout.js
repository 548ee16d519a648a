// Where the boxes of a flame graph lie. No drawing.

/** @typedef {import("./call-trees.js").CallNode} CallNode */
/** @typedef {{node: CallNode, depth: number, x: number, width: number}} Box */

/**
 * `focus` and its ancestors fill the width. Boxes narrower than `minWidth` are left out.
 * @param {CallNode} focus @param {number} width @param {number} [minWidth]
 * @returns {Box[]} level by level, each from left to right
 */
export function layOutFlame(focus, width, minWidth = 0.5) {
  const ancestors = [];
  for (let node = focus.parent; node; node = node.parent) ancestors.push(node);
  const boxes = [...ancestors.reverse(), focus].map((node, depth) => ({ node, depth, x: 0, width }));
  const scale = focus.width ? width / focus.width : 0;
  for (let index = ancestors.length; index < boxes.length; index++) {
    let { x } = boxes[index];
    for (const node of boxes[index].node.children()) {
      const size = node.width * scale;
      if (size < minWidth) break;
      boxes.push({ node, depth: boxes[index].depth + 1, x, width: size });
      x += size;
    }
  }
  return boxes;
}

/** @param {Box[]} boxes @param {number} depth @param {number} x */
export function boxAt(boxes, depth, x) {
  return boxes.find((box) => box.depth === depth && x >= box.x && x < box.x + box.width);
}

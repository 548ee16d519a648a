// Functions 0, 1 and 2. Thread 0 has the self values 0: 1, 0 › 1: 2, 0 › 1 › 1: 3 and 0 › 2: 4.
// Thread 1 has 0 › 2: 10.

import { buildTopDown } from "../../../static/js/profile/call-trees.js";

const NODES = { parent: [-1, 0, 1, 0], function: [0, 1, 1, 2] };
const PATHS = {
  thread: [0, 0, 0, 0, 1, 1],
  item: [0, 1, 2, 3, 0, 3],
  self: [1, 2, 3, 4, 0, 10],
  total: [10, 5, 3, 4, 10, 10],
  calls: null,
};

export function exampleTree(...threads) {
  return buildTopDown(NODES, { paths: PATHS, wholeByThread: [10, 10] }, (thread) => threads.includes(thread));
}

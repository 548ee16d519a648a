// The memory section's call paths, and the summary shown after a click on the timeline.

import { el, queryAll } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { buildMetric } from "./metrics.js";
import { TIME_KEY, poolView, selectedPosition, snapshotAt } from "./pool-view.js";

const MAX_NAMED_ALLOCATORS = 3;

/** A sentence that names the functions with the most live bytes at a position. @param {MemoryData} pool @param {MemoryHistory} history @param {number} share */
function describeTopAllocators(pool, history, share) {
  const { amounts, when } = snapshotAt(pool, history, share);
  const { flat, wholeByThread } = buildMetric(pool, "bytes", amounts, undefined, () => true);
  const { name, label } = pool.profile.functions;
  const largest = flat.item.map((fn, row) => ({ fn, bytes: flat.self[row] })).filter(({ bytes }) => bytes > 0).sort((a, b) => b.bytes - a.bytes);
  const named = largest.slice(0, MAX_NAMED_ALLOCATORS).map(({ fn, bytes }) => `${shorten(label[fn] || name[fn], 50)} ${formatValue(bytes, "bytes")}`);
  return `${pool.title}: ${formatValue(wholeByThread[0], "bytes")} held ${when}. ${named.length ? `Most by ${named.join(", ")}. ` : ""}`;
}

/** @param {HTMLElement} root @param {import("../page-context.js").PageContext} view @param {() => MemoryData} chosen */
function listenToTimeline(root, { store, timeline }, chosen) {
  const [tracks] = queryAll(root, '[data-widget="timeline"] .timeline');
  if (!timeline || !tracks) return;
  const answer = el("p", { class: "memory-status", role: "status" });
  tracks.querySelector(".tl-details")?.previousElementSibling?.before(answer);
  timeline.on("click", () => {
    const [start, end] = timeline.bounds;
    if (timeline.clickedTime !== null && chosen().history?.unit === "s") {
      store.set({ [TIME_KEY]: Math.max(0, Math.min(1, (timeline.clickedTime - start) / (end - start))).toFixed(4) });
    }
  });
  store.watch([TIME_KEY, "mem.pool"], () => {
    const [pool, share] = [chosen(), selectedPosition(store)];
    answer.hidden = share === null || pool.history?.unit !== "s";
    if (share === null || !pool.history) return;
    answer.replaceChildren(describeTopAllocators(pool, pool.history, share), el("a", { href: `#${root.id}-memory` }, "See their call paths"));
  });
}

/** @param {HTMLElement} root @param {import("../page-context.js").PageContext} view */
export function mountMemory(root, view) {
  const { store, data } = view;
  const [node] = queryAll(root, '[data-widget="memory"]');
  const pools = data.memory;
  if (!node || !pools) return;
  const chosen = () => pools.find(({ key }) => key === store.get("mem.pool")) ?? pools[0];
  const [chart] = queryAll(root, '[data-chart="memory-usage"]');
  if (chart && pools.some(({ history }) => history)) chart.dataset.places = "";
  /** @type {Map<MemoryData, HTMLElement>} */
  const views = new Map();
  store.watch(["mem.pool"], () => {
    const pool = chosen();
    if (!views.has(pool)) views.set(pool, pool.modes.length ? poolView(pool, store) : el("div"));
    node.replaceChildren(views.get(pool) ?? "");
  });
  listenToTimeline(root, view, chosen);
}

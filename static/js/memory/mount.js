// The memory section's call paths, and its answer to a click on the timeline.

import { all, el } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { metricOf } from "./amounts.js";
import { PLACE, chosenPlace, holdingsAt, poolView } from "./pool.js";

const NAMED_HOLDERS = 3;

/** The largest holders at a place, as a sentence. @param {MemoryData} pool @param {MemoryHistory} history @param {number} share */
function holders(pool, history, share) {
  const { amounts, when } = holdingsAt(pool, history, share);
  const { flat, wholeByThread } = metricOf(pool, "bytes", amounts, undefined, () => true);
  const { name, label } = pool.profile.functions;
  const largest = flat.item.map((fn, row) => ({ fn, bytes: flat.self[row] })).filter(({ bytes }) => bytes > 0).sort((a, b) => b.bytes - a.bytes);
  const named = largest.slice(0, NAMED_HOLDERS).map(({ fn, bytes }) => `${shorten(label[fn] || name[fn], 50)} ${formatValue(bytes, "bytes")}`);
  return `${pool.title}: ${formatValue(wholeByThread[0], "bytes")} held ${when}. ${named.length ? `Most by ${named.join(", ")}. ` : ""}`;
}

/** @param {HTMLElement} root @param {import("../view.js").View} view @param {() => MemoryData} chosen */
function followTimeline(root, { store, timeline }, chosen) {
  const [tracks] = all(root, '[data-widget="timeline"] .timeline');
  if (!timeline || !tracks) return;
  const answer = el("p", { class: "memory-status", role: "status" });
  tracks.querySelector(".tl-details")?.previousElementSibling?.before(answer);
  timeline.on("click", () => {
    const [start, end] = timeline.bounds;
    if (timeline.clicked !== null && chosen().history?.unit === "s") {
      store.set({ [PLACE]: Math.max(0, Math.min(1, (timeline.clicked - start) / (end - start))).toFixed(4) });
    }
  });
  store.watch([PLACE, "mem.pool"], () => {
    const [pool, share] = [chosen(), chosenPlace(store)];
    answer.hidden = share === null || pool.history?.unit !== "s";
    if (share === null || !pool.history) return;
    answer.replaceChildren(holders(pool, pool.history, share), el("a", { href: `#${root.id}-memory` }, "See their call paths"));
  });
}

/** @param {HTMLElement} root @param {import("../view.js").View} view */
export function mountMemory(root, view) {
  const { store, data } = view;
  const [node] = all(root, '[data-widget="memory"]');
  const pools = data.memory;
  if (!node || !pools) return;
  const chosen = () => pools.find(({ key }) => key === store.get("mem.pool")) ?? pools[0];
  const [chart] = all(root, '[data-chart="memory-usage"]');
  if (chart && pools.some(({ history }) => history)) chart.dataset.places = "";
  /** @type {Map<MemoryData, HTMLElement>} */
  const made = new Map();
  store.watch(["mem.pool"], () => {
    const pool = chosen();
    if (!made.has(pool)) made.set(pool, pool.modes.length ? poolView(pool, store) : el("div"));
    node.replaceChildren(made.get(pool) ?? "");
  });
  followTimeline(root, view, chosen);
}

// The call paths of one pool: a choice of mode or of a time, for a graph and a table.

import { selector } from "../controls.js";
import { el, toolbar } from "../dom.js";
import { formatValue } from "../format.js";
import { CallTable, FILTER_KEYS } from "../profile/call-table.js";
import { FlameView } from "../profile/flame.js";
import { buildTrees, inScope, scopeControl } from "../profile/functions.js";
import { heldAt, metricOf, momentAt } from "./amounts.js";
import { MemoryProfile } from "./profile.js";

/** The chosen time, as the chart of usage keeps it. */
export const PLACE = "memory-usage.at";
const AT_A_TIME = "time";

/** @type {Record<string, (amount: string) => string>} */
const MEANINGS = {
  peak_bytes: (amount) => `${amount} held at the peak`,
  unreleased_bytes: (amount) => `${amount} still held at the end`,
  unreleased_count: (amount) => `${amount} blocks still held at the end`,
  total_bytes: (amount) => `${amount} allocated in all`,
  total_count: (amount) => `${amount} allocations in all`,
  released_bytes: (amount) => `${amount} released, by the path that had allocated them`,
};

/** From 0 to 1, or null. @param {import("../store.js").Store} store */
export function chosenPlace(store) {
  const share = Number.parseFloat(store.get(PLACE));
  return share >= 0 && share <= 1 ? share : null;
}

/** Who held what at a place, and a sentence that says when. @param {MemoryData} pool @param {MemoryHistory} history @param {number} share */
export function holdingsAt(pool, history, share) {
  const { bounds, unit, counts, moments, momentOfPart } = history;
  const spelled = (/** @type {number} */ value) => formatValue(value, unit);
  const moment = momentAt(history, share);
  const length = bounds[1] - bounds[0];
  const at = (/** @type {number} */ value) => `at ${spelled(value)} ${counts}`.trimEnd();
  const when = history.isSampled && moment >= 0
    ? `${at(moments[moment])}, the closest snapshot with call paths`
    : `${at(bounds[0] + share * length)} (the most in that step of ${spelled(length / momentOfPart.length)})`;
  return { amounts: heldAt(pool, moment), when };
}

/** @param {MemoryData} pool @param {import("../store.js").Store} page */
export function poolView(pool, page) {
  const profile = new MemoryProfile(pool, page);
  const { store } = profile;
  const { history } = pool;
  /** @type {ControlData} */
  const modes = { key: "mode", label: "Mode", options: [...pool.modes], default: pool.modes[0][0] };
  if (history) modes.options.push([AT_A_TIME, "At a time"]);
  const modeNow = () => (history && chosenPlace(page) !== null ? AT_A_TIME : store.choice(modes));
  const modeTabs = el("div", { class: "tabs", role: "group", "aria-label": modes.label });
  const slider = el("input", { type: "range", min: 0, max: 1, step: "any", "aria-label": "Time" });
  const placeAt = (/** @type {number} */ share) => page.set({ [PLACE]: share.toFixed(4) });
  slider.addEventListener("input", () => placeAt(slider.valueAsNumber));
  for (const [mode, label] of modes.options) {
    modeTabs.appendChild(el("button", { type: "button", value: mode }, label)).addEventListener("click", () => {
      if (mode === AT_A_TIME) placeAt(slider.valueAsNumber);
      else page.set({ [PLACE]: "", "mem.mode": mode === modes.default ? "" : mode });
    });
  }
  const scope = scopeControl(pool.profile.threads);
  const status = el("p", { class: "memory-status", role: "status" });
  /** @type {import("../profile/functions.js").Trees} */
  let trees;
  const flame = new FlameView(profile, () => trees);
  const table = new CallTable(profile, () => trees);
  const note = el("p", { class: "note" });
  const element = el("div", { class: "memory" }, toolbar(modeTabs, history && slider, selector(store, scope)), status, flame.element, table.element, note);

  const choice = ["mem.mode", "mem.scope", PLACE];
  page.watch(choice, () => {
    const mode = modeNow();
    const place = chosenPlace(page) ?? slider.valueAsNumber;
    const held = history && mode === AT_A_TIME ? holdingsAt(pool, history, place) : null;
    const isCount = mode.endsWith("_count");
    const blocks = isCount || held ? undefined : pool.values[mode.replace("_bytes", "_count")];
    const includes = inScope(pool.profile.threads, store.choice(scope));
    const metric = metricOf(pool, isCount ? "count" : "bytes", held?.amounts ?? pool.values[mode], blocks, includes);
    profile.show(mode, metric);
    trees = buildTrees(pool.profile.nodes, metric, () => true);
    const amount = formatValue(trees.whole, metric.unit);
    const each = mode === "peak_bytes" && pool.members > 1 ? ", each at its own" : "";
    status.textContent = `${pool.title}: ${held ? `${amount} held ${held.when}` : MEANINGS[mode](amount)}${each}.`;
    note.textContent = [profile.trimmed, held && history?.isTrimmed && "At a time, holders that never hold much are joined under “[smaller call paths]”."].filter(Boolean).join(" ");
    element.dataset.flow = profile.flow?.name ?? "";
    slider.value = String(place);
    slider.hidden = !held;
    for (const tab of modeTabs.querySelectorAll("button")) tab.setAttribute("aria-pressed", String(tab.value === mode));
  });
  page.watch([...choice, "mem.graph", "mem.zoom", "mem.flame"], () => flame.update());
  page.watch([...choice, "mem.tree"], () => table.rebuild());
  store.watch(FILTER_KEYS, () => table.filter());
  return element;
}

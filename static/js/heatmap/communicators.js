// The list of communicators, in which choosing one limits the heatmap.

import { searchBox } from "../controls.js";
import { button, el } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { textMatcher } from "../search.js";
import { expandRanks } from "./traffic.js";
import { KEYS, RESET_VIEW, selectedKind } from "./view.js";

const SEARCH_KEY = "map.search";
const MAX_LISTED = 100;
const MAX_RANGES = 6;

/** As in "0–7, 12" or "1, 5 … 61", in the communicator's own order. @param {number[]} runs @param {number} limit */
function formatMembers(runs, limit) {
  const parts = [];
  for (let at = 0; at < runs.length && parts.length < limit; at += 3) {
    const [first, step, length] = runs.slice(at, at + 3);
    const last = first + step * (length - 1);
    if (step === 1 && length > 2) parts.push(`${first}–${last}`);
    else parts.push(length > 4 ? `${first}, ${first + step} … ${last}` : expandRanks([first, step, length]).join(", "));
  }
  return parts.join(", ") + (runs.length > 3 * limit ? ", …" : "");
}

/** @param {import("../store.js").Store} store @param {TrafficData} data */
export function communicatorList(store, data) {
  const { communicators, communicatorsLeftOut, groups } = data;
  if (!communicators.length) return null;
  const list = el("div", { class: "map-communicators", role: "group", "aria-label": "Communicators" });
  const note = el("p", { class: "note", role: "status" });
  const members = groups.map(expandRanks);

  /** @param {TrafficData["communicators"][number]} communicator */
  function entry({ name, group, bytes, kinds }) {
    const node = button("", () => {
      if (store.get(KEYS.communicator) === name) return store.set({ ...RESET_VIEW, [KEYS.communicator]: "" });
      // The map would be empty for a kind of traffic that it does not carry.
      const other = kinds.includes(selectedKind(store, data).id) ? null : data.kinds.find(({ id }) => id === kinds[0]);
      store.set({ ...RESET_VIEW, [KEYS.communicator]: name, [KEYS.kind]: other?.key ?? store.get(KEYS.kind) });
    });
    const ranks = (/** @type {number} */ limit) => `${formatCount(members[group].length, "rank")}: ${formatMembers(groups[group], limit)}`;
    node.append(el("span", { class: "name" }, name), el("span", {}, bytes ? formatValue(bytes, "bytes") : ""), el("small", {}, ranks(MAX_RANGES)));
    node.title = `${name}\n${ranks(MAX_LISTED)}`;
    node.value = name;
    return node;
  }

  function markChosen() {
    for (const node of list.querySelectorAll("button")) node.setAttribute("aria-pressed", String(node.value === store.get(KEYS.communicator)));
  }

  store.watch([SEARCH_KEY], () => {
    const matches = textMatcher(store.get(SEARCH_KEY));
    const rank = Number(/^\s*(?:rank\s*)?(\d+)\s*$/i.exec(store.get(SEARCH_KEY))?.[1]);
    const found = communicators.filter(({ name, group }) => !matches || matches(name) || members[group].includes(rank));
    list.replaceChildren(...found.slice(0, MAX_LISTED).map(entry));
    const notes = [
      !found.length && "No match.",
      found.length > MAX_LISTED && `The ${MAX_LISTED} busiest of ${formatCount(found.length, "communicator")}; search finds the others.`,
      communicatorsLeftOut && `${formatCount(communicatorsLeftOut, "quieter one")} cannot be chosen.`,
    ];
    note.textContent = notes.filter(Boolean).join(" ");
    markChosen();
  });
  store.watch([KEYS.communicator], markChosen);
  return el("div", {}, el("h3", {}, "Communicators"), communicators.length > 1 && searchBox(store, SEARCH_KEY, "Name or member rank"), list, note);
}

// The list of communicators, in which choosing one limits the heatmap.

import { searchBox } from "../controls.js";
import { button, el } from "../dom.js";
import { counted, formatValue } from "../format.js";
import { textMatcher } from "../search.js";
import { membersOf } from "./traffic.js";
import { KEYS, WHOLE, chosenKind } from "./view.js";

const SEARCH = "map.search";
const MOST_LISTED = 100;
const MOST_RANGES = 6;

/** As in "0–7, 12" or "1, 5 … 61", in the communicator's own order. @param {number[]} runs @param {number} most */
export function membersText(runs, most) {
  const parts = [];
  for (let at = 0; at < runs.length && parts.length < most; at += 3) {
    const [first, step, length] = runs.slice(at, at + 3);
    const last = first + step * (length - 1);
    if (step === 1 && length > 2) parts.push(`${first}–${last}`);
    else parts.push(length > 4 ? `${first}, ${first + step} … ${last}` : membersOf([first, step, length]).join(", "));
  }
  return parts.join(", ") + (runs.length > 3 * most ? ", …" : "");
}

/** @param {import("../store.js").Store} store @param {TrafficData} data */
export function communicatorList(store, data) {
  const { communicators, communicatorsLeftOut, groups } = data;
  if (!communicators.length) return null;
  const list = el("div", { class: "map-communicators", role: "group", "aria-label": "Communicators" });
  const note = el("p", { class: "note", role: "status" });
  const members = groups.map(membersOf);

  /** @param {TrafficData["communicators"][number]} communicator */
  function entry({ name, group, bytes, kinds }) {
    const node = button("", () => {
      if (store.get(KEYS.communicator) === name) return store.set({ ...WHOLE, [KEYS.communicator]: "" });
      // The map would be empty for a kind of traffic that it does not carry.
      const other = kinds.includes(chosenKind(store, data).id) ? null : data.kinds.find(({ id }) => id === kinds[0]);
      store.set({ ...WHOLE, [KEYS.communicator]: name, [KEYS.kind]: other?.key ?? store.get(KEYS.kind) });
    });
    const ranks = (/** @type {number} */ most) => `${counted(members[group].length, "rank")}: ${membersText(groups[group], most)}`;
    node.append(el("span", { class: "name" }, name), el("span", {}, bytes ? formatValue(bytes, "bytes") : ""), el("small", {}, ranks(MOST_RANGES)));
    node.title = `${name}\n${ranks(MOST_LISTED)}`;
    node.value = name;
    return node;
  }

  function markChosen() {
    for (const node of list.querySelectorAll("button")) node.setAttribute("aria-pressed", String(node.value === store.get(KEYS.communicator)));
  }

  store.watch([SEARCH], () => {
    const matches = textMatcher(store.get(SEARCH));
    const rank = Number(/^\s*(?:rank\s*)?(\d+)\s*$/i.exec(store.get(SEARCH))?.[1]);
    const found = communicators.filter(({ name, group }) => !matches || matches(name) || members[group].includes(rank));
    list.replaceChildren(...found.slice(0, MOST_LISTED).map(entry));
    const notes = [
      !found.length && "No match.",
      found.length > MOST_LISTED && `The ${MOST_LISTED} busiest of ${counted(found.length, "communicator")}; search finds the others.`,
      communicatorsLeftOut && `${counted(communicatorsLeftOut, "quieter one")} cannot be chosen.`,
    ];
    note.textContent = notes.filter(Boolean).join(" ");
    markChosen();
  });
  store.watch([KEYS.communicator], markChosen);
  return el("div", {}, el("h3", {}, "Communicators"), communicators.length > 1 && searchBox(store, SEARCH, "Name or member rank"), list, note);
}

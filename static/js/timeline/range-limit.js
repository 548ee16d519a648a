// Limiting the function view to the range that is selected in the timeline.

import { checkbox } from "../controls.js";
import { el } from "../dom.js";
import { exactTime } from "./model/axis.js";

/** @param {import("./timeline.js").Timeline} timeline @returns {import("../profile/functions.js").Limit} */
export function rangeLimit(timeline) {
  const { store } = timeline;
  const keys = ["inRange", "tl.range"];
  const box = checkbox(store, "inRange", "Only the timeline's selected range");
  const state = el("span", { class: "count", role: "status" });
  const isCoarse = timeline.events.runs[0].header.isCoarse;
  store.watch(keys, () => {
    const { range } = timeline;
    const text = range ? range.map((time) => exactTime(time)).join(" to ") : "No range is selected, so all is shown";
    const caveat = range && isCoarse ? "; an estimate, as the timeline is coarsened" : "";
    state.textContent = store.get("inRange") === "1" ? text + caveat : "";
  });
  return {
    keys,
    controls: [box, state],
    apply: (profile, metric) => (store.get("inRange") === "1" && timeline.range ? timeline.paths.profileOf(profile, metric, timeline.range) : null),
  };
}

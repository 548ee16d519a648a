// Assembles the timeline: toolbar, tracks, detail panes, and the function view's range filter.

import { checkbox, tabs } from "../controls.js";
import { el, toolbar } from "../dom.js";
import { loadTimelineData } from "../unpack.js";
import { decodeTimeline } from "./decode.js";
import { helpPane, listenToKeys } from "./keys.js";
import { timelineLegend } from "./legend.js";
import { formatTimeRange } from "./model/time-axis.js";
import { AlignPane } from "./panes/align.js";
import { BookmarksPane } from "./panes/bookmarks.js";
import { EventsPane } from "./panes/events.js";
import { SelectionPane } from "./panes/selection.js";
import { splitter } from "./splitter.js";
import { Timeline } from "./timeline.js";
import { timelineToolbar } from "./toolbar.js";
import { Tracks } from "./tracks.js";

/** @param {import("./timeline.js").Timeline} timeline @returns {import("../profile/functions.js").RangeFilter} */
export function rangeFilter(timeline) {
  const { store } = timeline;
  const keys = ["inRange", "tl.range"];
  const box = checkbox(store, "inRange", "Only the timeline's selected range");
  const state = el("span", { class: "count", role: "status" });
  const isCoarse = timeline.events.runs[0].header.isCoarse;
  return {
    keys,
    controls: [box, state],
    apply(profile, metric) {
      const { range } = timeline;
      const isOn = store.get("inRange") === "1";
      state.textContent = isOn && !range ? "No range is selected, so all is shown" : "";
      if (!isOn || !range) return null;
      if (!timeline.paths.segmentsWith(metric).length) {
        state.textContent = `The timeline has no times for ${metric.name}, so all is shown`;
        return null;
      }
      state.textContent = formatTimeRange(range) + (isCoarse ? "; an estimate, as the timeline is coarsened" : "");
      return timeline.paths.profileInRange(profile, metric, range);
    },
  };
}

/** Null if the page holds none of the runs' events. @param {PageData["timeline"]} placements @param {import("../store.js").Store} store */
export async function loadTimeline(placements, store) {
  const buffers = await Promise.all(placements.map(({ anchor }) => loadTimelineData(anchor)));
  const runs = buffers.flatMap((buffer) => (buffer ? [decodeTimeline(buffer)] : []));
  return runs.length ? new Timeline(runs, placements.filter((_, run) => buffers[run]), store) : null;
}

/** @param {Timeline} timeline @param {HTMLElement} host @param {HTMLElement} rows which take the focus from a button that goes away */
function detailPanes(timeline, host, rows) {
  const { store } = timeline;
  const events = new EventsPane(timeline);
  /** @type {Record<string, [string, {element: HTMLElement, update: () => void}]>} */
  const panes = {
    selection: ["Selection", new SelectionPane(timeline)],
    events: ["Events", events],
    bookmarks: ["Bookmarks", new BookmarksPane(timeline)],
    ...(timeline.placements.length > 1 && { align: ["Align runs", new AlignPane(timeline, host)] }),
    help: ["Shortcuts", { element: helpPane(), update() {} }],
  };
  /** @type {ControlData} */
  const control = { key: "tl.pane", label: "Details", options: Object.entries(panes).map(([key, [label]]) => [key, label]), default: "selection" };
  const content = el("div", { class: "tl-details" });
  const update = () => {
    const [, pane] = panes[store.choice(control)];
    const hadFocus = content.contains(document.activeElement);
    if (content.firstChild !== pane.element) content.replaceChildren(pane.element);
    pane.update();
    // Its matches are highlighted in the rows whichever pane is shown.
    if (timeline.found && pane !== events) events.update();
    if (hadFocus && !content.contains(document.activeElement)) rows.focus({ preventScroll: true });
  };
  // Each pane knows what it depends on, and rebuilds only then.
  for (const signal of /** @type {const} */ (["selection", "picks", "cursor"])) timeline.on(signal, update);
  store.watch(null, update);
  timeline.on("list", () => {
    store.set({ "tl.pane": "events" });
    if (timeline.primary >= 0) events.show(timeline.primary);
    content.querySelector('tr[aria-selected="true"]')?.scrollIntoView({ block: "nearest" });
  });
  return { switcher: toolbar(tabs(store, control)), content };
}

/** @param {HTMLElement} node @param {Timeline} timeline */
export function mountTimeline(node, timeline) {
  const host = el("div", { class: "timeline" });
  const tracks = new Tracks(timeline, host);
  listenToKeys(tracks, host);
  const { switcher, content } = detailPanes(timeline, host, tracks.element);
  const height = splitter(timeline.store, host, {
    key: "tl.height",
    label: "Height of the rows",
    axis: "y",
    min: 140,
    max: 3000,
    measure: () => tracks.element.offsetHeight,
  });
  if (String(timeline.initialView) !== String(timeline.bounds)) {
    host.append(el("p", { class: "note" }, "The first view lies between MPI_Init and MPI_Finalize. “All” shows the whole run."));
  }
  const rankNote = el("p", { class: "note", role: "status" });
  const describe = () => {
    rankNote.textContent = timeline.visibleRankRows ? timeline.rankViews.describe(timeline.selectedView) : "";
    rankNote.hidden = !rankNote.textContent;
  };
  timeline.on("rows", describe);
  describe();
  if (timeline.rankViews.options.length) host.append(rankNote);
  host.append(timelineToolbar(timeline, host), timelineLegend(timeline, tracks.status), tracks.element, height, switcher, content);
  node.replaceChildren(host);
}

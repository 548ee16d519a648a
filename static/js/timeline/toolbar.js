// The controls above the timeline.

import { checkbox, field, matchStepper, searchBox, selector, tabs } from "../controls.js";
import { button, el, toolbar } from "../dom.js";
import { loadPreference, savePreference } from "../storage.js";
import { menuButton } from "./menu.js";
import { rowPath } from "./model/event-details.js";
import { ALL_ROWS } from "./model/rank-views.js";
import { CONTROLS, OVERLAYS, SWITCHES } from "./settings.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

const MAX_RECENT_SEARCHES = 8;

/** @param {Timeline} timeline */
function rowSearch(timeline) {
  const { store } = timeline;
  const input = searchBox(store, "tl.rows", "Find rows");
  const recent = el("datalist", { id: `recent-rows-${timeline.placements.map(({ anchor }) => anchor).join("-")}` });
  input.setAttribute("list", recent.id);
  const loadRecent = () => (loadPreference("rowSearches") ?? "").split("\n").filter(Boolean);
  const showRecent = () => recent.replaceChildren(...loadRecent().map((value) => el("option", { value })));
  const saveRecent = () => {
    const searches = new Set([input.value.trim(), ...loadRecent()].filter(Boolean));
    savePreference("rowSearches", [...searches].slice(0, MAX_RECENT_SEARCHES).join("\n"));
    showRecent();
  };
  input.addEventListener("change", saveRecent);
  showRecent();

  const stepper = matchStepper(input, (by) => {
    const found = new Set(timeline.foundRows);
    timeline.step((row) => found.has(row), by, true);
    saveRecent();
  });
  const count = () => stepper.show(timeline.cursor ? timeline.foundRows.indexOf(timeline.cursor) : -1, timeline.foundRows.length);
  timeline.on("rows", count);
  timeline.on("cursor", count);
  count();
  return el("span", { class: "cluster" }, stepper.element, recent, checkbox(store, "tl.filter", "Filter"));
}

/** @param {Timeline} timeline */
function viewSelector(timeline) {
  const { store, settings, rankViews } = timeline;
  const select = el("select");
  const node = field("View", select);
  select.addEventListener("change", () => (timeline.selectedView = select.value));
  store.watch(["tl.groups", "tl.group"], () => {
    const options = [[ALL_ROWS, "All rows"], ...rankViews.options, ...Array.from(settings.groups.keys(), (name) => [name, name])];
    const chosen = timeline.selectedView;
    select.replaceChildren(...options.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
    node.hidden = options.length < 2;
  });
  return node;
}

/** @param {Timeline} timeline */
function rowsMenu(timeline) {
  const { store, settings } = timeline;
  const limit = selector(store, settings.controls.limit);
  return menuButton("Rows", () => {
    const hidden = timeline.rowsOf(settings.ids("tl.hide"));
    const group = store.get("tl.group");
    return [
      ["Expand all", () => store.set({ "tl.all": "1", "tl.open": "" })],
      ["Collapse all", () => store.set({ "tl.all": "0", "tl.open": "" })],
      ["Taller rows", () => (settings.zoom *= 1.25)],
      ["Lower rows", () => (settings.zoom /= 1.25)],
      settings.zoom !== 1 && ["Usual row height", () => (settings.zoom = 1)],
      limit,
      ...hidden.map((row) => /** @type {[string, () => void]} */ ([`Show ${rowPath(row)}`, () => timeline.revealRow(row)])),
      hidden.length > 1 && ["Show all hidden rows", () => store.set({ "tl.hide": "" })],
      settings.groups.has(group) && [`Delete view “${group}”`, () => (settings.groups = settings.groups.set(group, []))],
      ["Restore the default view", () => timeline.restoreDefaults()],
    ];
  });
}

/** @param {Timeline} timeline */
function displayMenu({ store, events, tree, settings }) {
  const hasOffCpu = tree.all.some(({ offCpu }) => offCpu);
  const isEstimate = events.runs.some(({ header, tables }) => header.offCpuIsEstimate && tables.offCpu.start.length);
  const switches = Object.entries(SWITCHES).filter(([key]) => !(key in OVERLAYS)).map(([key, [label, defaultValue]]) =>
    key === "tl.offcpu" ? hasOffCpu && checkbox(store, key, label + (isEstimate ? " (estimate)" : "")) : checkbox(store, key, label, defaultValue),
  );
  const items = [selector(store, settings.controls.colour), selector(store, CONTROLS.load), events.runs[0].header.wallClock && selector(store, CONTROLS.clock), ...switches];
  return menuButton("Display", () => items);
}

/** @param {Timeline} timeline @param {HTMLElement} host */
export function timelineToolbar(timeline, host) {
  const toSelection = button("Selection", () => timeline.zoomToSelection(), "Zoom to the selection (F)");
  const enable = () => (toSelection.disabled = !timeline.range && !timeline.selected.list.length);
  timeline.on("selection", enable);
  enable();
  const zoom = [
    button("−", () => timeline.zoomBy(2), "Zoom out (S)"),
    button("+", () => timeline.zoomBy(0.5), "Zoom in (W)"),
    button("All", () => timeline.setView(timeline.bounds), "Zoom out fully (0)"),
    toSelection,
  ];
  const fullScreen = button("Full screen", () => (document.fullscreenElement ? document.exitFullscreen() : host.requestFullscreen()));
  fullScreen.hidden = !document.fullscreenEnabled;
  host.addEventListener("fullscreenchange", () => (fullScreen.textContent = document.fullscreenElement ? "Leave full screen" : "Full screen"));
  const ownWindow = button("Window", () => {
    timeline.saveView();
    const query = new URLSearchParams([...timeline.store.values, ["tl.solo", "1"]]);
    window.open(`${location.href.split("#")[0]}#${host.closest("section")?.id}?${query}`, "_blank", "popup,width=1400,height=860");
  }, "Open the timeline in a window of its own");
  timeline.store.watch(["tl.solo"], () => {
    const isSolo = timeline.store.get("tl.solo") === "1";
    ownWindow.hidden = isSolo;
    host.classList.toggle("solo", isSolo);
  });
  return toolbar(
    rowSearch(timeline),
    viewSelector(timeline),
    el("span", { class: "cluster" }, rowsMenu(timeline), displayMenu(timeline)),
    tabs(timeline.store, CONTROLS.drag),
    el("span", { class: "cluster" }, ...zoom),
    el("span", { class: "cluster push" }, fullScreen, ownWindow),
  );
}

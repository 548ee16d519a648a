// The page is complete without scripts. These replace its static parts with interactive ones.

import { mountChart } from "./charts.js";
import { selector } from "./controls.js";
import { mountCounters } from "./counters/mount.js";
import { makeFocusableOnOverflow, queryAll } from "./dom.js";
import { mountTable } from "./grid/filtered-table.js";
import { mountHeatmap } from "./heatmap/mount.js";
import { mountLogs } from "./logs/mount.js";
import { mountMemory } from "./memory/mount.js";
import { Navigation } from "./navigation.js";
import { signalMoreColumns } from "./overflow.js";
import { mountFunctions } from "./profile/functions.js";
import { mountHotspots } from "./profile/hotspots.js";
import { Profile } from "./profile/profile.js";
import { mountSavedBookmarks, prepareCopyButton, readSavedHash } from "./saved-copy.js";
import { WIDGET_FILTERS, chartFilters, declareFilters, tableFilters } from "./setting-roles.js";
import { mountSource } from "./source/mount.js";
import { mountSwitch } from "./switch.js";
import { themeButton } from "./theme.js";
import { listenToLinks } from "./timeline/links.js";
import { loadTimeline, mountTimeline, rangeFilter } from "./timeline/mount.js";
import { isPacked, loadPageData } from "./unpack.js";

/** @typedef {import("./store.js").Store} Store */

/** @param {HTMLElement} root @param {Store} store @param {BlocksData} data */
function mountCharts(root, store, data) {
  for (const node of queryAll(root, "[data-chart]")) {
    const id = node.dataset.chart ?? "";
    mountChart(node, store, id, data.charts[id]);
    declareFilters(node, chartFilters(id, data.charts[id]));
  }
}

/** @param {HTMLElement} root @param {Store} store */
function mountControls(root, store) {
  for (const node of queryAll(root, "[data-controls]")) {
    /** @type {ControlData[]} */
    const controls = JSON.parse(node.dataset.controls ?? "[]");
    node.append(...controls.flatMap((control) => selector(store, control) ?? []));
    declareFilters(node, controls.map(({ key }) => key));
  }
}

/** @param {HTMLElement} article @param {Store} store @param {PageData} data */
async function mountViews(article, store, data) {
  const [place] = queryAll(article, '[data-widget="timeline"]');
  const timeline = place ? await loadTimeline(data.timeline, store) : null;
  if (timeline) {
    mountTimeline(place, timeline);
    listenToLinks(place, timeline);
  }
  const profile = data.profile && new Profile(data.profile, store);

  /** @param {HTMLElement} root the page, or a variant of a switch @param {BlocksData} blocks */
  function mountBlocks(root, blocks) {
    const widget = (/** @type {string} */ name) => queryAll(root, `[data-widget="${name}"]`);
    const switches = queryAll(root, "[data-switch]");
    for (const node of queryAll(root, "[data-widget]")) declareFilters(node, WIDGET_FILTERS[node.dataset.widget ?? ""] ?? []);
    if (profile) {
      for (const node of widget("hotspots")) mountHotspots(node, profile, data.counterColumns);
      for (const node of widget("functions")) mountFunctions(node, profile, timeline && rangeFilter(timeline));
    }
    for (const node of widget("heatmap")) mountHeatmap(node, store, data);
    for (const node of queryAll(root, "[data-table]")) {
      const id = node.dataset.table ?? "";
      mountTable(node, store, id, blocks.tables[id]);
      declareFilters(node, tableFilters(id));
    }
    makeFocusableOnOverflow(queryAll(root, ".scrolls, .picture, .finding pre"));
    for (const node of queryAll(root, ".scrolls")) signalMoreColumns(node);
    if (isPacked("plotly")) mountCharts(root, store, blocks);
    if (isPacked("plotly") || switches.length) mountControls(root, store);
    switches.forEach((node, index) => {
      declareFilters(node, [blocks.switches[index].control.key]);
      if (node.isConnected) mountSwitch(node, store, blocks.switches[index], mountBlocks);
    });
  }
  const view = { store, data, profile, timeline };
  // First, since the other views link to it.
  mountSource(article, view);
  mountBlocks(article, data);
  for (const mount of [mountCounters, mountMemory, mountLogs]) mount(article, view);
}

/** @param {HTMLElement} article @param {Store} store */
async function mountPage(article, store) {
  if (isPacked(`data-${article.id}`)) await mountViews(article, store, await loadPageData(article.id));
  article.dataset.ready = "";
}

const copyButton = prepareCopyButton();
const navigation = new Navigation(mountPage, readSavedHash());
const tools = document.getElementById("top-tools");
tools?.prepend(navigation.switcher);
tools?.append(copyButton(navigation), themeButton());
mountSavedBookmarks(navigation);
navigation.start();

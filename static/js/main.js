// The page is complete without scripts. These replace its static parts with interactive ones.

import { mountChart } from "./charts.js";
import { selector } from "./controls.js";
import { all } from "./dom.js";
import { mountTable } from "./grid/filtered.js";
import { mountHeatmap } from "./heatmap/mount.js";
import { Navigation } from "./navigation.js";
import { mountFunctions } from "./profile/functions.js";
import { mountHotspots } from "./profile/hotspots.js";
import { Profile } from "./profile/profile.js";
import { themeButton } from "./theme.js";
import { loadTimeline, mountTimeline } from "./timeline/mount.js";
import { rangeLimit } from "./timeline/range-limit.js";
import { isPacked, pageData } from "./unpack.js";

/** @typedef {import("./store.js").Store} Store */

/** @param {HTMLElement} article @param {Store} store @param {PageData} data */
function mountCharts(article, store, data) {
  for (const node of all(article, "[data-controls]")) {
    /** @type {ControlData[]} */
    const controls = JSON.parse(node.dataset.controls ?? "[]");
    node.append(...controls.flatMap((control) => selector(store, control) ?? []));
  }
  for (const node of all(article, "[data-chart]")) {
    const id = node.dataset.chart ?? "";
    mountChart(node, store, id, data.charts[id]);
  }
}

/** @param {HTMLElement} article @param {Store} store @param {PageData} data */
async function mountViews(article, store, data) {
  const widget = (/** @type {string} */ name) => all(article, `[data-widget="${name}"]`);
  const timeline = widget("timeline").length ? await loadTimeline(data.timeline, store) : null;
  if (timeline) mountTimeline(widget("timeline")[0], timeline);
  if (data.profile) {
    const profile = new Profile(data.profile, store);
    for (const node of widget("hotspots")) mountHotspots(node, profile);
    for (const node of widget("functions")) mountFunctions(node, profile, timeline && rangeLimit(timeline));
  }
  for (const node of widget("heatmap")) mountHeatmap(node, store, data);
  for (const node of all(article, "[data-table]")) {
    const id = node.dataset.table ?? "";
    mountTable(node, store, id, data.tables[id]);
  }
  if (isPacked("plotly")) mountCharts(article, store, data);
}

/** @param {HTMLElement} article @param {Store} store */
async function mountPage(article, store) {
  if (isPacked(`data-${article.id}`)) await mountViews(article, store, await pageData(article.id));
  article.dataset.ready = "";
}

const navigation = new Navigation(mountPage);
const tools = document.getElementById("top-tools");
tools?.prepend(navigation.switcher);
tools?.append(themeButton());
navigation.followAddress();

// The page is complete without scripts. These replace its static parts with interactive ones.

import { mountChart } from "./charts.js";
import { selector } from "./controls.js";
import { all } from "./dom.js";
import { mountTable } from "./grid/filtered.js";
import { Navigation } from "./navigation.js";
import { mountFunctions } from "./profile/functions.js";
import { mountHotspots } from "./profile/hotspots.js";
import { Profile } from "./profile/profile.js";
import { themeButton } from "./theme.js";
import { pageData } from "./unpack.js";

/** @param {HTMLElement} article @param {import("./store.js").Store} store */
async function mountPage(article, store) {
  const data = await pageData(article.id);
  if (data.profile) {
    const profile = new Profile(data.profile, store);
    for (const node of all(article, '[data-widget="hotspots"]')) mountHotspots(node, profile);
    for (const node of all(article, '[data-widget="functions"]')) mountFunctions(node, profile);
  }
  for (const node of all(article, "[data-controls]")) {
    /** @type {ControlData[]} */
    const controls = JSON.parse(node.dataset.controls ?? "[]");
    node.append(...controls.flatMap((control) => selector(store, control) ?? []));
  }
  for (const node of all(article, "[data-table]")) {
    const id = node.dataset.table ?? "";
    mountTable(node, store, id, data.tables[id]);
  }
  for (const node of all(article, "[data-chart]")) {
    const id = node.dataset.chart ?? "";
    mountChart(node, store, id, data.charts[id]);
  }
  article.dataset.ready = "";
}

const navigation = new Navigation(mountPage);
const tools = document.getElementById("top-tools");
tools?.prepend(navigation.switcher);
tools?.append(themeButton());
navigation.followAddress();

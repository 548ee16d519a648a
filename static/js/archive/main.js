// What scripts add to the index of an archive: the search, kept in the address, and the theme.

import { Store, parseAddress } from "../store.js";
import { themeButton } from "../theme.js";
import { mountBuilds } from "./builds.js";

const store = new Store();

function followAddress() {
  const { place, query } = parseAddress(location.hash);
  const target = place ? document.getElementById(place) : null;
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (!query) return;
  store.load(query);
  target?.scrollIntoView();
}

function keepInAddress() {
  const query = store.toString();
  if (query === parseAddress(location.hash).query) return;
  try {
    history.replaceState(null, "", `#builds${query && "?"}${query}`);
  } catch {
    // A sandboxed page may not, and the search still works.
  }
}

document.getElementById("top-tools")?.append(themeButton());
const builds = document.getElementById("builds");
if (builds) mountBuilds(builds, store);
followAddress();
addEventListener("hashchange", followAddress);
store.watch(null, keepInAddress);
document.querySelector("article")?.setAttribute("data-ready", "");

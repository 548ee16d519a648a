// Entry point of an archive's index: the search, which is kept in the URL, and the theme button.

import { Store, formatHash, parseHash } from "../store.js";
import { themeButton } from "../theme.js";
import { mountBuilds } from "./builds.js";

const store = new Store();

function loadFromUrl() {
  const { place, query } = parseHash(location.hash);
  const target = place ? document.getElementById(place) : null;
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (!query) return;
  store.load(query);
  target?.scrollIntoView();
}

function saveToUrl() {
  const query = store.toString();
  if (query === parseHash(location.hash).query) return;
  try {
    history.replaceState(null, "", formatHash("builds", query));
  } catch {
    // A sandboxed page may not change its URL. The search works without it.
  }
}

document.getElementById("top-tools")?.append(themeButton());
const builds = document.getElementById("builds");
if (builds) mountBuilds(builds, store);
loadFromUrl();
addEventListener("hashchange", loadFromUrl);
store.watch(null, saveToUrl);
document.querySelector("article")?.setAttribute("data-ready", "");

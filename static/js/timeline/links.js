// What the timeline does when a link leads to it, so that what the link points at can be seen.

/** @param {import("./timeline.js").Timeline} timeline */
function showTarget(timeline) {
  const { store, settings, tree } = timeline;
  // Selected events would dim the rest, and take the place of the range's totals.
  timeline.select([]);
  timeline.revealRank();
  const [shown, rank] = [store.get("tl.show"), store.get("tl.rank")];
  const rows = tree.all.filter((row) => [row.kind, `${row.kind} ${row.ident}`].includes(shown) && (!rank || [...row.pathToRoot()].some(({ label }) => label === `rank ${rank}`)));
  if (rows.length) timeline.revealRow(rows.find(timeline.isInView) ?? rows[0]);
  const bookmark = settings.bookmarks.find(({ number }) => String(number) === store.get("tl.mark"));
  if (bookmark) timeline.showBookmark(bookmark);
  // These have done their job.
  store.set({ "tl.show": "", "tl.mark": "" });
}

/** @param {HTMLElement} node @param {import("./timeline.js").Timeline} timeline */
export function listenToLinks(node, timeline) {
  node.closest("section")?.addEventListener("linked", () => showTarget(timeline));
  // The view reaches the store after a delay, which a link or a copy must not cut short.
  document.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.closest("a, .top")) timeline.saveView();
  }, true);
}

// A copy of the report as one file, with the user's bookmarks, notes and settings in it.

import { button, el, queryAll } from "./dom.js";
import { downloadFile, showToast } from "./output.js";
import { formatHash } from "./store.js";
import { formatExactTime } from "./timeline/model/time-axis.js";
import { TimelineSettings } from "./timeline/settings.js";
import { isPacked, loadPageData } from "./unpack.js";

/** @typedef {import("./navigation.js").Navigation} Navigation */

/** The state that this file was saved with, as a URL's fragment. Empty unless it is a copy. */
export function readSavedHash() {
  return document.querySelector("main > [data-saved]")?.getAttribute("data-saved") ?? "";
}

/** The runs of a page's timeline, if they are not its own. @param {string} page */
async function namesOfRuns(page) {
  if (isPacked(`timeline-${page}`) || !isPacked(`data-${page}`)) return [];
  const placements = (await loadPageData(page)).timeline.filter(({ anchor }) => isPacked(`timeline-${anchor}`));
  return placements.map(({ anchor }) => document.getElementById(anchor)?.dataset.name);
}

/** Every page's bookmarks, with links to them. @param {Navigation} navigation */
async function listBookmarks({ pages }) {
  const parts = [];
  for (const { article, store } of pages) {
    const { bookmarks } = new TimelineSettings(store);
    if (!bookmarks.length) continue;
    const names = await namesOfRuns(article.id);
    const items = bookmarks.map(({ number, time, note, run }) => {
      const place = formatExactTime(time) + (names[run] ? ` in ${names[run]}` : "");
      const link = el("a", { href: `#${article.id}-timeline`, "data-settings": `tl.pane=bookmarks&tl.mark=${number}` }, place);
      return el("li", { value: number }, link, note && ` ${note}`);
    });
    parts.push(pages.length > 1 ? el("h3", {}, article.dataset.name) : "", el("ol", {}, ...items));
  }
  return parts.length ? [el("h2", {}, "Bookmarks and notes"), ...parts] : [];
}

/** Undo what an archive does to a page, so that it needs no other file. @param {HTMLElement} root */
function embedSharedAssets(root) {
  const [loader] = queryAll(root, "script[data-policy]");
  if (!loader) return;
  root.querySelector('meta[http-equiv="Content-Security-Policy"]')?.setAttribute("content", loader.dataset.policy ?? "");
  const [viewer, place] = ['head > script[type="module"]', 'script[data-asset][type="module"]'].map((selector) => queryAll(root, selector)[0]);
  place.replaceWith(viewer);
  for (const node of queryAll(root, "script[data-asset]")) node.removeAttribute("data-asset");
  for (const node of [loader, ...queryAll(root, "head > script[src], [data-banner]")]) node.remove();
  // A page on disk may not read the rules of a stylesheet, but it may read what they set.
  const encoded = getComputedStyle(document.head).getPropertyValue("--page-styles").replace(/["\s]/g, "");
  const styles = new TextDecoder().decode(Uint8Array.from(atob(encoded), (one) => one.charCodeAt(0)));
  root.querySelector('link[rel="stylesheet"]')?.replaceWith(el("style", {}, styles));
}

/** Embed the pictures that are files of their own, and count those that the browser keeps from the page. @param {HTMLElement} root */
async function embedImages(root) {
  let lost = 0;
  for (const node of queryAll(root, 'img[src]:not([src^="data:"])')) {
    try {
      const image = el("img", { src: node.getAttribute("src") });
      await image.decode();
      const canvas = el("canvas", { width: image.naturalWidth, height: image.naturalHeight });
      canvas.getContext("2d")?.drawImage(image, 0, 0);
      node.setAttribute("src", canvas.toDataURL());
    } catch {
      node.replaceWith(node.getAttribute("alt") ?? "");
      lost++;
    }
  }
  return lost;
}

/** @param {HTMLElement} root a page as it was loaded, to be changed @param {Navigation} navigation */
async function saveCopy(root, navigation) {
  const { id } = navigation.page.article;
  embedSharedAssets(root);
  for (const node of queryAll(root, 'link[rel="stylesheet"], main > [data-saved]')) node.remove();
  const lost = await embedImages(root);
  const hash = formatHash(id, navigation.state.select((key) => key !== "tl.solo"));
  root.querySelector("main")?.prepend(el("aside", { class: "saved", "aria-label": "Bookmarks and notes", "data-saved": hash }, ...(await listBookmarks(navigation))));
  // Parsing drops a line break at the start of these, and serialising does not put it back.
  for (const node of queryAll(root, "pre")) if (node.firstChild?.nodeValue?.startsWith("\n")) node.prepend("\n");
  const name = /([^/]+?)(?:-notes)?\.html?$/i.exec(decodeURI(location.pathname.replace(/%(?![\da-f]{2})/gi, "%25")))?.[1] ?? "report";
  downloadFile(`${name}-notes.html`, new Blob(["<!DOCTYPE html>\n", root.outerHTML], { type: "text/html" }));
  if (lost) showToast("Saved without the logo and the notes' pictures, which the browser does not let this page read");
}

/** To be called before anything changes the page. @returns {(navigation: Navigation) => HTMLElement} */
export function prepareCopyButton() {
  // In a document without a window, nothing loads or runs.
  const original = document.implementation.createHTMLDocument().importNode(document.documentElement, true);
  const save = (/** @type {Navigation} */ navigation) => saveCopy(/** @type {HTMLElement} */ (original.cloneNode(true)), navigation);
  return (navigation) => button("Save a copy", () => save(navigation), "One file with your bookmarks, notes and settings, to pass on");
}

/** Keep a copy's list of bookmarks current. @param {Navigation} navigation */
export function mountSavedBookmarks(navigation) {
  const [list] = queryAll(document, "main > [data-saved]");
  if (!list) return;
  let queue = Promise.resolve();
  const update = () => (queue = queue.then(async () => list.replaceChildren(...(await listBookmarks(navigation)))));
  for (const { store } of navigation.pages) store.watch(["tl.marks"], update);
}

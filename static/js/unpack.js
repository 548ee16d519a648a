// The compressed data and libraries inside the page.

import { el } from "./dom.js";

/** Whether the page holds a packed part. Any may have been dropped to meet a size limit. @param {string} name */
export function isPacked(name) {
  return document.getElementById(`packed-${name}`) !== null;
}

/** @param {string} base64 @returns {Uint8Array<ArrayBuffer>} */
function fromBase64(base64) {
  // Browsers from 2025 on do this several times faster.
  const builtIn = Reflect.get(Uint8Array, "fromBase64");
  if (builtIn) return builtIn(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/** @param {string} name */
async function unpack(name) {
  const bytes = fromBase64(document.getElementById(`packed-${name}`)?.textContent ?? "");
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** @param {string} anchor @returns {Promise<PageData>} */
export async function loadPageData(anchor) {
  return (await unpack(`data-${anchor}`)).json();
}

/** @param {string} anchor */
export async function loadTimelineData(anchor) {
  return isPacked(`timeline-${anchor}`) ? (await unpack(`timeline-${anchor}`)).arrayBuffer() : null;
}

/** @type {Promise<void> | undefined} */
let plotly;

/** Run the embedded plotly.js once. The content security policy allows it by its hash. */
export function loadPlotly() {
  plotly ??= unpack("plotly")
    .then((response) => response.text())
    .then((source) => document.head.append(el("script", {}, source)));
  return plotly;
}

// Fitting names into boxes on a canvas.

import { shorten } from "./format.js";

/** A name without its namespaces, or without Python's wrapping of a built-in. @param {string} name */
function unqualified(name) {
  return name.replace(/^(?:\w+(?:<…>)?::)+(?=\w)/, "").replace(/^<built-in \w+ ([\w.]+)[^<>]*>$/, "$1");
}

/**
 * The name as it fits: whole, without namespaces, or shortened in the middle.
 * @param {CanvasRenderingContext2D} context @param {string} name @param {number} room
 */
export function fitted(context, name, room) {
  if (context.measureText(name).width <= room) return name;
  const text = unqualified(name);
  let result = text;
  while (result.length > 2) {
    const { width } = context.measureText(result);
    if (width <= room) break;
    result = shorten(text, Math.max(2, Math.min(result.length - 1, Math.floor((result.length * room) / width))));
  }
  return result;
}

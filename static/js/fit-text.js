// Fitting names into boxes on a canvas.

import { shorten } from "./format.js";

/** A name without its namespaces, or without Python's wrapping of a built-in. @param {string} name */
function stripQualifiers(name) {
  return name.replace(/^(?:\w+(?:<…>)?::)+(?=\w)/, "").replace(/^<built-in \w+ ([\w.]+)[^<>]*>$/, "$1");
}

/**
 * The name as it fits: whole, without namespaces, or shortened in the middle.
 * @param {CanvasRenderingContext2D} context @param {string} name @param {number} maxWidth
 */
export function fitText(context, name, maxWidth) {
  if (context.measureText(name).width <= maxWidth) return name;
  const text = stripQualifiers(name);
  let result = text;
  while (result.length > 2) {
    const { width } = context.measureText(result);
    if (width <= maxWidth) break;
    result = shorten(text, Math.max(2, Math.min(result.length - 1, Math.floor((result.length * maxWidth) / width))));
  }
  return result;
}

// A collapsed row of an MPI or OpenMP run, as a strip of phases.

import { fitText } from "../../fit-text.js";
import { BETWEEN_CALLS, classShares } from "../model/phases.js";

export const LABEL_COLOUR = "#141a24";
// Events narrower than this many pixels share a column by their time.
export const COLUMN_WIDTH = 2;

/**
 * @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} viewport
 * @param {import("../model/row.js").TimelineRow} row @param {number} top @param {number} height
 */
export function paintPhases(context, viewport, row, top, height) {
  const { events, offsets, settings } = viewport.timeline;
  const { strips } = row;
  const only = strips.length === 1 ? strips[0] : null;
  const column = strips.length > 4 ? 2 * COLUMN_WIDTH : COLUMN_WIDTH;
  const byName = settings.choice("colour") === "name";
  const offset = offsets[row.run];
  for (let x = 0; x < viewport.width; ) {
    const time = viewport.time(x) - offset;
    const index = only ? only.at(time + viewport.perPixel / 2) : -1;
    const right = only && index >= 0 ? Math.min(viewport.width, Math.round(viewport.x(only.ends[index] + offset))) : x;
    if (only && right - x >= COLUMN_WIDTH) {
      const member = only.members[index];
      const name = member === BETWEEN_CALLS ? null : events.nameOf(member);
      context.fillStyle = byName && name ? name.colour : only.opOf(member).colour;
      context.fillRect(x, top, right - x - (right - x > 12 ? 0.6 : 0), height);
      if (name && right - x > 40 && height >= 12) {
        context.fillStyle = LABEL_COLOUR;
        const room = right - x - 7;
        const label = context.measureText(name.label).width > room ? name.label.replace(/^(MPI_|!\$omp |OpenMP )/, "") : name.label;
        context.fillText(fitText(context, label, room), x + 3, top + height / 2 + 0.5);
      }
      x = right;
      continue;
    }
    const size = only && right > x ? 1 : column;
    let below = 0;
    for (const [op, share] of classShares(strips, time, time + size * viewport.perPixel)) {
      const [from, to] = [below, (below += share)].map((sum) => Math.round(height * Math.min(1, sum)));
      context.fillStyle = op.colour;
      context.fillRect(x, top + height - to, size, to - from);
    }
    x += size;
  }
}

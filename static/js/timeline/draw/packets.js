// Decorations inside event boxes: hatching for packets, and the stages of frames.

import { el } from "../../dom.js";
import { frameParts } from "../model/frames.js";
import { packetKind } from "../model/queues.js";

/** @typedef {import("./viewport.js").Viewport} Viewport */
/** Paints inside an event's box. @typedef {(event: number, left: number, top: number, width: number, height: number) => void} Decorator */

const TILE_SIZE = 6;
const HATCH_COLOUR = "#10141c80";
/** An SVG path for each kind of packet. Render packets have no hatching. @type {Record<string, string>} */
const HATCH_PATHS = {
  present: "M-1 7L7 -1M-1 1L1 -1M5 7L7 5",
  signal: "M2.5 0V6",
  wait: "M0 2.5H6",
  paging: "M1 1.5h2M4 4.5h2",
};
// The band that shows a late or dropped frame's colour above its parts.
const STATUS_BAND_HEIGHT = 3;

/** @type {Map<string, HTMLCanvasElement>} */
const tiles = new Map();

/** @param {CanvasRenderingContext2D} context @param {string} kind @returns {CanvasPattern | null} null for a plain packet */
export function hatchingOf(context, kind) {
  if (!Object.hasOwn(HATCH_PATHS, kind)) return null;
  let tile = tiles.get(kind);
  if (!tile) {
    tiles.set(kind, (tile = el("canvas", { width: TILE_SIZE, height: TILE_SIZE })));
    const own = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    own.strokeStyle = HATCH_COLOUR;
    own.stroke(new Path2D(HATCH_PATHS[kind]));
  }
  return context.createPattern(tile, "repeat");
}

/** @param {import("../model/events.js").EventTable} events @param {number} event */
export function frameColour(events, event) {
  const colours = events.runs[events.segmentOf(event).run].header.frames?.colours ?? {};
  return colours[["cpu", "late", "dropped"][events.field(event, "status") ?? 0]];
}

/** @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {import("../model/row.js").TimelineRow} row @returns {Decorator | null} */
export function decoratorOf(context, viewport, row) {
  const { events, offsets } = viewport.timeline;
  if (row.kind === "queue") {
    return (event, ...box) => {
      const hatching = hatchingOf(context, packetKind(events, event));
      if (!hatching) return;
      context.fillStyle = hatching;
      context.fillRect(...box);
    };
  }
  const colours = events.runs[row.run].header.frames?.colours;
  if (row.kind !== "frames" || !colours) return null;
  return (event, left, top, width, height) => {
    const xOf = (/** @type {number} */ time) => Math.max(left, Math.min(left + width, viewport.x(events.start[event] + time + offsets[row.run])));
    const flag = events.field(event, "status") ? Math.min(STATUS_BAND_HEIGHT, height / 3) : 0;
    let cpuEnd = left;
    context.fillStyle = events.field(event, "skipped") ? colours.skipped : colours.cpu;
    context.fillRect(left, top + flag, width, height - flag);
    for (const [part, start, end] of frameParts(events, event)) {
      const [from, to] = [xOf(start), xOf(end)];
      context.fillStyle = colours[part];
      // While both work, the GPU has the lower half.
      if (part === "gpu") context.fillRect(from, top + height / 2, to - from, height / 2);
      if (part === "cpu") cpuEnd = to;
      else if (to > cpuEnd) context.fillRect(Math.max(from, cpuEnd), top + flag, to - Math.max(from, cpuEnd), height - flag);
    }
  };
}

// Straight arrows between rows, which may be pinned or scrolled out of sight.

/** @typedef {import("./viewport.js").RowEnd} RowEnd */

const ARROWHEAD_ANGLE = 0.45;
export const ARROWHEAD_LENGTH = 5;

/** @param {CanvasRenderingContext2D} context @param {number} x0 @param {number} y0 @param {number} x1 @param {number} y1 */
export function traceArrow(context, x0, y0, x1, y1) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  context.moveTo(x0, y0);
  context.lineTo(x1, y1);
  for (const turn of [ARROWHEAD_ANGLE, -ARROWHEAD_ANGLE]) {
    context.moveTo(x1, y1);
    context.lineTo(x1 - ARROWHEAD_LENGTH * Math.cos(angle + turn), y1 - ARROWHEAD_LENGTH * Math.sin(angle + turn));
  }
}

/**
 * An end that is out of sight gets no head, and its line stops at the edge of the scrolling rows:
 * beyond that it would seem to belong to a pinned row.
 * @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} viewport
 * @param {number} x0 @param {RowEnd} from @param {number} x1 @param {RowEnd} to
 */
export function traceRowArrow(context, viewport, x0, from, x1, to) {
  const [start, end] = /** @type {[number, RowEnd][]} */ ([[x0, from], [x1, to]]).map(([x, { y, inSight }]) => {
    const edge = inSight ? y : viewport.withinScrolling(y);
    const isOnTheWay = (edge - from.y) * (edge - to.y) < 0;
    return { x: isOnTheWay ? x0 + ((x1 - x0) * (edge - from.y)) / (to.y - from.y) : x, y: edge };
  });
  if (to.inSight) return traceArrow(context, start.x, start.y, end.x, end.y);
  context.moveTo(start.x, start.y);
  context.lineTo(end.x, end.y);
}

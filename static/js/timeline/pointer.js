// Mouse, trackpad and touch on the canvas.

import { hideTooltip, showTooltip } from "../output.js";
import { RULER_HEIGHT } from "./draw/viewport.js";
import { tipAt, tipContent } from "./tooltips.js";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{move: (at: Point, event: PointerEvent) => void, end?: () => void, cancel?: () => void}} Drag */

// A press that moves less than this is a click.
const CLICK_PIXELS = 4;
const HANDLE_PIXELS = 5;
const ZOOM_PER_PIXEL = 0.003;

export class PointerInput {
  /** @param {import("./tracks.js").Tracks} tracks */
  constructor(tracks) {
    this.tracks = tracks;
    this.timeline = tracks.timeline;
    /** Where the pointer is, while it is over the canvas. @type {Point | null} */
    this.at = null;
    /** @type {{from: Point, drag: Drag, moved: boolean} | null} */
    this.press = null;
    /** The fingers on the canvas, by their ids. @type {Map<number, Point>} */
    this.touches = new Map();
    /** @type {(() => void) | null} */
    this.pinch = null;
    const { canvas } = tracks;
    canvas.addEventListener("pointerdown", (event) => this.onDown(event));
    canvas.addEventListener("pointermove", (event) => this.onMove(event));
    canvas.addEventListener("pointerup", (event) => this.onUp(event));
    canvas.addEventListener("pointercancel", (event) => {
      this.liftFinger(event);
      this.cancelPress();
    });
    // Else the browser would take two fingers for a scroll of the page.
    canvas.addEventListener("touchmove", (event) => {
      if (this.touches.size > 1 && event.cancelable) event.preventDefault();
    }, { passive: false });
    canvas.addEventListener("pointerleave", () => {
      this.at = null;
      hideTooltip();
    });
    canvas.addEventListener("dblclick", (event) => this.onDoubleClick(event));
    tracks.element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.tracks.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /** The part of the range that a drag from this point would move, or null. @param {Point} at */
  handleAt({ x, y }) {
    const { range, settings } = this.timeline;
    if (!range || (y >= RULER_HEIGHT && settings.choice("drag") !== "range")) return null;
    const [left, right] = range.map((time) => this.tracks.viewport.x(time));
    if (Math.abs(x - right) <= HANDLE_PIXELS) return "end";
    if (Math.abs(x - left) <= HANDLE_PIXELS) return "start";
    return x > left && x < right ? "middle" : null;
  }

  /** @param {Point} from @returns {Drag} */
  rangeDrag(from) {
    const { timeline } = this;
    const { viewport } = this.tracks;
    const handle = this.handleAt(from);
    const before = timeline.range;
    const [start, end] = before ?? [0, 0];
    return {
      cancel: () => (timeline.range = before),
      move(at, event) {
        const snap = (/** @type {number} */ time) => (event.shiftKey ? viewport.nearestEdge(time) : time);
        if (handle === "middle") {
          const moved = snap(start + viewport.time(at.x) - viewport.time(from.x));
          timeline.range = [moved, moved + end - start];
        } else {
          const anchor = handle === "end" ? start : handle === "start" ? end : snap(viewport.time(from.x));
          const time = snap(viewport.time(Math.max(0, Math.min(viewport.width, at.x))));
          timeline.range = [Math.min(anchor, time), Math.max(anchor, time)];
        }
        timeline.emit("paint");
      },
      end() {
        timeline.setRange(timeline.range);
        timeline.select([]);
      },
    };
  }

  /** @param {Point} from @returns {Drag} */
  rectangleDrag(from) {
    const { tracks, timeline } = this;
    return {
      cancel: () => (tracks.rectangle = null),
      move(at) {
        tracks.rectangle = [from.x, from.y, at.x, at.y];
        timeline.emit("paint");
      },
      end() {
        const members = [...tracks.viewport.eventsIn(tracks.rectangle ?? [])];
        tracks.rectangle = null;
        timeline.select(members);
      },
    };
  }

  /** @param {Point} from @returns {Drag} */
  panDrag(from) {
    const { tracks, timeline } = this;
    const { start, end, perPixel, scroll } = tracks.viewport;
    return {
      move(at) {
        const shift = (from.x - at.x) * perPixel;
        tracks.scrollTo(scroll + from.y - at.y);
        timeline.setView([start + shift, end + shift]);
      },
    };
  }

  /** Undo a drag that was not finished, or the page would show a range that its totals are not of. */
  cancelPress() {
    this.press?.drag.cancel?.();
    this.press = null;
    this.timeline.emit("selection");
  }

  /** The middle of the first two fingers, and how far apart they are. */
  get grip() {
    const [one, other] = this.touches.values();
    return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, spread: Math.max(CLICK_PIXELS, Math.hypot(one.x - other.x, one.y - other.y)) };
  }

  /** The times under two fingers stay under them. @returns {() => void} what follows each move */
  startPinch() {
    const { tracks, timeline, grip: from } = this;
    const { viewport } = tracks;
    return () => {
      const { x, y, spread } = this.grip;
      const perPixel = (viewport.perPixel * from.spread) / spread;
      const start = viewport.time(from.x) - x * perPixel;
      timeline.setView([start, start + viewport.width * perPixel]);
      tracks.scrollTo(viewport.scroll + from.y - y);
    };
  }

  /** @param {PointerEvent} event */
  liftFinger({ pointerId }) {
    this.touches.delete(pointerId);
    this.pinch = this.touches.size > 1 ? this.startPinch() : null;
  }

  /** @param {PointerEvent} event */
  onDown(event) {
    if (event.button !== 0) return;
    const from = this.pointOf(event);
    if (event.pointerType === "touch") this.touches.set(event.pointerId, from);
    if (this.touches.size > 1) {
      this.pinch = this.startPinch();
      return this.cancelPress();
    }
    const chosen = event.ctrlKey || event.metaKey ? "box" : event.shiftKey ? "range" : this.timeline.settings.choice("drag");
    const mode = from.y < RULER_HEIGHT ? "range" : chosen;
    const drag = mode === "range" ? this.rangeDrag(from) : mode === "box" ? this.rectangleDrag(from) : this.panDrag(from);
    this.press = { from, drag, moved: false };
    this.tracks.canvas.setPointerCapture(event.pointerId);
    hideTooltip();
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const at = (this.at = this.pointOf(event));
    const { press, tracks } = this;
    if (this.touches.has(event.pointerId)) {
      this.touches.set(event.pointerId, at);
      if (!press) return this.pinch?.();
    }
    if (press) {
      press.moved ||= Math.hypot(at.x - press.from.x, at.y - press.from.y) >= CLICK_PIXELS;
      if (press.moved) press.drag.move(at, event);
      return;
    }
    const handle = this.handleAt(at);
    const tip = tipAt(tracks.viewport, at.x, at.y);
    tracks.canvas.style.cursor = handle === "middle" ? "move" : handle ? "ew-resize" : at.y < RULER_HEIGHT ? "text" : tip ? "pointer" : "";
    if (tip) showTooltip(event, ...tipContent(tip));
    else hideTooltip();
  }

  /** @param {PointerEvent} event */
  onUp(event) {
    const { press, timeline } = this;
    this.press = null;
    this.liftFinger(event);
    if (!press) return;
    if (press.moved) return press.drag.end?.();
    const found = this.tracks.viewport.eventAt(press.from.x, press.from.y);
    const collapsed = this.tracks.viewport.collapsedAt(press.from.y);
    if (event.altKey) {
      this.tracks.pinTooltip(press.from);
    } else if (collapsed) {
      timeline.settings.setOpen([collapsed], true);
    } else if (timeline.picks) {
      if (found >= 0) timeline.picks.set(timeline.events.segmentOf(found).run, found);
      timeline.select(timeline.picks.values());
      timeline.emit("picks");
    } else if (event.ctrlKey || event.metaKey) {
      if (found >= 0) timeline.toggle(found);
    } else {
      timeline.select(found < 0 ? [] : [found]);
      timeline.clickedTime = press.from.x < 0 ? null : this.tracks.viewport.time(press.from.x);
      timeline.emit("click");
    }
  }

  /** @param {MouseEvent} event */
  onDoubleClick(event) {
    const { timeline } = this;
    const { x, y } = this.pointOf(event);
    const { viewport } = this.tracks;
    const found = viewport.eventAt(x, y);
    const inRange = timeline.range && viewport.time(x) >= timeline.range[0] && viewport.time(x) <= timeline.range[1];
    if (timeline.range && inRange && (found < 0 || this.handleAt({ x, y }))) timeline.zoomTo(timeline.range);
    else if (found >= 0) timeline.zoomTo(timeline.timesOf(found));
    else timeline.zoomBy(0.5, viewport.time(x));
  }

  /** A trackpad's pinch arrives as the wheel with Ctrl. @param {WheelEvent} event */
  onWheel(event) {
    const { timeline, tracks } = this;
    if (/** @type {Element} */ (event.target).closest(".tl-pinned")) return;
    const lines = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const [across, down] = [event.deltaX * lines, event.deltaY * lines];
    const { x, y } = this.pointOf(event);
    if (event.ctrlKey || event.metaKey || (y < RULER_HEIGHT && x >= 0 && Math.abs(down) > Math.abs(across))) {
      // A pinch sends far smaller steps than a wheel.
      const step = Math.abs(down) < 30 ? 3 * down : down;
      timeline.zoomBy(Math.exp(step * ZOOM_PER_PIXEL), tracks.viewport.time(Math.max(0, x)));
    } else if (event.altKey) {
      timeline.settings.zoom *= down < 0 ? 1.15 : 1 / 1.15;
    } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      timeline.panBy((across || down) / tracks.viewport.width);
    } else if (!tracks.scrollTo(tracks.scroll + down)) {
      // At the end of the rows, the page scrolls on.
      return;
    }
    hideTooltip();
    event.preventDefault();
  }
}

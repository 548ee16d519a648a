// The main area: labels, minimap, canvas and scroll bar, painted at most once a frame.

import { el, resetCanvas } from "../dom.js";
import { hideTooltip } from "../output.js";
import { onThemeChange, theme } from "../theme.js";
import { paintMessages } from "./draw/messages.js";
import { Minimap } from "./draw/minimap.js";
import { paintOverlays, paintRuler, ticksOf } from "./draw/overlays.js";
import { paintPlatform } from "./draw/platform.js";
import { paintRow } from "./draw/rows.js";
import { RULER_HEIGHT, Viewport } from "./draw/viewport.js";
import { RowLabels } from "./labels.js";
import { PointerInput } from "./pointer.js";
import { splitter } from "./splitter.js";
import { eventTip, pinTip, tipAt } from "./tooltips.js";

const HEADING_MARGIN = 12;
// Minimap, ruler and a little room below the last row.
const EXTRA_HEIGHT = 72;

export class Tracks {
  /** @param {import("./timeline.js").Timeline} timeline @param {HTMLElement} host */
  constructor(timeline, host) {
    this.timeline = timeline;
    this.scroll = 0;
    /** The corners of a selection that is being drawn. @type {number[] | null} */
    this.rectangle = null;
    this.isScheduled = false;
    this.labels = new RowLabels(timeline);
    this.minimap = new Minimap(timeline);
    this.canvas = el("canvas");
    this.area = el("div", { class: "tl-area" }, this.canvas);
    this.status = el("span", { class: "tl-status" });
    this.extent = el("div");
    this.scrollBar = el("div", { class: "tl-scroll", tabindex: -1 }, this.extent);
    const measure = () => this.labels.element.offsetWidth;
    this.element = el(
      "div",
      { class: "tl-main", tabindex: 0, "data-focus": true, role: "application", "aria-label": "Timeline. Press ? for its keys." },
      this.minimap.canvas,
      this.labels.element,
      splitter(timeline.store, host, { key: "tl.labels", label: "Width of the names", axis: "x", min: 80, max: 700, measure }),
      this.area,
      this.scrollBar,
    );
    this.pointer = new PointerInput(this);
    this.scrollBar.addEventListener("scroll", () => {
      if (Math.abs(this.scrollBar.scrollTop - this.scroll) >= 1) this.scrollTo(this.scrollBar.scrollTop);
    });
    timeline.on("paint", () => this.schedule());
    timeline.on("scroll", () => this.scrollToTarget());
    timeline.on("jump", () => this.scrollPageToTarget());
    timeline.on("rows", () => this.fitHeight());
    this.fitHeight();
    onThemeChange(() => this.schedule());
    new ResizeObserver(() => this.schedule()).observe(this.area);
  }

  /** The current geometry of the canvas. */
  get viewport() {
    return new Viewport(this.timeline, Math.max(1, this.area.clientWidth), this.area.clientHeight, this.scroll);
  }

  /** @param {number} position @returns {boolean} whether the rows moved */
  scrollTo(position) {
    const { from, to } = this.viewport;
    const before = this.scroll;
    this.scroll = Math.round(Math.max(0, Math.min(position, this.timeline.layout.middle.height - (to - from))));
    if (this.scroll !== before) this.schedule();
    return this.scroll !== before;
  }

  scrollToTarget() {
    const { target } = this.timeline;
    const { viewport } = this;
    const depth = target && viewport.scrollOffsetOf(target.row, target.event);
    const height = viewport.to - viewport.from;
    if (depth === null) return;
    // A process with devices scrolls to the top, so that the rows below its heading are visible.
    const isHeading = target?.row.children.some(({ kind }) => kind === "device");
    if (isHeading) this.scrollTo(depth - HEADING_MARGIN);
    else if (depth < this.scroll + HEADING_MARGIN || depth > this.scroll + height - HEADING_MARGIN) this.scrollTo(depth - height / 2);
  }

  /** Scroll the page no more than it takes to see the rows, so that the details below stay in sight too. */
  scrollPageToTarget() {
    const { target } = this.timeline;
    const { viewport } = this;
    const margin = parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
    if (this.element.offsetHeight <= innerHeight - margin) return this.element.scrollIntoView({ block: "nearest" });
    const inCanvas = target && (target.event < 0 ? viewport.rowEnd(target.row)?.y : viewport.eventY(target.event));
    const y = this.canvas.getBoundingClientRect().top + (inCanvas ?? 0);
    if (y < margin + RULER_HEIGHT || y > innerHeight - RULER_HEIGHT) scrollBy(0, y - innerHeight / 2);
  }

  /** The stylesheet keeps this height within what the window has room for. */
  fitHeight() {
    const { top, middle, bottom } = this.timeline.layout;
    this.element.style.setProperty("--tl-fitting", `${top.height + middle.height + bottom.height + EXTRA_HEIGHT}px`);
  }

  /** Pin the tooltip under the pointer, or else that of the selected event. @param {{x: number, y: number} | null} at */
  pinTooltip(at) {
    const { timeline, viewport } = this;
    const hovered = at && tipAt(viewport, at.x, at.y);
    hideTooltip();
    if (at && hovered) pinTip(this.area, hovered, at.x, at.y);
    else if (timeline.primary >= 0) pinTip(this.area, eventTip(timeline, timeline.primary), viewport.x(timeline.timesOf(timeline.primary)[0]), viewport.eventY(timeline.primary) ?? RULER_HEIGHT);
  }

  schedule() {
    if (this.isScheduled) return;
    this.isScheduled = true;
    requestAnimationFrame(() => {
      this.isScheduled = false;
      if (this.area.clientWidth) this.paint();
    });
  }

  paint() {
    this.scrollTo(this.scroll);
    const { viewport } = this;
    const context = resetCanvas(this.canvas, viewport.width, viewport.height);
    context.font = `11px ${theme().font}`;
    paintRuler(context, viewport);
    for (const placed of viewport.placed) {
      context.save();
      context.beginPath();
      context.rect(0, placed.from, viewport.width, placed.to - placed.from);
      context.clip();
      paintRow(context, viewport, placed);
      context.restore();
    }
    context.fillStyle = theme().muted;
    for (const y of [viewport.from, viewport.to]) if (y > RULER_HEIGHT && y < viewport.height) context.fillRect(0, y - 1, viewport.width, 1);
    if (!viewport.placed.length) context.fillText("No rows to show", 12, RULER_HEIGHT + 16);
    const note = paintPlatform(context, viewport);
    this.status.textContent = paintMessages(context, viewport) || note;
    paintOverlays(context, viewport, this.rectangle);
    this.minimap.paint(viewport.width);
    this.labels.update(viewport, ticksOf(viewport).base);
    this.extent.style.height = `${this.timeline.layout.middle.height + viewport.height - (viewport.to - viewport.from)}px`;
    this.scrollBar.scrollTop = this.scroll;
    this.canvas.dataset.view = this.timeline.view.map(Math.round).join("_");
  }
}

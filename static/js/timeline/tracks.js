// The main area: labels, minimap, canvas and scroll bar, painted at most once a frame.

import { clearedContext, el } from "../dom.js";
import { hideTooltip } from "../output.js";
import { onThemeChange, theme } from "../theme.js";
import { Frame, RULER } from "./draw/frame.js";
import { paintMessages } from "./draw/messages.js";
import { Minimap } from "./draw/minimap.js";
import { paintOverlays, paintRuler, ticksOf } from "./draw/overlays.js";
import { paintPlatform } from "./draw/platform.js";
import { paintRow } from "./draw/rows.js";
import { Labels } from "./labels.js";
import { Pointer } from "./pointer.js";
import { splitter } from "./splitter.js";
import { eventTip, pinTip, tipAt } from "./tooltips.js";

const HEADING_ROOM = 12;

export class Tracks {
  /** @param {import("./timeline.js").Timeline} timeline @param {HTMLElement} host */
  constructor(timeline, host) {
    this.timeline = timeline;
    this.scroll = 0;
    /** The corners of a selection that is being drawn. @type {number[] | null} */
    this.rectangle = null;
    this.isScheduled = false;
    this.labels = new Labels(timeline);
    this.minimap = new Minimap(timeline);
    this.canvas = el("canvas");
    this.area = el("div", { class: "tl-area" }, this.canvas);
    this.status = el("span", { class: "tl-status" });
    this.extent = el("div");
    this.scrollBar = el("div", { class: "tl-scroll", tabindex: -1 }, this.extent);
    const measure = () => this.labels.element.offsetWidth;
    this.element = el(
      "div",
      { class: "tl-main", tabindex: 0, role: "application", "aria-label": "Timeline. Press ? for its keys." },
      this.minimap.canvas,
      this.labels.element,
      splitter(timeline.store, host, { key: "tl.labels", label: "Width of the names", axis: "x", least: 80, most: 700, measure }),
      this.area,
      this.scrollBar,
    );
    this.pointer = new Pointer(this);
    this.scrollBar.addEventListener("scroll", () => Math.abs(this.scrollBar.scrollTop - this.scroll) >= 1 && this.scrollTo(this.scrollBar.scrollTop));
    timeline.on("paint", () => this.schedule());
    timeline.on("scroll", () => this.scrollToTarget());
    onThemeChange(() => this.schedule());
    new ResizeObserver(() => this.schedule()).observe(this.area);
  }

  /** Where things lie right now. */
  get frame() {
    return new Frame(this.timeline, Math.max(1, this.area.clientWidth), this.area.clientHeight, this.scroll);
  }

  /** @param {number} position @returns {boolean} whether the rows moved */
  scrollTo(position) {
    const { from, to } = this.frame;
    const before = this.scroll;
    this.scroll = Math.round(Math.max(0, Math.min(position, this.timeline.layout.middle.height - (to - from))));
    if (this.scroll !== before) this.schedule();
    return this.scroll !== before;
  }

  scrollToTarget() {
    const { target } = this.timeline;
    const { frame } = this;
    const depth = target && frame.depthOf(target.row, target.event);
    const height = frame.to - frame.from;
    if (depth === null) return;
    // What a link to a process means lies in the rows below its heading.
    const isHeading = target?.row.children.some(({ kind }) => kind === "device");
    if (isHeading) this.scrollTo(depth - HEADING_ROOM);
    else if (depth < this.scroll + 8 || depth > this.scroll + height - 8) this.scrollTo(depth - height / 2);
  }

  /** Pin the tooltip under the pointer, or else that of the selected event. @param {{x: number, y: number} | null} at */
  pinTooltip(at) {
    const { timeline, frame } = this;
    const hovered = at && tipAt(frame, at.x, at.y);
    hideTooltip();
    if (at && hovered) pinTip(this.area, hovered, at.x, at.y);
    else if (timeline.primary >= 0) pinTip(this.area, eventTip(timeline, timeline.primary), frame.x(timeline.timesOf(timeline.primary)[0]), frame.yOf(timeline.primary) ?? RULER);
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
    const { frame } = this;
    const context = clearedContext(this.canvas, frame.width, frame.height);
    context.font = `11px ${theme().font}`;
    paintRuler(context, frame);
    for (const placed of frame.placed) {
      context.save();
      context.beginPath();
      context.rect(0, placed.from, frame.width, placed.to - placed.from);
      context.clip();
      paintRow(context, frame, placed);
      context.restore();
    }
    context.fillStyle = theme().muted;
    for (const y of [frame.from, frame.to]) if (y > RULER && y < frame.height) context.fillRect(0, y - 1, frame.width, 1);
    if (!frame.placed.length) context.fillText("No rows to show", 12, RULER + 16);
    const note = paintPlatform(context, frame);
    this.status.textContent = paintMessages(context, frame) || note;
    paintOverlays(context, frame, this.rectangle);
    this.minimap.paint(frame.width);
    this.labels.update(frame, ticksOf(frame).base);
    this.extent.style.height = `${this.timeline.layout.middle.height + frame.height - (frame.to - frame.from)}px`;
    this.scrollBar.scrollTop = this.scroll;
    this.canvas.dataset.view = this.timeline.view.map(Math.round).join("_");
  }
}

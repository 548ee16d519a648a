// The whole time axis in small, with the part that is in view.

import { el, resetCanvas } from "../../dom.js";
import { theme } from "../../theme.js";
import { paintOccupancy } from "./rows.js";

const HEIGHT = 24;

export class Minimap {
  /** @param {import("../timeline.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.canvas = el("canvas", { class: "tl-minimap", title: "Drag to move the view" });
    // The activity does not change as the view moves, so it is painted once.
    this.activity = el("canvas");
    this.paintedFor = "";
    let grip = 0;
    const timeAt = (/** @type {PointerEvent} */ event) => {
      const [first, last] = timeline.bounds;
      const { left, width } = this.canvas.getBoundingClientRect();
      return first + ((last - first) * (event.clientX - left)) / width;
    };
    this.canvas.addEventListener("pointerdown", (event) => {
      const [start, end] = timeline.view;
      const time = timeAt(event);
      grip = time >= start && time <= end ? time - (start + end) / 2 : 0;
      this.canvas.setPointerCapture(event.pointerId);
      timeline.centreOn(time - grip);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (this.canvas.hasPointerCapture(event.pointerId)) timeline.centreOn(timeAt(event) - grip);
    });
  }

  /** @param {number} width */
  paint(width) {
    const { bounds: [first, last], view, offsets, tree, events, range } = this.timeline;
    const key = [width, ...offsets].join();
    if (key !== this.paintedFor) {
      this.paintedFor = key;
      const context = resetCanvas(this.activity, width, HEIGHT);
      context.fillStyle = events.runs[0].header.rowColours[0];
      const workers = tree.all.filter(({ kind }) => kind === "thread" || kind === "all streams");
      paintOccupancy(context, { width, time: (x) => first + ((last - first) * x) / width }, workers, offsets, 2, HEIGHT - 3, true);
    }
    const x = (/** @type {number} */ time) => (width * (time - first)) / (last - first);
    const [left, right] = [x(view[0]), Math.max(x(view[1]), x(view[0]) + 2)];
    const context = resetCanvas(this.canvas, width, HEIGHT);
    context.drawImage(this.activity, 0, 0, width, HEIGHT);
    context.globalAlpha = 0.65;
    context.fillStyle = theme().ground;
    context.fillRect(0, 0, left, HEIGHT);
    context.fillRect(right, 0, width, HEIGHT);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = theme().accent;
    if (range) context.fillRect(x(range[0]), 0, Math.max(1, x(range[1]) - x(range[0])), 3);
    context.strokeRect(left + 0.5, 0.5, right - left - 1, HEIGHT - 1);
  }
}

// Shifting runs against each other, by typed offsets or by picked events.

import { tabs } from "../../controls.js";
import { button, el, toolbar } from "../../dom.js";
import { shorten } from "../../format.js";
import { copyToClipboard } from "../../output.js";
import { formatExactTime, parseOffset } from "../model/time-axis.js";

/** @type {ControlData} */
const EDGE_CONTROL = { key: "tl.edge", label: "Edges", options: [["left", "Left edges"], ["right", "Right edges"]], default: "left" };

export class AlignPane {
  /** @param {import("../timeline.js").Timeline} timeline @param {HTMLElement} host */
  constructor(timeline, host) {
    this.timeline = timeline;
    this.lines = timeline.events.runs.map(({ header }, run) => {
      const input = el("input", { "aria-label": `Offset of ${header.name}`, title: "Such as -1.5 ms; positive is to the right", disabled: run === 0 });
      const problem = el("span", { class: "tl-problem", role: "alert" });
      input.addEventListener("change", () => {
        const offset = parseOffset(input.value);
        input.setAttribute("aria-invalid", String(Number.isNaN(offset)));
        problem.textContent = Number.isNaN(offset) ? "Not applied. Write a number with its unit: s, ms, µs or ns." : "";
        if (!Number.isNaN(offset)) timeline.setOffsets(timeline.offsets.map((old, one) => (one === run ? offset : old)));
      });
      const picked = el("span", { class: "chosen" });
      const show = button("Show", () => this.showRun(run), `Scroll to the events of ${header.name}`);
      return { input, problem, picked, node: toolbar(el("span", { class: "tl-run" }, shorten(header.name, 40)), input, show, problem, picked) };
    });
    this.pick = button("Pick events", () => this.setPicks(new Map()));
    this.confirm = button("Align (Enter)", () => this.align());
    this.cancel = button("Cancel (Esc)", () => this.setPicks(null));
    this.options = el("code");
    const reset = button("Reset", () => timeline.store.set({ "tl.offsets": "" }), "Back to the offsets that the report was built with");
    this.element = el(
      "div",
      {},
      toolbar(el("span", { class: "cluster" }, this.pick, this.confirm, this.cancel), tabs(timeline.store, EDGE_CONTROL), reset),
      el("div", { class: "tl-list" }, ...this.lines.map(({ node }) => node)),
      toolbar(el("span", { class: "count" }, "To build it this way:"), this.options, button("Copy", () => copyToClipboard(this.options.textContent ?? ""))),
    );
    const onKey = (/** @type {KeyboardEvent} */ event) => {
      if (!timeline.picks || event.target instanceof HTMLInputElement || !["Enter", "Escape"].includes(event.key)) return;
      if (event.key === "Enter") this.align();
      else this.setPicks(null);
      event.preventDefault();
      event.stopPropagation();
    };
    host.addEventListener("keydown", onKey, { capture: true });
  }

  /** Open a run's busiest thread and scroll to it. @param {number} run */
  showRun(run) {
    const { timeline } = this;
    const root = timeline.tree.roots[run];
    const { workers } = root;
    const row = workers.find(({ marks }) => marks.includes("busiest")) ?? workers[0] ?? root;
    timeline.settings.setOpen([row], true);
    timeline.jumpToRow(row);
  }

  /** @param {Map<number, number> | null} picks */
  setPicks(picks) {
    const { timeline } = this;
    timeline.picks = picks;
    // Events can be picked only in rows that show them.
    if (picks) timeline.settings.setOpen(timeline.tree.all.filter((row) => row.kind === "run" || row.marks.includes("busiest") || row.parent?.workers.length === 1), true);
    timeline.select([]);
    timeline.emit("picks");
    (picks ? this.cancel : this.pick).focus({ preventScroll: true });
  }

  /** Shift the runs so that their picked events line up with that of the first run that has one. */
  align() {
    const { timeline } = this;
    const { picks } = timeline;
    if (!picks || picks.size < 2) return;
    const edgeOf = (/** @type {number} */ event) => timeline.timesOf(event)[timeline.store.choice(EDGE_CONTROL) === "left" ? 0 : 1];
    const target = edgeOf(picks.get(Math.min(...picks.keys())) ?? 0);
    timeline.setOffsets(timeline.offsets.map((offset, run) => {
      const event = picks.get(run);
      return event === undefined ? offset : offset + target - edgeOf(event);
    }));
    this.setPicks(null);
  }

  update() {
    const { picks, offsets, events, placements } = this.timeline;
    this.lines.forEach(({ input, problem, picked }, run) => {
      const event = picks?.get(run);
      if (input.dataset.offset !== String(offsets[run])) {
        input.value = formatExactTime(offsets[run]);
        input.removeAttribute("aria-invalid");
        problem.textContent = "";
      }
      input.dataset.offset = String(offsets[run]);
      picked.textContent = !picks ? "" : event === undefined ? "Click an event of this run" : events.nameOf(event).label;
    });
    this.pick.hidden = Boolean(picks);
    this.confirm.hidden = this.cancel.hidden = !picks;
    this.confirm.disabled = (picks?.size ?? 0) < 2;
    const shifts = offsets.flatMap((offset, run) => (offset ? [`--offset ${placements[run].anchor.replace("run", "")}=${offset}`] : []));
    this.options.textContent = ["--align start", ...shifts].join(" ");
  }
}

// The parts of a frame on its way to the screen.

/** @typedef {import("./events.js").EventTable} EventTable */
/** @typedef {"cpu" | "queued" | "gpu" | "display"} FramePart */

/** The name of a mark at which the display refreshed. */
export const VSYNC = "VSync";
/** Indexed by a frame's status, the column `status`. */
export const FRAME_NAMES = ["frame", "late frame", "dropped frame"];
/** @type {Record<FramePart, string>} */
export const PART_NAMES = { cpu: "Render on the CPU", queued: "Wait for the GPU", gpu: "Render on the GPU", display: "Wait for display" };

/**
 * The parts that were recorded, from the frame's start. The GPU may begin before the CPU is done.
 * @param {EventTable} events @param {number} event @returns {[FramePart, number, number][]}
 */
export function frameParts(events, event) {
  const [presented, cpuBusy, gpuStart, gpuEnd, displayed] = ["presented", "cpuBusy", "gpuStart", "gpuEnd", "displayed"].map((name) => events.field(event, name) ?? -1);
  const cpuEnd = presented >= 0 ? presented : cpuBusy;
  const ready = Math.max(cpuEnd, gpuEnd);
  /** @type {[FramePart, number, number][]} */
  const parts = [["cpu", 0, cpuEnd], ["queued", cpuEnd, gpuEnd < 0 ? -1 : gpuStart], ["gpu", gpuStart, gpuEnd], ["display", ready, displayed]];
  return parts.filter(([, start, end]) => start >= 0 && end > start);
}

/** Its position in its series, from 1. @param {EventTable} events @param {number} event */
export function frameNumber(events, event) {
  return 1 + (events.field(event, "number") ?? event - events.segmentOf(event).first);
}

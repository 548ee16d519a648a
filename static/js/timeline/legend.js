// The legend of colours and hatchings, and the checkboxes of the overlays.

import { checkbox } from "../controls.js";
import { el } from "../dom.js";
import { hatchingOf } from "./draw/packets.js";
import { PART_NAMES } from "./model/frames.js";
import { PACKET_KINDS, packetKind } from "./model/queues.js";
import { OVERLAYS, SWITCHES } from "./settings.js";

/** The colour of each operation class that occurs, by name. @param {import("./model/events.js").EventTable} events */
function classColours({ names, runs }) {
  const sampled = runs.flatMap(({ header, tables }) => Array.from(new Set(tables.nodes.op), (op) => header.ops[op]));
  const phases = runs.flatMap(({ header: { ops, parallel }, tables: { mixes } }) => [
    ...(parallel?.computing.length ? ops.filter(({ name }) => name === "computation") : []),
    ...Array.from(new Set(mixes?.op), (op) => ops[op]),
  ]);
  const ops = [...phases, ...names.filter(({ fn }) => fn >= 0).map(({ op }) => op), ...sampled];
  return new Map(ops.map(({ name, colour }) => [name, colour]));
}

/** @param {string} name @param {string} colour */
function legendEntry(name, colour) {
  return el("span", {}, el("i", { style: `background:${colour}` }), name);
}

/** The kinds of packet that occur. @param {import("./model/tree.js").TimelineTree} tree */
function packetEntries({ events, all }) {
  const kinds = new Set();
  for (const row of all.filter(({ kind, segments }) => kind === "queue" && segments.length)) {
    for (const event of row.ownEvents()) kinds.add(packetKind(events, event));
  }
  return PACKET_KINDS.filter((kind) => kinds.has(kind)).map((kind) => {
    const sample = el("canvas", { width: 18, height: 11 });
    const context = /** @type {CanvasRenderingContext2D} */ (sample.getContext("2d"));
    context.fillStyle = hatchingOf(context, kind) ?? "transparent";
    context.fillRect(0, 0, sample.width, sample.height);
    return el("span", {}, sample, `${kind} packet`);
  });
}

/** Legend entries for the frame stages and statuses that occur. @param {import("./model/events.js").EventTable} events */
function frameEntries({ runs }) {
  const colours = runs.find(({ header }) => header.frames)?.header.frames?.colours;
  const any = (/** @type {string} */ name, test = (/** @type {number} */ value) => value >= 0) => runs.some(({ tables }) => tables.frames?.[name].some(test));
  const [hasCpu, hasGpu] = [any("presented") || any("cpuBusy"), any("gpuEnd")];
  const occurs = { cpu: true, queued: hasCpu && hasGpu, gpu: hasGpu, display: (hasCpu || hasGpu) && any("displayed"), late: any("status", (fate) => fate === 1), dropped: any("status", (fate) => fate === 2) };
  /** @type {Record<string, string>} */
  const names = { ...PART_NAMES, ...(!hasCpu && { cpu: "Frame" }), late: "Late frame", dropped: "Dropped frame" };
  return colours ? Object.entries(occurs).filter(([, does]) => does).map(([key]) => legendEntry(names[key].replace(/^./, (letter) => letter.toLowerCase()), colours[key])) : [];
}

/** @param {import("./timeline.js").Timeline} timeline @param {HTMLElement} status */
export function timelineLegend({ store, settings, events, tree }, status) {
  const legend = el("div", { class: "tl-legend" });
  const offered = Object.entries(OVERLAYS).filter(([, applies]) => applies(tree));
  const overlays = offered.length ? [el("div", { class: "tl-overlays push" }, status, ...offered.map(([key]) => checkbox(store, key, ...SWITCHES[key])))] : [];
  const platform = [...packetEntries(tree), ...frameEntries(events)];
  store.watch(["tl.colour"], () => {
    const classes = settings.choice("colour") === "op" ? [...classColours(events)] : [];
    legend.replaceChildren(...classes.map(([name, colour]) => legendEntry(name, colour)), ...platform, ...overlays);
  });
  return legend;
}

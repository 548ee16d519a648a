// What the colours stand for when they are those of operation classes, and what is drawn over them.

import { checkbox } from "../controls.js";
import { el } from "../dom.js";
import { OVERLAYS, SWITCHES } from "./settings.js";

/** The classes that occur, by name. @param {import("./model/events.js").Events} events */
function classesOf({ names, runs }) {
  const sampled = runs.flatMap(({ header, tables }) => Array.from(new Set(tables.nodes.op), (op) => header.ops[op]));
  const phases = runs.flatMap(({ header: { ops, parallel }, tables: { mixes } }) => [
    ...(parallel?.computing.length ? ops.filter(({ name }) => name === "computation") : []),
    ...Array.from(new Set(mixes?.op), (op) => ops[op]),
  ]);
  const ops = [...phases, ...names.filter(({ fn }) => fn >= 0).map(({ op }) => op), ...sampled];
  return new Map(ops.map(({ name, colour }) => [name, colour]));
}

/** @param {import("./timeline.js").Timeline} timeline @param {HTMLElement} status */
export function classLegend({ store, settings, events }, status) {
  const legend = el("div", { class: "tl-legend" });
  const offered = Object.entries(OVERLAYS).filter(([, table]) => events.runs.some(({ tables }) => tables[table]?.start.length));
  const overlays = offered.length ? [el("div", { class: "tl-overlays push" }, status, ...offered.map(([key]) => checkbox(store, key, ...SWITCHES[key])))] : [];
  store.watch(["tl.colour"], () => {
    const classes = settings.choice("colour") === "op" ? [...classesOf(events)] : [];
    legend.replaceChildren(...classes.map(([name, colour]) => el("span", {}, el("i", { style: `background:${colour}` }), name)), ...overlays);
  });
  return legend;
}

// What the colours stand for when they are those of operation classes.

import { el } from "../dom.js";

/** The classes that occur, by name. @param {import("./model/events.js").Events} events */
function classesOf({ names, runs }) {
  const sampled = runs.flatMap(({ header, tables }) => Array.from(new Set(tables.nodes.op), (op) => header.ops[op]));
  const ops = [...names.filter(({ fn }) => fn >= 0).map(({ op }) => op), ...sampled];
  return new Map(ops.map(({ name, colour }) => [name, colour]));
}

/** @param {import("./timeline.js").Timeline} timeline */
export function classLegend({ store, settings, events }) {
  const legend = el("div", { class: "tl-legend" });
  store.watch(["tl.colour"], () => {
    const classes = settings.choice("colour") === "op" ? [...classesOf(events)] : [];
    legend.replaceChildren(...classes.map(([name, colour]) => el("span", {}, el("i", { style: `background:${colour}` }), name)));
  });
  return legend;
}

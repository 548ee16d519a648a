// The heatmap's cells, axes and colour scale.

import { el, resetCanvas } from "../dom.js";
import { formatValue, shorten } from "../format.js";
import { theme } from "../theme.js";
import { clamp } from "./axis.js";

/** @typedef {import("./view.js").HeatmapView} HeatmapView */
/** @typedef {import("./view.js").Cell} Cell */

const COLOUR_STEPS = 9;
// Values that span more than this factor get a logarithmic scale, as in the static picture.
const LOG_SCALE_RATIO = 100;
const MAX_CELL_SIZE = 120;
const MAX_MAP_SIZE = 580;
const TOP_MARGIN = 38;
const LEGEND_HEIGHT = 46;
const MAX_LABEL_LENGTH = 14;

/** The colour ramp as RGB triples, read from the stylesheet of the static picture. @param {Element} parent */
function colourSteps(parent) {
  const svg = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "svg"));
  const probe = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  const steps = Array.from({ length: COLOUR_STEPS }, (_, step) => {
    probe.setAttribute("class", `heat${step}`);
    return (getComputedStyle(probe).stroke.match(/\d+/g) ?? Array(3).fill(220 - 22 * step)).map(Number);
  });
  svg.remove();
  return steps;
}

/** @param {number[][]} steps @param {number} share */
function colourAt(steps, share) {
  const at = clamp(share, 0, 1) * (COLOUR_STEPS - 1);
  const [low, high] = [steps[Math.floor(at)], steps[Math.ceil(at)]];
  return `rgb(${low.map((part, index) => Math.round(part + (high[index] - part) * (at % 1)))})`;
}

/** Maps a value to a position from 0 to 1 on the colour ramp, and back. @param {number[]} values @param {string} kind */
function colourScale(values, kind) {
  const high = values.reduce((a, b) => Math.max(a, b), 0);
  const low = values.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), high);
  const isLog = low < high && (kind === "log" || (kind === "auto" && high > LOG_SCALE_RATIO * low));
  return {
    isLog,
    share: (/** @type {number} */ value) => (value <= 0 ? 0 : isLog ? Math.log(value / low) / Math.log(high / low) : value / high),
    value: (/** @type {number} */ share) => (isLog ? low * (high / low) ** share : high * share),
  };
}

export class HeatmapCanvas {
  constructor() {
    this.canvas = el("canvas", { role: "img" });
    this.outline = el("div", { class: "map-outline", hidden: true });
    // An overlay on the cells that receives pointer and key events.
    this.cells = el("div", { class: "map-cells", tabindex: 0, role: "application" }, this.outline);
    this.element = el("div", { class: "map-picture" }, this.canvas, this.cells);
    this.bins = { rows: 1, columns: 1 };
  }

  /** @param {{clientX: number, clientY: number}} at @returns {Cell} */
  cellAt({ clientX, clientY }) {
    const { left, top, width, height } = this.cells.getBoundingClientRect();
    const bin = (/** @type {number} */ share, /** @type {number} */ bins) => clamp(Math.floor(share * bins), 0, bins - 1);
    return { row: bin((clientY - top) / height, this.bins.rows), column: bin((clientX - left) / width, this.bins.columns) };
  }

  /** @param {{rows: number[], columns: number[]} | null} area two bins of each side, in any order */
  mark(area) {
    this.outline.hidden = !area;
    if (!area) return;
    const place = (/** @type {number[]} */ [a, b], /** @type {number} */ bins) => [Math.min(a, b), Math.abs(a - b) + 1].map((n) => `${(100 * n) / bins}%`);
    const [[top, height], [left, width]] = [place(area.rows, this.bins.rows), place(area.columns, this.bins.columns)];
    Object.assign(this.outline.style, { top, height, left, width });
  }

  /** @param {HeatmapView} view @param {string} scaleKind */
  draw(view, scaleKind) {
    const { rows, columns, traffic, measure } = view;
    const { ink, muted, line, font } = theme();
    const width = this.element.clientWidth;
    const labels = [rows, columns].map((axis) => {
      return Array.from({ length: axis.bins }, (_, bin) => axis.span(bin, bin)[0]).map((first) => shorten(traffic.name([first, first]), MAX_LABEL_LENGTH));
    });
    const [rowRoom, columnRoom] = labels.map((texts) => 6.6 * Math.max(...texts.map((text) => text.length)) + 10);
    const left = Math.round(rowRoom + 16);
    const side = Math.floor(Math.min(width - left - 8, MAX_MAP_SIZE, Math.max(2.5, rows.bins, columns.bins) * MAX_CELL_SIZE));
    const [cellWidth, cellHeight] = [side / columns.bins, side / rows.bins];
    this.bins = { rows: rows.bins, columns: columns.bins };
    Object.assign(this.cells.style, { left: `${left}px`, top: `${TOP_MARGIN}px`, width: `${side}px`, height: `${side}px` });

    const context = resetCanvas(this.canvas, width, TOP_MARGIN + side + LEGEND_HEIGHT);
    context.font = `11px ${font}`;
    context.textAlign = "center";
    const cells = [...view.sums].map(([key, sums]) => [key, measure.of(sums)]).filter(([, value]) => !Number.isNaN(value));
    const scale = colourScale(cells.map(([, value]) => value), scaleKind);
    const steps = colourSteps(this.element);
    const gap = Math.min(cellWidth, cellHeight) > 14 ? 1 : 0;
    for (const [key, value] of cells) {
      const [row, column] = [Math.floor(key / columns.bins), key % columns.bins];
      const [x, y] = [Math.round(column * cellWidth), Math.round(row * cellHeight)];
      const colour = (context.fillStyle = colourAt(steps, scale.share(value)));
      context.fillRect(left + x, TOP_MARGIN + y, Math.round((column + 1) * cellWidth) - x - gap, Math.round((row + 1) * cellHeight) - y - gap);
      if (cellWidth < 56 || cellHeight < 18) continue;
      const [red, green] = (colour.match(/\d+/g) ?? []).map(Number);
      context.fillStyle = 0.3 * red + 0.7 * green > 125 ? "#000" : "#fff";
      context.fillText(formatValue(value, measure.unit), left + x + cellWidth / 2, TOP_MARGIN + y + cellHeight / 2);
    }
    context.strokeStyle = line;
    context.strokeRect(left - 0.5, TOP_MARGIN - 0.5, side + 1, side + 1);

    const labelStep = (/** @type {number} */ room, /** @type {number} */ cell) => 2 ** Math.max(0, Math.ceil(Math.log2(room / cell)));
    context.fillStyle = muted;
    labels[1].forEach((text, bin) => {
      if (bin % labelStep(columnRoom + 6, cellWidth)) return;
      context.fillText(text, left + (bin + 0.5) * cellWidth, TOP_MARGIN - 9);
    });
    context.textAlign = "right";
    labels[0].forEach((text, bin) => {
      if (bin % labelStep(22, cellHeight)) return;
      context.fillText(text, left - 6, TOP_MARGIN + (bin + 0.5) * cellHeight);
    });
    context.textAlign = "center";
    if (!cells.length) context.fillText("Nothing was recorded here.", left + side / 2, TOP_MARGIN + side / 2);
    context.fillStyle = ink;
    context.fillText(`Receiving ${traffic.noun}`, left + side / 2, 8);
    context.save();
    context.translate(7, TOP_MARGIN + side / 2);
    context.rotate(-Math.PI / 2);
    context.fillText(`Sending ${traffic.noun}`, 0, 0);
    context.restore();
    if (cells.length) drawLegend(context, { left, top: TOP_MARGIN + side + 12, width: Math.min(side, 300) }, steps, scale, measure.unit);
    return scale;
  }
}

/**
 * @param {CanvasRenderingContext2D} context @param {{left: number, top: number, width: number}} box
 * @param {number[][]} steps @param {ReturnType<typeof colourScale>} scale @param {Unit} unit
 */
function drawLegend(context, { left, top, width }, steps, scale, unit) {
  const gradient = context.createLinearGradient(left, 0, left + width, 0);
  steps.forEach((step, index) => gradient.addColorStop(index / (COLOUR_STEPS - 1), `rgb(${step})`));
  context.fillStyle = gradient;
  context.fillRect(left, top, width, 9);
  context.fillStyle = theme().muted;
  for (const [share, align] of /** @type {const} */ ([[0, "left"], [0.5, "center"], [1, "right"]])) {
    context.textAlign = align;
    context.fillText(formatValue(Number(scale.value(share).toPrecision(9)), unit), left + share * width, top + 20);
  }
}

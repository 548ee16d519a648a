// Replaces a static chart with a Plotly one when it scrolls into view.

import { applyZoom, zoomAfter } from "./chart-zoom.js";
import { checkbox, field, selector } from "./controls.js";
import { button, el, onWidthChange, onceNearViewport, toolbar } from "./dom.js";
import { shorten } from "./format.js";
import { formatFlag } from "./store.js";
import { onThemeChange, theme } from "./theme.js";
import { loadPlotly } from "./unpack.js";

/** @typedef {import("./store.js").Store} Store */

const CONFIG = {
  displaylogo: false,
  // Plotly would offer to upload the chart to its cloud service.
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d"]],
  // Plotly would go back to the first view that it drew, which may be a zoom from the URL.
  doubleClick: false,
  showTips: false,
};
// Below this width a pie's legend goes under it.
const NARROW_WIDTH = 470;
const LEGEND_ROW_HEIGHT = 20;
// Below this height a chart grows with its legend.
const SHORT_CHART_HEIGHT = 240;
const MAX_NARROW_LABEL_LENGTH = 26;
const MAX_HORIZONTAL_LABEL_WIDTH = 90;
const LOG_SWITCHES = [["xaxis", "logx", "Log x"], ["yaxis", "logy", "Log y"]];

/** The tick labels, with those blanked that would overlap the previous one. @param {{tickvals: number[], ticktext: string[]}} axis @param {number} available @param {boolean} log */
function hideOverlappingLabels({ tickvals, ticktext }, available, log) {
  const positions = tickvals.map((value) => (log ? Math.log(value) : value));
  const known = positions.filter(Number.isFinite);
  const scale = available / (known[known.length - 1] - known[0] || 1);
  let free = -Infinity;
  return ticktext.map((text, index) => {
    const [middle, half] = [positions[index] * scale, text.length * 3.5 + 3];
    if (middle - half < free) return "";
    free = middle + half;
    return text;
  });
}

/** Axis settings that keep every nth column label, so that none needs rotating. @param {{tickvals: number[], ticktext: string[]}} axis @param {number} available */
function thinColumnLabels({ tickvals, ticktext }, available) {
  const widest = Math.max(...ticktext.map(({ length }) => length)) * 7 + 10;
  if (widest > MAX_HORIZONTAL_LABEL_WIDTH) return {};
  const step = Math.ceil((widest * ticktext.length) / Math.max(available, widest));
  const isKept = (/** @type {unknown} */ _, /** @type {number} */ index) => index % step === 0;
  return { tickvals: tickvals.filter(isKept), ticktext: ticktext.filter(isKept), tickangle: 0 };
}

/** How many ticks fit under a horizontal bar chart. @param {string[]} labels @param {number} width */
function horizontalBarTickCount(labels, width) {
  const available = width - 70 - 7 * Math.max(0, ...labels.map(({ length }) => length));
  return Math.max(3, Math.min(10, Math.floor(available / 60) + 1));
}

/** The height of a legend's rows after the first. @param {ChartData["data"]} entries @param {number} width */
function extraLegendHeight(entries, width) {
  const widths = entries.map(({ name = "" }) => name.length * 7 + 45);
  const available = width - 70;
  if (widths.reduce((a, b) => a + b, 0) <= available) return 0;
  return (Math.ceil(widths.length / Math.max(1, Math.floor(available / Math.max(...widths)))) - 1) * LEGEND_ROW_HEIGHT;
}

/** Shorten an HTML-escaped label without cutting an entity in two. @param {string} label */
function shortenEscapedLabel(label) {
  const plain = label.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  return shorten(plain, MAX_NARROW_LABEL_LENGTH).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A copy of the chart for this theme and width. @param {ChartData} chart @param {number} width @param {(axis: string) => boolean} isLog */
function applyTheme(chart, width, isLog) {
  const { ink, muted, line, surface, accent, font } = theme();
  const { data, layout } = structuredClone(chart);
  for (const name of ["xaxis", "yaxis"]) {
    const axis = { gridcolor: line, zerolinecolor: line, automargin: true, ticklabelstandoff: 4, color: muted, ...layout[name] };
    if (axis.ticktext && chart.logAxes) axis.ticktext = hideOverlappingLabels(axis, (width - 90) * 0.88, isLog(name));
    else if (axis.ticktext) axis.tickfont = { color: ink };
    if (axis.ticktext && name === "xaxis" && data[0]?.orientation === "v") Object.assign(axis, thinColumnLabels(axis, width - 90));
    if (axis.ticktext && width < NARROW_WIDTH) axis.ticktext = axis.ticktext.map(shortenEscapedLabel);
    if (axis.title) axis.title = { font: { size: 12 }, standoff: 8, ...axis.title };
    if (width < NARROW_WIDTH) Object.assign(axis, axis.ticktext ? { tickfont: { color: ink, size: 9 } } : { nticks: 4, tickangle: 0 });
    // Bars carry their values, and a narrow axis has no room for more.
    if (!axis.ticktext && width < NARROW_WIDTH && data[0]?.orientation === "h" && data[0].text) axis.showticklabels = false;
    // With long labels beside the bars, Plotly would rotate the ticks.
    else if (name === "xaxis" && data[0]?.orientation === "h") Object.assign(axis, { tickangle: 0, nticks: horizontalBarTickCount(layout.yaxis.ticktext, width) });
    layout[name] = isLog(name) ? { ...axis, type: "log", range: undefined, minorloglabels: "complete", nticks: 5, ...chart.logAxes?.[name].ticks } : axis;
  }
  Object.assign(layout, {
    width,
    font: { family: font, size: 12, color: ink },
    paper_bgcolor: surface,
    plot_bgcolor: surface,
    margin: { l: 8, r: 8, t: 8, b: 8, ...layout.margin },
    hoverlabel: { bgcolor: surface, bordercolor: line, font: { family: font, color: ink }, align: "left", namelength: -1 },
    modebar: { bgcolor: surface, color: muted, activecolor: accent },
  });
  if (layout.showlegend && layout.height < SHORT_CHART_HEIGHT) layout.height += extraLegendHeight(data, width);
  const pie = data[0]?.type === "pie" ? data[0] : null;
  if (pie) {
    const legendHeight = pie.values.length * LEGEND_ROW_HEIGHT + 16;
    pie.marker.line = { color: surface, width: 1 };
    layout.height = width < NARROW_WIDTH ? 190 + legendHeight : layout.height;
    layout.margin.autoexpand = false;
    pie.domain = width < NARROW_WIDTH ? { y: [legendHeight / layout.height, 1] } : { x: [0, 0.34] };
    const position = width < NARROW_WIDTH ? { x: 0, y: 0, yanchor: "bottom" } : { x: 0.36, y: 0.5, yanchor: "middle" };
    layout.legend = { ...position, xanchor: "left", maxheight: 1 };
  }
  return { data, layout };
}

/**
 * Lets a click select a position on a chart's x axis. The store keeps it under `ID.at`,
 * as a share of the way from the first point to the last.
 * @param {HTMLElement} plot @param {(share: number) => void} choose
 */
function listenForPosition(plot, choose) {
  plot.addEventListener("click", (event) => {
    const area = plot.querySelector(".nsewdrag")?.getBoundingClientRect();
    if (!area || event.clientX < area.left || event.clientX > area.right || event.clientY < area.top || event.clientY > area.bottom) return;
    const { layout, data } = /** @type {any} */ (plot);
    const [[left, right], { x }] = [layout.xaxis.range, data[0]];
    const value = left + ((event.clientX - area.left) / area.width) * (right - left);
    choose(Math.max(0, Math.min(1, (value - x[0]) / (x.at(-1) - x[0]))));
  });
}

/** A vertical line at the selected position. @param {number[]} x @param {number} share */
function positionMarker(x, share) {
  const at = x[0] + share * (x[x.length - 1] - x[0]);
  return { type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line: { color: theme().ink, width: 1.5, dash: "dot" } };
}

/** In a figure with `data-places`, a click selects a position on the x axis. @param {HTMLElement} figure @param {Store} store @param {string} id @param {PanelData} panel */
export function mountChart(figure, store, id, panel) {
  const picture = /** @type {HTMLElement} */ (figure.querySelector(".picture"));
  const caption = /** @type {HTMLElement} */ (figure.querySelector("figcaption"));
  const plot = el("div");
  const choices = el("select");
  choices.addEventListener("change", () => store.set({ [id]: choices.value }));
  const logSwitches = LOG_SWITCHES.map(([axis, suffix, label]) => {
    const [input, key] = [el("input", { type: "checkbox" }), `${id}.${suffix}`];
    input.addEventListener("change", () => store.set({ [key]: formatFlag(input.checked) }));
    return { axis, key, input, node: el("label", { class: "field", hidden: true }, input, label) };
  });

  const zoomKey = `${id}.zoom`;
  const resetZoom = () => store.set({ [zoomKey]: "" });
  const reset = button("Reset zoom", resetZoom, "Or double-click the chart");
  // Which chart is shown, and on which scales. A zoom holds only for the one that it was made on.
  let shown = "";
  let hasChosenTool = false;

  function listenForZoom() {
    const chart = /** @type {any} */ (plot);
    chart.on("plotly_doubleclick", resetZoom);
    chart.on("plotly_relayout", (/** @type {Record<string, any>} */ changes) => {
      hasChosenTool ||= "dragmode" in changes;
      store.set({ [zoomKey]: zoomAfter(store.get(zoomKey), shown, changes, chart.layout) });
    });
    // Plotly takes every touch, so that the page could be neither scrolled nor pinched.
    plot.addEventListener("touchstart", (event) => {
      if (!hasChosenTool || event.touches.length > 1) event.stopPropagation();
    }, { capture: true, passive: true });
  }

  function draw() {
    const width = picture.clientWidth;
    if (!width) return;
    const chosen = panel.controls.map((control) => store.choice(control));
    const variant = Math.max(0, panel.variants.findIndex(({ when }) => when.every((value, index) => value === chosen[index])));
    const { charts } = panel.variants[variant];
    const chart = charts.find(({ choice }) => choice === store.get(id)) ?? charts[0];
    choices.replaceChildren(...charts.map(({ choice }) => el("option", { value: choice, selected: choice === chart.choice }, choice)));
    caption.textContent = chart.caption;
    for (const { axis, key, input, node } of logSwitches) {
      node.hidden = !chart.logAxes;
      input.checked = !node.hidden && store.get(key, formatFlag(chart.logAxes?.[axis].usually)) === "1";
    }
    const isLog = (/** @type {string} */ name) =>
      name === chart.logAxis ? store.get(`${id}.log`) === "1" : logSwitches.some(({ axis, input }) => axis === name && input.checked);
    const { data, layout } = applyTheme(chart, width, isLog);
    const position = Number.parseFloat(store.get(`${id}.at`));
    if ("places" in figure.dataset && position >= 0 && position <= 1) layout.shapes = [positionMarker(data[0].x, position)];
    shown = [variant, charts.indexOf(chart), ...LOG_SWITCHES.map(([axis]) => formatFlag(isLog(axis)))].join(".");
    reset.hidden = !applyZoom(layout, store.get(zoomKey), shown);
    const isNew = !plot.isConnected;
    if (isNew) picture.replaceChildren(plot);
    Plotly.react(plot, data, layout, { ...CONFIG, displayModeBar: chart.logAxis || chart.logAxes ? "hover" : false });
    if (isNew) listenForZoom();
  }

  onceNearViewport(figure, async () => {
    await loadPlotly();
    if ("places" in figure.dataset) listenForPosition(plot, (share) => store.set({ [`${id}.at`]: share.toFixed(4) }));
    const local = panel.ownControls.map((control) => selector(store, control));
    const save = button("Save image", () => Plotly.downloadImage(plot, { format: "png", scale: 2, filename: id }));
    const isSigned = (/** @type {ChartData} */ { data }) => data.some(({ y }) => y?.some((/** @type {number} */ value) => value < 0));
    const hasAxes = panel.variants.some(({ charts }) => charts[0]?.logAxis && !isSigned(charts[0]));
    const tools = toolbar(...(panel.choiceLabel ? [field(panel.choiceLabel, choices)] : []), ...local, hasAxes && checkbox(store, `${id}.log`, "Log scale"), ...logSwitches.map(({ node }) => node), reset, save);
    figure.querySelector(".panel-head")?.append(tools);
    store.watch([id, zoomKey, `${id}.log`, `${id}.at`, ...logSwitches.map(({ key }) => key), ...panel.controls.map(({ key }) => key)], draw);
    onThemeChange(draw);
    onWidthChange(picture, draw);
  });
}

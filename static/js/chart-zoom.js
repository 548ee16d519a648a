// A chart's zoom as a setting, `CHART_X0_X1_Y0_Y1`. An axis that is not zoomed has blanks.

const AXES = ["xaxis", "yaxis"];

/** Each axis's range, or null. @param {string} zoom @param {string} chart */
function rangesOf(zoom, chart) {
  const [madeOn, ...bounds] = zoom.split("_");
  return AXES.map((_, index) => {
    const [from, to] = [bounds[2 * index], bounds[2 * index + 1]].map(Number.parseFloat);
    return madeOn === chart && Number.isFinite(from - to) && from !== to ? [from, to] : null;
  });
}

/** The setting after a relayout event of Plotly. @param {string} zoom @param {string} chart @param {Record<string, any>} changes @param {Record<string, any>} layout with those changes */
export function zoomAfter(zoom, chart, changes, layout) {
  const isMoved = AXES.map((name) => Object.keys(changes).some((key) => key.startsWith(`${name}.range`)));
  if (!isMoved.includes(true)) return zoom;
  const ranges = rangesOf(zoom, chart).map((before, index) => (isMoved[index] ? layout[AXES[index]].range : before));
  return [chart, ...ranges.flatMap((range) => range?.map((/** @type {number} */ bound) => Number(bound.toPrecision(9))) ?? ["", ""])].join("_");
}

/** Sets a layout's ranges, and returns whether the zoom holds for this chart. @param {Record<string, any>} layout @param {string} zoom @param {string} chart */
export function applyZoom(layout, zoom, chart) {
  const ranges = rangesOf(zoom, chart);
  // Plotly keeps what the user did, such as hiding a series, until its revision changes.
  layout.uirevision = chart;
  AXES.forEach((name, index) => Object.assign(layout[name], { uirevision: `${chart} ${zoom}` }, ranges[index] && { range: ranges[index], autorange: false }));
  return ranges.some(Boolean);
}

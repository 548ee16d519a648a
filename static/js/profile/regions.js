// Hotspots by OpenMP parallel region and by barrier-to-barrier segment.

/** @typedef {import("./hotspots.js").TableContent} TableContent */

/** The rows that share each key, in order of first appearance. @param {number[]} rows @param {(row: number) => string} keyOf */
export function groupRows(rows, keyOf) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(row);
  }
  return groups;
}

/** @param {RegionData} data */
export function hasSegments({ strings, texts }) {
  return texts.segment.some((segment) => strings[segment]);
}

/**
 * A row for each region or segment, which opens to its functions.
 * @param {RegionData} data @param {"region" | "segment"} by @param {string} node a host, or "" for all
 * @param {import("../counters/columns.js").CounterColumns} [counters]
 * @returns {TableContent}
 */
export function tableByRegion(data, by, node, counters) {
  const { strings, texts, values } = data;
  /** @param {keyof RegionData["texts"]} key @param {number} row */
  const text = (key, row) => strings[texts[key][row]];
  /** @param {string} key @param {number[]} rows */
  const sum = (key, rows) => rows.reduce((total, row) => total + values[key][row], 0);
  const chosen = [...texts.host.keys()].filter((row) => !node || text("host", row) === node);
  const whole = sum("self_s", chosen);
  const counterColumns = counters?.appendTo([]) ?? [];
  /** @param {string} region @param {string} segment */
  const regionLabel = (region, segment) => [region, by === "segment" && segment].filter(Boolean).join(" › ");
  const groupCounts = counters?.byRegions(regionLabel);
  const memberCounts = counters?.byRegions((region, segment, name, module) => [regionLabel(region, segment), name, module].join("\n"));
  /** @param {string} name @param {number[]} rows @param {Record<string, CellValue>} [counts] */
  const cells = (name, rows, counts) => [
    name,
    ...data.columns.map(({ key }) => (key in values ? sum(key, rows) : whole ? sum("self_s", rows) / whole : null)),
    ...counterColumns.map(({ key }) => counts?.[key] ?? null),
  ];
  /** @param {number} row */
  const place = (row) => regionLabel(text("region", row), text("segment", row));
  const rows = Array.from(groupRows(chosen, place), ([name, members]) => ({
    cells: cells(name, members, groupCounts?.(name)),
    expand: () => Array.from(groupRows(members, (row) => `${texts.name[row]} ${texts.module[row]}`).values(), (own) => ({
      cells: cells(text("name", own[0]), own, memberCounts?.([name, text("name", own[0]), text("module", own[0])].join("\n"))),
      label: text("label", own[0]),
      detail: text("module", own[0]),
    })),
  }));
  const label = `${by === "region" ? "Parallel region" : "Segment"}, then function`;
  return { columns: [{ key: "name", label, kind: "name", help: "Open a row to see its functions" }, ...data.columns, ...counterColumns], rows, order: "-self_s" };
}

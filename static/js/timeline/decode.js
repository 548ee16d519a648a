// Columns from the byte planes that reportgen/render/packing.py writes.

/** @param {Uint8Array} planes @param {PackedColumn} column @param {Float64Array | undefined} track */
function decodeColumn(planes, { length, coding, planes: count, base = 0, scale = 1 }, track) {
  const values = new Float64Array(length);
  if (coding === "float") {
    const bytes = new Uint8Array(values.buffer);
    for (let plane = 0; plane < count; plane++) {
      for (let row = 0; row < length; row++) bytes[row * 8 + plane] = planes[plane * length + row];
    }
    return values;
  }
  for (let plane = 0; plane < count; plane++) {
    const weight = 256 ** plane * scale;
    for (let row = 0; row < length; row++) values[row] += planes[plane * length + row] * weight;
  }
  for (let row = 0; row < length; row++) {
    const value = values[row] + base;
    if (coding === "zigzag") values[row] = (row ? values[row - 1] : 0) + (value % 2 ? -(value + 1) / 2 : value / 2);
    else if (coding === "steps" && row && track?.[row] === track?.[row - 1]) values[row] = values[row - 1] + value;
    else values[row] = value;
  }
  return values;
}

/** @param {ArrayBuffer} buffer @returns {RunTimeline} */
export function decodeTimeline(buffer) {
  const end = buffer.byteLength - 4;
  const headerLength = new DataView(buffer).getUint32(end, true);
  /** @type {TimelineHeader} */
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, end - headerLength, headerLength)));
  /** @type {TimelineTables} */
  const tables = {};
  let position = 0;
  for (const column of header.columns) {
    const size = column.length * column.planes;
    const table = (tables[column.table] ??= {});
    table[column.name] = decodeColumn(new Uint8Array(buffer, position, size), column, table.track);
    position += size;
  }
  return { header, tables };
}

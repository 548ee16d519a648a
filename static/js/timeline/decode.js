// Columns from the byte planes that reportgen/render/packing.py writes.

/** @param {Float64Array} values @param {Uint8Array} plane @param {number} weight */
function addPlane(values, plane, weight) {
  for (let row = 0; row < values.length; row++) values[row] += plane[row] * weight;
}

/** Undo zigzag delta coding in place: odd values are negative deltas. @param {Float64Array} values */
function decodeZigzag(values) {
  for (let row = 0, sum = 0; row < values.length; row++) {
    values[row] = sum += values[row] & 1 ? -(values[row] + 1) / 2 : values[row] / 2;
  }
}

/** @param {Float64Array} values @param {Float64Array} track */
function decodeDeltas(values, track) {
  for (let row = 1; row < values.length; row++) if (track[row] === track[row - 1]) values[row] += values[row - 1];
}

/** @param {Uint8Array} planes @param {PackedColumn} column @param {Float64Array | undefined} track */
function decodeColumn(planes, { length, coding, planes: count, base = 0, scale = 1, divisor = 1 }, track) {
  const values = new Float64Array(length);
  if (coding === "float") {
    const bytes = new Uint8Array(values.buffer);
    for (let plane = 0; plane < count; plane++) {
      for (let row = 0; row < length; row++) bytes[row * 8 + plane] = planes[plane * length + row];
    }
    return values;
  }
  values.fill(base);
  for (let plane = 0; plane < count; plane++) addPlane(values, planes.subarray(plane * length), 256 ** plane * scale);
  if (coding === "zigzag") decodeZigzag(values);
  if (coding === "steps" && track) decodeDeltas(values, track);
  return divisor === 1 ? values : values.map((value) => value / divisor);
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

// Tables as text for spreadsheets.

/** A cell as text. An apostrophe keeps a spreadsheet from running it as a formula. @param {CellValue} value */
function cellText(value) {
  if (typeof value !== "string") return value === null || !Number.isFinite(value) ? "" : String(value);
  return /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
}

/** @param {CellValue[]} row @param {string} separator */
function csvLine(row, separator) {
  const quote = (/** @type {string} */ text) =>
    /["\r\n]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
  return row.map((value) => quote(cellText(value))).join(separator);
}

/** @param {Iterable<CellValue[]>} rows @param {string} [separator] */
export function toCsv(rows, separator = ",") {
  return Array.from(rows, (row) => `${csvLine(row, separator)}\r\n`).join("");
}

/** A column's name with the unit of its raw values. @param {Column} column */
export function csvHeading(column) {
  if (["share", "change"].includes(column.kind)) return `${column.label.replace(/ ?%$/, "")} (share)`;
  return ["s", "bytes", "bytes/s", "W", "J"].includes(column.kind) ? `${column.label} (${column.kind})` : column.label;
}

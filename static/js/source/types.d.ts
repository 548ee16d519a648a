// What the Python package embeds for listings and slices of time.

interface ListedFunction {
  /** Its value of the setting `source`. */
  key: string;
  label: string;
  name: string;
  module: string;
  /** Its path, with the line of its definition where that is known. */
  place: string;
}

interface SlicesData {
  /** The part of the picture's width that the names take. */
  labels: number;
  unit: Unit;
  /** In nanoseconds. */
  edges: number[];
  /** `share` is of the whole run. */
  functions: { name: string; label: string; module: string; share: number }[];
  /** For each slice, its costliest functions: position, self value and share of the slice. */
  slices: [number, number, number][][];
}

interface PageData {
  /** The costliest first. */
  source?: { functions: ListedFunction[]; /** The section of another page that has them. */ elsewhere?: string };
  slices?: SlicesData;
}

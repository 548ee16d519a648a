// What the Python package embeds for the memory section.

interface MemoryHistory {
  unit: Unit;
  /** The unit of `moments` where the input has no clock, or "". */
  counts: string;
  bounds: [number, number];
  moments: number[];
  /** For each of equal parts between the bounds: a position in `moments`, or -1 if nothing is held. */
  momentOfPart: number[];
  /** Parallel arrays, by moment: what a cell gained since the moment before. */
  changes: { moment: number[]; cell: number[]; bytes: number[] };
  /** Whether it consists of snapshots, and not of all events. */
  isSampled: boolean;
  /** Whether small call paths were merged. */
  isTrimmed: boolean;
}

interface MemoryData {
  key: string;
  title: string;
  /** How many processes or devices it sums. */
  members: number;
  /** A key of `values`, and its label. */
  modes: [string, string][];
  profile: Omit<ProfileData, "metrics" | "regions" | "functionsLeftOut">;
  /** Parallel arrays: a cell is a node on a thread. */
  cells: { thread: number[]; node: number[] };
  /** Each cell's own amount. */
  values: Record<string, number[]>;
  history: MemoryHistory | null;
}

interface PageData {
  memory?: MemoryData[];
}

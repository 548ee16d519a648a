// What the Python package embeds for each run's timeline. Times are nanoseconds from its start.

interface PackedColumn {
  table: string;
  name: string;
  length: number;
  coding: "plain" | "steps" | "zigzag" | "float";
  planes: number;
  base?: number;
  scale?: number;
}

interface OperationClass {
  name: string;
  colour: string;
  waits: boolean; communicates: boolean;
}

interface TimelineHeader {
  name: string;
  length: number;
  /** Seconds since 1970 and nanoseconds, at time 0. */
  wallClock: [number, number] | null;
  tracks: {
    parent: number[];
    kind: string[];
    label: string[];
    name: string[];
    ident: string[];
    about: string[];
  };
  /** `function` is the id that the profile knows the name by, or -1. */
  names: {
    name: string[];
    label: string[];
    module: string[];
    op: number[];
    colour: string[];
    function: number[];
  };
  ops: OperationClass[];
  /** Each is a JSON object. */
  arguments: string[];
  metrics: { name: string; unit: Unit }[];
  /** The `track` of a reading is a position in this list. */
  counters: { track: number; name: string; series: string }[];
  rowColours: string[];
  flowKinds: string[];
  offCpuIsEstimate: boolean;
  isCoarse: boolean;
  columns: PackedColumn[];
}

/**
 * spans, samples, marks, running, offCpu, blocks and readings are sorted by track and start.
 * flows link spans; nodes are the call paths of samples.
 */
type TimelineTables = Record<string, Record<string, Float64Array>>;

interface RunTimeline {
  header: TimelineHeader;
  tables: TimelineTables;
}

/** A start and an end. */
type TimeRange = [number, number];

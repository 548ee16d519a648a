// What the Python package embeds for each run's timeline. Times are nanoseconds from its start.

interface PackedColumn {
  table: string;
  name: string;
  length: number;
  coding: "plain" | "steps" | "zigzag" | "float";
  planes: number;
  base?: number;
  scale?: number;
  /** Whole numbers stand for fractions with this denominator. */
  divisor?: number;
}

interface OperationClass {
  name: string;
  colour: string;
  waits: boolean; communicates: boolean;
}

interface ParallelHeader {
  /** The string table for kinds, operations, datatypes and regions. */
  texts: string[];
  communicators: { name: string; members: string }[];
  /** The tracks that compute between their recorded calls. */
  computing: number[];
  /** The run without MPI_Init and MPI_Finalize, where they take much of it. */
  firstView: TimeRange | null;
  /** In a coarsened timeline, the time that each `bin` of `mixes` covers. */
  binLength?: number;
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
  counters: { track: number; name: string; series: string; unit: string; stacked: boolean }[];
  /** Only runs with frames have it. */
  frames: { causes: string[]; colours: Record<string, string> } | null;
  /** Only MPI and OpenMP runs have it. */
  parallel: ParallelHeader | null;
  /** Only runs with many ranks have it. */
  ranks?: RankGroups | null;
  rowColours: string[];
  flowKinds: string[];
  offCpuIsEstimate: boolean;
  isCoarse: boolean;
  columns: PackedColumn[];
}

/**
 * spans, samples, marks, running, offCpu, blocks and readings are sorted by track and start.
 * flows link spans; nodes are the call paths of samples. A run may also have, sorted likewise,
 * arrows (to the track `distance` further on), critical and teams; sorted by span, messages,
 * collectives, waits, counts, transfers and correlations (whose id is `high` × 2³² + `ident`, and
 * which launched work shares with its call); and mixes, the shares of classes in merged spans by track and bin.
 * frames have a track for each series, wakeups all have track 0, and the viewer adds queued.
 */
type TimelineTables = Record<string, Record<string, Float64Array>>;

interface RunTimeline {
  header: TimelineHeader;
  tables: TimelineTables;
}

/** A start and an end. */
type TimeRange = [number, number];

/** An entry for each rank's process. */
interface RankGroups {
  track: number[];
  /** From 0, or -1 for an outlier. */
  group: number[];
  /** Such as "group 2" or "outlier" for those that stand for the others, else "". */
  role: string[];
  /** Whether the first view holds only those. */
  startsNarrow: boolean;
}

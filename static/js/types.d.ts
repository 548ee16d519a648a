// The data that the Python package embeds for each page.

type Unit = "s" | "bytes" | "count" | "share" | "ratio" | "bytes/s" | "W" | "J" | "change";
type CellValue = string | number | null;

interface Column {
  key: string;
  label: string;
  help: string;
  kind: Unit | "name" | "text" | "word" | "level" | "code";
  bar?: boolean;
  /** In pixels, in place of the width for its kind. */
  width?: number;
  /** Its few words would match too much, so only its own filter reads it. */
  skipsSearch?: boolean;
}

interface TableData {
  columns: Column[];
  rows: CellValue[][];
  /** Short forms of the first column. */
  labels: string[] | null;
  leftOut: number;
  /** A section of the same page and its settings, by the position of the row that leads there. */
  links: { label: string; targets: Record<string, [string, string]> } | null;
}

interface ControlData {
  key: string;
  label: string;
  /** Value and label. */
  options: [string, string][];
  default: string;
  /** Other controls with this key may have another default, so every choice is stored. */
  isShared?: boolean;
  /** Settings that mean nothing under another choice. */
  resets?: string[];
}

interface ChartData {
  choice: string;
  caption: string;
  data: Record<string, any>[];
  layout: Record<string, any>;
  logAxis?: string;
}

interface PanelData {
  controls: ControlData[];
  ownControls: ControlData[];
  choiceLabel: string;
  /** `when` holds a value for each control. */
  variants: { when: string[]; charts: ChartData[] }[];
}

/** Parallel arrays: the values of an item, which is a node or a function, on a thread. */
interface ValueRows {
  thread: number[];
  item: number[];
  self: number[];
  total: number[];
  calls: (number | null)[] | null;
  /** The part of self inside loops: for functions, and null where their loops are unknown. */
  inLoop?: (number | null)[];
}

/** Parallel arrays: the seconds of a function in an OpenMP segment on a host. */
interface RegionData {
  strings: string[];
  /** Positions in `strings`. A segment is empty where there are none. */
  texts: Record<"host" | "region" | "segment" | "name" | "label" | "module", number[]>;
  columns: Column[];
  /** By the key of a column. The share has none, since it depends on the chosen node. */
  values: Record<string, number[]>;
  leftOut: number;
}

interface MetricData {
  name: string;
  unit: Unit;
  wholeByThread: number[];
  paths: ValueRows;
  flat: ValueRows;
  /** The entry points of "my code" by function, where `paths` has too few rows to tell them. */
  entries?: ValueRows | null;
  /** Module and total. */
  modules: [string, number][];
}

interface ProfileData {
  /** `label` is empty where the name needs no short form, and `line` 0 where it is unknown. */
  functions: {
    /** Its number in the run, by which the timeline knows it too. */
    id: number[];
    name: string[];
    label: string[];
    module: string[];
    path: string[];
    line: number[];
    colour: string[];
    /** "own", "library", "runtime" or "kernel". Empty for a box that stands for no function. */
    owner: string[];
  };
  /** The view that the page opens with, or null where "my code" would change nothing. */
  codeView: "mine" | "all" | null;
  showsOwners: boolean;
  pathsAreEstimated?: boolean;
  moduleColours: [string, string][];
  threads: { track: number[]; label: string[]; process: string[]; host: string[] };
  /** A parent comes before its children; a root has -1. */
  nodes: { parent: number[]; function: number[] };
  metrics: MetricData[];
  regions: RegionData | null;
  /** Processes that stand for others, each with its role, such as "group 2" or "outlier". */
  roles?: [string, string][];
  /** Call paths with rows only for those, and with thread -1 for the sum of all others. */
  pathsPooled?: number;
  pathsLeftOut: number;
  functionsLeftOut: number;
}

interface LogData {
  name: string;
  text: string;
  note: string;
}

interface BlocksData {
  charts: Record<string, PanelData>;
  tables: Record<string, TableData>;
  /** In the order of the document. */
  switches: SwitchData[];
}

interface SwitchData {
  control: ControlData;
  showsControl: boolean;
  /** All but the default, which is in the document. */
  variants: (BlocksData & { value: string; html: string })[];
}

interface ChartData {
  /** Axes that each have a log switch, with the ticks that they have when it is on. */
  logAxes?: Record<string, { usually: boolean; ticks: object }>;
}

interface PageData {
  charts: Record<string, PanelData>;
  tables: Record<string, TableData>;
  logs?: LogData[];
  switches: SwitchData[];
  profile?: ProfileData | null;
  /** The runs on this page's timeline, and where each starts in nanoseconds. */
  timeline: { anchor: string; offset: number }[];
}

declare const Plotly: {
  react(node: HTMLElement, data: object[], layout: object, config: object): Promise<unknown>;
  downloadImage(node: HTMLElement, options: object): Promise<unknown>;
};

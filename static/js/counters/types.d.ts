// What reportgen/sections/counters/ gives the viewer.

/** A number, an event's key, or an operator with its two operands. */
type Formula = number | string | [string, Formula, Formula];
type EventSums = Record<string, number>;

interface CounterMeasure extends Column {
  kind: Unit;
  formula: Formula;
}

interface CounterColumnData {
  /** The columns that can be shown together. */
  sets: { key: string; label: string; measures: CounterMeasure[] }[];
  /** Rows by thread and function, as the run numbers them. */
  functions: { track: number[]; function: number[]; events: Record<string, number[]> };
  /** Rows by thread and call path, as the page numbers them. */
  paths: { thread: number[]; node: number[]; events: Record<string, number[]> };
  regions: (Record<"host" | "region" | "segment" | "name" | "module", string[]> & { events: Record<string, number[]> }) | null;
  note: string;
}

/** The events of one source between each two edges, in nanoseconds from the start of the timeline. */
interface PhaseSource {
  edges: number[];
  events: Record<string, number[]>;
  measures: (CounterMeasure & { whole: number; colour: string | null })[];
  note: string;
}

interface PageData {
  counterColumns?: CounterColumnData | null;
  counterPhases?: PhaseSource[];
}

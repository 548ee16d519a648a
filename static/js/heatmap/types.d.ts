// What reportgen/sections/topics/mpi/traffic_data.py embeds.

/** The first and last of some ranks or nodes. */
type Span = [number, number];

/** A place is a rank or a node, or a `block` of neighbouring ones where there were too many pairs. */
interface TrafficLevel {
  size: number;
  block: number;
  /** Parallel arrays. `latency` is the mean of the `matched` messages, in nanoseconds. */
  cells: Record<"kind" | "communicator" | "sender" | "receiver" | "count" | "bytes" | "matched" | "latency", number[]>;
  /** What a place sends to each member of a group in collectives. */
  spreads: Record<"communicator" | "group" | "sender" | "count" | "bytes", number[]>;
}

interface TrafficKind {
  id: number;
  key: string;
  label: string;
  hasBytes: boolean;
  hasLatency: boolean;
}

interface TrafficData {
  kinds: TrafficKind[];
  rank: TrafficLevel;
  node: TrafficLevel | null;
  hosts: string[];
  /** -1 where it is unknown. */
  nodeOfRank: number[];
  /** Lists of members, as the first rank, step and length of each run. */
  groups: number[][];
  /** `kinds` holds the ids of those that it carries, the largest first. */
  communicators: { name: string; group: number; bytes: number; kinds: number[] }[];
  communicatorsLeftOut: number;
}

/**
 * `back` is the bytes in the other direction, and `overlap` those that are in both `bytes` and `back`,
 * as on the diagonal. `latency` is the sum over the `matched` messages.
 */
type TrafficSums = Record<"bytes" | "back" | "overlap" | "count" | "latency" | "matched", number>;

interface PageData {
  traffic?: TrafficData;
}

"""MPI profiles from a few lines, and traces of many ranks. Times are milliseconds."""

import numpy as np
import pandas as pd
from hpc_builders import MS, Trace, ns

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import TrackKind
from reportgen.sections.colours import Colours
from reportgen.sections.context import Context


def context_of(report):
    return Context(report, "sum", Colours())


class Profile:
    def __init__(self, ranks, pooled=False):
        self.builder = builder = RunBuilder("profile")
        builder.world_size = ranks
        self.metric = builder.metric("time", "ns", sampled=False)
        numbers = [None] if pooled else range(ranks)
        self.processes = [builder.track(TrackKind.PROCESS, n, rank=n) for n in numbers]
        self.threads = [builder.track(TrackKind.THREAD, 0, parent=p) for p in self.processes]
        self.rows = {"profile": [], "totals": [], "measures": []}

    def add(self, rank, path, own, calls=1, **measures):
        builder, track = self.builder, self.threads[rank]
        stack = builder.stack([builder.frame(builder.function(name)) for name in path.split(";")])
        self.rows["profile"].append((track, stack, self.metric, ns(own), calls))
        self.rows["measures"] += [(track, stack, *measure) for measure in measures.items()]

    def total(self, rank, name, own, total, calls=1):
        row = (self.threads[rank], self.builder.function(name), self.metric, ns(own), ns(total))
        self.rows["totals"].append((*row, calls))

    def run(self):
        for table, rows in self.rows.items():
            self.builder.set_rows(table, rows)
        return self.builder.finish("profile", "table")


def many_ranks(ranks, sender, receiver, size, per_node=64, rows=0):
    """Each message takes 1 ms and arrives `1 + sender % 3` ms after its start.

    Then all ranks add 8 bytes in MPI_Allreduce. With `rows`, so many ranks share a communicator
    for their messages.
    """
    trace = Trace(ranks, [f"node{rank // per_node}" for rank in range(ranks)])
    builder, everyone, count = trace.builder, np.arange(ranks), len(sender)
    communicator = np.full(count, trace.world)
    if rows:
        firsts = range(0, ranks, rows)
        made = [builder.communicator(f"row {n // rows}", range(n, n + rows)) for n in firsts]
        in_row = sender // rows == receiver // rows
        communicator[in_row] = np.array(made)[sender[in_row] // rows]
    slot = np.maximum(*(pd.Series(e).groupby(e).cumcount().to_numpy() for e in (sender, receiver)))
    start = slot * 5 * MS
    end = start + (1 + sender % 3) * MS
    last = end.max() + MS
    names = ("MPI_Send", "MPI_Recv", "MPI_Allreduce")
    frames = [builder.frame(builder.function(name)) for name in names]
    rank = np.concatenate([sender, receiver, everyone])
    track = np.array([trace.thread(one) for one in range(ranks)])[rank]
    begin = np.concatenate([start, end, np.full(ranks, last)])
    duration = np.concatenate([np.full(count, MS), np.zeros(count, int), np.full(ranks, MS)])
    frame = np.repeat(frames, [count, count, ranks])
    span = builder.set_linked_spans(track=track, start=begin, duration=duration, frame=frame)
    shared = {"track": track, "time": begin, "span": span, "done": span, "rank": rank}
    builder.set_table(
        "messages",
        **{name: values[:-ranks] for name, values in shared.items()},
        communicator=np.tile(communicator, 2),
        kind=np.repeat(["send", "receive"], count),
        peer=np.append(receiver, sender),
        bytes=np.tile(size, 2),
    )
    builder.set_table(
        "collectives",
        **{name: values[-ranks:] for name, values in shared.items()},
        communicator=np.full(ranks, trace.world),
        operation=["allreduce"] * ranks,
        sent=np.full(ranks, 8 * ranks),
    )
    builder.extent = (0, int(last + MS))
    return builder.finish("many", "table")


def torus(ranks=4096, side=64):
    """Each rank sends 1 KiB to the next in its row, and 4 KiB to the next in its column."""
    rank = np.arange(ranks)
    receiver = np.append(rank - rank % side + (rank + 1) % side, (rank + side) % ranks)
    size = np.repeat([1024, 4096], ranks)
    return many_ranks(ranks, np.tile(rank, 2), receiver, size, per_node=side, rows=side)

"""Jobs of many ranks, of which some behave differently. Times are milliseconds."""

from itertools import pairwise

import numpy as np
from hpc_builders import Trace, ns

RANKS_PER_NODE = 32


def job(solve, write=None, steps=1, calls=1):
    """In each step a rank solves and writes for its given times, and then all reduce."""
    count = len(solve)
    write = np.zeros(count) if write is None else write
    trace = Trace(count, [f"n{rank // RANKS_PER_NODE}" for rank in range(count)])
    length = float(np.max(np.add(solve, write))) + 1
    for step in range(steps):
        start, ready = step * length, []
        for rank, (solving, writing) in enumerate(zip(solve, write, strict=True)):
            edges = np.linspace(start, start + solving, calls + 1)
            for first, last in pairwise(edges):
                trace.call(rank, "solve", first, last)
            if writing:
                trace.call(rank, "write", start + solving, start + solving + writing)
            ready.append((start + solving + writing, start + length))
        trace.collective("MPI_Allreduce", "allreduce", ready)
    return trace.run()


def profile(times, metric="time", sampled=False):
    """A run without timestamps. `times` holds each rank's milliseconds by function."""
    trace = Trace(len(next(iter(times.values()))))
    builder = trace.builder
    number = builder.metric(metric, "ns", sampled=sampled)
    stacks = {name: builder.stack([builder.frame(builder.function(name))]) for name in times}
    rows = [
        (trace.thread(rank), stacks[name], number, ns(time), 1)
        for name, each in times.items()
        for rank, time in enumerate(each)
        if time
    ]
    builder.set_rows("profile", rows)
    return builder.finish("profile", "table")


def planted(count=160):
    """Node n1 solves for 14 in place of 10, and rank 100 for 20. Rank 0 also writes for 3."""
    solve, write = np.full(count, 10.0), np.zeros(count)
    solve[32:64], solve[100], write[0] = 14, 20, 3
    return solve, write

"""Jobs of many ranks, of which some behave differently. Times are milliseconds."""

import numpy as np
from hpc_builders import Trace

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
            for first, last in zip(edges, edges[1:], strict=False):
                trace.call(rank, "solve", first, last)
            if writing:
                trace.call(rank, "write", start + solving, start + solving + writing)
            ready.append((start + solving + writing, start + length))
        trace.collective("MPI_Allreduce", "allreduce", ready)
    return trace.run()

"""Writes a synthetic PyTorch job with a trace for each rank, of about 260 bytes an event.

The model is that of make_trace.py with fewer operators, about 2,100 call paths, and each backward
pass ends in an all-reduce. Eight ranks are drawn, and the others repeat their timings.
"""

import argparse
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from make_trace import HEADER, DeviceWork, Operator, Replay, draw_passes, members, write_events

DRAWN_RANKS, TREES_PER_PASS, NCCL_STREAM = 8, 40, 40
# About as many steps as a profiler is usually told to record.
STEPS, EVENTS_PER_MICROBATCH = 5, 900


def rank_events(rank: int, ranks: int, events: int) -> Iterator[str]:
    passes = draw_passes(random.Random(1), TREES_PER_PASS)
    sizes = {"In msg nelems": 1 << 20, "Out msg nelems": 1 << 20, "Group size": ranks}
    details = members({"Collective name": "allreduce", "dtype": "Float", **sizes})
    name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
    work = DeviceWork("kernel", name, "cudaLaunchKernel", NCCL_STREAM, 300_000, details)
    inner = Operator("record_param_comms", '"Group size": 0', [], work)
    passes[-1][1].append(replace(inner, name="c10d::allreduce_", children=[inner], work=None))
    microbatches = max(1, events // (STEPS * EVENTS_PER_MICROBATCH))
    return islice(Replay(rank).steps(passes * microbatches), events)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranks", type=int, default=64, help="default: %(default)s")
    parser.add_argument("--events", type=int, default=200_000, help="of each; default: %(default)s")
    arguments = parser.parse_args()
    for drawn in range(min(DRAWN_RANKS, arguments.ranks)):
        events = [",\n".join(rank_events(drawn, arguments.ranks, arguments.events))]
        for rank in range(drawn, arguments.ranks, DRAWN_RANKS):
            about = {"backend": "nccl", "rank": rank, "world_size": arguments.ranks}
            path = arguments.folder / f"rank-{rank}.json"
            write_events(path, HEADER | {"distributedInfo": about}, events)


if __name__ == "__main__":
    main()

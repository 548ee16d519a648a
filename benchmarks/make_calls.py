"""Writes an OTF2 archive of an instrumented MPI program: very many calls between few messages."""

import argparse
import sys
from pathlib import Path

import numpy as np
from measuring import ROOT

# The OTF2 library would take an hour over a hundred million events.
sys.path.append(str(ROOT / "tests" / "support"))
from otf2_writer import Archive

ENTER, LEAVE, SEND, RECEIVE = 12, 13, 14, 18
KERNELS, MAX_GAP_NS, CALLS_AT_ONCE = 40, 8000, 20_000
RECORD = np.dtype([("stamp", "u1"), ("time", "<u8"), ("kind", "u1"), ("size", "u1"), ("id", "u1")])
CHANCE = np.random.default_rng(0)


def add_calls(archive: Archive, rank: int, start: int, count: int) -> int:
    """Returns when the last one ends."""
    records = np.empty(2 * count, RECORD)
    records["stamp"], records["size"], records["kind"] = 5, 1, np.tile([ENTER, LEAVE], count)
    records["time"] = start + CHANCE.integers(1, MAX_GAP_NS, 2 * count).cumsum()
    records["id"] = CHANCE.integers(KERNELS, size=count).repeat(2)
    for first in range(0, len(records), 2 * CALLS_AT_ONCE):
        archive.events[rank].append(records[first : first + 2 * CALLS_AT_ONCE].tobytes())
    return int(records["time"][-1])


def write_archive(folder: Path, ranks: int, steps: int, events: int) -> None:
    archive, now = Archive(folder, ranks), 0
    for number in range(KERNELS):
        archive.region(f"kernel_{number}")
    for rank in range(ranks):
        archive.enter(rank, now, "main")
    for _ in range(steps):
        ready = [add_calls(archive, r, now, events // (2 * ranks * steps)) for r in range(ranks)]
        for rank, start in enumerate(ready):
            end = max(start, ready[rank - 1]) + 3000
            archive.call(rank, "MPI_Send", start, start + 1000, (SEND, (rank + 1) % ranks, 0, 0, 8))
            archive.enter(rank, start + 1000, "MPI_Recv")
            archive.event(rank, end, RECEIVE, (rank - 1) % ranks, 0, 0, 8)
            archive.leave(rank, end, "MPI_Recv")
        now = max(ready) + 3000
    for rank in range(ranks):
        archive.leave(rank, now, "main")
    archive.write()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ranks", type=int, default=64)
    parser.add_argument("--steps", type=int, default=100, help="each rank sends once in a step")
    parser.add_argument("--events", type=int, default=25_000_000, help="enters and leaves")
    arguments = parser.parse_args()
    write_archive(arguments.folder, arguments.ranks, arguments.steps, arguments.events)


if __name__ == "__main__":
    main()

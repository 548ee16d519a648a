"""Writes a synthetic OTF2 archive with the OTF2 library: a halo exchange as Score-P records it.

Like Score-P's, each rank has a mapping table and clock offsets.
"""

import argparse
import random
import shutil
from pathlib import Path
from typing import Any

import _otf2
import otf2

TICKS_PER_S = 2_400_000_000
FIRST_TICK = 3 * 10**12
STEP_TICKS = 2_400_000
EVENTS_PER_STEP = 50
RANKS_PER_NODE = 32
KERNELS = [f"kernel_{number}" for number in range(40)]
CALLS = ["MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce", "MPI_Send", "MPI_Recv"]


class Rank:
    def __init__(self, writer: Any, rank: int, size: int, regions: dict[str, Any], world: Any):
        self.writer, self.rank, self.size = writer, rank, size
        self.regions, self.world = regions, world
        self.random = random.Random(rank)
        self.time = FIRST_TICK
        self.request = 0

    def tick(self) -> int:
        self.time += self.random.randrange(500, 30_000)
        return self.time

    def enter(self, name: str) -> None:
        self.writer.enter(self.tick(), self.regions[name])

    def leave(self, name: str) -> None:
        self.writer.leave(self.tick(), self.regions[name])

    def compute(self) -> None:
        self.enter("update")
        for name in self.random.sample(KERNELS, 9):
            self.enter(name)
            self.leave(name)
        self.leave("update")

    def exchange(self, start: int) -> None:
        peers = [(self.rank - 1) % self.size, (self.rank + 1) % self.size]
        writer, first = self.writer, self.request
        self.request += 4
        for side in (0, 1):
            self.enter("MPI_Irecv")
            writer.mpi_irecv_request(self.tick(), first + side)
            self.leave("MPI_Irecv")
        for side in (0, 1):
            self.enter("MPI_Isend")
            writer.mpi_isend(self.tick(), peers[side], self.world, side, 8192, first + 2 + side)
            self.leave("MPI_Isend")
        self.enter("MPI_Waitall")
        self.time = start + STEP_TICKS // 2
        for side in (0, 1):
            writer.mpi_irecv(self.tick(), peers[1 - side], self.world, side, 8192, first + side)
            writer.mpi_isend_complete(self.tick(), first + 2 + side)
        self.leave("MPI_Waitall")

    def shift(self, start: int) -> None:
        self.enter("MPI_Send")
        self.writer.mpi_send(self.tick(), (self.rank + 1) % self.size, self.world, 7, 400)
        self.leave("MPI_Send")
        self.enter("MPI_Recv")
        self.time = start + STEP_TICKS * 3 // 4
        self.writer.mpi_recv(self.tick(), (self.rank - 1) % self.size, self.world, 7, 400)
        self.leave("MPI_Recv")

    def reduce(self, start: int) -> None:
        self.enter("MPI_Allreduce")
        self.writer.mpi_collective_begin(self.time)
        self.time = start + STEP_TICKS * 9 // 10
        operation, no_root = otf2.CollectiveOp.ALLREDUCE, 2**32 - 1
        self.writer.mpi_collective_end(self.tick(), operation, self.world, no_root, 8, 8)
        self.leave("MPI_Allreduce")

    def run(self, steps: int) -> None:
        self.enter("main")
        for step in range(steps):
            start = FIRST_TICK + step * STEP_TICKS
            self.enter("step")
            self.compute()
            self.exchange(start)
            self.shift(start)
            self.reduce(start)
            self.leave("step")
        self.leave("main")
        self.write_local_definitions()

    def write_local_definitions(self) -> None:
        handle = self.writer._def_handle
        # Swapping two kernels makes a table that the reader must apply.
        ids = list(range(len(self.regions)))
        ids[-1], ids[-2] = ids[-2], ids[-1]
        table = _otf2.IdMap_CreateFromUint64Array(ids, False)
        _otf2.DefWriter_WriteMappingTable(handle, _otf2.MAPPING_REGION, table)
        _otf2.DefWriter_WriteClockOffset(handle, FIRST_TICK, self.rank % 7, 0.0)
        _otf2.DefWriter_WriteClockOffset(handle, self.time, self.rank % 11, 0.0)


def write_archive(folder: Path, size: int, event_count: int) -> None:
    shutil.rmtree(folder / "traces", ignore_errors=True)
    for name in ("traces.otf2", "traces.def"):
        (folder / name).unlink(missing_ok=True)
    with otf2.writer.open(str(folder), timer_resolution=TICKS_PER_S) as archive:
        define = archive.definitions
        machine = define.system_tree_node("cluster", class_name="machine")
        locations = []
        for rank in range(size):
            node = define.system_tree_node(f"n{rank // RANKS_PER_NODE}", "node", machine)
            process = define.location_group(f"MPI Rank {rank}", system_tree_parent=node)
            locations.append(define.location("Master thread", group=process))
        mpi = {"paradigm": otf2.Paradigm.MPI, "members": locations}
        define.group("", group_type=otf2.GroupType.COMM_LOCATIONS, **mpi)
        ranks = define.group("world", group_type=otf2.GroupType.COMM_GROUP, **mpi)
        world = define.comm("MPI_COMM_WORLD", ranks)
        names = ["main", "step", "update", *CALLS, *KERNELS]
        regions = {name: define.region(name) for name in names}
        steps = max(1, event_count // size // EVENTS_PER_STEP)
        for rank, location in enumerate(locations):
            Rank(archive.event_writer_from_location(location), rank, size, regions, world).run(
                steps
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an archive in it is replaced")
    parser.add_argument("--ranks", type=int, default=16)
    parser.add_argument("--events", type=int, default=1_000_000, help="of all ranks together")
    arguments = parser.parse_args()
    write_archive(arguments.folder, arguments.ranks, arguments.events)


if __name__ == "__main__":
    main()

"""Writes synthetic Darshan logs, laid out as in Darshan's own headers."""

import bz2
import struct
import zlib
from bisect import bisect_left
from collections import defaultdict

KIB, MIB = 1 << 10, 1 << 20
START_S = 1_700_000_000
_LIMITS = (100, KIB, 10 * KIB, 100 * KIB, MIB, 4 * MIB, 10 * MIB, 100 * MIB, 1024 * MIB)
_SLOTS = {"POSIX": 1, "MPI-IO": 2, "STDIO": 9, "DXT POSIX": 10, "DXT MPI-IO": 11, "heatmap": 15}
_NEWEST = {"POSIX": 4, "MPI-IO": 3, "STDIO": 2, "DXT POSIX": 1, "DXT MPI-IO": 2, "heatmap": 1}
_OLD = {
    "3.00": {"POSIX": 1, "MPI-IO": 1, "STDIO": 1},
    "3.10": {"POSIX": 3, "MPI-IO": 2, "STDIO": 1},
}
# For a read, the positions of: calls, bytes, sizes and time. Then the step from each to a write's.
_READS = {
    "POSIX": ((3, 14, 29, 8), (1, 1, 10, 1)),
    "MPI-IO": ((2, 14, 19, 8), (1, 1, 10, 1)),
    "STDIO": ((2, 7, None, 2), (1, -1, 0, -1)),
}
_LENGTHS = {"POSIX": (69, 17), "MPI-IO": (51, 17), "STDIO": (14, 15)}


class DarshanLog:
    """Rank -1 stands for the sum over all ranks."""

    def __init__(self, ranks=4, elapsed_s=100, start_s=START_S, command="./app --fast"):
        self.ranks, self.elapsed_s, self.start_s, self.command = ranks, elapsed_s, start_s, command
        self.names, self.records, self.timed = {}, {}, defaultdict(list)

    def _id(self, name):
        return self.names.setdefault(name, 2**63 + len(self.names))

    def counters(self, layer, file, rank):
        """A record's integer and real counters, for changing them."""
        key = (layer, self._id(file), rank)
        return self.records.setdefault(key, tuple([0] * n for n in _LENGTHS[layer]))

    def access(self, file, mode, calls, size, time_s, *, rank=0, layer="POSIX", **kinds):
        """`kinds` may count the calls that are `collective`, `backward` and `misaligned`."""
        integers, reals = self.counters(layer, file, rank)
        is_write = mode == "write"
        count, amount, sizes, time = (
            first and first + step * is_write for first, step in zip(*_READS[layer], strict=True)
        )
        collective = kinds.get("collective", 0)
        integers[count] += calls - collective
        integers[count + 2] += collective
        integers[amount] += calls * size
        reals[time] += time_s
        if sizes:
            integers[sizes + bisect_left(_LIMITS, size)] += calls
        if layer == "POSIX":
            integers[20 + is_write] += calls - kinds.get("backward", 0)
            integers[25] += kinds.get("misaligned", 0)
            integers[26] = MIB
        if rank == -1:
            integers[-1] += calls * size // self.ranks
            reals[-3] += time_s / self.ranks
        return self

    def metadata(self, file, time_s, *, opens=1, stats=0, rank=0, layer="POSIX"):
        integers, reals = self.counters(layer, file, rank)
        integers[0] += opens
        integers[6] += stats
        reals[0 if layer == "STDIO" else 10] += time_s
        if rank == -1:
            reals[-3] += time_s / self.ranks
        return self

    def slowest(self, file, rank, moved, time_s, layer="POSIX"):
        integers, reals = self.counters(layer, file, -1)
        integers[-2:], reals[-3] = (rank, moved), time_s
        return self

    def trace(self, file, rank, writes=(), reads=(), layer="POSIX"):
        """An operation is its bytes, start and end."""
        values = [self._id(file), rank, 0, b"node-a", len(writes), len(reads)]
        values += [value for operation in (*writes, *reads) for value in (0, *operation)]
        self.timed[f"DXT {layer}"].append(("Qqq64sqq" + "qqdd" * len([*writes, *reads]), values))
        return self

    def heatmap(self, rank, length_s, writes, reads, layer="POSIX"):
        ident = self._id(f"heatmap:{layer.replace('-', '')}")
        values = [ident, rank, length_s, len(writes), 0, 0, *writes, *reads]
        self.timed["heatmap"].append((f"Qqd{len(values) - 3}q", values))
        return self

    def _modules(self, versions):
        modules = defaultdict(list, self.timed)
        for (layer, ident, rank), (integers, reals) in self.records.items():
            version = versions[layer]
            if layer == "POSIX" and version < 4:
                integers = [integers[0], *integers[3:10], *integers[13:]]
            if layer == "POSIX" and version == 1:
                integers = [*integers[:6], 0, 0, 0, 0, *integers[6:]]
            if layer == "STDIO" and version == 1:
                integers = [integers[0], *integers[2:]]
            if layer != "STDIO" and version < 3:
                reals = reals[2:]
            layout = f"Qq{len(integers)}q{len(reals)}d"
            modules[layer].append((layout, [ident, rank, *integers, *reals]))
        return modules

    def to_bytes(self, version="3.41", order="<", compression=0, partial=(), versions=None):
        """Each record is a compressed stream of its own."""
        pack, is_new = (zlib.compress, bz2.compress, bytes)[compression], version == "3.41"
        versions = _NEWEST | _OLD.get(version, {}) | (versions or {})
        end_s = self.start_s + self.elapsed_s
        times = (self.start_s, 0, int(end_s), round(self.elapsed_s % 1 * 1e9))
        times = times if is_new else (self.start_s, end_s - 1)
        job = struct.pack(f"{order}{len(times) + 3}q", 1000, *times, self.ranks, 77)
        job += b"lib_ver=3.4.4\n".ljust(1024, b"\0") + f"{self.command}\nlustre\t/scratch".encode()
        names = b"".join(
            struct.pack(f"{order}QI", ident, len(name.encode())) + name.encode()
            if version == "3.00"
            else struct.pack(f"{order}Q", ident) + name.encode() + b"\0"
            for name, ident in self.names.items()
        )
        count, size = (64, 1328) if is_new else (16, 360)
        body = pack(job)
        places, numbers, flags = (
            [size + len(body), len(pack(names))] + [0, 0] * count,
            [0] * count,
            0,
        )
        body += pack(names)
        for module, records in sorted(self._modules(versions).items(), key=lambda m: _SLOTS[m[0]]):
            slot = _SLOTS[module]
            slot -= 0 if slot < 3 or is_new else 2 if version < "3.20" else 1
            region = b"".join(pack(struct.pack(order + layout, *row)) for layout, row in records)
            places[2 + 2 * slot : 4 + 2 * slot] = size + len(body), len(region)
            numbers[slot], flags = versions[module], flags | (module in partial) << slot
            body += region
        layout = f"{order}8sqB{'7xQ' if is_new else '3xI'}{len(places)}Q{count}I"
        head = (version.encode(), 6567223, compression, flags)
        return struct.pack(layout, *head, *places, *numbers) + body

    def write(self, folder, name="job.darshan", **options):
        (path := folder / name).write_bytes(self.to_bytes(**options))
        return path


def every_module():
    """Two ranks write 4 MiB each to a shared file through MPI-IO. Rank 1 also reads, and prints."""
    log = DarshanLog(ranks=2, elapsed_s=10)
    log.access("/scratch/out.h5", "write", 4, 2 * MIB, 6, rank=-1, layer="MPI-IO", collective=4)
    log.access("/scratch/out.h5", "write", 8, MIB, 4, rank=-1)
    log.access("/home/ada/in.txt", "read", 10, 100, 0.5, rank=1)
    log.metadata("/home/ada/in.txt", 0.25, opens=2, stats=3, rank=1)
    log.access("<STDOUT>", "write", 5, 20, 0.25, rank=1, layer="STDIO")
    for rank in range(2):
        writes = [(2 * MIB, 1, 2.5), (2 * MIB, 6, 7.5)]
        log.trace("/scratch/out.h5", rank, writes, layer="MPI-IO")
        log.heatmap(rank, 2.5, [2 * MIB, 0, 2 * MIB, 0], [0, 1000 * rank, 0, 0])
    return log

"""How much work the inputs are, and into which shards they are cut."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reportgen.readers.source import Source

# Work is counted in bytes of JSON that take as long to read.
_WORK_OF_A_FILE = 1 << 18
# Building a file's tables takes time but no memory, so it counts for the pool and not for folding.
_WORK_OF_TABLES = 1 << 20
_WORK_OF_PACKED_BYTE, _WORK_OF_OTF2_BYTE = 10, 4
_PACKED = (b"\x1f\x8b", b"\x28\xb5", b"\x50\x2a")
# About as long as a worker takes to start.
WORK_OF_A_WORKER = 128 << 20
MIN_WORK_TO_FOLD = 1 << 30
OTF2_SHARD_BYTES = 16 << 20
# How many spans a folded run keeps in memory only for their length.
MAX_KEPT_SPANS = 500_000


@dataclass(frozen=True)
class InputPlan:
    """An input whose format is known. It is no Source, since that holds the file's first bytes."""

    path: Path
    label: str
    companions: list[Path]
    format: str
    work: int
    shards: int


def plan_input(source: Source, format_name: str) -> InputPlan:
    size, factor, shards = 0, 1, 1
    for path in (source.path, *source.companions):
        with suppress(OSError):
            size += path.stat().st_size
    with suppress(OSError), source.path.open("rb") as file:
        factor = _WORK_OF_PACKED_BYTE if file.read(2) in _PACKED else 1
    if format_name == "otf2":
        factor = _WORK_OF_OTF2_BYTE
        shards = max(1, min(size // OTF2_SHARD_BYTES, len(source.companions)))
    work = _WORK_OF_A_FILE + size * factor
    return InputPlan(source.path, source.label, source.companions, format_name, work, shards)


def kept_spans_per_shard(inputs: Sequence[InputPlan]) -> int | None:
    """Each shard's part of MAX_KEPT_SPANS, or None if nothing is folded."""
    shards = sum(one.shards for one in inputs)
    is_large = shards > 1 and sum(one.work for one in inputs) >= MIN_WORK_TO_FOLD
    return MAX_KEPT_SPANS // shards if is_large else None


def useful_workers(inputs: Sequence[InputPlan]) -> int:
    """Each must save more than its start costs, and none can share the largest shard."""
    work = sum(one.work + _WORK_OF_TABLES for one in inputs)
    shared = work - max((one.work / one.shards for one in inputs), default=0)
    if shared < 2 * WORK_OF_A_WORKER:
        return 1
    return min(sum(one.shards for one in inputs), math.ceil(shared / WORK_OF_A_WORKER))

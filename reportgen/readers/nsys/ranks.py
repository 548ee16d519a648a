"""Which process is which rank."""

import re

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.nsys.layout import process_key
from reportgen.readers.nsys.tables import Tables

MOST_RANKS = 1 << 20
_THREAD_NAME = re.compile(r"MPI Rank (\d{1,7})")
# A launcher that runs inside another comes first.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("RANK", "WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)


def _number(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[0-9]{1,6}", text) else None


def _from_environment(environment: dict[str, str]) -> tuple[int | None, int | None]:
    found = [
        (rank, _number(environment.get(size)))
        for name, size in _VARIABLES
        if (rank := _number(environment.get(name))) is not None
    ]
    return min(found, key=lambda pair: pair[1] is None, default=(None, None))


def find_ranks(
    tables: Tables,
    environment: dict[str, str],
    thread_names: dict[int, str],
    nccl_ranks: dict[int, tuple[int, int]],
    workers: list[Array],
) -> tuple[dict[int, int], int | None]:
    """Ranks by process key, and the job's size.

    `workers` are the global ids in several tables, those that tell most of a process first.
    """
    named = {
        tid: int(m[1]) for tid, name in thread_names.items() if (m := _THREAD_NAME.match(name))
    }
    named |= dict(tables.records("MPI_RANKS", "globalTid", "rank"))
    keys = process_key(np.array(list(named), np.int64)).tolist()
    ranks = {
        k: rank for k, rank in zip(keys, named.values(), strict=True) if 0 <= rank < MOST_RANKS
    }
    own, size = _from_environment(environment)
    if ranks:
        sizes = tables.records("MPI_COMMUNICATORS", "parentHandle", "size")
        stated = [count for parent, count in sizes if parent == 0 and count <= MOST_RANKS]
        # The variables may be those of the batch script that called mpirun.
        size = max(stated, default=size if set(ranks.values()) == {own} else None)
        return ranks, size if size and size > max(ranks.values()) else None
    busiest = next((ids for ids in workers if len(ids)), np.zeros(0, np.int64))
    processes = np.unique(process_key(busiest)).tolist()
    if own is not None and len(processes) == 1 and (size is None or size > max(own, 1)):
        return {processes[0]: own}, size
    ranks = {key: rank for key, (rank, _) in nccl_ranks.items()}
    counts = {count for _, count in nccl_ranks.values()}
    if len(counts) == 1 and len(set(ranks.values())) == len(ranks):
        return ranks, counts.pop()
    return {}, None

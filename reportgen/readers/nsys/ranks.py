"""Which process is which rank."""

import re

import numpy as np

from reportgen.model.columns import Array
from reportgen.readers.launchers import MOST_RANKS, rank_and_size
from reportgen.readers.nsys.layout import process_key
from reportgen.readers.nsys.tables import Tables

_THREAD_NAME = re.compile(r"MPI Rank (\d{1,7})")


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
    own, size = rank_and_size(environment)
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

"""Where ranks synchronise: the collectives and messages whose partners are known for sure."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import Array, column, follow
from reportgen.model.messages import collective_instances, is_kind
from reportgen.model.mpi_names import spelling_pattern
from reportgen.model.run import Run
from reportgen.model.schema import NONE, Collective, MessageKind

# A fact of a recording in which each rank counts from its own start.
OWN_CLOCKS = ("Clocks", "One for each rank")

ALL_TO_ALL = (
    Collective.ALLREDUCE,
    Collective.ALLGATHER,
    Collective.ALLTOALL,
    Collective.REDUCE_SCATTER,
)
ONE_TO_ALL = (Collective.BROADCAST, Collective.SCATTER)
ALL_TO_ONE = (Collective.REDUCE, Collective.GATHER)


def calls_named(run: Run, name: str | re.Pattern[str]) -> Array:
    """True for the spans of MPI functions whose name, without `MPI_`, fits in any spelling."""
    rule = spelling_pattern(name) if isinstance(name, str) else name
    names = run["functions"]["name"].to_pylist()
    fits = np.array([rule.fullmatch(name) is not None for name in names], bool)
    return follow(run.span_functions, fits, False)


def latest_row_per_group(group: Array, time: Array, count: int) -> Array:
    """For each of `count` groups the first row with its greatest time, or NONE."""
    greatest = np.full(count, np.iinfo(np.int64).min)
    np.maximum.at(greatest, group, time)
    rows = np.flatnonzero(time == greatest[group])[::-1]
    latest = np.full(count, NONE)
    latest[group[rows]] = rows
    return latest


def surplus_of_sends(messages: pa.Table) -> Array:
    """For each row, how many more sends than receives were recorded on its channel."""
    sends, receives = is_kind(messages, MessageKind.SEND), is_kind(messages, MessageKind.RECEIVE)
    rank, peer = column(messages, "rank", NONE), column(messages, "peer", NONE)
    keys = {
        "sender": np.where(sends, rank, peer),
        "receiver": np.where(sends, peer, rank),
        "communicator": column(messages, "communicator"),
        "tag": column(messages, "tag", NONE),
    }
    ends = pd.DataFrame(keys).assign(sign=sends.astype(np.int64) - receives)
    surplus: Array = ends.groupby(list(keys), sort=False)["sign"].transform("sum").to_numpy()
    return surplus


@dataclass(frozen=True)
class CollectiveParts:
    """The rows of `collectives`, each with what holds for its whole instance."""

    instance: Array
    # A position in Collective.
    operation: Array
    is_root: Array
    # False where the members disagree on the operation or exchange only with their neighbours.
    is_matched: Array
    # Whether every member's part was recorded.
    is_complete: Array

    def is_of(self, *operations: Collective) -> Array:
        wanted = np.array([operation in operations for operation in Collective])
        result: Array = wanted[self.operation] & self.is_matched
        return result


def collective_parts(run: Run) -> CollectiveParts:
    table = run["collectives"]
    instance = collective_instances(table)
    names = [operation.value for operation in Collective]
    positions = pc.index_in(table["operation"], pa.array(names))
    operation = positions.fill_null(names.index(Collective.OTHER)).to_numpy()
    recorded = np.bincount(instance)
    any_one = np.zeros(len(recorded), operation.dtype)
    any_one[instance] = operation
    among_neighbours = follow(column(table, "span"), calls_named(run, r"i?neighbor_\w+"), False)
    odd = np.bincount(instance, (operation != any_one[instance]) | among_neighbours) > 0
    sizes = pc.list_value_length(run["communicators"]["members"]).fill_null(0).to_numpy()
    size = follow(column(table, "communicator"), sizes, len(run.ranks))
    return CollectiveParts(
        instance,
        operation,
        is_root=column(table, "root", NONE) == column(table, "rank", NONE),
        is_matched=~odd[instance],
        is_complete=recorded[instance] >= size,
    )

"""Several shards joined into one run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reportgen.model.builder import Interner
from reportgen.model.columns import Array, column, follow, join_tables, table_of_rows, with_columns
from reportgen.model.event_counts import align_count_origins
from reportgen.model.messages import with_all_members
from reportgen.model.run import Run
from reportgen.model.schema import NONE, SCHEMAS, Level, TrackKind, referenced_table

# Equal rows of these tables mean the same thing in every shard.
_DEDUPLICATED_TABLES = ("metrics", "functions", "communicators")
# Files of one execution on one boot clock lie closer together than this.
_SAME_SESSION_NS = 60 * 10**9


def merge(runs: Sequence[Run], name: str) -> Run:
    run = replace(runs[0], name=name) if len(runs) == 1 else _join_shards(runs, name)
    return run.with_tables(communicators=with_all_members(run.tables))


def _join_shards(runs: Sequence[Run], name: str) -> Run:
    runs, job_count = _separate_jobs(runs)
    runs, counts_placed = align_count_origins(runs)
    runs, guessed = _align_origins(runs)
    tables: dict[str, pa.Table] = {}
    numbers: dict[str, list[Array]] = {}
    for table in SCHEMAS:
        if table in _DEDUPLICATED_TABLES:
            tables[table], numbers[table] = _distinct_rows(runs, table)
        elif table == "tracks":
            tables[table], numbers[table] = _join_tracks(runs)
    for table in SCHEMAS.keys() - tables.keys():
        sizes = [len(run[table]) for run in runs]
        numbers[table] = np.split(np.arange(sum(sizes), dtype=np.int32), np.cumsum(sizes)[:-1])
    for table in SCHEMAS.keys() - tables.keys():
        parts = [_renumber_references(run[table], numbers, shard) for shard, run in enumerate(runs)]
        tables[table] = join_tables(parts)

    timed = [run for run in runs if run.extent]
    extents = [run.extent for run in runs if run.extent]
    merged = Run(
        name,
        "+".join(dict.fromkeys(run.format for run in runs)),
        tables,
        origin_ns=timed[0].origin_ns if timed else 0,
        wall_clock=bool(timed) and all(run.wall_clock for run in timed),
        extent=(min(e[0] for e in extents), max(e[1] for e in extents)) if extents else None,
        stated_elapsed_ns=max((r.stated_elapsed_ns or 0 for r in runs), default=0) or None,
        labels={key: value for run in reversed(runs) for key, value in run.labels.items()},
        world_size=max((run.world_size for run in runs if run.world_size), default=None),
        synthetic=any(run.synthetic for run in runs),
        parts=tuple(part for run in runs for part in run.parts),
    )
    if guessed or counts_placed:
        message = "The merged files share no clock, so they are placed to start together."
        merged = merged.with_diagnostic(Level.WARNING, "merge", message)
    if job_count > 1:
        message = (
            f"The merged inputs hold {job_count} MPI jobs with the same ranks. Sums cover them "
            "all, but there are no efficiencies. Without --merge, each job is judged by itself."
        )
        merged = merged.with_diagnostic(Level.WARNING, "merge", message)
    return merged


def _separate_jobs(runs: Sequence[Run]) -> tuple[list[Run], int]:
    """A rank that communicates in a second shard is of another job, with its own communicators."""
    seen = Counter[int]()
    apart = []
    for run in runs:
        ranks = np.union1d(*(column(run[t], "rank", NONE) for t in ("messages", "collectives")))
        seen.update(ranks.tolist())
        job = max((seen[rank] for rank in ranks.tolist()), default=1)
        table = run["communicators"]
        idents = [f"{ident} of job {job}" for ident in table["ident"].to_pylist()]
        apart.append(
            run.with_tables(communicators=with_columns(table, ident=idents)) if job > 1 else run
        )
    return apart, max(seen.values(), default=1)


def _align_origins(runs: Sequence[Run]) -> tuple[list[Run], bool]:
    """The runs counted from one origin, and whether their relation is a guess."""
    timed = [run for run in runs if run.extent]
    if not timed:
        return list(runs), False
    first = min(run.origin_ns for run in timed)
    lengths = sum(run.extent[1] for run in timed if run.extent)
    near = max(run.origin_ns for run in timed) - first <= lengths + _SAME_SESSION_NS
    clocks = {run.wall_clock for run in timed}
    if clocks == {True} or (clocks == {False} and near):
        return [run.with_origin(first) if run.extent else run for run in runs], False
    return [replace(run, origin_ns=0, wall_clock=False) for run in runs], True


def _distinct_rows(runs: Sequence[Run], table: str) -> tuple[pa.Table, list[Array]]:
    rows = Interner[tuple[object, ...]]()
    numbers = [
        np.array([rows[_row_key(row.values())] for row in run[table].to_pylist()], np.int32)
        for run in runs
    ]
    return table_of_rows(table, rows), numbers


def _row_key(row: Iterable[object]) -> tuple[object, ...]:
    return tuple(tuple(value) if isinstance(value, list) else value for value in row)


def _join_tracks(runs: Sequence[Run]) -> tuple[pa.Table, list[Array]]:
    """All tracks, with one row for each host. Other tracks keep their order."""
    rows: list[tuple[object, ...]] = []
    hosts: dict[str, int] = {}
    numbers = []
    for run in runs:
        mapping: list[int] = []
        for track in run["tracks"].to_pylist():
            is_host = track["kind"] == TrackKind.HOST
            mapping.append(hosts.setdefault(track["name"], len(rows)) if is_host else len(rows))
            if mapping[-1] == len(rows):
                if track["parent"] >= 0:
                    track["parent"] = mapping[track["parent"]]
                rows.append(tuple(track.values()))
        numbers.append(np.array(mapping, np.int32))
    return table_of_rows("tracks", rows), numbers


def _renumber_references(table: pa.Table, numbers: dict[str, list[Array]], shard: int) -> pa.Table:
    references = {
        field.name: follow(column(table, field.name), numbers[target][shard])
        for field in table.schema
        if (target := referenced_table(field))
    }
    return with_columns(table, **references)

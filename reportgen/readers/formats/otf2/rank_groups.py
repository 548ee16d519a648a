"""A large archive, read as groups of ranks that need nothing from each other."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, table_of_rows
from reportgen.model.merge import merge
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup, TrackKind
from reportgen.readers.formats.otf2.archive import Otf2Archive, open_archive
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.reader import note_repairs, read_definitions, read_locations
from reportgen.readers.formats.otf2.tracks import Otf2Tracks
from reportgen.readers.single_file import check_run_content
from reportgen.readers.source import Source

_FORMAT = "otf2"


def _is_indivisible(definitions: Definitions) -> bool:
    """Whether it must be read whole: EZTrace's traces, or counters that need numbering."""
    instances = definitions.metric_instances.values()
    series = Counter((one.metric_class, one.scope_kind, one.scope) for one in instances)
    return definitions.is_eztrace or max(series.values(), default=0) > 1


@lru_cache(maxsize=1)
def _definitions_and_shares(
    source: tuple[Any, ...], archive: Otf2Archive
) -> tuple[Definitions, Array]:
    """With the share of all events that lies before each location's process."""
    definitions = read_definitions(Source(*source[:2]), archive)
    layout = Otf2Tracks(definitions, RunBuilder(""))
    if _is_indivisible(definitions) or not layout.idents:
        return definitions, np.zeros(len(layout.idents))
    size = np.array([archive.size(f"{archive.name}/{ident}.evt") + 1 for ident in layout.idents])
    before = (np.cumsum(size) - size) / size.sum()
    is_first = np.append(True, layout.process[1:] != layout.process[:-1])
    return definitions, np.maximum.accumulate(before * is_first)


def read_group(source: Source, number: int, count: int) -> tuple[Run, list[str]]:
    """One of `count` groups of about equal size, which may be empty, and its damaged files."""
    archive, builder = open_archive(source), RunBuilder(source.label)
    # A worker keeps the definitions for its next group, unless the archive is recorded anew.
    files = source.path, source.path.with_name(f"{archive.name}.def")
    stamps = [file.stat().st_ctime_ns for file in files if file.exists()]
    definitions, before = _definitions_and_shares((source.path, source.label, *stamps), archive)
    chosen = range(*np.searchsorted(before, [number / count, (number + 1) / count]).tolist())
    repairs: list[str] = []
    if chosen:
        layout = Otf2Tracks(definitions, builder)
        layout.number_sockets()
        read_locations(source, archive, definitions, layout, builder, chosen, repairs.extend)
    return builder.finish(source.label, _FORMAT), repairs


def merge_groups(
    source: Source,
    groups: list[Run],
    repairs: list[str],
    fingerprint: tuple[int, str],
    *,
    strict: bool,
) -> Run:
    """The archive's run. `groups` is emptied, to free their memory."""
    _definitions_and_shares.cache_clear()
    builder = RunBuilder(source.label)
    note_repairs(builder, repairs)
    own = builder.finish(source.label, _FORMAT)
    # They share a clock, however far apart they start.
    first = min((run.origin_ns for run in groups if run.extent), default=0)
    for position, run in enumerate(groups):
        groups[position] = run.with_origin(first) if run.extent else run
    run = merge([own, *groups], source.label)
    groups.clear()
    files = table_of_rows("files", [(source.label, _FORMAT, *fingerprint)])
    run = run.with_tables(facts=_merge_facts(run), diagnostics=_merge_diagnostics(run), files=files)
    return check_run_content(replace(run, format=_FORMAT), source, strict)


def _merge_facts(run: Run) -> pa.Table:
    """Each group tells those of the whole run again, and names the host if it saw only one."""
    facts: dict[tuple[Any, ...], Any] = {}
    has_hosts = run.tracks_of(TrackKind.HOST).sum() > 1
    for row in run["facts"].to_pylist():
        if not (has_hosts and (row["group"], row["key"]) == (FactGroup.SESSION, "Host")):
            facts.setdefault((row["track"], row["group"], row["key"]), tuple(row.values()))
    return table_of_rows("facts", facts.values())


def _merge_diagnostics(run: Run) -> pa.Table:
    """Equal messages add up, as they do within a group."""
    sums: dict[tuple[str, str], dict[str, Any]] = {}
    has_processes = run.tracks_of(TrackKind.PROCESS).sum() > 1
    for row in run["diagnostics"].to_pylist():
        start = row | {"count": 0, "process": None if has_processes else row["process"]}
        sums.setdefault((row["level"], row["message"]), start)["count"] += row["count"]
    return table_of_rows("diagnostics", (tuple(row.values()) for row in sums.values()))

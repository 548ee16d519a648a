"""From an archive to the model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.readers.formats.otf2 import (
    devices,
    eztrace,
    file_io,
    memory,
    metrics,
    mpi,
    openmp,
    samples,
)
from reportgen.readers.formats.otf2.archive import Otf2Archive, open_archive
from reportgen.readers.formats.otf2.calls import pair_calls, spans_of, store_spans
from reportgen.readers.formats.otf2.communicators import Communicators
from reportgen.readers.formats.otf2.decoding import EventFile, decode_events, shard_files
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.encoding import DamagedFileError
from reportgen.readers.formats.otf2.events import DecodedEvents, concat_events, no_events
from reportgen.readers.formats.otf2.facts import write_facts
from reportgen.readers.formats.otf2.local_definitions import (
    LocalDefinitions,
    read_local_definitions,
)
from reportgen.readers.formats.otf2.records import EventType
from reportgen.readers.formats.otf2.regions import Regions
from reportgen.readers.formats.otf2.trace import Otf2Trace, attribute_values
from reportgen.readers.formats.otf2.tracks import Otf2Tracks
from reportgen.readers.source import Source

_NAMED_REPAIRS = 5


def read(source: Source, builder: RunBuilder) -> None:
    archive = open_archive(source)
    definitions = read_definitions(source, archive)
    layout = Otf2Tracks(definitions, builder)
    everyone, report = range(len(layout.idents)), partial(note_repairs, builder)
    read_locations(source, archive, definitions, layout, builder, everyone, report)


def read_definitions(source: Source, archive: Otf2Archive) -> Definitions:
    try:
        return Definitions(archive)
    except DamagedFileError as error:
        raise source.error(f"its definitions file {archive.name}.def {error}") from error


def note_repairs(builder: RunBuilder, repairs: Sequence[str]) -> None:
    for repair in repairs[:_NAMED_REPAIRS]:
        builder.incomplete(repair)
    more = len(repairs[_NAMED_REPAIRS:])
    builder.incomplete("More files of the archive are missing or damaged.", more)


def read_locations(
    source: Source,
    archive: Otf2Archive,
    definitions: Definitions,
    layout: Otf2Tracks,
    builder: RunBuilder,
    chosen: range,
    report: Callable[[list[str]], None],
) -> None:
    """`chosen` holds whole processes, and `report` is told of their damaged files."""
    events = _read_events(source, archive, definitions, layout, chosen)
    report(events.repairs)
    used = np.flatnonzero(events.locations["count"])
    if not len(used):
        return
    locations = events.locations.take(used)
    builder.extent = int(locations["first"].min()), int(locations["last"].max())
    pids = attribute_values(events, definitions, "ProcessId")
    by_location = zip(pids["location"].tolist(), pids["value"].tolist(), strict=True)
    layout.add_tracks(used.tolist(), dict(by_location))

    regions = Regions(definitions, builder)
    calls = pair_calls(events, definitions, layout, regions, builder)
    spans = spans_of(calls, events, layout, regions)
    trace = Otf2Trace(builder, definitions, layout, regions, events, calls, spans)
    _write_tables(trace)
    write_facts(archive, trace)


def _has_local_mappings(archive: Otf2Archive, idents: Sequence[int]) -> bool:
    for ident in idents:
        with suppress(DamagedFileError):
            local = read_local_definitions(archive, f"{archive.name}/{ident}.def")
            if local.mappings or local.offsets:
                return True
    return False


def _event_files(
    archive: Otf2Archive, definitions: Definitions, layout: Otf2Tracks, chosen: range
) -> tuple[list[EventFile], list[str]]:
    files, problems = [], {}
    for number, ident in enumerate(layout.idents[chosen.start : chosen.stop]):
        stem = f"{archive.name}/{ident}"
        try:
            local = read_local_definitions(archive, f"{stem}.def")
        except DamagedFileError as error:
            local, problems[number] = LocalDefinitions(), f"{stem}.def {error}"
        files.append(EventFile(f"{stem}.evt", local, definitions.locations[ident].events != 0))
    repairs = []
    # Where the others need their own definitions, these events would get wrong names and times.
    if problems and _has_local_mappings(archive, layout.idents):
        for number, problem in problems.items():
            if files[number].is_expected and archive.size(files[number].name):
                repairs.append(f"{problem}, so the report lacks the events that depend on it.")
                files[number] = files[number]._replace(name="", is_expected=False)
    return files, repairs


def _read_events(
    source: Source,
    archive: Otf2Archive,
    definitions: Definitions,
    layout: Otf2Tracks,
    chosen: range,
) -> DecodedEvents:
    files, repairs = _event_files(archive, definitions, layout, chosen)
    decoded, done = [], 0
    for shard in shard_files(archive, files):
        decoded.append(decode_events(archive, definitions.clock, shard))
        done += len(shard)
        source.progress(f"Reading {source.label}", done / len(files))
    before, after = no_events(chosen.start), no_events(len(layout.idents) - chosen.stop)
    events = concat_events([before, *decoded, after])
    events.repairs.extend(repairs)
    return events


def _write_tables(trace: Otf2Trace) -> None:
    communicators = Communicators(trace.definitions, trace.layout, trace.builder)
    one_sided, operations = (
        mpi.one_sided_operations(trace, communicators),
        file_io.file_operations(trace),
    )
    remote = one_sided.take(one_sided["is_remote"])
    for rows in (remote, operations):
        trace.add_bytes(rows["call"], rows["bytes"])
    teams = openmp.find_teams(trace)
    transfers = devices.transfers(trace, communicators, one_sided.take(~one_sided["is_remote"]))
    samples.write_samples(trace)
    row_of = store_spans(trace, transfers)

    mpi.write_messages(trace, communicators, remote, row_of)
    mpi.write_collectives(trace, communicators, row_of)
    if teams:
        openmp.write_teams(trace, teams, row_of)
    file_io.write_file_operations(trace, operations, row_of)
    metrics.write_metrics(trace, row_of)
    devices.write_launches(trace, row_of)
    if len(trace.events[EventType.ATTRIBUTES]):
        memory.write_allocations(trace, row_of)
    if trace.definitions.is_eztrace:
        eztrace.note_gaps(trace)

"""Joins a recording's profiles, settings, logs and machine usage on its wall clock."""

import csv
import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from reportgen.errors import InputError, InputFileError
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import (
    column,
    follow,
    make_table,
    table_of_rows,
)
from reportgen.model.labels import OUTCOME_SOURCE
from reportgen.model.merge import merge
from reportgen.model.run import Run
from reportgen.model.schema import (
    NONE,
    NS_PER_S,
    FactGroup,
    Level,
    MessageOpening,
    RunState,
    TrackKind,
)
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.formats.recording import clock
from reportgen.readers.formats.recording.ceilings import with_measured_ceilings
from reportgen.readers.formats.recording.manifest import (
    LOGS,
    USAGE,
    Host,
    RecordingManifest,
    read_manifest,
)
from reportgen.readers.formats.recording.placement import with_placements, with_ranks
from reportgen.readers.grouping import printable
from reportgen.readers.logs import read_log
from reportgen.readers.registry import RECORDING, detect
from reportgen.readers.single_file import read_source
from reportgen.readers.source import Source
from reportgen.units import format_count, format_value, seconds

_MAX_BINDINGS = 16

UsageReading = tuple[int, str, str, float, str]

_RANK_FILE = re.compile(r"rank-(\d{1,9})\..*")
_LOAD_FACTS = {
    "usable_cpus": ("Usable CPUs", ""),
    "quota_cpus": ("CPU quota", ""),
    "watched_s": ("Load watched for", "s"),
    "program_cpu_s": ("CPU time of the program", "s"),
    "other_cpu_s": ("CPU time of other processes", "s"),
    "steal_s": ("CPU time stolen by the hypervisor", "s"),
    "throttled_s": ("Time throttled by the quota", "s"),
    "ready_s": ("Time ready without a CPU", "s"),
    "involuntary_switches": ("Involuntary context switches", ""),
}
_EARLY_END_MESSAGES = {
    "time up": "Collection ended after its duration",
    "size limit": "Collection ended at its size limit",
    "key": "Collection was ended by a key",
    "signal": "Collection was ended by a signal",
}


def _topology(host: Host) -> str:
    parts: dict[str, set[object]] = {
        "socket": {cpu.socket for cpu in host.cpus},
        "NUMA node": {cpu.node for cpu in host.cpus},
        "core": {None if c.core is None else (c.socket, c.die, c.core) for c in host.cpus},
    }
    return ", ".join(format_count(len(ids), noun) for noun, ids in parts.items() if ids - {None})


def write_facts(manifest: RecordingManifest, builder: RunBuilder) -> None:
    host, ranks = manifest.host, manifest.ranks
    bindings = [f"rank {r.rank}: CPUs {r.cpus} of {r.host}" for r in ranks[:_MAX_BINDINGS]]
    bindings += [f"and {len(ranks) - _MAX_BINDINGS} more"] * (len(ranks) > _MAX_BINDINGS)
    launch = {
        "Command": shlex.join(manifest.command),
        "Working folder": manifest.working_folder,
        "Profiler": manifest.tool,
        **manifest.settings,
        "Rank binding": "; ".join(bindings),
        "Launched as": shlex.join(manifest.launched),
    }
    session = {
        "Collection ended": manifest.ended,
        "Exit status": manifest.exit_status,
        "From launch to end": seconds(max(manifest.end_ns - manifest.start_ns, 0) / NS_PER_S),
        "Host": host.name,
        "System": host.system,
        "Processor": host.processor,
        "Logical CPUs": len(host.cpus) or None,
        "Topology": _topology(host),
        "Memory": host.memory_bytes and format_value(host.memory_bytes, "bytes"),
    }
    groups: dict[FactGroup, Mapping[str, object]] = {
        FactGroup.LAUNCH: launch,
        FactGroup.SESSION: session,
        FactGroup.ENVIRONMENT: manifest.environment,
    }
    for group, facts in groups.items():
        for key, value in facts.items():
            if value not in (None, ""):
                builder.fact(group, key, value)


def write_loads(manifest: RecordingManifest, builder: RunBuilder) -> None:
    hosts = [builder.track(TrackKind.HOST, one.host, one.host) for one in manifest.loads]
    rows = zip(hosts, map(astuple, manifest.loads), strict=True)
    builder.set_rows("node_loads", [(track, *row[1:]) for track, row in rows])
    for track, load in zip(hosts, manifest.loads, strict=True):
        for key, (label, unit) in _LOAD_FACTS.items():
            if (value := getattr(load, key)) is not None:
                text = seconds(value) if unit == "s" else f"{value:,.10g}"
                builder.fact(FactGroup.SESSION, label, text, track if len(hosts) > 1 else NONE)


def write_logs(files: Mapping[str, Source], builder: RunBuilder) -> None:
    names = [name for name in LOGS if name in files]
    builder.set_rows("logs", [read_log(NONE, n.removesuffix(".txt"), files[n]) for n in names])


def _read_usage(source: Source, builder: RunBuilder) -> Iterator[UsageReading]:
    lines = (line for chunk in source.line_chunks() for line in chunk.splitlines())
    next(lines, None)
    for line in filter(bytes.strip, lines):
        try:
            time, name, series, value, unit = next(csv.reader([line.decode()]))
            if not (math.isfinite(float(value)) and 0 <= int(time) < 2**62):
                raise ValueError(line)
        except (ValueError, csv.Error):
            builder.repaired(f"Lines of {USAGE} that are no readings were skipped.")
        else:
            yield int(time), name, series, float(value), unit


def write_usage(source: Source, host: str, builder: RunBuilder) -> None:
    """Within the builder's extent: the profiler's own start and end are no part of the run."""
    first, last = builder.extent or (0, 0)
    series: dict[tuple[str, str, str], dict[int, float]] = {}
    for time, name, part, value, unit in sorted(_read_usage(source, builder)):
        if time < last:
            # A reading holds until the next one, so the last before the start stands there.
            series.setdefault((name, part, unit), {})[max(time, first)] = value
    rows = [(key, *one) for key, own in series.items() if any(own.values()) for one in own.items()]
    if rows:
        track = builder.track(TrackKind.HOST, host, host)
        builder.set_rows(
            "counters",
            [(track, time, name, part, v, unit, False) for (name, part, unit), time, v in rows],
        )


def read_recording(source: Source, *, strict: bool) -> Run:
    manifest, folder = read_manifest(source), source.path.with_name(RECORDED_DATA)
    if manifest.ceilings and not manifest.tool:
        raise source.error("holds only a machine's ceilings; pass its folder to --ceilings-from")
    files = {
        path.relative_to(folder).as_posix(): Source(path, printable(path), source.progress)
        for path in source.companions
    }
    builder = RunBuilder(source.label)
    profiles = [
        clock.align_to_wall_clock(run, manifest, builder)
        for run in _joined([*_read_profiles(manifest, files, builder, strict)], manifest, source)
    ]
    builder.epoch_offset_ns, builder.extent = 0, clock.recording_extent(profiles, manifest)
    builder.labels = manifest.labels
    builder.world_size = len(manifest.ranks) or None
    for host in dict.fromkeys(one.host for one in manifest.ranks if one.host):
        builder.track(TrackKind.HOST, host, host)
    write_facts(manifest, builder)
    if manifest.is_simulated:
        builder.extent = None
    else:
        write_loads(manifest, builder)
    write_logs(files, builder)
    if USAGE in files and not manifest.is_simulated:
        write_usage(files[USAGE], manifest.host.name or "host", builder)
    own = builder.finish(source.label, RECORDING.name)
    repairs = [row["message"] for row in own["diagnostics"].to_pylist() if row["repair"]]
    if strict and repairs:
        raise source.error(f"needs a repair, which --strict refuses: {' '.join(repairs)}")

    run = merge([own, *(_drop_duplicate_metadata(own, one) for one in profiles)], source.label)
    formats = "+".join(dict.fromkeys(one.format for one in profiles))
    row = (source.label, RECORDING.name, source.size, source.sha256)
    run = replace(run, format=formats or RECORDING.name, labels={**run.labels, **manifest.labels})
    run = run.with_tables(files=table_of_rows("files", [row]))
    run = clock.trim_to_stop(with_placements(run, manifest, source.label), manifest)
    run = clock.trim_to_late_start(run, manifest)
    run = with_measured_ceilings(run, manifest, OUTCOME_SOURCE)
    return _with_outcome(run, manifest, has_profile=bool(profiles))


def _read_profiles(
    manifest: RecordingManifest, files: Mapping[str, Source], builder: RunBuilder, strict: bool
) -> Iterator[tuple[int | None, Run]]:
    """Each with the rank of its file. What a failed program left may be unusable."""
    inside = {one.path for one in files.values()}
    for name in manifest.profiles:
        try:
            if name not in files:
                raise InputError("it is not in the folder")
            source = files[name]
            reader = detect(source)
            parts = reader.companions(source) if reader.companions else []
            source.companions = [path for path in parts if path in inside]
            runs = read_source(source, reader, strict=strict)
        except InputError as error:
            cause = InputFileError.about(files[name].label if name in files else name, error).cause
            builder.incomplete(f"{MessageOpening.SKIPPED}{Path(name).name}: {cause.rstrip('.')}.")
            continue
        rank = int(match[1]) if (match := _RANK_FILE.fullmatch(name)) else None
        for _, run in runs:
            own = manifest.own_pids if rank is None else manifest.own_pids_by_rank.get(rank, [])
            run = _without_own_processes(run, own)
            yield rank, clock.with_stated_clock(with_ranks(run, manifest, rank), source)


def _with_region_lines(run: Run, places: Mapping[str, str]) -> Run:
    """A frame at each region's directive, where a sample hardly ever falls."""
    names = run["functions"]["name"].to_pylist() if places else []
    found = (
        (n, re.fullmatch(r"(.+):(\d{1,9})", places.get(one, ""))) for n, one in enumerate(names)
    )
    lines = {number: int(place[2]) for number, place in found if place}
    sampled = run["frames"].select(["function", "file"]).drop_null().to_pydict() if lines else {}
    files = {one: file for one, file in zip(*sampled.values(), strict=True) if one in lines}
    if not files:
        return run
    rows = {"function": [*files], "file": [*files.values()], "line": [lines[one] for one in files]}
    return run.with_tables(frames=pa.concat_tables([run["frames"], make_table("frames", rows)]))


def _joined(
    profiles: Sequence[tuple[int | None, Run]], manifest: RecordingManifest, source: Source
) -> list[Run]:
    """A trace and the samples that were taken beside it are one profile."""
    traces = [run for _, run in profiles if len(run["spans"]) and not len(run["samples"])]
    sampled = {
        rank or 0: run for rank, run in profiles if len(run["samples"]) and not len(run["spans"])
    }
    if not (traces and sampled):
        return [_with_region_lines(run, manifest.region_places) for _, run in profiles]
    from reportgen.readers.formats.recording.joining import join_samples

    if len(traces) == 1 and len(sampled) == 1 and not traces[0].ranks:
        sampled = {0: sampled.popitem()[1]}
    if len(traces) > 1:
        # A script ran several programs, whose traces cannot be told apart by their samples.
        return [*sampled.values()]
    return [join_samples(traces[0], sampled, manifest.region_places, source.label)]


def _without_own_processes(run: Run, own_pids: list[int]) -> Run:
    if not own_pids:
        return run
    pids = {str(pid) for pid in own_pids}
    is_own = np.array([ident in pids for ident in run["tracks"]["ident"].to_pylist()], bool)
    is_own = follow(run.ancestor(TrackKind.PROCESS), is_own, False)
    tables = {name: run[name] for name in ("samples", "switches", "wakeups")}
    return run.with_tables(
        **{name: rows.filter(~is_own[column(rows, "track")]) for name, rows in tables.items()},
    )


def _drop_duplicate_metadata(own: Run, profile: Run) -> Run:
    """The recording's own command and logs are masked already. Variables stay, to be masked."""
    if len(own["logs"]):
        profile = profile.with_tables(logs=profile["logs"][:0])
    known = {(fact["group"], fact["key"]) for fact in own["facts"].to_pylist()}
    keep = [
        fact["group"] == FactGroup.ENVIRONMENT or (fact["group"], fact["key"]) not in known
        for fact in profile["facts"].to_pylist()
    ]
    return profile.with_tables(facts=profile["facts"].filter(keep)) if keep else profile


def _with_outcome(run: Run, manifest: RecordingManifest, *, has_profile: bool) -> Run:
    unread = None if has_profile else f"The profile of {manifest.tool} could not be read."
    if failure := manifest.failure or unread:
        run = run.with_diagnostic(Level.ERROR, OUTCOME_SOURCE, failure, state=RunState.FAILED)
    elif manifest.ended in _EARLY_END_MESSAGES:
        level = Level.WARNING if manifest.ended == "size limit" else Level.INFO
        message = f"{_EARLY_END_MESSAGES[manifest.ended]}, and the program was stopped."
        run = run.with_diagnostic(level, OUTCOME_SOURCE, message, state=RunState.STOPPED)
    for problem in manifest.problems:
        if problem not in (failure or ""):
            run = run.with_diagnostic(Level.WARNING, OUTCOME_SOURCE, problem)
    return run

"""The profiler's files and the manifest, joined on the recording machine's wall clock."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from reportgen.errors import InputError
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import column, follow, table_of_rows
from reportgen.model.labels import OUTCOME
from reportgen.model.merge import merge
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup, Level, RunState, TrackKind
from reportgen.readers.companions import RECORDED_DATA
from reportgen.readers.grouping import printable
from reportgen.readers.reading import read_source
from reportgen.readers.recording import surroundings, timing
from reportgen.readers.recording.manifest import USAGE, Manifest, read_manifest
from reportgen.readers.recording.placing import with_placements, with_ranks
from reportgen.readers.registry import RECORDING, detect
from reportgen.readers.source import Source

_RANK_FILE = re.compile(r"rank-(\d{1,9})\..*")
_CUT_SHORT = {
    "time up": "Collection ended after its duration",
    "size limit": "Collection ended at its size limit",
    "key": "Collection was ended by a key",
    "signal": "Collection was ended by a signal",
}


def read_recording(source: Source, *, strict: bool) -> Run:
    manifest, folder = read_manifest(source), source.path.with_name(RECORDED_DATA)
    files = {
        path.relative_to(folder).as_posix(): Source(path, printable(path), source.progress)
        for path in source.companions
    }
    builder = RunBuilder(source.label)
    profiles = list(_profiles(manifest, files, builder, strict))
    builder.epoch_offset_ns, builder.extent = 0, timing.covered(profiles, manifest)
    builder.labels = manifest.labels
    builder.world_size = len(manifest.ranks) or None
    for host in dict.fromkeys(one.host for one in manifest.ranks if one.host):
        builder.track(TrackKind.HOST, host, host)
    surroundings.write_facts(manifest, builder)
    surroundings.write_logs(files, builder)
    if USAGE in files:
        surroundings.write_usage(files[USAGE], manifest.host.name or "host", builder)
    own = builder.finish(source.label, RECORDING.name)
    repairs = [row["message"] for row in own["diagnostics"].to_pylist() if row["repair"]]
    if strict and repairs:
        raise source.error(f"needs a repair, which --strict refuses: {' '.join(repairs)}")

    run = merge([own, *(_without_copies_of(own, one) for one in profiles)], source.label)
    formats = "+".join(dict.fromkeys(one.format for one in profiles))
    row = (source.label, RECORDING.name, source.size, source.sha256)
    run = replace(run, format=formats or RECORDING.name, labels={**run.labels, **manifest.labels})
    run = run.with_tables(files=table_of_rows("files", [row]))
    run = timing.from_late_start(with_placements(run, manifest, source.label), manifest)
    return _with_outcome(run, manifest, has_profile=bool(profiles))


def _profiles(
    manifest: Manifest, files: Mapping[str, Source], builder: RunBuilder, strict: bool
) -> Iterator[Run]:
    """What a failed program left may be unusable, and the rest still makes a report."""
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
            cause = str(error).removeprefix(f"{files[name].label}: " if name in files else "")
            builder.incomplete(f"Skipped: {Path(name).name}: {cause.rstrip('.')}.")
            continue
        rank = _RANK_FILE.fullmatch(name)
        for _, run in runs:
            run = _without_own_processes(run, manifest)
            run = with_ranks(run, manifest, int(rank[1]) if rank else None)
            yield timing.on_wall_clock(run, source, manifest, builder)


def _without_own_processes(run: Run, manifest: Manifest) -> Run:
    if not manifest.own_pids:
        return run
    pids = {str(pid) for pid in manifest.own_pids}
    is_own = np.array([ident in pids for ident in run["tracks"]["ident"].to_pylist()], bool)
    is_own = follow(run.ancestor(TrackKind.PROCESS), is_own, False)
    tables = {name: run[name] for name in ("samples", "switches", "wakeups")}
    return run.with_tables(
        **{name: rows.filter(~is_own[column(rows, "track")]) for name, rows in tables.items()}
    )


def _without_copies_of(own: Run, profile: Run) -> Run:
    """The recording's own command and logs are masked already. Variables stay, to be masked."""
    if len(own["logs"]):
        profile = profile.with_tables(logs=profile["logs"][:0])
    known = {(fact["group"], fact["key"]) for fact in own["facts"].to_pylist()}
    keep = [
        fact["group"] == FactGroup.ENVIRONMENT or (fact["group"], fact["key"]) not in known
        for fact in profile["facts"].to_pylist()
    ]
    return profile.with_tables(facts=profile["facts"].filter(keep)) if keep else profile


def _with_outcome(run: Run, manifest: Manifest, *, has_profile: bool) -> Run:
    unread = None if has_profile else f"The profile of {manifest.tool} could not be read."
    if failure := manifest.failure or unread:
        run = run.with_diagnostic(Level.ERROR, OUTCOME, failure, state=RunState.FAILED)
    elif manifest.ended in _CUT_SHORT:
        level = Level.WARNING if manifest.ended == "size limit" else Level.INFO
        message = f"{_CUT_SHORT[manifest.ended]}, and the program was stopped."
        run = run.with_diagnostic(level, OUTCOME, message, state=RunState.STOPPED)
    for problem in manifest.problems:
        if problem not in (failure or ""):
            run = run.with_diagnostic(Level.WARNING, OUTCOME, problem)
    return run

"""The runs of a bundle, as they were when it was written."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from reportgen.model.columns import with_columns
from reportgen.model.operations import Op, classify_by_role
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS, Level
from reportgen.model.stored import StoredReport, StoredRun
from reportgen.model.validate import ModelError, check_limits
from reportgen.readers.bundle.container import Container, opened
from reportgen.readers.bundle.invariants import check_run
from reportgen.readers.bundle.layout import Tables, completed, migrated, unknown_parts
from reportgen.readers.bundle.manifest import (
    MANIFEST,
    NOTES,
    DamageError,
    NewerVersionError,
    RunEntry,
    parse_manifest,
)
from reportgen.readers.bundle.tables import stored_tables
from reportgen.readers.signatures import is_manifest
from reportgen.readers.source import Source


def members_beside(source: Source) -> list[Path]:
    """The other files of a bundle that was unzipped."""
    with suppress(DamageError, NewerVersionError):
        paths = (source.path.parent / m for m in parse_manifest(source.path.read_bytes()).members)
        return [path for path in paths if path.is_file()]
    return []


def read_bundle(source: Source, location: Path | None) -> list[Run]:
    """`location` is where the file lies, or None for a stream."""
    with _as_zip(source) as path, opened(path, source.label) as bundle:
        source.progress(f"Reading {source.label}", None)
        manifest, report = bundle.manifest, _report(bundle)
        is_one_input = len({entry.input for entry in manifest.runs}) == 1
        runs = []
        for entry, tables in zip(manifest.runs, stored_tables(bundle, source.label), strict=True):
            # Equal paths mean "from one file" to a study, so each input gets one, which is no file.
            own = () if is_one_input else ((location or Path(os.devnull)) / str(entry.input),)
            paths = (*filter(None, [location]), *own)
            run = _run(entry, migrated(tables, manifest.format_version), report, paths)
            if entry.parts or len(run["folds"]):
                from reportgen.readers.bundle.parts import with_parts

                run = with_parts(run, entry, bundle)
            runs.append(_with_known_waits(run))
            check_limits(runs[-1], source.label)
        return runs


def _with_known_waits(run: Run) -> Run:
    """Earlier releases took more waits for work. A baseline must see them as a new run does."""
    functions = run["functions"]
    stored = functions["op"].to_pylist()
    texts = (functions[key].to_pylist() for key in ("name", "module", "path"))
    ops = [
        (classify_by_role(*about) or op) if op in (Op.COMPUTE, Op.SYSTEM) else op
        for op, *about in zip(stored, *texts, strict=True)
    ]
    return run if ops == stored else run.with_tables(functions=with_columns(functions, op=ops))


@contextmanager
def _as_zip(source: Source) -> Iterator[Path]:
    """The file itself, unless it was unzipped or compressed once more."""
    if not (source.is_packed or is_manifest(source)):
        yield source.path
        return
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        path = Path(scratch, "bundle.zip")
        if is_manifest(source):
            with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
                archive.write(source.path, MANIFEST)
                for member in members_beside(source):
                    archive.write(member, member.relative_to(source.path.parent))
        else:
            source.plain_file(path)
        yield path


def _report(bundle: Container) -> StoredReport:
    manifest = bundle.manifest
    return StoredReport(
        hashlib.sha256(bundle.manifest_json).hexdigest(),
        len(manifest.runs),
        msgspec.to_builtins(manifest.options),
        bundle.read(NOTES).decode(errors="replace") if NOTES in manifest.members else "",
    )


def _run(entry: RunEntry, tables: Tables, report: StoredReport, paths: tuple[Path, ...]) -> Run:
    run = StoredRun(
        entry.name,
        entry.format,
        {name: completed(name, tables.get(name)) for name in SCHEMAS},
        origin_ns=entry.origin_ns,
        wall_clock=entry.wall_clock,
        extent=entry.extent,
        stated_elapsed_ns=entry.stated_elapsed_ns,
        labels=entry.labels,
        world_size=entry.world_size,
        synthetic=entry.synthetic,
        paths=paths,
        report=report,
        side=entry.side,
    )
    try:
        check_run(run)
    except ModelError as error:
        raise DamageError(f"run {entry.name:.80}: {error}") from error
    if unknown := unknown_parts(tables):
        message = f"A later release stored data that this one leaves out: {', '.join(unknown)}."
        return run.with_diagnostic(Level.WARNING, "bundle", message)
    return run

"""Reads a bundle's Parquet files back into the runs that were stored."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reportgen.limits import check_document
from reportgen.model.columns import with_columns
from reportgen.model.operations import Op, classify_by_role
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS, Level
from reportgen.model.stored_runs import StoredReport, StoredRun
from reportgen.model.validate import ModelError, check_limits
from reportgen.readers.common.parquet import read_parquet
from reportgen.readers.formats.bundle.container import BundleFile, open_bundle_file
from reportgen.readers.formats.bundle.manifest import (
    MANIFEST,
    NOTES,
    DamagedBundleError,
    NewerVersionError,
    RunEntry,
    parse_manifest,
    table_member,
)
from reportgen.readers.formats.bundle.migrations import (
    ROW,
    RUN,
    Tables,
    to_current_schema,
    unknown_tables_and_columns,
)
from reportgen.readers.formats.bundle.validation import check_run
from reportgen.readers.signatures import is_manifest
from reportgen.readers.source import Source

_ASSUMED_MEMORY_BYTES = 128 << 30


def _memory_bytes() -> int:
    try:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    except (AttributeError, ValueError, OSError):
        return _ASSUMED_MEMORY_BYTES


class _MemoryBudget:
    """A few bytes of Parquet can stand for more rows than any machine holds.

    No ratio tells that from a very regular trace, so the bound is this machine's memory.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        self._total = _memory_bytes()
        self.taken = 0

    def take(self, before: int, size: int, member: str) -> None:
        self.taken = before + size
        check_document(size, self._label)
        if self.taken > self._total:
            raise DamagedBundleError(
                f"with {member} it would unpack to {self.taken:,} bytes or more, which is more "
                "than this machine's memory"
            )


def stored_tables(bundle: BundleFile, label: str) -> list[Tables]:
    """For each run the tables in which it has rows, with the columns that they were stored with."""
    entries, room = bundle.manifest.runs, _MemoryBudget(label)
    runs: list[Tables] = [{} for _ in entries]
    for member in bundle.manifest.members:
        name = member.removeprefix("data/").removesuffix(".parquet")
        if member != table_member(name):
            bundle.check(member)
            continue
        counts = [entry.rows.get(name, 0) for entry in entries]
        try:
            table = _read_parquet_member(member, bundle.read(member), sum(counts), room)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:150]
            raise DamagedBundleError(f"{member} cannot be read as Parquet ({cause})") from error
        starts = np.cumsum([0, *counts[:-1]])
        _check_order(member, table, starts, counts)
        table = table.drop_columns([RUN, ROW])
        for tables, start, count in zip(runs, starts.tolist(), counts, strict=True):
            if count:
                tables[name] = table.slice(start, count)
    return runs


def _read_parquet_member(member: str, content: bytes, rows: int, room: _MemoryBudget) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    about, schema = file.metadata, file.schema_arrow
    groups = [about.row_group(number) for number in range(about.num_row_groups)]
    if (found := sum(group.num_rows for group in groups)) != rows:
        raise DamagedBundleError(f"{member} has {found:,} rows, and the manifest says {rows:,}")
    if len(set(schema.names)) < len(schema.names):
        raise DamagedBundleError(f"{member} has two columns of one name")
    before = room.taken
    table = read_parquet(pa.BufferReader(content), lambda size: room.take(before, size, member))
    return table.combine_chunks()


def _check_order(member: str, table: pa.Table, starts: np.ndarray, counts: Sequence[int]) -> None:
    expected = {
        RUN: np.repeat(np.arange(len(counts), dtype=np.int32), counts),
        ROW: np.arange(sum(counts)) - np.repeat(starts, counts),
    }
    for name, values in expected.items():
        if name not in table.column_names or not np.array_equal(table[name].to_numpy(), values):
            raise DamagedBundleError(
                f"{member}: the column {name} does not agree with the manifest"
            )


def unzipped_members(source: Source) -> list[Path]:
    """The other files of a bundle that was unzipped."""
    with suppress(DamagedBundleError, NewerVersionError):
        paths = (source.path.parent / m for m in parse_manifest(source.path.read_bytes()).members)
        return [path for path in paths if path.is_file()]
    return []


def read_bundle(source: Source, location: Path | None) -> list[Run]:
    """`location` is where the file lies, or None for a stream."""
    with _as_zip(source) as path, open_bundle_file(path, source.label) as bundle:
        source.progress(f"Reading {source.label}", None)
        manifest, report = bundle.manifest, _stored_report(bundle)
        is_one_input = len({entry.input for entry in manifest.runs}) == 1
        runs = []
        for entry, tables in zip(manifest.runs, stored_tables(bundle, source.label), strict=True):
            # Equal paths mean "from one file" to a study, so each input gets one, which is no file.
            own = () if is_one_input else ((location or Path(os.devnull)) / str(entry.input),)
            paths = (*filter(None, [location]), *own)
            run = _restore_run(entry, tables, report, paths)
            if entry.parts or len(run["folds"]):
                from reportgen.readers.formats.bundle.folded_parts import with_parts

                run = with_parts(run, entry, bundle)
            runs.append(_reclassify_waits(run))
            check_limits(runs[-1], source.label)
        return runs


def _reclassify_waits(run: Run) -> Run:
    """Reclassify waits that earlier releases took for work, so baselines match new runs."""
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
                for member in unzipped_members(source):
                    archive.write(member, member.relative_to(source.path.parent))
        else:
            source.plain_file(path)
        yield path


def _stored_report(bundle: BundleFile) -> StoredReport:
    manifest = bundle.manifest
    return StoredReport(
        hashlib.sha256(bundle.manifest_json).hexdigest(),
        len(manifest.runs),
        msgspec.to_builtins(manifest.options),
        bundle.read(NOTES).decode(errors="replace") if NOTES in manifest.members else "",
    )


def _restore_run(
    entry: RunEntry, tables: Tables, report: StoredReport, paths: tuple[Path, ...]
) -> Run:
    run = StoredRun(
        entry.name,
        entry.format,
        {name: to_current_schema(name, tables.get(name)) for name in SCHEMAS},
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
        raise DamagedBundleError(f"run {entry.name:.80}: {error}") from error
    if unknown := unknown_tables_and_columns(tables):
        message = f"A later release stored data that this one leaves out: {', '.join(unknown)}."
        return run.with_diagnostic(Level.WARNING, "bundle", message)
    return run

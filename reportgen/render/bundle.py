"""A report and all data of its runs in one zip file. Equal input gives equal bytes."""

import hashlib
import io
import tempfile
import zipfile
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reportgen._version import __version__
from reportgen.analysis.report import Report
from reportgen.analysis.run_report import RunReport
from reportgen.errors import OutputError
from reportgen.model.labels import REVISION
from reportgen.model.reduction.parts import FoldedPart
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS
from reportgen.model.validate import ModelError
from reportgen.readers.formats.bundle.container import is_zip_bomb
from reportgen.readers.formats.bundle.manifest import (
    FORMAT,
    HTML,
    JSON,
    MANIFEST,
    NOTES,
    PDF,
    VERSION,
    Manifest,
    MemberEntry,
    PartEntry,
    RunEntry,
    StoredOptions,
    table_member,
)
from reportgen.readers.formats.bundle.migrations import ROW, RUN
from reportgen.readers.formats.bundle.validation import check_run
from reportgen.render.templating import build_date

_UNIX, _READABLE_FILE = 3, 0o100644
Members = dict[str, bytes | Path]


def bundle_file(report: Report, html: bytes, pdf: bytes | None, json: bytes) -> IO[bytes]:
    """The bundle as a file open at its start; on disk if folded spans may not fit in memory."""
    runs = [_run_as_loaded(report, position) for position in range(len(report.runs))]
    for run in runs:
        try:
            check_run(run)
        except ModelError as error:
            raise OutputError(f"run {run.name} could not be read back: {error}") from error
    members = {HTML: html, PDF: pdf, JSON: json, NOTES: report.notes.html.encode() or None}
    members |= {table_member(name): _parquet_bytes(name, runs) for name in SCHEMAS}
    present: Members = {name: content for name, content in members.items() if content is not None}
    parts = [part for run in runs for part in run.parts]
    present |= {_part_member(part): part.path for part in parts}
    try:
        file = tempfile.TemporaryFile(dir=parts[0].path.parent) if parts else io.BytesIO()  # noqa: SIM115
        with ExitStack() as on_failure:
            on_failure.enter_context(file)
            _write_bundle(file, report, runs, present)
            on_failure.pop_all()
    except OSError as error:
        raise OutputError(f"cannot be put together in the scratch folder: {error}") from error
    return file


def _part_member(part: FoldedPart) -> str:
    return f"folded/{part.path.name}"


def _member_entry(content: bytes | Path) -> MemberEntry:
    if isinstance(content, Path):
        return MemberEntry(content.stat().st_size, content.stem)
    return MemberEntry(len(content), hashlib.sha256(content).hexdigest())


def _write_bundle(file: IO[bytes], report: Report, runs: Sequence[Run], members: Members) -> None:
    manifest = _manifest(report, runs, members)
    text = msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"
    members = {MANIFEST: text, **members}
    _write_zip(file, members, zipfile.ZIP_DEFLATED)
    if is_zip_bomb(file.tell(), len(text) + sum(one.bytes for one in manifest.members.values())):
        # What packs this well would be refused on reading.
        file.seek(0)
        file.truncate()
        _write_zip(file, members, zipfile.ZIP_STORED)
    file.seek(0)


def _comparison_side(report: Report, run: RunReport) -> str | None:
    return report.comparison.sides.side_of(run) if report.comparison else None


def _run_as_loaded(report: Report, position: int) -> Run:
    """The run without what aligning and comparing added, since the next report adds that again."""
    run = report.runs[position].analysis.run
    for at, source, message in report.alignment.problems:
        if at == position:
            added = (pc.field("source") == source) & (pc.field("message") == message)
            run = run.with_tables(diagnostics=run["diagnostics"].filter(added.is_null() | ~added))
    if side := _comparison_side(report, report.runs[position]):
        labels = {
            key: value for key, value in run.labels.items() if (key, value) != (REVISION, side)
        }
        run = replace(run, name=run.name.removeprefix(f"{side}: "), labels=labels)
    return run


def _options(report: Report) -> StoredOptions:
    # A run's position outlasts its name.
    positions = {run.name: str(number) for number, run in enumerate(report.runs, 1)}
    offsets: Counter[str] = Counter()
    for run, shift in report.options.get("offsets", {}).items():
        offsets[positions.get(run, str(run))] += int(shift)
    return StoredOptions(
        **{**report.options, "offsets": dict(offsets) or None},
        gate_settings=[(one.name, one.value, one.origin) for one in report.gate.settings],
        gate_problems=list(report.gate.problems),
        is_gated=report.gate.is_gated,
        fails_inconclusive=report.gate.fails_inconclusive,
        histories=dict(report.gate.histories),
    )


def _manifest(report: Report, runs: Sequence[Run], members: Members) -> Manifest:
    inputs: dict[object, int] = {}
    entries = [
        RunEntry(
            name=run.name,
            format=run.format,
            origin_ns=int(run.origin_ns),
            wall_clock=bool(run.wall_clock),
            extent=(int(run.extent[0]), int(run.extent[1])) if run.extent else None,
            stated_elapsed_ns=None if run.stated_elapsed_ns is None else int(run.stated_elapsed_ns),
            labels={str(key): str(value) for key, value in run.labels.items()},
            world_size=None if run.world_size is None else int(run.world_size),
            synthetic=bool(run.synthetic),
            side=_comparison_side(report, result),  # type: ignore[arg-type]
            input=inputs.setdefault(run.paths, len(inputs)),
            rows={name: n for name in SCHEMAS if (n := len(run[name]))},
            parts=[PartEntry(_part_member(part), part.folds) for part in run.parts] or None,
        )
        for run, result in zip(runs, report.runs, strict=True)
    ]
    date = build_date()
    return Manifest(
        format=FORMAT,
        format_version=VERSION,
        generator=f"reportgen {__version__}",
        created=date.isoformat() if date else None,
        title=report.title,
        passed=report.passed if report.checks else None,
        options=_options(report),
        runs=entries,
        members={name: _member_entry(content) for name, content in members.items()},
    )


def _parquet_bytes(name: str, runs: Sequence[Run]) -> bytes | None:
    """The rows of all runs, or None if there are none."""
    schema = SCHEMAS[name]
    parts = {n: run[name] for n, run in enumerate(runs) if len(run[name])}
    if not parts:
        return None
    lengths = [len(part) for part in parts.values()]
    table = pa.concat_tables(part.select(schema.names).cast(schema) for part in parts.values())
    rows = np.concatenate([np.arange(length, dtype=np.int32) for length in lengths])
    table = table.add_column(0, ROW, pa.array(rows))
    table = table.add_column(0, RUN, pa.array(np.repeat(np.array([*parts], np.int32), lengths)))
    # Times and row numbers mostly rise, so their differences are small.
    rising = [field.name for field in table.schema if pa.types.is_signed_integer(field.type)]
    file = pa.BufferOutputStream()
    pq.write_table(
        # Pages would otherwise end where chunks happen to.
        table.combine_chunks(),
        file,
        compression="zstd",
        use_dictionary=[field.name for field in schema if pa.types.is_string(field.type)],
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        store_schema=False,
    )
    content: bytes = file.getvalue().to_pybytes()
    return content


def _write_zip(file: IO[bytes], members: Members, method: int) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = _UNIX, _READABLE_FILE << 16
            # The manifest comes first and as it is, so that the first bytes tell the format.
            is_plain = name == MANIFEST or name.endswith(".parquet")
            data = content.read_bytes() if isinstance(content, Path) else content
            archive.writestr(entry, data, zipfile.ZIP_STORED if is_plain else method)

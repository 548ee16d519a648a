"""Reads, writes and metadata calls of files."""

import pandas as pd

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.schema import MeasureKind
from reportgen.model.schema.file_io import MPI_IO, POSIX

KEYS = (
    *("file_io_s", "file_io_max_s", "file_io_share"),
    *("file_read_bytes", "file_written_bytes", "file_io_bytes_per_s"),
)


def applies(analysis: RunAnalysis) -> bool:
    run = analysis.run
    return bool(
        any(len(run[name]) for name in ("file_records", "file_operations", "file_traffic"))
        or {MeasureKind.BYTES_READ, MeasureKind.BYTES_WRITTEN}
        & {*run["measures"]["kind"].unique().tolist()}
    )


def has_only_io(analysis: RunAnalysis) -> bool:
    """Whether nothing but file I/O tells where the time went."""
    return analysis.primary is None and not analysis.devices and applies(analysis)


def sum_without_overlap(rows: pd.DataFrame, column: str) -> float:
    """MPI-IO works through POSIX, so of these two only the larger counts for each file."""
    is_stacked = rows["layer"].isin([MPI_IO, POSIX])
    stacked = rows[is_stacked]
    file = stacked["file"].fillna("") if "file" in rows else pd.Series("", stacked.index)
    larger = stacked[column].groupby([file, stacked["layer"]]).sum().groupby(level=0).max()
    return float(larger.sum() + rows[column][~is_stacked].sum())


TOPIC = Topic(
    package=__name__,
    title="File I/O",
    applies=applies,
    summary_keys=KEYS,
    compared_tables=(
        ComparedTable(
            "file_io_totals",
            "file_io_totals",
            "File I/O by layer",
            ("layer", "mode"),
            ("time_s", "bytes", "calls"),
            "{} {}",
        ),
        ComparedTable(
            "file_io",
            "file_io",
            "File I/O",
            ("mode", "function", "layer", "file"),
            ("time_s", "bytes"),
            "{}, {}, {}, {}",
        ),
    ),
)

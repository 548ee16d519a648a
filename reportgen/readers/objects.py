"""Inputs that a Python program holds: a profiler's statistics, or a DataFrame.

Each is saved and read as a file would be, with the same checks.
"""

import cProfile
import marshal
import profile
import pstats
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError
from reportgen.readers.formats import function_table
from reportgen.readers.formats.table import TIME_HEADINGS
from reportgen.readers.formats.timings.headings import MEAN_TIME, TIME
from reportgen.readers.grouping import Shard
from reportgen.readers.registry import Reader, reader_named
from reportgen.readers.single_file import read_source
from reportgen.readers.source import Source
from reportgen.readers.tabular import split_heading
from reportgen.units import NS_PER_UNIT, shorten

Statistics = pstats.Stats | cProfile.Profile | profile.Profile
_TIME_HEADINGS = {
    "table": {one.replace("_", "") for spellings in TIME_HEADINGS.values() for one in spellings},
    "timings": {*TIME, *MEAN_TIME},
}
_SHAPES = (
    'functions need "name" or "stack", and "self_s"; spans need "name", "start_s" and "end_s"; '
    'the times of a scaling study need "size" and "time_s"'
)


def _save_statistics(given: Statistics, source: Source) -> Reader:
    if not isinstance(given, pstats.Stats):
        given.create_stats()
    # The type stubs lack this attribute.
    if not (entries := vars(given)["stats"]):
        raise source.error("holds no calls; run the code under the profiler first")
    source.path.write_bytes(marshal.dumps(entries))
    return reader_named("pstats")


def _with_plain_headings(frame: pd.DataFrame, source: Source) -> pd.DataFrame:
    """The frame with the named levels of its index, as `groupby` leaves them, among its columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    frame.columns = pd.Index([str(heading).strip() for heading in frame.columns])
    if len(twice := frame.columns[frame.columns.str.lower().duplicated()]):
        raise source.error(f'has the column "{twice[0]}" twice')
    return frame


def _require_time_units(frame: pd.DataFrame, reader: Reader, source: Source) -> None:
    """A file's format says that bare numbers are seconds. A DataFrame's could be anything."""
    for heading, cells in frame.items():
        name, unit = split_heading(str(heading))
        is_bare = not unit and name not in NS_PER_UNIT and cells.dtype.kind not in "mM"
        is_time = name.replace("_", "") in _TIME_HEADINGS[reader.name]
        if is_time and is_bare and pd.to_numeric(cells, errors="coerce").notna().any():
            raise source.error(
                f'the column "{heading}" has no unit: name it "{heading}_s", "{heading}_ms", '
                f'"{heading}_us" or "{heading}_ns", or give it the type timedelta64'
            )


def _save_frame(given: pd.DataFrame, source: Source) -> Reader:
    frame = _with_plain_headings(given, source)
    if frame.empty:
        raise source.error("has no rows")
    if function_table.has_costs(costs := frame.rename(columns=str.lower)):
        # Only for the checksum: its cells may be of types that no file holds.
        frame.to_csv(source.path, errors="replace")
        return Reader("functions", lambda _: True, partial(function_table.read, costs))
    # A column of objects may mix numbers and text, which the readers take as text.
    mixed = [name for name, cells in frame.items() if _is_mixed(cells)]
    try:
        frame.astype(dict.fromkeys(mixed, "string")).to_parquet(source.path, index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise source.error(f"has a column that is neither numbers nor text ({error})") from error
    for reader in map(reader_named, _TIME_HEADINGS):
        if reader.recognises(source):
            _require_time_units(frame, reader, source)
            return reader
    columns = shorten(", ".join(frame.columns), 200)
    raise source.error(f"its columns ({columns}) are not those of a profile: {_SHAPES}")


def _is_mixed(cells: "pd.Series[float]") -> bool:
    return pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer")


def read_object(given: Statistics | pd.DataFrame, *, strict: bool) -> list[Shard]:
    label = "DataFrame" if isinstance(given, pd.DataFrame) else "profile"
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        source = Source(Path(scratch, label), label)
        try:
            if isinstance(given, pd.DataFrame):
                reader = _save_frame(given, source)
            else:
                reader = _save_statistics(given, source)
        except OSError as error:
            raise InputError(f"{label}: cannot be copied to {scratch}: {error.strerror}") from error
        runs = read_source(source, reader, strict=strict)
    return [Shard(run, None, part, label=label) for part, run in runs]

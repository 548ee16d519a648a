"""Summed file I/O in a window."""

import numpy as np

from reportgen.model.applied_options import OptionSource
from reportgen.model.columns import column, with_columns
from reportgen.model.nesting import span_bounds
from reportgen.model.run import Run
from reportgen.model.schema import TABLES, Level


def has_only_file_records(run: Run) -> bool:
    """Whether all that was measured are sums for files, which have no times."""
    filled = {name for name, table in TABLES.items() if table.is_content and len(run[name])}
    return filled - {"stated"} == {"file_records"}


def clip_file_io_to_window(run: Run, low: int, high: int) -> Run:
    """An interval that crosses an edge counts in proportion. Sums for the whole run go."""
    traffic = run["file_traffic"]
    if len(traffic):
        start, end = (np.clip(times, low, high) for times in span_bounds(traffic))
        inside = column(traffic, "bytes") * (end - start) / column(traffic, "duration").clip(1)
        traffic = with_columns(traffic, start=start, duration=end - start, bytes=inside)
        run = run.with_tables(file_traffic=traffic.filter(end > start))
    if not len(run["file_records"]):
        return run
    message = (
        "The sums for each file cover the whole run and are left out. File I/O is that of the "
        "traced reads and writes, or else an estimate from the bytes in each interval."
    )
    emptied = {name: run[name][:0] for name in ("file_records", "request_sizes")}
    return run.with_tables(**emptied).with_diagnostic(Level.WARNING, OptionSource.WINDOW, message)

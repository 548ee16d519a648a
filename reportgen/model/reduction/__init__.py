"""Runs that are too large for memory.

Plain calls on host threads are folded: they move to Parquet files, the run's `parts`, and its table
`folds` keeps their sums. Nothing is lost, since the few analyses that need the time of every call
read the parts, a batch at a time.
"""

from reportgen.model.columns import column
from reportgen.model.run import Run


def folded_count(run: Run) -> int:
    return int(column(run["folds"], "count").sum()) if run.parts else 0


def span_count(run: Run) -> int:
    """The number of spans, including the folded ones."""
    return len(run["spans"]) + folded_count(run)

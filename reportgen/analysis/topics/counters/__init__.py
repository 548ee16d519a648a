"""Hardware counters."""

import pandas as pd

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run, is_clock_like
from reportgen.model.applied_options import is_windowed
from reportgen.model.profile import SAMPLES


def _of_whole_run(counters: pd.DataFrame) -> pd.DataFrame:
    return counters[counters["readings"].isin([1]) | (counters["kind"] != "reading")]


def _losses(topdown: pd.DataFrame) -> pd.DataFrame:
    """Return the top-down rows of which less is better: all but retiring."""
    return topdown[topdown["name"] != "retiring"]


# The measure behind each key of the summary.
SUMMARY = {
    "dram_read_bytes_per_s": "dram_read_rate",
    "dram_write_bytes_per_s": "dram_write_rate",
    "cross_socket_share": "cross_socket",
    "branch_miss_share": "branch_miss",
    "cache_miss_share": "cache_miss",
    "l3_miss_share": "l3_miss",
    "simd_share": "simd",
}


@cached_per_run
def applies(analysis: RunAnalysis) -> bool:
    """Whether there are more events than cycles alone (a clock) or instructions alone."""
    run = analysis.run
    keys = run["stated"]["key"].unique().to_pylist()
    if len(run["counts"]):
        return True
    if not any(key.startswith("topdown.") for key in keys) and not any(
        m.unit == "count" and m != SAMPLES and not is_clock_like(m) for m in analysis.metrics
    ):
        return False
    from reportgen.analysis.topics.counters.event_sets import profiled_event_sets

    return any(
        set(event_set.values) - {"cycles", "instructions"}
        for event_set in profiled_event_sets(analysis)
    )


def cpu_time_s(analysis: RunAnalysis) -> float | None:
    """Return the counted CPU time, unless it covers more of the run than a window shows."""
    counts = analysis.run["counts"]
    if not len(counts) or (is_windowed(analysis.run) and counts["time"].null_count):
        return None
    from reportgen.analysis.topics.counters import event_sets

    return event_sets.cpu_time_s(analysis)


TOPIC = Topic(
    package=__name__,
    title="Hardware counters",
    applies=applies,
    summary_keys=tuple(SUMMARY),
    compared_tables=(
        ComparedTable(
            "counters",
            "counter",
            "Counters",
            ("name",),
            ("value",),
            are_parts=False,
            select_rows=_of_whole_run,
        ),
        ComparedTable(
            "topdown", "topdown", "Top-down losses", ("name",), ("share",), select_rows=_losses
        ),
    ),
)

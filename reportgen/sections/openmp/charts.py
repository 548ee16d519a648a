"""Where each region's thread time goes, and how many threads work at once."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.openmp.kinds import Kind
from reportgen.analysis.openmp.totals import segment_sums
from reportgen.model.constructs import source_lines
from reportgen.model.operations import Op
from reportgen.sections.blocks import ChartPanel, Series, StackedChart
from reportgen.sections.colours import AMBER, BLUE, BROWN, OPERATION_COLOURS, OTHER
from reportgen.sections.labels import numbered_apart
from reportgen.sections.openmp.columns import LABELS
from reportgen.units import compact, counted

_MOST_REGIONS = 10
_LONGEST_LABEL = 36
_PARTS = (
    ("effective_s", "Effective", BLUE),
    ("thread_imbalance_s", LABELS[Kind.IMBALANCE], OPERATION_COLOURS[Op.BARRIER]),
    ("thread_lock_s", LABELS[Kind.LOCK], OPERATION_COLOURS[Op.LOCK]),
    ("thread_unnamed_spin_s", LABELS[Kind.UNNAMED_SPIN], AMBER),
    ("thread_overhead_s", "Overhead", BROWN),
    ("thread_off_cpu_s", LABELS[Kind.OFF_CPU], OTHER),
)


def _short_name(name: str) -> str:
    """Without the words that all regions share."""
    if place := source_lines(name):
        name = f"{place[0].rpartition('/')[2]}:{place[1]}"
    return compact(name.removeprefix("OpenMP "), _LONGEST_LABEL)


def thread_time_panel(analysed: Analysed, names: "pd.Series[str]", wide: bool) -> ChartPanel:
    sums = segment_sums(analysed).groupby("region").sum()
    shown = sums.nlargest(_MOST_REGIONS, "thread_time_s")
    caption = "Summed over all threads of all teams."
    if len(sums) > len(shown):
        caption += f" This leaves out {counted(len(sums) - len(shown), 'smaller region')}."
    chart = StackedChart(
        "bars",
        "s",
        "Region",
        numbered_apart(map(_short_name, names[shown.index])),
        [
            Series(label, shown[key].tolist(), colour)
            for key, label, colour in _PARTS
            if shown[key].any()
        ],
        caption,
    )
    return ChartPanel("omp-thread-time", "Thread time by region", {(): [chart]}, wide=wide)


def usage_panel(usage: "pd.Series[float]", processes: int) -> ChartPanel:
    caption = "Elapsed time by the number of threads doing effective work"
    chart = StackedChart(
        "columns",
        "s",
        "Threads at work",
        [str(threads) for threads in usage.index],
        [Series("Elapsed time", usage.tolist(), BLUE)],
        caption + (", as the mean over ranks." if processes > 1 else "."),
    )
    return ChartPanel("omp-usage", "Team usage", {(): [chart]})

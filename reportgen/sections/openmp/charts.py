"""Where each region's thread time goes, and how many threads work at once."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.openmp.kinds import Kind
from reportgen.analysis.openmp.totals import segment_sums
from reportgen.model.operations import Op
from reportgen.sections.blocks import ChartPanel, Series, StackedChart
from reportgen.sections.colours import AMBER, BLUE, OPERATION_COLOURS, OTHER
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
    ("thread_overhead_s", "Overhead", OPERATION_COLOURS[Op.OPENMP]),
    ("thread_off_cpu_s", LABELS[Kind.OFF_CPU], OTHER),
)


def thread_time_panel(analysed: Analysed, names: "pd.Series[str]") -> ChartPanel:
    sums = segment_sums(analysed).groupby("region").sum()
    shown = sums.nlargest(_MOST_REGIONS, "thread_time_s")
    caption = "Summed over all threads of all teams."
    if len(sums) > len(shown):
        caption += f" The {counted(len(sums) - len(shown), 'smallest region')} are left out."
    chart = StackedChart(
        "bars",
        "s",
        "Region",
        numbered_apart(compact(name, _LONGEST_LABEL) for name in names[shown.index]),
        [
            Series(label, shown[key].tolist(), colour)
            for key, label, colour in _PARTS
            if shown[key].any()
        ],
        caption,
    )
    return ChartPanel("omp-thread-time", "Thread time by region", {(): [chart]})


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

"""Parallel regions, their segments, and where their threads lose time."""

import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.openmp.accounts import Accounts
from reportgen.analysis.openmp.kinds import LOSSES, Kind
from reportgen.analysis.openmp.totals import accounts, team_usage
from reportgen.analysis.prose import Name, Prose
from reportgen.sections.blocks import Absent, Block, Charts, Figure, Figures, Section, Text
from reportgen.sections.context import Context
from reportgen.sections.openmp.charts import thread_time_panel, usage_panel
from reportgen.sections.openmp.columns import LABELS, region_tables, segment_tables
from reportgen.units import counted, format_value, percent, seconds

_GUIDE = (
    "A loss is the time that a team's threads lose, divided by their number: what removing it "
    "could save on the wall clock. Potential gain is the sum of a region's losses, so start with "
    "the first row. A segment runs from the fork or a barrier to the end of the next barrier, and "
    "shows which loop of a region to look at."
)
# These are absent where there was none, and so need no mention.
_EXTRAS = (Kind.UNNAMED_SPIN, Kind.OTHER_RUNTIME, Kind.OFF_CPU)
_CAUSES = {
    Kind.LOCK: "waiting for locks",
    Kind.UNNAMED_SPIN: "spinning at barriers or locks",
    Kind.CREATION: "starting and joining teams",
    Kind.OTHER_RUNTIME: "the runtime's own work",
    Kind.OFF_CPU: "time off the CPU",
}
_NEGLIGIBLE = 0.05


def _opening(found: Accounts, regions: pd.DataFrame, sums: "pd.Series[float]") -> Prose:
    if not sums["thread_time_s"] > 0:
        return ("The parallel regions took no measurable time.",)
    used = sums["effective_s"] / sums["thread_time_s"]
    noun = "CPU time" if found.source == "samples" and pd.isna(sums["elapsed_s"]) else "time"
    start = (
        f"Inside parallel regions, threads do effective work for {percent(used)} of their {noun}."
    )
    losses = [kind for kind in LOSSES if sums[kind.column] > 0]
    if 1 - used < _NEGLIGIBLE or not losses:
        return (start,)
    cause = max(losses, key=lambda kind: sums[kind.column])
    words = _CAUSES.get(cause, LABELS[cause].lower())
    if len(regions) == 1 or found.source == "sums":
        return (f"{start} The largest loss is {words}.",)
    place = Name(regions["name"].iat[int(regions[cause.column].argmax())])
    return (f"{start} The largest loss is {words}, most of all in ", place, ".")


def _figures(analysed: Analysed, found: Accounts, sums: "pd.Series[float]") -> Figures:
    processes = max(len(found.times), analysed.run.rank_count)
    scope = ", per rank" if processes > 1 else ""

    def figure(label: str, value: float, whole: float, of: str) -> Figure:
        if pd.isna(value) or not whole > 0:
            return Figure(label, None)
        return Figure(label, seconds(value / processes), f"{percent(value / whole)} of {of}{scope}")

    elapsed, sizes = sums["elapsed_s"], found.team_sizes
    team = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else "".join(map(str, sizes))
    count = "" if pd.isna(sums["count"]) else counted(sums["count"], "region instance")
    return Figures(
        [
            Figure("Threads in a team", team or None, count),
            figure("In parallel regions", elapsed, found.times.sum(), "the run"),
            figure("Potential gain", sums["gain_s"], elapsed, "regions"),
            figure("Spinning", sums["spin_s"], elapsed, "regions"),
            figure("Overhead", sums["overhead_s"], elapsed, "regions"),
        ]
    )


def _table_note(analysed: Analysed, found: Accounts, regions: pd.DataFrame) -> str:
    missing = [LABELS[k].lower() for k in LOSSES if k not in found.recorded and k not in _EXTRAS]
    if regions["count"].isna().all():
        missing += ["count", "mean"]
    ranks = max(len(found.times), analysed.run.rank_count)
    notes = {
        f"Times and counts are summed over {format_value(ranks, 'count')} ranks.": ranks > 1,
        "A nested region counts as effective time of the one around it.": regions["level"].any(),
        f"Not recorded: {', '.join(missing)}.": missing,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def section(context: Context) -> Section | Absent | None:
    analysed, regions = context.analysed, context.table("omp_regions")
    found = accounts(analysed)
    if not found or regions.empty:
        return Absent("OpenMP regions", "eztrace -t openmp ./app, or perf record -g ./app")
    outer = regions[regions["level"] == 0]
    sums = outer.drop(columns="name").astype(float).sum(min_count=1)
    usage = team_usage(analysed)
    panels = [thread_time_panel(analysed, found.regions["name"], wide=usage is None)]
    if usage is not None:
        panels.append(usage_panel(usage, len(found.times)))
    blocks: list[Block] = [
        Text(_opening(found, outer, sums), "verdict"),
        _figures(analysed, found, sums),
        Charts(panels),
        *region_tables(regions, _table_note(analysed, found, regions)),
        *segment_tables(context.table("omp_segments")),
    ]
    if found.notes:
        blocks.append(Text((" ".join(found.notes),)))
    return Section("openmp", "OpenMP", _GUIDE, blocks)

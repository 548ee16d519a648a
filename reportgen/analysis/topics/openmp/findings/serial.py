"""Work that the main thread does alone while its team is idle."""

from collections.abc import Iterator
from typing import cast

import pandas as pd

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.openmp.findings.savings import (
    breakdown_for_rules,
    cells_in,
    cells_in_mpi,
    rank_qualifier,
    wall_clock_saving,
)
from reportgen.analysis.topics.openmp.time_breakdown import TimeBreakdown
from reportgen.analysis.topics.openmp.totals import process_times
from reportgen.analysis.topics.parallel import has_ranks
from reportgen.analysis.topics.parallel.own_code import Code, costliest_code
from reportgen.model.operations import WAITING_OPS
from reportgen.model.schema import NONE, StatedKey
from reportgen.units import percent, seconds

_SAMPLE = """\
// Before: one thread prepares what all will use
for (int i = 0; i < n; i++) a[i] = prepare(i);
// After: the whole team does
#pragma omp parallel for
for (int i = 0; i < n; i++) a[i] = prepare(i);"""


def _serial_work(analysis: RunAnalysis, found: TimeBreakdown) -> pd.DataFrame:
    """The cells of serial time that more threads could shorten."""
    if found.source == "sums":
        stated = analysis.run["stated"].to_pandas()
        stated = stated[(stated["region"] == "") & (stated["key"] == StatedKey.MPI)]
        in_mpi = stated.groupby("track")["value"].first()
        serial = process_times(analysis)["serial_s"]
        # Without a process's own MPI time, nothing is known to be work.
        in_mpi = in_mpi.reindex(serial.index).fillna(serial if analysis.has_mpi else 0)
        return pd.DataFrame({"self_s": (serial - in_mpi).clip(lower=0), "node": NONE}).reset_index()
    is_no_work = cells_in_mpi(analysis, found) | cells_in(analysis, found, *WAITING_OPS)
    return found.cells[(found.cells["segment"] == NONE) & ~is_no_work]


def _costliest_function(analysis: RunAnalysis, cells: pd.DataFrame) -> tuple[Code, float] | None:
    named = cells[cells["node"] != NONE]
    if named.empty:
        return None
    code, time = costliest_code(analysis, named["node"].to_numpy(), named["self_s"].to_numpy())
    return (code, time) if time >= 0.1 * cells["self_s"].sum() else None


def serial_fraction(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if not (found := breakdown_for_rules(analysis)):
        return
    # Where the ranks' calls were not recorded, their waiting would pass for serial work.
    if analysis.run.rank_count > 1 and found.source != "samples" and not has_ranks(analysis):
        return
    times, cells = process_times(analysis), _serial_work(analysis, found)
    work = cells.groupby("process")["self_s"].sum().reindex(times.index, fill_value=0)
    share = work / (work + times["parallel_s"])
    threshold = SERIAL_FRACTION.threshold(thresholds)
    saved = (work * (1 - 1 / times["team_size"])).where(share >= threshold, 0)
    if not (gain := wall_clock_saving(analysis, saved)):
        return
    process = cast(int, saved.idxmax())
    code, time = _costliest_function(analysis, cells[cells["process"] == process]) or (None, 0.0)
    part, size = share[process], times["team_size"][process]
    where: Prose = (" The largest part is in ", *code.in_words, ".") if code else ()
    most: Prose = ()
    if code and code.is_own:
        most = (", mostly in " if 2 * time > work[process] else ", longest in ", code.name)
        where = (*where[:-1], f", with {seconds(time)}.")
    by_region = Evidence("hotspots", "See the serial code", {"group": "region"})
    yield Finding(
        id=SERIAL_FRACTION.id,
        severity=severity_of(analysis, gain),
        title=(
            f"Serial code: one thread of {size:.0f} works alone for {percent(part)} of the time",
            *most,
        ),
        value=part,
        threshold=threshold,
        measured=(
            f"The main thread works {seconds(work[process])} outside parallel regions"
            f"{rank_qualifier(analysis, found, process)}, and the regions last "
            f"{seconds(times['parallel_s'][process])}.",
            " Time in MPI is left out." if analysis.has_mpi else "",
            *where,
            f" However many threads are added, this gets at most {1 / part:.1f} times as fast.",
        ),
        place=code.name if code else "outside parallel regions",
        next_step=(
            "Put the loops of the serial code into parallel regions, or overlap it with "
            "parallel work as a task.",
        ),
        evidence=by_region if code else Evidence("openmp", "See the team's usage"),
        gain_s=gain,
        assumption="if the whole team shared the serial work evenly",
        problem=(
            "Threads idle during serial code",
            *((", above all ", code.name) if code and code.is_own else ()),
        ),
        remedy=("running it in parallel",),
        gain_is_upper_bound=True,
        sample=_SAMPLE,
    )


SERIAL_FRACTION = RunRule(
    id="serial_fraction",
    default_threshold=0.2,
    looks_for="serial code",
    description=(
        "The main thread's work outside parallel regions is 20 % or more of that work plus the "
        "regions' time. MPI calls and waits are no work, so with several ranks their MPI calls "
        "must be recorded."
    ),
    check=serial_fraction,
)

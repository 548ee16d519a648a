"""Divides a run's elapsed time into parts that add up."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis import registry
from reportgen.analysis.core.activity import host_activity, sampled_activity
from reportgen.analysis.core.peer_threads import peer_groups
from reportgen.analysis.core.time_parts import WORK, Part, TimeParts, scale_to, values_by_thread
from reportgen.analysis.findings.finding import run_length_s
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.columns import Array
from reportgen.model.labels import mixed_threads_note
from reportgen.model.operations import Op
from reportgen.model.profile import TIME, sampled_space
from reportgen.units import format_count

# A thread with less of the busiest one's work is a helper, whose waits hold nobody up.
_MIN_WORKER_LOAD = 0.05
# Samples that fall unevenly make a slice look a little busier than its cores can be.
_CORE_TOLERANCE = 0.25
_NO_WORK = [Part.WAITING, Part.MPI]


@cached_per_run
def time_parts(analysis: RunAnalysis) -> TimeParts | None:
    """None where the recording does not tell what the time went to."""
    explaining = registry.results_explaining_time(analysis)
    given = (one.time_parts(analysis) for one in explaining or registry.present_results(analysis))
    if (parts := next(filter(None, given), None)) or explaining:
        return parts
    if (
        not analysis.measures_work
        or registry.measures_no_code(analysis)
        or mixed_threads_note(analysis.run)
    ):
        return None
    if (
        analysis.work.empty
        and analysis.primary
        and analysis.primary.sampled
        and not analysis.has_mpi
    ):
        # An off-CPU profile leaves out the work.
        return None
    if not (analysis.run.elapsed_s and analysis.seconds_per_unit):
        return _parts_without_clock(analysis)
    return _parts_of_ranks(analysis) if analysis.run.rank_count > 1 else _parts_of_threads(analysis)


def time_parts_table(analysis: RunAnalysis) -> pd.DataFrame:
    if not (parts := time_parts(analysis)):
        return pd.DataFrame()
    table = pd.DataFrame({"part": map(str, parts.shares), "share": parts.shares.values()})
    return table.assign(time_s=table["share"] * (divided_time_s(analysis) or np.nan))


def divided_time_s(analysis: RunAnalysis) -> float | None:
    """What the parts add up to. Without a clock, only a single thread's time is the run's."""
    parts = time_parts(analysis)
    if parts and not (parts.has_clock or analysis.seconds_per_unit):
        return None
    return analysis.run.elapsed_s or (len(analysis.threads) == 1 and run_length_s(analysis)) or None


def _without_helpers_waits(values: pd.DataFrame) -> "pd.Series[float]":
    work = values[[*WORK, Part.IO]].sum(axis=1)
    values = values.copy()
    values.loc[work < _MIN_WORKER_LOAD * work.max(), Part.WAITING] = 0
    return values.sum()


def _parts_without_clock(analysis: RunAnalysis) -> TimeParts | None:
    values = values_by_thread(analysis)
    subject = "the threads that work" if len(values) > 1 else ""
    parts = TimeParts.of(scale_to(_without_helpers_waits(values), 1), subject)
    return parts and replace(parts, has_clock=False)


def _gap_part(analysis: RunAnalysis) -> Part:
    """What a time is in which nothing was measured."""
    assert analysis.primary
    if analysis.measures(Op.IDLE) or (
        analysis.running_samples is not None and analysis.measures(Op.WAIT)
    ):
        return Part.WAITING
    # Cycles become seconds by the time between their samples, which holds the kernel's too.
    if analysis.primary.unit == "s" and (space := sampled_space(analysis.primary)):
        return Part.KERNEL_OR_OFF_CPU if space == "user" else Part.NOT_RECORDED
    return Part.OFF_CPU if analysis.counts_running(analysis.primary) else Part.NOT_RECORDED


def _parts_of_ranks(analysis: RunAnalysis) -> TimeParts | None:
    run, values = analysis.run, values_by_thread(analysis)
    assert run.elapsed_s
    assert analysis.seconds_per_unit
    main = values[values.index.isin(analysis.main_threads)]
    sums = (main if len(main) else values).sum() * analysis.seconds_per_unit
    covered = min(
        1,
        sums.sum()
        / (run.rank_count if run.is_pooled else len(main) or run.rank_count)
        / run.elapsed_s,
    )
    amounts = scale_to(sums, covered)
    amounts[_gap_part(analysis)] = amounts.get(_gap_part(analysis), 0) + 1 - covered
    return TimeParts.of(amounts, f"the mean of {format_count(run.rank_count, 'rank')}")


def _busy_threads(analysis: RunAnalysis, values: pd.DataFrame, *, has_spans: bool) -> Array:
    """Their mean number in each slice of the run, or in all of it."""
    if len(values) > 1:
        activity = host_activity(analysis) if has_spans else sampled_activity(analysis)
        if (
            activity
            and (busy := activity.series.get("working" if has_spans else "busy")) is not None
        ):
            return busy
    return np.array([values.to_numpy().sum()])


def _parts_of_threads(analysis: RunAnalysis) -> TimeParts | None:
    """Each slice goes to the threads that work in it. Peers that lack work are idle threads."""
    assert analysis.seconds_per_unit
    assert analysis.run.elapsed_s
    has_spans = analysis.primary == TIME and len(analysis.run["spans"]) > 0
    values = values_by_thread(analysis, without=() if has_spans else (Op.IDLE,))
    values *= analysis.seconds_per_unit / analysis.run.elapsed_s
    # A profile may have all threads as one, and sleeping ones then wait while another works.
    room = (1 - values.drop(columns=Part.WAITING).sum(axis=1)).clip(lower=0)
    values[Part.WAITING] = values[Part.WAITING].clip(upper=room)
    working = values.drop(columns=_NO_WORK) if has_spans else values
    busy = _busy_threads(analysis, working, has_spans=has_spans)
    peers = max(peer_groups(analysis), key=pd.Series.sum, default=())
    team = max(1, min(len(peers), math.ceil(busy.max() - _CORE_TOLERANCE)))
    work, standstill = float(busy.clip(max=team).mean()) / team, float((1 - busy).clip(0).mean())
    amounts = scale_to(working.sum() if has_spans else _without_helpers_waits(working), work)
    amounts[Part.IDLE_THREADS] = 1 - standstill - work
    if has_spans:
        # Helpers wait all the time, so only the busiest thread's waits explain a standstill.
        waits = values[_NO_WORK].iloc[int(working.sum(axis=1).argmax())]
        waited = min(standstill, float(waits.sum()))
        amounts |= scale_to(waits, waited) if waited else {}
        standstill -= waited
    amounts[_gap_part(analysis)] = amounts.get(_gap_part(analysis), 0) + standstill
    return TimeParts.of(amounts, f"the mean of {team} working threads" if team > 1 else "")

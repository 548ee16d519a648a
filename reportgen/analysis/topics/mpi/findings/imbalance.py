"""Ranks that wait because one of them has more to do."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.charges import charged_functions
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    index_of_max,
    index_of_min,
    severity_of,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.parallel.own_code import Code, code_at
from reportgen.analysis.topics.parallel.useful_time import UsefulTimes, useful_times
from reportgen.model.operations import MPI_OPS, WAITING_OPS, Op
from reportgen.model.schema import NS_PER_S
from reportgen.units import format_count, percent, seconds

# Ranks are even if their mean work is this much of the largest.
_MIN_EVEN_BALANCE = 0.95
# A function is serial if one rank has this much of it, and it explains this much of the excess.
_MIN_SERIAL_SHARE, _MIN_EXPLAINED_SHARE = 0.9, 0.5

_BALANCE_SAMPLE = """\
// Before: the same number of items on each rank, whatever they cost
first = n * rank / ranks;
// After: the same cost on each rank
first = lower_bound(cost_before, n, total_cost * rank / ranks);"""
_SERIAL_SAMPLE = """\
// Before: one rank computes while the others wait
if (rank == 0) prepare(all, n);
MPI_Bcast(all, n, MPI_DOUBLE, 0, comm);
// After: each rank computes its own part
prepare(all + first, count);
MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, all, counts, firsts, MPI_DOUBLE, comm);"""
_DISPATCH_SAMPLE = """\
// Before: one rank only hands out tasks
if (rank == 0) dispatch(); else work();
// After: every rank takes its next task from a shared counter
MPI_Fetch_and_op(&one, &task, MPI_INT, 0, 0, MPI_SUM, window);"""
_SHIFTING_SAMPLE = """\
// Before: every step waits for its slowest rank
MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
// After: the result is needed a step later, so the delays even out
MPI_Wait(&request, MPI_STATUS_IGNORE);
MPI_Iallreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request);"""


@dataclass(frozen=True)
class _Excess:
    """The function in which the busiest rank is furthest above the mean."""

    code: Code
    seconds: float
    is_serial: bool
    is_io: bool


def load_imbalance(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    useful = useful_times(analysis)
    if useful is None or analysis.run.rank_count < 2 or not np.isfinite(useful.max_s):
        return
    gain = useful.max_s - useful.mean_s
    by_id = {rule.id: rule.threshold(thresholds) for rule in (LOAD_IMBALANCE, SERIAL_FRACTION)}
    if gain >= max(min(by_id.values()) * useful.max_s, MIN_GAIN_SHARE * useful.window_s):
        for finding in _check_static_imbalance(analysis, useful, gain):
            if gain >= by_id[finding.id] * useful.max_s:
                yield replace(finding, threshold=by_id[finding.id])
    else:
        yield from _check_dynamic_imbalance(
            analysis, useful, gain, LOAD_IMBALANCE.threshold(thresholds)
        )


LOAD_IMBALANCE = RunRule(
    id="load_imbalance",
    default_threshold=0.1,
    looks_for="load imbalance across ranks",
    description=(
        "The mean rank works 10 % less than the busiest, which costs 5 % of the time between "
        "MPI_Init and MPI_Finalize. If the totals agree, it appears when ranks wait a further 10 "
        "% of that time at barriers and all-to-all collectives."
    ),
    check=load_imbalance,
)
SERIAL_FRACTION = RunRule(
    id="serial_fraction",
    default_threshold=0.1,
    looks_for="load imbalance across ranks",
    description=(
        "The mean rank works 10 % less than the busiest, and half of that imbalance is in a "
        "function that only one rank runs."
    ),
    check=load_imbalance,
)


def _check_static_imbalance(
    analysis: RunAnalysis, useful: UsefulTimes, gain: float
) -> Iterator[Finding]:
    loads = useful.by_process
    busiest = index_of_max(loads) if len(loads) else None
    rank = "the busiest rank" if busiest is None else analysis.tracks["label"].iat[busiest]
    excess = None if busiest is None else _largest_excess(analysis, busiest, len(loads))
    explains = excess is not None and excess.seconds >= _MIN_EXPLAINED_SHARE * gain
    if excess and explains and excess.is_io:
        # The rule for serial I/O has the better advice.
        return
    measured: Prose = (_describe_loads(analysis, useful, rank),)
    code = None
    if excess and excess.seconds >= 0.1 * gain:
        amount = seconds(excess.seconds)
        measured += (
            f" The busiest spends {amount} more than the mean in ",
            *excess.code.in_words,
            ".",
        )
        code = excess.code if excess.code.is_own else None
    finding = Finding(
        id=LOAD_IMBALANCE.id,
        severity=severity_of(analysis, gain),
        title=(
            f"Load imbalance: {rank} does {useful.max_s / useful.mean_s:.1f} times the mean work",
            *((", most of the excess in ", code.name) if code and explains else ()),
        ),
        value=gain / useful.max_s,
        threshold=LOAD_IMBALANCE.default_threshold,
        measured=measured,
        place=code.name if code else rank,
        next_step=("Divide the work by its cost, not by its count, so that ranks end together.",),
        evidence=Evidence("mpi", "Compare the ranks"),
        gain_s=gain,
        assumption="if every rank had the mean work",
        problem=(
            f"{'One rank' if busiest is None else rank.capitalize()} has more work than the others",
            *((", above all in ", code.name) if code else ()),
        ),
        remedy=("evening that out",),
        sample=_BALANCE_SAMPLE,
        explains_waiting=True,
    )
    if idle := _only_idle_rank(analysis, loads):
        finding = replace(
            finding,
            title=(f"Load imbalance: {idle} has little to do, while the others are even",),
            measured=measured[:1],
            place=idle,
            next_step=("If it only hands out work, give it a share too, or let it share a core.",),
            problem=(f"{idle.capitalize()} has little to do while the others work",),
            remedy=("giving it its share",),
            sample=_DISPATCH_SAMPLE,
        )
    elif excess and explains and excess.is_serial:
        name = excess.code.name
        finding = replace(
            finding,
            id=SERIAL_FRACTION.id,
            title=(f"Serial work: only {rank} runs ", name, " while the others wait"),
            place=name if code else f"{name} on {rank}",
            next_step=("Let every rank do a part of it, or overlap it with the others' work.",),
            gain_s=min(gain, excess.seconds),
            assumption="if all ranks shared it",
            problem=(
                f"Only {rank} runs ",
                name,
                " while the others wait",
            ),
            remedy=("sharing that work",),
            sample=_SERIAL_SAMPLE,
        )
    yield finding


def _only_idle_rank(analysis: RunAnalysis, loads: "pd.Series[float]") -> str | None:
    """The rank without which the others would be balanced."""
    if len(loads) < 3:
        return None
    idlest = index_of_min(loads)
    others = loads.drop(idlest)
    is_even = others.mean() >= _MIN_EVEN_BALANCE * others.max()
    return str(analysis.tracks["label"].iat[idlest]) if is_even else None


def _describe_loads(analysis: RunAnalysis, useful: UsefulTimes, rank: str) -> str:
    loads, about = useful.by_process, "an estimated " if useful.max_is_estimate else ""
    text = f"Outside MPI, {rank} works for {about}{seconds(useful.max_s)}"
    text += (
        f" and the mean of {format_count(analysis.run.rank_count, 'rank')} "
        f"is {seconds(useful.mean_s)}"
    )
    text += f": a load balance of {percent(useful.mean_s / useful.max_s)}."
    if len(loads) > 2:
        idlest = analysis.tracks["label"].iat[index_of_min(loads)]
        text += f" The least is {seconds(loads.min())}, on {idlest}."
        if near := int((loads >= useful.max_s - 0.1 * (useful.max_s - useful.mean_s)).sum()) - 1:
            text += f" Nearly as busy: {format_count(near, 'more rank')}."
    return text


def _largest_excess(analysis: RunAnalysis, busiest: int, ranks: int) -> _Excess | None:
    if analysis.primary is None or analysis.work.empty or not analysis.seconds_per_unit:
        return None
    tree, work = analysis.tree, analysis.tree.values[analysis.primary]
    node = work["node"].to_numpy()
    is_work = np.isin(tree.function, analysis.work["function"]) & ~tree.is_of(
        *WAITING_OPS, *MPI_OPS
    )
    work = work.assign(function=charged_functions(analysis)[node])[is_work[node]]
    of_busiest = work[analysis.tracks["process"].to_numpy()[work["track"]] == busiest]
    work = work.groupby(["track", "function"], as_index=False)[["self"]].sum()
    process = analysis.tracks["process"].to_numpy()[work["track"]]
    # A rank takes as long for a function as the thread that has most of it.
    each = work["self"].groupby([process, work["function"]]).max() * analysis.seconds_per_unit
    if busiest not in process:
        return None
    own, everyone = each.xs(busiest), each.groupby("function").sum()
    above = (own - everyone / ranks).dropna()
    function = index_of_max(above)
    inside = of_busiest[of_busiest["function"] == function]
    is_io = 2 * inside["self"][tree.is_of(Op.IO)[inside["node"]]].sum() > inside["self"].sum()
    code = code_at(analysis, function, inside["node"].to_numpy())
    alone = ranks > 2 and own[function] >= _MIN_SERIAL_SHARE * everyone[function]
    alone |= ranks == 2 and own[function] == everyone[function]
    return _Excess(code, float(above[function]), bool(alone), bool(is_io))


def _check_dynamic_imbalance(
    analysis: RunAnalysis, useful: UsefulTimes, lasting: float, threshold: float
) -> Iterator[Finding]:
    """Report imbalance where totals agree but each step has a different slowest rank."""
    if useful.window_ns is None:
        return
    from reportgen.analysis.topics.mpi.wait_causes import late_rank_code
    from reportgen.analysis.topics.mpi.waits import wait_events

    waits = wait_events(analysis)
    waits = waits[waits["kind"].isin(["wait_at_barrier", "wait_at_nxn"])]
    inside = (waits["start"] + waits["duration"]).clip(*useful.window_ns) - waits["start"].clip(
        *useful.window_ns
    )
    gain = float(inside.sum()) / NS_PER_S / len(useful.by_process)
    if gain - lasting < threshold * useful.window_s:
        return
    caused: pd.Series[float] = inside.groupby(waits["cause_rank"]).sum()
    rank = f"rank {caused.idxmax()}"
    balance = useful.mean_s / useful.max_s
    code = late_rank_code(analysis, waits[waits["cause_rank"] == caused.idxmax()])
    code = code if code and code.is_own else None
    yield Finding(
        id=LOAD_IMBALANCE.id,
        severity=severity_of(analysis, gain),
        title=("Shifting load imbalance: a different rank is the last at each collective",),
        value=gain / useful.window_s,
        threshold=threshold,
        measured=(
            f"Over the whole run the load balance is {percent(balance)}, yet a rank waits "
            f"{seconds(gain)} on average at barriers and all-to-all collectives. The largest part "
            f"of that, {percent(caused.max() / caused.sum())}, is for {rank}",
            *((", which is mostly in ", *code.in_words, " meanwhile.") if code else (".",)),
        ),
        place=code.name if code else rank,
        next_step=("Balance each phase on its own, or synchronise less often.",),
        evidence=Evidence("waits", "See who waits for whom"),
        gain_s=gain,
        assumption="if the ranks reached each collective together",
        problem=(
            "At each step the ranks wait for a different latecomer",
            *((", above all in ", code.name) if code else ()),
        ),
        remedy=("balancing the steps",),
        sample=_SHIFTING_SAMPLE,
    )

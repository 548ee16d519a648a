"""Findings on late senders, late receivers and costly collectives, with their advice."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Name, Prose, to_plain_text
from reportgen.analysis.findings.finding import (
    MIN_GAIN_SHARE,
    Evidence,
    Finding,
    index_of_max,
    severity_of,
)
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.collective_costs import collective_costs
from reportgen.analysis.topics.mpi.wait_causes import (
    describe_waiting_ranks,
    late_rank_code,
    own_delays,
    waits_after_startup,
)
from reportgen.analysis.topics.mpi.wait_states import located_waits, with_call_paths
from reportgen.analysis.topics.mpi.waits import has_traced_waits, span_nodes
from reportgen.analysis.topics.parallel.own_code import costliest_code
from reportgen.analysis.topics.parallel.useful_time import useful_times
from reportgen.model.schema import NONE, NS_PER_S, MeasureKind
from reportgen.units import format_count, percent, seconds

# A collective that is quicker than this costs mostly latency, not bandwidth.
_LATENCY_BOUND_S = 1e-3

# A rank is the culprit if it causes this many times its even share of the waiting, or most of it.
_CULPRIT_FACTOR, _DOMINANT_SHARE = 3, 0.6
_INFERRED = " The trace does not record which messages these calls await, so that is inferred."
_HOW_MEASURED = {
    "traced": "after the last rank has entered, so none of it is waiting for a late rank",
    "stated": "beyond the waiting that the profile states",
    "least": "even on the rank that spends least there; a trace would show how much is waiting",
}


@dataclass(frozen=True)
class LatePartnerAdvice:
    partner: str
    awaited: str
    next_step: str
    sample: str


LATE_PARTNERS = {
    MeasureKind.LATE_SENDER: LatePartnerAdvice(
        "sender",
        "messages that are not yet sent",
        "Send as soon as the data is ready and let the receiver do other work until it needs "
        "it. If the sender simply has more to do, move work away from it.",
        """\
/* Before: the neighbour waits while all cells are computed */
compute(interior); compute(border);
MPI_Send(border, n, MPI_DOUBLE, right, 0, comm);
MPI_Recv(halo, n, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
/* After: send first, and work while the message travels */
MPI_Irecv(halo, n, MPI_DOUBLE, left, 0, comm, &requests[0]);
compute(border);
MPI_Isend(border, n, MPI_DOUBLE, right, 0, comm, &requests[1]);
compute(interior);
MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);""",
    ),
    MeasureKind.LATE_RECEIVER: LatePartnerAdvice(
        "receiver",
        "receives that are not yet posted",
        "Post the receive before the work that precedes it, or send with MPI_Isend and "
        "complete it later. Large and synchronous sends block until their receive is posted.",
        """\
/* Before: the sender is blocked until this work is done */
compute(cells);
MPI_Recv(halo, n, MPI_DOUBLE, left, 0, comm, MPI_STATUS_IGNORE);
/* After: the receive is ready when the message comes */
MPI_Irecv(halo, n, MPI_DOUBLE, left, 0, comm, &request);
compute(cells);
MPI_Wait(&request, MPI_STATUS_IGNORE);""",
    ),
}

_BARRIER_ADVICE = (
    "Remove the barriers that only order messages or collectives: those order themselves.",
    """\
/* Before: the barrier adds nothing to the reduction */
MPI_Barrier(comm);
MPI_Allreduce(&local, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
/* After */
MPI_Allreduce(&local, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);""",
)
_LATENCY_ADVICE = (
    "Call it less often: combine several values in one call, or do it only every few steps.",
    """\
/* Before: each value pays the latency */
for (int i = 0; i < n; i++)
    MPI_Allreduce(&local[i], &sum[i], 1, MPI_DOUBLE, MPI_SUM, comm);
/* After: one call for all */
MPI_Allreduce(local, sum, n, MPI_DOUBLE, MPI_SUM, comm);""",
)
_BANDWIDTH_ADVICE = (
    "Move less data or involve fewer ranks, or start the non-blocking form and work meanwhile.",
    """\
/* Before: nothing is computed while the data travels */
MPI_Alltoall(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm);
compute(local);
/* After: independent work hides the transfer */
MPI_Ialltoall(out, n, MPI_DOUBLE, in, n, MPI_DOUBLE, comm, &request);
compute(local);
MPI_Wait(&request, MPI_STATUS_IGNORE);""",
)


def collective_advice(function: str, per_call_s: float | None) -> tuple[str, str]:
    """The next step and a code sample."""
    if function == "MPI_Barrier":
        return _BARRIER_ADVICE
    return (
        _LATENCY_ADVICE
        if per_call_s is not None and per_call_s < _LATENCY_BOUND_S
        else _BANDWIDTH_ADVICE
    )


class _CallPath(NamedTuple):
    in_words: Prose
    function: str
    share: float
    # The program's function that makes the call, or else the words.
    place: str


def _costliest_call_path(analysis: RunAnalysis, rows: pd.DataFrame, value: str) -> _CallPath:
    sums = rows.groupby("node")[value].sum()
    place = with_call_paths(analysis, pd.DataFrame({"node": [sums.idxmax()]})).iloc[0]
    words: Prose = (Name(place["function"]),)
    share, node = sums.max() / sums.sum(), index_of_max(sums)
    code = None if node == NONE else costliest_code(analysis, np.array([node]), np.ones(1))[0]
    if code and code.is_own:
        words += (" called from ", *code.in_words)
        return _CallPath(words, place["function"], share, code.name)
    words += () if pd.isna(place["caller"]) else (" called from ", Name(place["caller"]))
    return _CallPath(words, place["function"], share, to_plain_text(words))


def _is_worth_reporting(analysis: RunAnalysis, gain_s: float, window_s: float) -> bool:
    return gain_s >= MIN_GAIN_SHARE * (analysis.run.elapsed_s or window_s)


def _waits_of_kind(analysis: RunAnalysis, kind: str) -> pd.DataFrame:
    if not has_traced_waits(analysis):
        stated = located_waits(analysis)
        return stated[stated["kind"] == kind]
    waits = waits_after_startup(analysis)
    waits = waits[waits["kind"] == kind]
    node = span_nodes(analysis, waits["span"].to_numpy())
    return waits.assign(node=node, time_s=waits["duration"] / NS_PER_S)


def _find_late_rank(analysis: RunAnalysis, waits: pd.DataFrame) -> tuple[int | None, Prose]:
    if (waits["cause_rank"] == NONE).all():
        return None, (" The profile does not say which rank comes late.",)
    own = pd.Series(own_delays(analysis, waits)).groupby(waits["cause_rank"].to_numpy()).sum()
    rank, share = index_of_max(own), own.max() / (own.sum() or np.nan)
    if not share >= min(_DOMINANT_SHARE, _CULPRIT_FACTOR / analysis.run.rank_count):
        return None, (
            f" The delays start on {format_count((own > 0).sum(), 'rank')}; none stands out.",
        )
    words: Prose = (f" Rank {rank} is the origin of {percent(share)} of the delay",)
    if code := late_rank_code(analysis, waits[waits["cause_rank"] == rank]):
        words += (", and is mostly in ", *code.in_words, " meanwhile")
    return rank, (*words, ".")


def late_partner(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if analysis.run.rank_count < 2 or not (useful := useful_times(analysis)):
        return
    for rule in (LATE_SENDER, LATE_RECEIVER):
        kind = MeasureKind(rule.id)
        about = LATE_PARTNERS[kind]
        waits = _waits_of_kind(analysis, kind)
        # Threads of one rank wait side by side, so only the one that waits most counts.
        by_rank = waits.groupby(["rank", "track"])["time_s"].sum().groupby("rank").max()
        gain = float(by_rank.sum()) / analysis.run.rank_count
        share = gain / useful.window_s
        threshold = rule.threshold(thresholds)
        if share < threshold or not _is_worth_reporting(analysis, gain, useful.window_s):
            continue
        call, _, part, place = _costliest_call_path(analysis, waits, "time_s")
        culprit, blame = _find_late_rank(analysis, waits)
        where = (" in ", call[0]) if part > _DOMINANT_SHARE else ()
        whom = f"late {about.partner}s" + ("" if culprit is None else f", led by rank {culprit}")
        if culprit is not None and (waits["cause_rank"] == culprit).all():
            whom = f"a late {about.partner}, rank {culprit}"
        is_inferred = waits["time_s"][waits["inferred"]].sum() > waits["time_s"].sum() / 2
        yield Finding(
            id=rule.id,
            severity=severity_of(analysis, gain),
            title=(f"Ranks wait {percent(share)} of their time", *where, f" for {whom}"),
            value=share,
            threshold=threshold,
            measured=(
                f"{describe_waiting_ranks(by_rank)} {seconds(waits['time_s'].sum())} in all for "
                f"{about.awaited}, {percent(part)} of it in ",
                *call,
                ".",
                *blame,
                _INFERRED if is_inferred else "",
            ),
            place=place,
            next_step=(about.next_step,),
            evidence=Evidence("waits", "See who waits for whom"),
            gain_s=gain,
            assumption="if the waiting went into work that is shared evenly among the ranks",
            problem=(
                f"The ranks wait for late {about.partner}s",
                *where,
            ),
            remedy=("ending those waits",),
            sample=about.sample,
        )


LATE_SENDER = RunRule(
    id="late_sender",
    default_threshold=0.1,
    looks_for="late senders and receivers",
    description=(
        "The mean rank waits for messages that are not yet sent during 10 % of the time between "
        "MPI_Init and MPI_Finalize."
    ),
    check=late_partner,
)
LATE_RECEIVER = RunRule(
    id="late_receiver",
    default_threshold=0.1,
    looks_for="late senders and receivers",
    description=(
        "The mean rank waits in sends whose receive is not yet posted during 10 % of the time "
        "between MPI_Init and MPI_Finalize."
    ),
    check=late_partner,
)


def costly_collectives(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    if analysis.run.rank_count < 2 or not (useful := useful_times(analysis)):
        return
    costs = collective_costs(analysis)
    rows = costs.rows[costs.rows["own_s"] > 0]
    cost = min(float(rows["own_s"].sum()), useful.window_s)
    share, gain = cost / useful.window_s, cost / 2
    threshold = COSTLY_COLLECTIVES.threshold(thresholds)
    if share < threshold or not _is_worth_reporting(analysis, gain, useful.window_s):
        return
    call, function, part, place = _costliest_call_path(analysis, rows, "own_s")
    worst = rows.iloc[int(rows["own_s"].argmax())]
    per_call = worst["own_s"] / worst["calls"] if worst["calls"] > 0 else None
    each = ""
    if per_call is not None:
        each = (
            f": {format_count(max(1, round(worst['calls'])), 'call')} "
            f"per rank, {seconds(per_call)} each"
        )
    next_step, sample = collective_advice(function, per_call)
    yield Finding(
        id=COSTLY_COLLECTIVES.id,
        severity=severity_of(analysis, gain),
        title=(
            f"Collectives take {percent(share)} of the time",
            " on every rank" if costs.source == "least" else " even without waiting",
            ", led by ",
            Name(function),
        ),
        value=share,
        threshold=threshold,
        measured=(
            f"They take {seconds(cost)} per rank {_HOW_MEASURED[costs.source]}. "
            f"{percent(part)} of that is in ",
            *call,
            f"{each}.",
        ),
        place=place,
        next_step=(next_step,),
        evidence=Evidence("mpi", "See the MPI calls"),
        gain_s=gain,
        assumption="if the collectives cost half as much",
        problem=("Collectives hold up the ranks",),
        remedy=("halving their cost",),
        sample=sample,
    )


COSTLY_COLLECTIVES = RunRule(
    id="costly_collectives",
    default_threshold=0.15,
    looks_for="costly collectives",
    description=(
        "Apart from waiting for late ranks, collectives cost a rank 15 % of the time between "
        "MPI_Init and MPI_Finalize."
    ),
    check=costly_collectives,
)

"""Ranks that wait for a late partner, and collectives that cost much in themselves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.extremes import largest
from reportgen.analysis.findings.finding import SMALLEST_GAIN, Evidence, Finding, severity_of
from reportgen.analysis.findings.mpi.waiting_advice import LATE_PARTNERS, collective_advice
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.mpi.collective_costs import collective_costs
from reportgen.analysis.mpi.wait_causes import (
    doing_meanwhile,
    function_names,
    own_delays,
    waiting_ranks,
    waits_after_startup,
)
from reportgen.analysis.mpi.wait_sums import located_waits, with_places
from reportgen.analysis.mpi.waits import has_traced_waits, span_nodes
from reportgen.analysis.parallel.useful import useful_times
from reportgen.analysis.prose import Name, Prose, plain
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import counted, percent, seconds

LATE_SHARE = 0.1
COLLECTIVE_SHARE = 0.15
# A rank is the culprit if it causes this many times its even share of the waiting, or most of it.
_STANDS_OUT, _MOST = 3, 0.6
_INFERRED = " The trace does not record which messages these calls await, so that is inferred."
_HOW_MEASURED = {
    "traced": "after the last rank has entered, so none of it is waiting for a late rank",
    "stated": "beyond the waiting that the profile states",
    "least": "even on the rank that spends least there; a trace would show how much is waiting",
}


def _place(analysed: Analysed, rows: pd.DataFrame, value: str) -> tuple[Prose, str, float]:
    """The call path with the most of `value`: in words, its function, and its share."""
    sums = rows.groupby("node")[value].sum()
    place = with_places(analysed, pd.DataFrame({"node": [sums.idxmax()]})).iloc[0]
    caller = () if pd.isna(place["caller"]) else (" called from ", Name(place["caller"]))
    return (Name(place["function"]), *caller), place["function"], sums.max() / sums.sum()


def _worth_it(analysed: Analysed, gain_s: float, window_s: float) -> bool:
    return gain_s >= SMALLEST_GAIN * (analysed.run.elapsed_s or window_s)


def _waits_of_kind(analysed: Analysed, kind: str) -> pd.DataFrame:
    if not has_traced_waits(analysed):
        stated = located_waits(analysed)
        return stated[stated["kind"] == kind]
    waits = waits_after_startup(analysed)
    waits = waits[waits["kind"] == kind]
    node = span_nodes(analysed, waits["span"].to_numpy())
    return waits.assign(node=node, time_s=waits["duration"] / NS_PER_S)


def _culprit(analysed: Analysed, waits: pd.DataFrame) -> tuple[int | None, Prose]:
    if (waits["cause_rank"] == NONE).all():
        return None, (" The profile does not say which rank comes late.",)
    own = pd.Series(own_delays(analysed, waits)).groupby(waits["cause_rank"].to_numpy()).sum()
    rank, share = largest(own), own.max() / (own.sum() or np.nan)
    if not share >= min(_MOST, _STANDS_OUT / analysed.run.rank_count):
        return None, (f" The delays start on {counted((own > 0).sum(), 'rank')}; none stands out.",)
    words: Prose = (f" Rank {rank} is the origin of {percent(share)} of the delay",)
    meanwhile = doing_meanwhile(analysed, waits[waits["cause_rank"] == rank])["function"].to_numpy()
    if meanwhile[0] != NONE:
        words += (", and is mostly in ", Name(function_names(analysed, meanwhile)[0]), " meanwhile")
    return rank, (*words, ".")


def late_partner(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    if analysed.run.rank_count < 2 or not (useful := useful_times(analysed)):
        return
    for kind, about in LATE_PARTNERS.items():
        waits = _waits_of_kind(analysed, kind)
        # Threads of one rank wait side by side, so only the one that waits most counts.
        by_rank = waits.groupby(["rank", "track"])["time_s"].sum().groupby("rank").max()
        gain = float(by_rank.sum()) / analysed.run.rank_count
        share = gain / useful.window_s
        threshold = thresholds.of(str(kind), LATE_SHARE)
        if share < threshold or not _worth_it(analysed, gain, useful.window_s):
            continue
        place, _, part = _place(analysed, waits, "time_s")
        culprit, blame = _culprit(analysed, waits)
        where = (" in ", place[0]) if part > _MOST else ()
        whom = f"late {about.partner}s" + ("" if culprit is None else f", led by rank {culprit}")
        if culprit is not None and (waits["cause_rank"] == culprit).all():
            whom = f"a late {about.partner}, rank {culprit}"
        is_inferred = waits["time_s"][waits["inferred"]].sum() > waits["time_s"].sum() / 2
        yield Finding(
            id=str(kind),
            severity=severity_of(analysed, gain),
            title=(f"Ranks wait {percent(share)} of their time", *where, f" for {whom}"),
            value=share,
            threshold=threshold,
            measured=(
                f"{waiting_ranks(by_rank)} {seconds(waits['time_s'].sum())} in all for "
                f"{about.awaited}, {percent(part)} of it in ",
                *place,
                ".",
                *blame,
                _INFERRED if is_inferred else "",
            ),
            place=plain(place),
            next_step=(about.next_step,),
            evidence=Evidence("waits", "See who waits for whom"),
            gain_s=gain,
            assumption="if the waiting went into work that is shared evenly among the ranks",
            advice=(
                f"Ending the waits for late {about.partner}s would save about {seconds(gain)}.",
            ),
            sample=about.sample,
        )


def costly_collectives(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    if analysed.run.rank_count < 2 or not (useful := useful_times(analysed)):
        return
    costs = collective_costs(analysed)
    rows = costs.rows[costs.rows["own_s"] > 0]
    cost = min(float(rows["own_s"].sum()), useful.window_s)
    share, gain = cost / useful.window_s, cost / 2
    threshold = thresholds.of("costly_collectives", COLLECTIVE_SHARE)
    if share < threshold or not _worth_it(analysed, gain, useful.window_s):
        return
    place, function, part = _place(analysed, rows, "own_s")
    worst = rows.iloc[int(rows["own_s"].argmax())]
    per_call = worst["own_s"] / worst["calls"] if worst["calls"] > 0 else None
    each = ""
    if per_call is not None:
        each = (
            f": {counted(max(1, round(worst['calls'])), 'call')} per rank, {seconds(per_call)} each"
        )
    next_step, sample = collective_advice(function, per_call)
    yield Finding(
        id="costly_collectives",
        severity=severity_of(analysed, gain),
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
            *place,
            f"{each}.",
        ),
        place=plain(place),
        next_step=(next_step,),
        evidence=Evidence("mpi", "See the MPI calls"),
        gain_s=gain,
        assumption="if the collectives cost half as much",
        advice=(f"Halving the cost of the collectives would save about {seconds(gain)}.",),
        sample=sample,
    )

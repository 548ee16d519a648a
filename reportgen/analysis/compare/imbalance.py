"""Whether a parallel run slowed because one of its workers holds up the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.analysis.findings.finding import index_of_max
from reportgen.analysis.run_report import RunReport

# Of the slowdown, for lost balance to be named as its cause.
_MIN_EXPLAINED = 0.4
# A thread with less of the busiest one's work is a helper, and not one of a team.
_MIN_WORKER_SHARE = 0.02


class Balance(NamedTuple):
    # The mean work of the ranks or threads, as a share of the most.
    balance: float
    busiest: str
    is_of_ranks: bool


class Imbalance(NamedTuple):
    before: float
    after: float
    # Such as "rank 3".
    busiest: str
    is_of_ranks: bool


def measure_balances(report: RunReport) -> list[Balance]:
    """Among the ranks, and among the threads."""
    analysis, found = report.analysis, []
    ranks = report.tables.get("mpi_ranks")
    if ranks is not None and len(ranks := ranks.dropna(subset=["rank", "rank_time_s"])) > 1:
        work = (ranks["rank_time_s"] - ranks["mpi_time_s"].fillna(0)).to_numpy(float)
        if work.max() > 0:
            balance = report.summary["load_balance"] or work.mean() / work.max()
            found.append(Balance(balance, f"rank {ranks['rank'].iat[int(work.argmax())]}", True))
    if len(analysis.threads) > 1 and len(analysis.work):
        by_thread = analysis.work_by_track
        team = by_thread[by_thread >= _MIN_WORKER_SHARE * by_thread.max()]
        place = analysis.tracks["place"].to_numpy()[index_of_max(team)]
        found.append(Balance(team.mean() / team.max(), place, False))
    return found


def find_imbalance(
    runs: Sequence[Sequence[Balance]], split: int, change: float
) -> Imbalance | None:
    """`change` is that of the run's time, which must have grown."""
    for is_of_ranks in (True, False):
        found = [one for run in runs for one in run if one.is_of_ranks == is_of_ranks]
        if len(found) < len(runs) or not change > 0:
            continue
        before, after = (
            float(np.median([one.balance for one in side]))
            for side in (found[:split], found[split:])
        )
        if before / after - 1 >= _MIN_EXPLAINED * change:
            worst = min(found[split:], key=lambda one: abs(one.balance - after))
            return Imbalance(before, after, worst.busiest, is_of_ranks)
    return None

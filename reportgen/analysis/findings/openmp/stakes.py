"""Which rule answers for which loss, and what a loss is worth on the wall clock."""

import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.findings.finding import SMALLEST_GAIN
from reportgen.analysis.mpi.call_paths import unnamed_call_nodes
from reportgen.analysis.openmp.accounts import Accounts
from reportgen.analysis.openmp.kinds import Kind
from reportgen.analysis.openmp.totals import accounts, process_times, segment_sums
from reportgen.analysis.prose import Name, Prose
from reportgen.model.columns import Array, follow
from reportgen.model.operations import MPI_OPS, PGAS_OPS, Op
from reportgen.model.schema import NONE
from reportgen.units import counted, seconds

# Forking and joining a team takes some microseconds, and more with many threads.
_SHORT_S = 100e-6
_MANY_INSTANCES = 100
# Much time in forks and joins also means short regions, as with sleeping threads or in samples,
# which count no instances. In long regions it has another cause, such as too few cores.
_FORKING_SHARE, _LONG_S = 0.2, 1e-3
_FEWEST_SAMPLES = 100


def judged(analysed: Analysed) -> Accounts | None:
    """The accounts, if there is a team and enough data for a verdict."""
    found = accounts(analysed)
    if not found or max(found.team_sizes, default=1) < 2 or found.times.isna().all():
        return None
    if found.source == "samples" and 0 < len(analysed.run["samples"]) < _FEWEST_SAMPLES:
        return None
    return found


def cells_in(analysed: Analysed, found: Accounts, *ops: Op) -> Array:
    """True for the cells of these operation classes."""
    return follow(found.cells["node"].to_numpy(), analysed.tree.is_of(*ops), False)


def cells_in_mpi(analysed: Analysed, found: Accounts) -> Array:
    """True for the cells in MPI, UPC or SHMEM, also where the stack lacks the call."""
    unnamed = follow(found.cells["node"].to_numpy(), unnamed_call_nodes(analysed), False)
    result: Array = cells_in(analysed, found, *MPI_OPS, *PGAS_OPS) | unnamed
    return result


@shared
def time_outside_mpi(analysed: Analysed) -> "pd.Series[float]":
    """By process."""
    found = accounts(analysed)
    assert found
    cells = found.cells[cells_in_mpi(analysed, found)]
    inside = cells.groupby("process")["wall_s"].sum().reindex(found.times.index, fill_value=0)
    return (process_times(analysed)["time_s"] - inside).clip(lower=0)


def per_rank(analysed: Analysed, values: "pd.Series[float]") -> "pd.Series[float]":
    """Values by process, where one row may hold the sum of all ranks."""
    is_sum = analysed.run.is_pooled or NONE in values.index
    return values / (analysed.run.rank_count or 1) if is_sum else values


def wall_clock(analysed: Analysed, saved: "pd.Series[float]") -> float | None:
    """What the run gains if each process saves so much; None if that is not worth a finding.

    Ranks wait for the busiest one, so only what shortens that one counts.
    """
    busy = per_rank(analysed, time_outside_mpi(analysed))
    after = busy - per_rank(analysed, saved).reindex(busy.index).fillna(0)
    gain = float(busy.max() - after.clip(lower=0).max())
    length = analysed.run.elapsed_s or busy.max()
    return gain if gain > 0 and gain >= SMALLEST_GAIN * length else None


def work_by_thread(found: Accounts) -> "pd.Series[float]":
    """By process, segment and track."""
    cells = found.cells[found.cells["track"] != NONE]
    work = cells["self_s"] * (cells["kind"] == Kind.WORK)
    return work.groupby([cells[key] for key in ("process", "segment", "track")]).sum()


@shared
def stakes(analysed: Analysed) -> pd.DataFrame:
    """The segments' sums, with their losses divided into `fine`, `locked` and `uneven`."""
    found = accounts(analysed)
    assert found
    keys = ["process", "region"]
    rows = segment_sums(analysed).join(
        found.instances.set_index(keys)[["count", "team_size"]].rename(columns={"count": "forks"}),
        keys,
    )
    region = rows.groupby(keys)[["elapsed_s", "creation_s"]].transform("sum")
    mean = region["elapsed_s"] / rows["forks"]
    forks_much = region["creation_s"] > _FORKING_SHARE * region["elapsed_s"]
    is_fine = (mean < _SHORT_S) | (forks_much & ~(mean > _LONG_S))
    is_fine &= ~(rows["forks"] < _MANY_INSTANCES)

    lock, waits = rows["lock_s"].fillna(0), rows["imbalance_s"].fillna(0)
    # Threads that pass a lock one by one reach the next barrier one by one.
    locked = lock + waits.clip(upper=lock)
    uneven = lock + waits - locked
    if found.source == "samples":
        # A wait that has no name or no samples counts as far as uneven work explains it.
        most = work_by_thread(found).groupby(["process", "segment"]).max().rename("most")
        excess = rows.join(most, ["process", "segment"])["most"]
        excess -= rows["effective_s"] / rows["team_size"]
        unexplained = rows[["unnamed_spin_s", "off_cpu_s"]].sum(axis=1)
        uneven += unexplained.clip(upper=(excess - uneven - lock).clip(lower=0))
    fine = (rows["lost_s"].fillna(0) - locked) * is_fine
    rows = rows.assign(fine=fine, locked=locked, uneven=uneven * ~is_fine)
    # A nested team is only one of its outer team's threads.
    outer = rows[rows["level"] == 0].groupby("process")["team_size"].max()
    side_by_side = rows["process"].map(outer).fillna(1).where(rows["level"] > 0, 1)
    return rows.assign(weight=1 / side_by_side)


def at_stake(
    analysed: Analysed, rows: pd.DataFrame, column: str
) -> tuple[float, pd.DataFrame] | None:
    """The gain from these rows of `stakes`, and the rows of the worst process and region."""
    rows = rows.assign(stake=rows[column] * rows["weight"])
    if rows.empty or not (gain := wall_clock(analysed, rows.groupby("process")["stake"].sum())):
        return None
    in_region = rows.groupby(["process", "region"])["stake"].transform("sum")
    worst = rows.iloc[int(in_region.argmax())]
    same = (rows["process"] == worst["process"]) & (rows["region"] == worst["region"])
    return gain, rows[same].sort_values("stake", ascending=False)


def region_name(found: Accounts, rows: pd.DataFrame) -> Name:
    return Name(found.regions["name"].iat[rows["region"].iat[0]])


def on_rank(analysed: Analysed, found: Accounts, process: int) -> str:
    """Words to follow a number, where it is one process's of several."""
    if len(found.times) > 1:
        return f" on {analysed.tracks['label'].iat[process]}"
    return " over all ranks" if analysed.run.rank_count > 1 else ""


def other_regions(rows: pd.DataFrame, worst: pd.DataFrame, column: str) -> Prose:
    """A sentence on the rest of the worst process's rows, if there are any."""
    rest = rows[rows["process"] == worst["process"].iat[0]].drop(worst.index)
    if rest[column].sum() < 0.05 * worst[column].sum():
        return ()
    count = counted(rest["region"].nunique(), "more region")
    return (f" The same costs {seconds(rest[column].sum())} in {count}.",)

"""How ranks and threads spent their time, for the whole run and for each node."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reportgen.analysis.core.cpi import counts_by_process
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.parallel import RANK_SHARES, USAGE, has_ranks
from reportgen.model.operations import Op
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE, TrackKind

_OPENMP_SUMS = ("serial_s", "parallel_s", "imbalance_s", "effective_s", "idle_s", "overhead_s")
_SUMS = (
    *("time_s", "startup_s", *RANK_SHARES.values()),
    *("team_time_s", "main_time_s", "spinning_s", "teams", *_OPENMP_SUMS),
)


def _own_io_times(analysis: RunAnalysis) -> "pd.Series[float]":
    """By process: its main thread's time in reads and writes outside MPI, where samples show it."""
    if not analysis.run.sampled_functions.any():
        return pd.Series(np.empty(0))
    rows, main = analysis.tree.values[TIME], analysis.main_threads_by_process
    times = (rows["self"] * analysis.tree.is_of(Op.IO)[rows["node"]]).groupby(rows["track"]).sum()
    return times.reindex(main).set_axis(main.index)


@cached_per_run
def process_sums(analysis: RunAnalysis) -> pd.DataFrame:
    """By process: amounts that add up over processes."""
    tracks = analysis.tracks
    parts = [counts_by_process(analysis)]
    if has_ranks(analysis):
        from reportgen.analysis.topics.mpi.rank_times import rank_times

        times = rank_times(analysis).drop(columns="rank")
        communication = times[["point_to_point_s", "collective_s", "one_sided_s"]]
        io = times[["single_io_s", "collective_io_s"]].assign(own=_own_io_times(analysis))
        parts.append(
            times.assign(
                communication_s=communication.sum(axis=1, min_count=1),
                io_s=io.sum(axis=1, min_count=1),
            )
        )
    if analysis.has_openmp:
        from reportgen.analysis.topics.openmp.totals import process_times

        times = process_times(analysis)
        parts.append(
            times[list(_OPENMP_SUMS)].assign(
                main_time_s=times["time_s"],
                team_time_s=times["time_s"] * times["team_size"],
                spinning_s=times["spin_s"],
                teams=analysis.run.rank_count if analysis.run.is_pooled else 1,
            )
        )
    sums = pd.concat(parts, axis=1).reindex(columns=[*_SUMS, "cycles", "instructions"])
    threads = tracks.loc[analysis.threads]
    ranks = analysis.rank_processes["rank"].reindex(
        tracks.index[tracks["kind"] == TrackKind.PROCESS]
    )
    counts = {
        "threads": threads.groupby("process")["ident"].count(),
        "ranks": ranks.groupby(ranks.index).count(),
    }
    return pd.concat([sums, pd.DataFrame(counts)], axis=1).astype(float)


def _usage(sums: pd.DataFrame) -> pd.DataFrame:
    """The summary's figures for each row of sums. Seconds are means over processes."""
    whole = sums.where(sums > 0)
    columns = {key: sums[key] / whole["teams"] for key in ("serial_s", "parallel_s", "imbalance_s")}
    columns |= {
        "imbalance_share": sums["imbalance_s"] / whole["main_time_s"],
        "cpu_utilisation": (sums["serial_s"] + sums["effective_s"]) / whole["team_time_s"],
        "spinning_share": sums["spinning_s"] / whole["team_time_s"],
        "overhead_share": sums["overhead_s"] / whole["team_time_s"],
    }
    columns |= {key: sums[time] / whole["time_s"] for key, time in RANK_SHARES.items()}
    return pd.DataFrame(columns)[list(USAGE)]


def run_usage(analysis: RunAnalysis) -> dict[str, float]:
    sums = process_sums(analysis).sum(min_count=1).to_frame().T
    return {str(key): value for key, value in _usage(sums).iloc[0].items()}


def idle_share(usage: Mapping[str, float]) -> float:
    """Return the share of the threads' time that is not effective, spinning or overhead."""
    shares = [usage.get(key) for key in ("cpu_utilisation", "spinning_share", "overhead_share")]
    return max(0.0, 1 - sum(share for share in shares if pd.notna(share)))


def host_of(analysis: RunAnalysis, tracks: "pd.Index[int]") -> "pd.Index[int]":
    known = np.append(analysis.tracks["host"].to_numpy(), NONE)
    hosts: pd.Index[int] = pd.Index(known[tracks.to_numpy(np.int64)])
    return hosts


def nodes_table(analysis: RunAnalysis) -> pd.DataFrame:
    """A row for each node on which something was measured."""
    each = process_sums(analysis)
    sums = each.groupby(host_of(analysis, each.index)).sum(min_count=1)
    sums = sums.drop(index=NONE, errors="ignore")
    sums = sums[(sums["threads"] > 0) | (sums["ranks"] > 0)]
    about = {
        "node": analysis.tracks["label"][sums.index],
        **{key: sums[key].where(sums[key] > 0).astype("Int64") for key in ("ranks", "threads")},
        "time_s": (sums["time_s"] / sums["ranks"].where(sums["ranks"] > 0)).fillna(
            sums["main_time_s"] / sums["teams"]
        ),
    }
    counts = {
        "cycles": sums["cycles"],
        "instructions": sums["instructions"],
        "cpi": sums["cycles"] / sums["instructions"].where(sums["instructions"] > 0),
    }
    return pd.concat([pd.DataFrame(about), _usage(sums), pd.DataFrame(counts)], axis=1)

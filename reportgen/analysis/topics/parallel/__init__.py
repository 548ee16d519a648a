"""What MPI and OpenMP runs have in common: their efficiencies, and the usage of each node."""

import re

from reportgen.analysis.core.declarations import Topic
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, PGAS_OPS
from reportgen.model.profile import TIME
from reportgen.model.schema import NONE

_CATCH_ALL = r"(?i)(?:int )?main_*(?:\(.*\))?|OpenMP [\w ]+"
# POP calls an efficiency from here on acceptable.
ACCEPTABLE = 0.8
EFFICIENCIES = (
    "parallel_efficiency",
    "mpi_parallel_efficiency",
    "load_balance",
    "load_balance_in_node",
    "load_balance_across_nodes",
    "communication_efficiency",
    "serialisation_efficiency",
    "transfer_efficiency",
    "omp_parallel_efficiency",
    "omp_serialisation_efficiency",
    "omp_load_balance",
    "omp_scheduling_efficiency",
    "offload_efficiency",
)
# Shares of the ranks' time, by the column of rank times that each is taken from.
RANK_SHARES = {
    "mpi_share": "mpi_time_s",
    "wait_rate": "blocking_s",
    "communication_share": "communication_s",
    "point_to_point_share": "point_to_point_s",
    "collective_share": "collective_s",
    "one_sided_share": "one_sided_s",
    "get_share": "get_s",
    "put_share": "put_s",
    "sync_share": "sync_s",
    "io_share": "io_s",
}
USAGE = (
    "serial_s",
    "parallel_s",
    "imbalance_s",
    "imbalance_share",
    "cpu_utilisation",
    "spinning_share",
    "overhead_share",
    *RANK_SHARES,
)


def has_ranks(analysis: RunAnalysis) -> bool:
    """Whether ranks call MPI, UPC or SHMEM."""
    communicates = analysis.has_mpi or analysis.measures(*PGAS_OPS)
    return bool(communicates and analysis.run.rank_count)


def is_parallel(analysis: RunAnalysis) -> bool:
    return has_ranks(analysis) or analysis.has_openmp


def applies(analysis: RunAnalysis) -> bool:
    """MPI processes of unknown rank have no efficiency, but the verdict may have to say why."""
    return analysis.has_mpi or is_parallel(analysis)


def samples_miss_time(analysis: RunAnalysis) -> bool:
    """Whether the ranks' sampled CPU time is too little to stand for their elapsed time."""
    if not (analysis.has_mpi or has_ranks(analysis)):
        return False
    from reportgen.analysis.topics.parallel.sampled_ranks import sampled_ranks

    sampled = sampled_ranks(analysis)
    return sampled is not None and not sampled.covers_elapsed_time


def stands_for_untraced_code(analysis: RunAnalysis, function: int) -> bool:
    """HPC tools often trace no user functions, so that one region holds all of the program."""
    # A window or a choice of events may have left none of the calls.
    knows_calls = analysis.run.functions_of(*MPI_OPS, *OPENMP_OPS).any()
    if analysis.primary != TIME or not (knows_calls or is_parallel(analysis)):
        return False
    if analysis.run.sampled_functions[function]:
        return False
    is_root = (analysis.tree.parent[analysis.tree.function == function] == NONE).all()
    return bool(is_root or re.fullmatch(_CATCH_ALL, analysis.name_of(function)))


TOPIC = Topic(
    package=__name__,
    title="Parallel efficiency",
    applies=applies,
    summary_keys=(*EFFICIENCIES, "useful_s", *USAGE, "team_sizes"),
)

"""MPI: calls, traffic, wait states and the critical path."""

from reportgen.analysis.core.declarations import ComparedTable, Topic

TOPIC = Topic(
    package=__name__,
    title="MPI",
    applies=lambda analysis: analysis.has_mpi,
    excluded_from_work="MPI",
    compared_tables=(
        ComparedTable(
            "mpi_functions", "mpi_function", "MPI functions", ("name",), ("time_s", "calls")
        ),
        ComparedTable(
            "mpi_communicators", "mpi_communicator", "Communicators", ("name",), ("time_s",)
        ),
        ComparedTable(
            "mpi_ranks",
            "mpi_rank",
            "MPI ranks",
            ("rank",),
            ("mpi_time_s",),
            "rank {}",
            sums_ranks=False,
        ),
        ComparedTable(
            "messages", "message", "Messages", ("sender", "receiver"), ("bytes", "count"), "{} → {}"
        ),
        ComparedTable(
            "wait_states",
            "wait_state",
            "Wait states",
            ("kind", "function"),
            ("time_s",),
            "{} in {}",
        ),
        ComparedTable(
            "critical_path",
            "critical_path",
            "Critical path",
            ("function",),
            ("time_s",),
            sums_ranks=False,
        ),
    ),
)

"""OpenMP: regions, segments and where their threads lose time."""

from reportgen.analysis.core.declarations import ComparedTable, Topic

TOPIC = Topic(
    package=__name__,
    title="OpenMP",
    applies=lambda analysis: analysis.has_openmp,
    compared_tables=(
        ComparedTable(
            "omp_regions", "omp_region", "OpenMP regions", ("name",), ("elapsed_s", "imbalance_s")
        ),
        ComparedTable(
            "omp_segments",
            "omp_segment",
            "OpenMP segments",
            ("name", "region"),
            ("elapsed_s",),
            "{} in {}",
        ),
    ),
)

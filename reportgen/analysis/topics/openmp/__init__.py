"""OpenMP: regions, segments and where their threads lose time."""

from reportgen.analysis.core.declarations import ComparedTable, Topic
from reportgen.analysis.run_analysis import RunAnalysis


def applies(analysis: RunAnalysis) -> bool:
    return analysis.has_openmp


def sorted_team_sizes(analysis: RunAnalysis) -> list[int]:
    """Empty for a run without OpenMP, for which nothing more is imported."""
    if not applies(analysis):
        return []
    from reportgen.analysis.topics.openmp.totals import team_sizes

    return sorted(team_sizes(analysis))


TOPIC = Topic(
    package=__name__,
    title="OpenMP",
    applies=applies,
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

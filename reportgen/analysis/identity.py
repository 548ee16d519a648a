"""Which revision a run is of, and on how much hardware it ran."""

from reportgen.analysis.analysed import Analysed, shared
from reportgen.model.labels import REVISION, SIZE, parse_size
from reportgen.model.run import Run
from reportgen.model.schema import Stated
from reportgen.units import counted


def revision_of(run: Run) -> str | None:
    return run.labels.get(REVISION) or None


def other_labels(run: Run) -> dict[str, str]:
    return {key: value for key, value in run.labels.items() if key not in (REVISION, SIZE)}


def stated_size(run: Run) -> int | None:
    return parse_size(run.labels.get(SIZE, ""))


@shared
def size_of(analysed: Analysed) -> int | None:
    """The stated size, or else ranks times OpenMP team size. Other threads do not count."""
    cpus = round(analysed.run.stated_totals.get(Stated.CPUS, 0))
    return stated_size(analysed.run) or cpus or _counted_size(analysed)


def rank_count_of(run: Run) -> int:
    """The job's ranks, recorded or not. 0 without MPI."""
    return max(run.rank_count, run.world_size or 0) or parse_size(run.labels.get("ranks", "")) or 0


def layout_of(analysed: Analysed) -> tuple[int, int] | None:
    """Ranks, and threads for each. Runs of one size and different layouts are no repetitions."""
    size, ranks = size_of(analysed), rank_count_of(analysed.run) or 1
    return (ranks, size // ranks) if size and size % ranks == 0 else None


def describe_layout(layout: tuple[int, int]) -> str:
    return f"{counted(layout[0], 'rank')} × {counted(layout[1], 'thread')}"


def _counted_size(analysed: Analysed) -> int | None:
    ranks = max(analysed.run.rank_count, analysed.run.world_size or 0)
    if not analysed.has_openmp:
        return ranks or None
    from reportgen.analysis.openmp.totals import team_sizes

    teams = team_sizes(analysed)
    return max(ranks, 1) * max(teams) if teams else ranks or None

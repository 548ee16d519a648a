"""Which revision a run is of, and on how much hardware it ran."""

from reportgen.analysis.analysed import Analysed, shared
from reportgen.model.labels import REVISION, SIZE, parse_size
from reportgen.model.run import Run
from reportgen.model.schema import Stated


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


def _counted_size(analysed: Analysed) -> int | None:
    ranks = max(analysed.run.rank_count, analysed.run.world_size or 0)
    if not analysed.has_openmp:
        return ranks or None
    from reportgen.analysis.openmp.totals import team_sizes

    teams = team_sizes(analysed)
    return max(ranks, 1) * max(teams) if teams else ranks or None

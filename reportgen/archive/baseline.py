"""An archive as the baseline of a comparison. Importing this module loads nothing heavy."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.archive.layout import is_archive

if TYPE_CHECKING:
    from reportgen.model.run import Run

__all__ = ["LAST", "baseline_runs", "is_archive"]

LAST = 10


def baseline_runs(
    path: Path | str, candidates: Sequence[Run], *, branch: str | None = None, last: int = LAST
) -> tuple[list[Run], list[str]]:
    """The runs of the last builds that are comparable with the candidates and did not fail, and
    why a candidate that should have some has none.

    A candidate that is already archived is not its own baseline.
    """
    from reportgen.analysis.analysed import Analysed
    from reportgen.archive import choosing, store
    from reportgen.archive.history import all_series
    from reportgen.archive.kinds import groups_of, recording_of

    store.require_archive(Path(path))
    contents = store.read(Path(path))
    known, runs, problems = all_series(contents.entries), [], []
    for group in groups_of([Analysed(run) for run in candidates]):
        own = [candidates[position] for position in group.runs]
        series, builds = choosing.series_of_candidate(group, own[0], known), []
        if series:
            builds = choosing.baseline_builds(series, own[0], branch, last, recording_of(own))
            runs += choosing.load_builds(contents, builds, own[0], group.runs[0])
        if not builds and (problem := choosing.why_unmatched(group, own[0], series, known, branch)):
            problems.append(problem)
    return runs, problems

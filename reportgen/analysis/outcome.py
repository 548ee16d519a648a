"""Recorded programs that did not come to a good end."""

from collections.abc import Iterable

from reportgen.analysis.report import RunReport
from reportgen.model.labels import failures


def failures_in(runs: Iterable[RunReport]) -> list[tuple[str, str]]:
    """Each one's name, and the cause as a sentence."""
    return [(run.name, cause) for run in runs for cause in failures(run._details.analysed.run)]

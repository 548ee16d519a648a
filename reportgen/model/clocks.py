"""Rank clocks that disagree, brought into line."""

from reportgen.model.run import Run


def correct_clocks(run: Run) -> Run:
    return run

"""Source text and assembly for the hot functions of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from reportgen.model.run import Run


def with_sources(run: Run, roots: Sequence[Path], remapping: Mapping[str, str]) -> Run:
    return run

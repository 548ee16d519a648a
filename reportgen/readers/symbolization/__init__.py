"""Source text and assembly for the hot functions of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from reportgen.model.run import Run


def with_sources(run: Run, roots: Sequence[Path], remapping: Mapping[str, str]) -> Run:
    """Only files under the roots are read. Raises InputError for a root that is no folder."""
    # Not at the top: reports that only show stored text import this package too.
    from reportgen.readers.symbolization.embedding import embed_sources
    from reportgen.readers.symbolization.roots import SourceRoots

    return embed_sources(run, SourceRoots(roots, remapping))

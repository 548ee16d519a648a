"""The house style: what a report shows, and how it looks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds

Audience = Literal["brief", "full"]


@dataclass(frozen=True, eq=False)
class Style:
    """Made by `house_style`, and passed on to `analyse` or `compare`."""

    audience: Audience = "full"
    # The ids of the sections to show, in order. None is all of them.
    sections: tuple[str, ...] | None = None
    # A data: URL.
    logo: str | None = field(default=None, repr=False)
    # As #rrggbb.
    accent: str | None = None
    footer: str = ""
    # Clean HTML by section id.
    notes: Mapping[str, str] = field(default_factory=dict, repr=False)
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    templates: Path | None = None
    # The files behind it, which no output may overwrite.
    paths: tuple[Path, ...] = ()
    # What had to be left out of the notes: where, and why.
    problems: tuple[tuple[str, str], ...] = ()


DEFAULT_STYLE = Style()

"""The house style: what a report shows, and how it looks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Audience = Literal["brief", "full"]


@dataclass(frozen=True)
class Style:
    audience: Audience = "full"
    # The ids of the sections to show, in order. None is all of them.
    sections: tuple[str, ...] | None = None
    # A data: address.
    logo: str | None = field(default=None, repr=False)
    # As #rrggbb.
    accent: str | None = None
    footer: str = ""
    # Clean HTML by section id.
    notes: Mapping[str, str] = field(default_factory=dict, repr=False)
    templates: Path | None = None

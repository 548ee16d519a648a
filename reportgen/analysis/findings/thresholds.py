"""The user's thresholds for findings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from reportgen.units import percent


@dataclass(frozen=True)
class Thresholds:
    # By the id of a finding. None switches it off.
    given: Mapping[str, float | None] = field(default_factory=dict)

    def of(self, id: str, default: float) -> float:
        return self.given.get(id) or default

    def is_off(self, id: str) -> bool:
        return id in self.given and self.given[id] is None

    def in_words(self, ids: Iterable[str]) -> str:
        """What was set for these findings, or "" if nothing was."""
        own = {id: self.given[id] for id in ids if id in self.given}
        changed = [f"{id} from {percent(share)}" for id, share in own.items() if share]
        off = [id for id, share in own.items() if not share]
        parts = (("Own thresholds", changed), ("Switched off", off))
        return " ".join(f"{lead}: {', '.join(items)}." for lead, items in parts if items)


DEFAULT_THRESHOLDS = Thresholds()

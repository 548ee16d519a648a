"""The user's thresholds for findings, and the ids of the findings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from reportgen.analysis import registry
from reportgen.errors import InputError, did_you_mean
from reportgen.units import percent

RUN_FINDING_IDS = (
    *("dominant_hotspot", "dominant_kernel", "thread_imbalance", "tiny_calls"),
    *("unresolved_symbols", "broken_stacks"),
    *("load_imbalance", "serial_fraction", "late_sender", "late_receiver", "costly_collectives"),
    *("small_messages", "serial_io"),
    *("barrier_imbalance", "lock_contention", "fine_grained_regions"),
    *registry.FINDINGS,
)
STUDY_FINDING_IDS = (
    "scaling_limit",
    "scaling_region",
    "scaling_uneven",
    "scaling_slowdown",
    "scaling_superlinear",
    "scaling_noise",
)


@dataclass(frozen=True)
class Thresholds:
    # By the id of a finding. None switches it off.
    given: Mapping[str, float | None] = field(default_factory=dict)

    def of(self, id: str, usual: float) -> float:
        return self.given.get(id) or usual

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


def validate_thresholds(given: Mapping[str, float | None], more_ids: Iterable[str]) -> Thresholds:
    known = [*RUN_FINDING_IDS, *STUDY_FINDING_IDS, *more_ids]
    for id, share in given.items():
        if id not in known:
            hint = did_you_mean(id, known) or f" Choose from {', '.join(known)}."
            raise InputError(f"--finding {id}: there is no such finding.{hint}")
        if share is None:
            continue
        if type(share) not in (int, float) or not 0 < share < float("inf"):
            raise InputError(f"--finding {id}: give a threshold above 0, or switch it off")
        if id in STUDY_FINDING_IDS:
            from reportgen.analysis.scaling.thresholds import check_threshold

            check_threshold(id, share)
    return Thresholds(dict(given))

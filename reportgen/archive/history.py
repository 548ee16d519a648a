"""The entries as series of comparable runs, and the part of each that is a baseline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from reportgen.archive.entry import Entry, Kind, Point
from reportgen.archive.programs import SAME_PROGRAM, likeness
from reportgen.archive.steps import find_steps

MAIN_BRANCHES = ("main", "master", "trunk", "develop", "")
# A program drifts, so it is known by its newest runs.
_KNOWN_BY = 5
# A speed-up that has lasted this many builds is no luck.
_LASTING = 3


class Described(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def series(self) -> str | None: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def program(self) -> Mapping[str, float]: ...


class Build(NamedTuple):
    entry: Entry
    point: Point


@dataclass(eq=False)
class Series:
    """Runs of one kind and program, the oldest first."""

    label: str | None
    kind: Kind
    builds: list[Build] = field(default_factory=list)

    def likeness(self, other: Described) -> float:
        return max(likeness(one.point.program, other.program) for one in self.builds[-_KNOWN_BY:])

    @property
    def branches(self) -> dict[str, list[Build]]:
        found: dict[str, list[Build]] = {}
        for build in self.builds:
            found.setdefault(build.entry.branch, []).append(build)
        return found


def series_for(runs: Described, known: Iterable[Series]) -> Series | None:
    """A label decides by itself. Without one, it is the series whose program is most alike."""
    peers = [one for one in known if (one.label, one.kind) == (runs.series, runs.kind)]
    ranks = {one: (one.likeness(runs), one.builds[-1].point.name == runs.name) for one in peers}
    best = max(peers, key=ranks.__getitem__, default=None)
    return best if best and (runs.series or ranks[best][0] >= SAME_PROGRAM) else None


def all_series(entries: Iterable[Entry]) -> list[Series]:
    found: list[Series] = []
    for entry in sorted(entries, key=lambda entry: entry.order):
        for point in entry.points:
            # A build's points were told apart when it was added.
            free = (one for one in found if one.builds[-1].entry is not entry)
            if (series := series_for(point, free)) is None:
                found.append(series := Series(point.series, point.kind))
            series.builds.append(Build(entry, point))
    return found


def main_branch(branches: Sequence[str]) -> str:
    """One with a usual name, or else the one that is named most often."""
    usual = (name for name in MAIN_BRANCHES if name in branches)
    return next(usual, max(dict.fromkeys(branches), key=branches.count, default=""))


def since_accepted(builds: Sequence[Build]) -> list[Build]:
    """Those of a branch that count, from the newest accepted one on."""
    start = max((n for n, build in enumerate(builds) if build.entry.accepted), default=0)
    return [build for build in builds[start:] if build.entry.counts]


def newest(builds: Sequence[Build], last: int) -> list[Build]:
    """Each recording once: a copy under other labels would hide the noise."""
    distinct: dict[str, Build] = {}
    for build in reversed(builds):
        distinct.setdefault(build.point.recording, build)
    return list(distinct.values())[:last][::-1]


def since_speed_up(builds: Sequence[Build]) -> list[Build]:
    """Without the builds before a lasting gain, which would pass for noise and hide its loss."""
    times = [build.point.time.value for build in builds if build.point.time]
    if len(times) < len(builds) or len({build.point.per for build in builds}) > 1:
        return list(builds)
    gains = (s.at for s in find_steps(times) if s.after < s.before and s.end - s.at >= _LASTING)
    return list(builds[max(gains, default=0) :])

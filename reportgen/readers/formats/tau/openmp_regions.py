"""The paths of a profile without call paths, as far as OpenMP regions tell them.

Opari's constructs name their source lines, which put them inside their region. What a region's
total then lacks was spent in functions, and rows are in the order of first calls, so those that
follow the region are taken for its callees.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from reportgen.model.openmp_constructs import Construct, construct_of, source_lines
from reportgen.readers.formats.tau.profile import CallPath, Timer

_WRAPPER = re.compile(r"(.+) \[OpenMP\]")
_LOOPS = ("for enter/exit", "do enter/exit")


def _without_wrappers(flat: dict[str, Timer]) -> dict[str, Timer]:
    """One timer wraps all constructs of a kind. Its little time goes to them, by their calls."""
    timers = {name: replace(timer) for name, timer in flat.items()}
    for name, wrapper in flat.items():
        if found := _WRAPPER.fullmatch(name):
            kind = "(loop body)" if found[1] in _LOOPS else f"({found[1]})"
            wrapped = [timer for other, timer in timers.items() if kind in other]
            if calls := sum(timer.calls for timer in wrapped):
                del timers[name]
                for timer in wrapped:
                    timer.own += wrapper.own * timer.calls / calls
                    timer.total += wrapper.own * timer.calls / calls
    return timers


def _construct_paths(timers: dict[str, Timer]) -> dict[str, CallPath]:
    located = {name: lines for name in timers if (lines := source_lines(name))}
    forks = {at: name for name, at in located.items() if construct_of(name) == Construct.CREATION}
    regions = {
        at: (forks[at], name) if at in forks else (name,)
        for name, at in located.items()
        if construct_of(name) == Construct.REGION
    }
    paths: dict[str, CallPath] = {}
    latest: CallPath = ()
    for name, (file, first, last) in located.items():
        around = [at for at in regions if at[0] == file and at[1] <= first and last <= at[2]]
        # A construct in a function of its own lies outside the region's lines.
        latest = regions[max(around)] if around else latest
        paths[name] = latest[: latest.index(name) + 1] if name in latest else (*latest, name)
    return paths


def flat_paths(flat: dict[str, Timer], root: str | None) -> Iterator[tuple[CallPath, Timer]]:
    """Paths below the root, with the self time and calls of each."""
    timers = _without_wrappers(flat)
    paths = _construct_paths(timers)
    names = list(timers)
    rest = {name: timers[name].own for name in names if name not in paths and name != root}
    for region, path in paths.items():
        yield path, timers[region]
        if construct_of(region) != Construct.REGION:
            continue
        lacking = timers[region].total - sum(timers[n].own for n, p in paths.items() if region in p)
        position = names.index(region)
        for name in (*names[position:], *reversed(names[:position])):
            if (own := min(rest.get(name, 0), lacking)) > 0:
                rest[name] -= own
                lacking -= own
                yield (*path, name), _scale_timer(timers[name], own)
    for name, own in rest.items():
        if own or not timers[name].own:
            yield (name,), _scale_timer(timers[name], own)


def _scale_timer(timer: Timer, own: float) -> Timer:
    return replace(timer, own=own, calls=timer.calls * (own / timer.own if timer.own else 1))

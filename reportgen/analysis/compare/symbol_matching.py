"""Which functions of different runs are the same one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from reportgen.analysis.core.stable_names import module_stem, source_name, split_position
from reportgen.model.columns import Array

_MAX_PAIRS = 40_000


class Symbol(NamedTuple):
    name: str
    module: str = ""
    path: str = ""
    line: int | None = None


class _SymbolLocation(NamedTuple):
    """What tells namesakes apart within one build."""

    module: str
    path: str
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class SymbolMatch:
    """`numbers` holds for each run the entry of each of its symbols."""

    numbers: list[Array]
    # As the last run that has it spells it.
    symbols: list[Symbol]

    def gather_values(self, values: Sequence[Array]) -> Array:
        """Each run's values by symbol, as a row for each entry and a column for each run."""
        result = np.full((len(self.symbols), len(values)), np.nan)
        for run, (numbers, own) in enumerate(zip(self.numbers, values, strict=True)):
            known = ~np.isnan(own)
            sums = np.bincount(numbers[known], own[known], len(result))
            result[numbers[known], run] = sums[numbers[known]]
        return result


def match_symbols(runs: Sequence[Sequence[Symbol]], baselines: int) -> SymbolMatch:
    """The first `baselines` runs are of one build, and the others of another."""
    split = {symbol: _split_symbol(symbol) for symbol in set().union(*runs)}
    namesakes: dict[str, list[set[_SymbolLocation]]] = defaultdict(lambda: [set() for _ in runs])
    for number, symbols in enumerate(runs):
        for stem, place in map(split.__getitem__, symbols):
            namesakes[stem][number].add(place)
    slots = {stem: _assign_slots(places, baselines) for stem, places in namesakes.items()}
    entries: dict[object, int] = {}
    spelled: dict[int, Symbol] = {}
    numbers = []
    for number, symbols in enumerate(runs):
        keys = [(stem, slots[stem][number][place]) for stem, place in map(split.get, symbols)]  # type: ignore[misc]
        own = [entries.setdefault(key, len(entries)) for key in keys]
        spelled.update(zip(own, symbols, strict=True))
        numbers.append(np.array(own, np.int64))
    return SymbolMatch(
        numbers, [one._replace(name=source_name(one.name)) for one in spelled.values()]
    )


def _split_symbol(symbol: Symbol) -> tuple[str, _SymbolLocation]:
    name = source_name(symbol.name)
    stem, numbers = split_position(name)
    # A clone may start on another line than the function that it is a piece of.
    line = () if symbol.line is None or name != symbol.name else (symbol.line,)
    return stem, _SymbolLocation(module_stem(symbol.module), symbol.path, numbers or line)


def _assign_slots(
    runs: list[set[_SymbolLocation]], baselines: int
) -> list[dict[_SymbolLocation, object]]:
    """For each run, a key for each of the places of one name. Equal keys are one function."""
    if all(places == runs[0] for places in runs):
        return [{place: place for place in runs[0]}] * len(runs)
    old, new = (
        {place.module for places in side for place in places}
        for side in (runs[:baselines], runs[baselines:])
    )
    # The binary was renamed, or the function moved to another file.
    moved = (
        dict(zip(old - new, new - old, strict=True))
        if len(old - new) == len(new - old) == 1
        else {}
    )
    slots: list[dict[_SymbolLocation, object]] = [{} for _ in runs]
    for module in (old | new) - moved.keys():
        own = [sorted(p for p in run if moved.get(p.module, p.module) == module) for run in runs]
        if len({len(places) for places in own if places}) == 1:
            for slot, places in zip(slots, own, strict=True):
                slot.update({place: (module, order) for order, place in enumerate(places)})
            continue
        before, after = (sorted(set().union(*side)) for side in (own[:baselines], own[baselines:]))
        partner = _pair_locations(before, after)
        for number, (slot, places) in enumerate(zip(slots, own, strict=True)):
            for place in places:
                is_old = number < baselines
                slot[place] = ("old", place) if is_old else partner.get(place, ("new", place))
    return slots


def _pair_locations(
    before: list[_SymbolLocation], after: list[_SymbolLocation]
) -> dict[_SymbolLocation, object]:
    """Pairs by their order or, where one side has more, by the shift that explains most."""
    if len(before) == len(after):
        return {new: ("old", old) for old, new in zip(before, after, strict=True)}
    if len(before) * len(after) > _MAX_PAIRS:
        return {place: ("old", place) for place in set(before) & set(after)}
    partners: dict[_SymbolLocation, object] = {}
    while before and after:
        shifts = {(old, new): _location_shift(old, new) for old, new in product(before, after)}
        votes = Counter(shifts.values())
        best = min(votes, key=lambda shift: (-shift[0], -votes[shift], abs(shift[1]), shift))
        pairs = {new: old for (old, new), shift in shifts.items() if shift == best}
        pairs = {new: old for old, new in {old: new for new, old in pairs.items()}.items()}
        partners |= {new: ("old", old) for new, old in pairs.items()}
        before = [place for place in before if place not in pairs.values()]
        after = [place for place in after if place not in pairs]
    return partners


def _location_shift(old: _SymbolLocation, new: _SymbolLocation) -> tuple[int, int]:
    """How many folders their paths end in together, and how far the line has moved."""
    ends = zip(reversed(old.path.split("/")), reversed(new.path.split("/")), strict=False)
    shared = [a == b for a, b in ends] + [False]
    return shared.index(False), sum(new.numbers[:1]) - sum(old.numbers[:1])

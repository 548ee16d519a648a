"""The functions of the program itself that explain a change, joined with the diff.

A cause is the deepest function whose total, with all that it calls, explains a good part of the
change. Its callers are no further causes unless they add more than it does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.compare.function_costs import gather_flags
from reportgen.analysis.compare.joined_paths import JoinedPaths
from reportgen.analysis.compare.measurements import RunMeasurements
from reportgen.analysis.compare.significance import ratio_or_nan
from reportgen.analysis.compare.symbol_matching import SymbolMatch
from reportgen.analysis.compare.work import Work
from reportgen.analysis.core.ownership import is_nameless
from reportgen.model.code_changes import LinkedCommit
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.model.trees import depth_first, depths, outermost_nodes, subtree_sums

COLUMNS = ("name", "file", "line", "effect", "changed", "baseline", "candidate", "url", "commits")

# Of the change: what a function must explain to be a cause, and to be listed beside the causes.
_MIN_SHARE, _MIN_FURTHER_SHARE = 0.25, 0.1
_MAX_CAUSES, _MAX_CANDIDATES = 5, 48
# In an estimated tree, a function with more of its cost below another is called by that one.
_MIN_ESTIMATED_SHARE = 0.02
_MOSTLY = 0.5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Cause:
    name: str
    # The path in the repository, or else as it was recorded.
    file: str | None
    line: int | None
    # With all that it calls: its part in the change as a share of the baseline's time, and its
    # part in each side's time. Where the machine's speed differed, all are at the baseline's.
    effect: float
    baseline: float
    candidate: float
    # How often it ran on each side, where that was counted.
    calls: tuple[float, float] | None
    # The one through which most of the change came, where call stacks were recorded.
    caller: str | None
    # Whether the diff touches it. None without a diff.
    changed: bool | None
    # A unified diff without file headers, the commits that it comes from, and a link to the line.
    hunks: str
    commits: Sequence[LinkedCommit]
    url: str | None

    @property
    def place(self) -> str:
        """Such as "util.py:28", or ""."""
        name = (self.file or "").replace("\\", "/").rpartition("/")[2]
        return f"{name}:{self.line}" if name and self.line else name


def causes_table(causes: Sequence[Cause]) -> pd.DataFrame:
    rows = pd.DataFrame([vars(cause) for cause in causes], columns=list(COLUMNS))
    rows["commits"] = [" ".join(one.hash for one in cause.commits) or None for cause in causes]
    return rows.astype({"line": "Int64", "changed": "boolean", "effect": float})


class CauseFinder:
    """The first `split` runs are the baseline. Costs are divided by `slowdowns`, by run."""

    def __init__(
        self,
        runs: Sequence[RunMeasurements],
        split: int,
        matched: SymbolMatch,
        paths: JoinedPaths,
        work: Work,
        slowdowns: Array,
    ) -> None:
        self._runs, self._split, self._matched = runs, split, matched
        self._paths, self._work, self._count = paths, work, len(matched.symbols)
        self._is_estimated = any(run.functions.total is not None for run in runs)
        self._slowdowns = np.broadcast_to(slowdowns, (self._count, len(runs)))
        self._costs = self._means(paths.cost / self._slowdowns[paths.function])
        times = np.array([run.time for run in runs])
        scales = ratio_or_nan(
            (paths.cost / self._slowdowns[paths.function]).sum(0), paths.cost.sum(0)
        )
        times = times * np.nan_to_num(scales, nan=1)
        self._whole, after = map(float, self._means(times))
        self._change = after - self._whole

    def _means(self, values: Array) -> Array:
        """The baseline's and the candidate's, along a new first axis."""
        return np.array([side.mean(axis=-1) for side in np.hsplit(values, [self._split])])

    @cached_property
    def _walk(self) -> tuple[Array, Array]:
        return depth_first(self._paths.parent)

    def _below(self, nodes: Array) -> Array:
        """True for the nodes in the subtrees of these."""
        position, size = self._walk
        starts, ends = position[nodes], (position + size)[nodes]
        steps = [np.bincount(at, minlength=len(position) + 1) for at in (starts, ends)]
        result: Array = np.cumsum(steps[0] - steps[1])[position] > 0
        return result

    @cached_property
    def _is_own(self) -> Array:
        """Kernels count too. So does all work, in a recording with none of the program's code."""
        flags = [run.functions.is_own for run in self._runs]
        is_own = gather_flags(self._matched.numbers, flags, self._count)
        if not self._costs[:, self._below(is_own[self._paths.function])].any():
            is_own = ~self._work.is_passive
        result: Array = is_own | (self._work.is_kernel & ~self._work.is_passive)
        return result

    @cached_property
    def _label(self) -> Array:
        """Each node's function, with that around a comprehension or lambda in its place."""
        label, symbols = self._paths.function.copy(), self._matched.symbols
        nameless = [n for n in np.flatnonzero(self._is_own) if is_nameless(symbols[n].name)]
        is_named = self._is_own & ~np.isin(np.arange(self._count), nameless)
        sizes = self._paths.sum_by_function(self._subtree_costs.T, self._count).max(axis=1)
        weighty = (int(n) for n in nameless if sizes[n] >= _MIN_FURTHER_SHARE * abs(self._change))
        for function in sorted(weighty, key=lambda n: -sizes[n])[:_MAX_CANDIDATES]:
            nodes = self._paths.function == function
            if (around := self._function_around(function, nodes, is_named)) is not None:
                label[nodes] = around
        return label

    def _function_around(self, function: int, nodes: Array, is_named: Array) -> int | None:
        """The last one before it in its file, among its callers if possible. Else its caller."""
        paths, symbols = self._paths, self._matched.symbols
        nearest = paths.parent[nodes]
        while (goes_on := (nearest != NONE) & ~is_named[paths.function[nearest]]).any():
            nearest = np.where(goes_on, paths.parent[nearest], nearest)
        weights = self._subtree_costs[:, nodes].sum(axis=0)[nearest != NONE]
        callers = np.bincount(paths.function[nearest[nearest != NONE]], weights, self._count)
        own = symbols[function]
        if not own.line:
            return int(callers.argmax()) if callers.any() else None
        earlier = [
            (callers[n] > 0, line, int(n))
            for n in np.flatnonzero(is_named)
            if symbols[n].path == own.path and (line := symbols[n].line) and line <= own.line
        ]
        return max(earlier)[2] if earlier else None

    @cached_property
    def _subtree_costs(self) -> Array:
        return np.array([subtree_sums(self._paths.parent, side) for side in self._costs])

    @cached_property
    def _outermost(self) -> Array:
        return outermost_nodes(self._paths.parent, self._label, lambda: self._walk)

    @cached_property
    def _totals(self) -> Array:
        """For each side, the cost of each function with all that it calls."""
        if not self._is_estimated:
            costs = self._subtree_costs * self._outermost
            return np.array([np.bincount(self._label, side, self._count) for side in costs])
        # Estimated paths mix up the callers of shared functions, but the stated totals are exact.
        stated = [
            one.own if one.total is None else one.total for one in (r.functions for r in self._runs)
        ]
        values = np.nan_to_num(self._matched.gather_values(stated))
        totals = self._means(values * self._work.host_scale / self._slowdowns)
        is_part = self._label != self._paths.function
        for part, around in set(
            zip(self._paths.function[is_part], self._label[is_part], strict=True)
        ):
            # A closure may run long after the function that made it has returned.
            if totals[:, part].max() > totals[:, around].max():
                totals[:, around] += totals[:, part]
            totals[:, part] = 0
        return totals

    @cached_property
    def _added(self) -> Array:
        """What each function of the program adds in the direction of the whole change."""
        before, after = self._totals
        added: Array = (after - before) * np.sign(self._change) * self._is_own
        # Names that nothing ties together may be a rename, and then only the difference counts.
        born, gone = ((side == 0) & self._is_own for side in (before, after))
        own = np.bincount(self._paths.function, self._costs[1] - self._costs[0], self._count)
        grown, shrunk = (born, gone) if self._change > 0 else (gone, born)
        if gained := abs(own[grown].sum()):
            added[grown] *= max(0, 1 - abs(own[shrunk].sum()) / gained)
        return added

    def _choose(self) -> list[int]:
        nodes_of_own = self._below(self._is_own[self._paths.function])
        effects = (self._costs[1] - self._costs[0]) * np.sign(self._change)
        # The garbage collector, say, has no caller, and must not dilute the program's part.
        explained = float(np.clip(effects[nodes_of_own].sum(), 0, abs(self._change)))
        if explained < 2 * _MIN_FURTHER_SHARE * abs(self._change):
            return []
        explained *= 1 - _ROUNDING
        found = np.flatnonzero(self._added >= _MIN_FURTHER_SHARE * explained)
        depth = np.zeros(self._count)
        np.maximum.at(depth, self._label, depths(self._paths.parent))
        sizes = np.round(self._totals.max(axis=0) / self._whole, 9)
        found = found[np.lexsort((-depth[found], sizes[found]))][:_MAX_CANDIDATES]
        below = {int(n): self._below(self._label == n) for n in found}
        # What grew only by the noise of unchanged functions is no cause.
        certain = effects * self._work.has_changed[self._paths.function]
        if certain.sum() >= _MIN_SHARE * explained:
            least = _MIN_FURTHER_SHARE * explained / 2
            below = {n: nodes for n, nodes in below.items() if certain[nodes].sum() >= least}
        shares = self._shares_below(below)
        order = _deepest_first(shares)
        changed = [n for n in order if self._diffs.get(n, {}).get("changed")]
        chosen = self._explain(changed, below, shares, _MIN_SHARE * explained)
        others = self._explain(order, below, shares, _MIN_SHARE * explained)
        chosen += [n for n in others if n not in chosen and not _calls_any(n, chosen, shares)]
        for function in order:
            is_above = _calls_any(function, chosen, shares)
            if function not in chosen and not is_above:
                is_apart = not any(_calls_any(one, [function], shares) for one in chosen)
                chosen += [function] * (is_apart or function in changed)
        return sorted(chosen, key=lambda n: (n not in changed, -self._added[n]))[:_MAX_CAUSES]

    def _shares_below(self, below: dict[int, Array]) -> dict[int, dict[int, float]]:
        """For each function, the share of its cost that lies below each of the others."""
        # Beyond a function's own cost, an estimated tree may hang strangers below it.
        costs = self._costs if self._is_estimated else self._subtree_costs * self._outermost
        label = self._paths.function if self._is_estimated else self._label
        weights, shares = costs.sum(axis=0), {}
        for function in below:
            nodes = np.flatnonzero(label == function)
            own, above = weights[nodes] + _ROUNDING * self._whole, self._paths.parent[nodes]
            shares[function] = {
                other: float(own[inside[above] & (above != NONE)].sum() / own.sum())
                for other, inside in below.items()
                if other != function
            }
        return shares

    def _explain(
        self,
        order: Sequence[int],
        below: dict[int, Array],
        shares: dict[int, dict[int, float]],
        least: float,
    ) -> list[int]:
        """Those that add enough beyond the deeper ones that were chosen before them."""
        effects = (self._costs[1] - self._costs[0]) * np.sign(self._change)
        chosen: list[int] = []
        covered = np.zeros(len(effects), bool)
        for function in order:
            taken = effects[covered & below[function]].sum()
            if self._is_estimated:
                callees = [n for n in chosen if _calls_any(function, [n], shares)]
                taken = self._added[callees].sum()
            if self._added[function] - taken >= max(least, taken):
                chosen.append(function)
                covered |= below[function]
        return chosen

    @cached_property
    def _diffs(self) -> dict[int, Mapping[str, Any]]:
        sides = zip(self._runs[self._split :], self._matched.numbers[self._split :], strict=True)
        rows = [(n, row) for run, n in sides if run.changes for row in run.changes.functions]
        # Clones of one function may be several rows.
        rows.sort(key=lambda pair: bool(pair[1]["changed"]))
        return {int(numbers[row["function"]]): row for numbers, row in rows}

    def _place(self, function: int) -> tuple[str | None, int | None]:
        for run, numbers in zip(self._runs[::-1], self._matched.numbers[::-1], strict=True):
            places = run.functions.places
            for file, line in places[numbers[places.index] == function].to_numpy():
                return file, None if pd.isna(line) else int(line)
        return None, None

    def _caller(self, function: int) -> str | None:
        if self._is_estimated:
            return None
        nodes = (self._label == function) & self._outermost & (self._paths.parent != NONE)
        added = (self._subtree_costs[1] - self._subtree_costs[0])[nodes] * np.sign(self._change)
        through = np.bincount(self._label[self._paths.parent[nodes]], added, self._count)
        is_main = through.max() >= _MOSTLY * self._added[function]
        return self._matched.symbols[int(through.argmax())].name if is_main else None

    def _describe(self, function: int) -> Cause:
        commits, diff = self._runs[-1].changes, self._diffs.get(function, {})
        file, line = self._place(function)
        file, line = diff.get("file") or file, diff.get("line") or line
        before, after = map(float, self._totals[:, function])
        calls = float(self._work.calls_before[function]), float(self._work.calls_after[function])
        hashes = (diff.get("commits") or "").split()
        return Cause(
            self._matched.symbols[function].name,
            file,
            line,
            (after - before) / self._whole,
            before,
            after,
            calls if any(calls) else None,
            self._caller(function),
            bool(diff.get("changed")) if commits else None,
            diff.get("hunks") or "",
            [one for one in commits.commits if one.hash in hashes] if commits else [],
            commits.line_url(diff["file"], line) if commits and diff.get("file") else None,
        )

    def find(self) -> list[Cause]:
        """Those that the diff touches first, and then the weightiest first."""
        if not (self._whole > 0 and abs(self._change) > _ROUNDING * self._whole):
            return []
        return list(map(self._describe, self._choose()))


def _calls_any(function: int, others: Sequence[int], shares: dict[int, dict[int, float]]) -> bool:
    return any(shares[one].get(function, 0) > _MIN_ESTIMATED_SHARE for one in others)


def _deepest_first(shares: dict[int, dict[int, float]]) -> list[int]:
    """Of two that call each other, the deeper has more of its cost below the other."""
    left, order = list(shares), []
    while left:
        callees = [sum(max(0, shares[a][b] - shares[b][a]) for a in left if a != b) for b in left]
        order.append(left.pop(int(np.argmin(callees))))
    return order

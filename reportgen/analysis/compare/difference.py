"""The difference between baseline and candidate repetitions, on their joined call tree."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.compare.causes import Cause, CauseFinder
from reportgen.analysis.compare.entries import (
    FIGURE,
    RUN,
    figure_entries,
    table_entries,
    total_entries,
)
from reportgen.analysis.compare.estimates import MAX_MACHINE_FACTOR, Design
from reportgen.analysis.compare.gate import (
    IMPROVED,
    MACHINE,
    MIN_EFFECT_FRACTION,
    NEW,
    NOT_JUDGED,
    OTHER_RUNNER,
    REGRESSED,
    ROUNDING,
    UNCHANGED,
    EntryGroup,
    estimate_entries,
    judge_entries,
    overrule,
)
from reportgen.analysis.compare.imbalance import Imbalance, find_imbalance
from reportgen.analysis.compare.joined_paths import join_paths
from reportgen.analysis.compare.measurements import RunMeasurements, TimeMeasure
from reportgen.analysis.compare.renames import follow_renames
from reportgen.analysis.compare.significance import ratio_or_nan
from reportgen.analysis.compare.suites.entries import benchmark_entries, settle_benchmark_verdicts
from reportgen.analysis.compare.symbol_matching import Symbol, match_symbols
from reportgen.analysis.compare.work import Work
from reportgen.analysis.compare.work_verdicts import (
    judge_against_the_rest,
    mark_echoes,
    with_work_rows,
)
from reportgen.errors import InputError
from reportgen.model.columns import Array
from reportgen.model.profile import SAMPLES, TIME
from reportgen.model.schema import NONE
from reportgen.units import Unit

ComparisonRow = Mapping[Any, Any]

FUNCTION, PATH = "function", "call_path"
PATH_SEPARATOR = " › "
# Of the whole. A program has too many paths to name them all.
MIN_PATH_SHARE = 0.001
# The part of the threshold by which the run must have slowed for a detail to fail the gate, where
# nothing tells the noise.
_MIN_EFFECT_WITHOUT_REPETITIONS = 0.5
_MOSTLY = 0.5
# Fewer builds may all have met a quiet machine by chance.
MIN_BUILDS_FOR_RUNNERS = 6
# A run that lies further from its side's time would put its own troubles into the explanation.
_MAX_ATYPICAL_FACTOR = 1.3
# Of a creep. A run with more of it is not at the former level.
_MAX_CREPT_SHARE = 0.2
_KERNEL = "kernel"
# A column that leads from a row to its matched function, while the table is made.
_ENTRY = "entry"


@dataclass(frozen=True)
class OwnChange:
    """The part of a function's own code in the change of time, as a share of the baseline's."""

    # None for the time outside all recorded functions.
    name: str | None
    effect: float
    # The change of its sum over all threads, where its effect is mostly not due to that.
    work_change: float | None = None


class Difference:
    def __init__(
        self,
        baseline: Sequence[RunMeasurements],
        candidate: Sequence[RunMeasurements],
        measure: TimeMeasure | None,
        threshold: float,
        design: Design | None = None,
    ) -> None:
        self.measure, self.threshold, self.design = measure, threshold, design or Design()
        self._runs, self._split = [*baseline, *candidate], len(baseline)
        self.changes = candidate[-1].changes
        self._matched = follow_renames(
            match_symbols([run.symbols for run in self._runs], self._split),
            [run.functions.calls for run in self._runs],
            self.changes.renames if self.changes else (),
        )
        self.names = [symbol.name for symbol in self._matched.symbols]
        self.paths = join_paths(self._runs, self._matched)
        self.times = np.array([run.time for run in self._runs])
        self.before, self.after = self._typical_times()
        # Each path's own part of the two times. A run that was slow throughout counts no more.
        sides = zip(np.hsplit(self.times, [self._split]), (self.before, self.after), strict=True)
        self._weights = np.concatenate([_weigh_runs(*side) for side in sides])
        self.cost_before, self.cost_after = self._means(self.paths.cost * self._weights)
        self._path_effects = np.nan_to_num(
            ratio_or_nan(self.cost_after - self.cost_before, self.before)
        )
        self._effects = np.bincount(self.paths.function, self._path_effects, len(self.names))
        self.work = Work(
            self._runs,
            self._split,
            self._matched,
            self.paths.sum_by_function(self.paths.cost, len(self.names)),
            threshold,
            is_in_seconds=bool(measure and measure.unit == "s"),
        )

    def _typical_times(self) -> tuple[float, float]:
        if self.measure is None:
            return np.nan, np.nan
        times = next(total_entries(self._runs, self._split, self.measure, None))
        estimate = estimate_entries(times, self.design, self.threshold)
        return float(estimate.baseline[0]), float(estimate.candidate[0])

    def _means(self, values: Array) -> tuple[Array, Array]:
        return values[..., : self._split].mean(axis=-1), values[..., self._split :].mean(axis=-1)

    @property
    def change(self) -> float:
        return self.after / self.before - 1 if self.before else np.nan

    @property
    def knows_noise(self) -> bool:
        return len(self._runs) > 2

    @cached_property
    def table(self) -> pd.DataFrame:
        runs, split = self._runs, self._split
        time_s = self.before if self.measure and self.measure.unit == "s" else None
        groups = [
            *total_entries(runs, split, self.measure, time_s),
            *figure_entries(runs, split),
            *benchmark_entries([run.benchmarks for run in runs], split, self.threshold),
            *self._function_entries(),
            *self._path_entries(),
            *table_entries(runs, split, time_s),
        ]
        table = pd.DataFrame({"change": []})
        if groups:
            table = judge_entries(groups, self.threshold, self.design)
        has_benchmarks = any(len(run.benchmarks) for run in runs)
        if (
            self.measure is None
            and table["change"].isna().all()
            and not (groups and has_benchmarks)
        ):
            raise InputError("the baseline and the candidate have no measurement in common")
        functions = self._pop_entries(table)
        table["fails"] &= self._adds_time(table)
        judge_against_the_rest(table, functions, self.work, self.threshold)
        leading = table["scope"].isin({group.scope for group in groups if group.leads})
        table["fails"] &= leading | self._has_slowed()
        for scope in {group.scope for group in groups if group.gates}:
            table["fails"] &= ~_is_replacement(table, scope, self.threshold)
        self._doubt_the_machine(table)
        self._doubt_the_clock(table)
        if self.imbalance:
            mark_echoes(table, functions, self.work, self.threshold)
        table = settle_benchmark_verdicts(table, self.threshold)
        return with_work_rows(table, self.work, self.threshold)

    def _pop_entries(self, table: pd.DataFrame) -> "pd.Series[int]":
        """The matched function of each function's and kernel's row."""
        kernels = {self.names[n]: n for n in np.flatnonzero(self.work.is_kernel)}
        entries = table["name"].where(table["scope"] == _KERNEL).map(kernels).astype(float)
        if _ENTRY in table:
            entries = entries.fillna(table.pop(_ENTRY).astype(float))
        return entries.dropna().astype(int)

    @cached_property
    def is_due_to_machine(self) -> bool:
        """Whether nothing in the program explains the change, as far as the profile tells."""
        return abs(self.change) > 0 and self.work.is_due_to_machine(self.change)

    def _doubt_the_machine(self, table: pd.DataFrame) -> None:
        """The same work at another speed counts only beyond a noise that is known to apply."""
        history = self.design.history
        is_short = bool(history and len(history.builds) < MIN_BUILDS_FOR_RUNNERS)
        is_unknown = (is_short or not self.knows_noise) and 1 + self.change < MAX_MACHINE_FACTOR
        is_unknown |= self.design.runners_differ
        if is_unknown and self.work.counts and self.is_due_to_machine:
            reason = OTHER_RUNNER if self.design.runners_differ else MACHINE
            is_time = (table["scope"] == RUN) & (table["unit"] == self.measure_unit)
            rows = is_time & table["verdict"].isin([REGRESSED, IMPROVED])
            overrule(table, rows, UNCHANGED, reason)

    def _doubt_the_clock(self, table: pd.DataFrame) -> None:
        """A change of the elapsed time counts only beyond what its rounding can make up."""
        if error := max(run.time_error for run in self._runs):
            rows = (table["scope"] == RUN) & (table["name"] == "elapsed_s")
            rows &= table["difference"].abs() - error < self.threshold * table["baseline"]
            rows &= table["verdict"].isin([REGRESSED, IMPROVED])
            overrule(table, rows, UNCHANGED, ROUNDING)

    @property
    def measure_unit(self) -> Unit:
        return self.measure.unit if self.measure else "s"

    @cached_property
    def imbalance(self) -> Imbalance | None:
        """Set if the run slowed because one rank or thread now holds up the others."""
        if not (self.measure and self.measure.is_elapsed and self.change > self.threshold / 2):
            return None
        return find_imbalance([run.balances for run in self._runs], self._split, self.change)

    def withhold_verdicts(self, *, only_gains: bool) -> None:
        """For evidence on which the table's verdicts would mislead. The amounts stay."""
        rows = self.table["verdict"] == IMPROVED if only_gains else self.table.index
        overrule(self.table, rows, NOT_JUDGED, None)

    def _has_slowed(self) -> bool:
        """False where time only moved between functions, or between ranks."""
        least = self.threshold * (
            MIN_EFFECT_FRACTION if self.knows_noise else _MIN_EFFECT_WITHOUT_REPETITIONS
        )
        before, after = self._means(np.array([run.load for run in self._runs]))
        machine = 1 + self.work.machine_effect
        change = (1 + self.change) / machine - 1
        works_more = after > before * machine * (1 + least) and change > -least
        # One thread has no slack to hide work in, however long a busy machine made it wait.
        if not any(run.balances for run in self._runs) and not self.work.is_kernel.any():
            works_more |= self.work.effects[self.work.stands_out != 0].sum() > self.threshold
        return bool(change > least or works_more or self.measure is None)

    def _adds_time(self, table: pd.DataFrame) -> "pd.Series[bool]":
        """False for a wait that grew because something else is late, and for work in its shadow."""
        return ~(table["effect"] < MIN_EFFECT_FRACTION * self.threshold)

    def _function_entries(self) -> Iterator[EntryGroup]:
        leading = self.measure.metric if self.measure else None
        symbols = self._matched.symbols
        modules = _module_labels(symbols)
        for metric in self._runs[0].own:
            if not all(metric in run.own for run in self._runs):
                continue
            if metric == SAMPLES and self._has_other_sampling_rate():
                continue
            values = self._matched.gather_values([run.own[metric] for run in self._runs])
            ran = np.flatnonzero(~np.isnan(values).all(axis=1))
            before, after = np.hsplit(values[ran], [self._split])
            yield EntryGroup(
                FUNCTION,
                metric.name,
                metric.unit,
                [self.names[entry] for entry in ran],
                before,
                after,
                np.nansum(before) / self._split,
                gates=metric == leading,
                effect=self._effects[ran] if metric == leading and self.is_explained else None,
                columns={"module": modules[ran], _ENTRY: ran if metric == leading else np.nan},
            )

    def _has_other_sampling_rate(self) -> bool:
        """Whether the sides were sampled at different rates, which alone changes their counts."""
        weighted = (m for m in self._runs[0].own if m not in (SAMPLES, TIME))
        if not (metric := next((m for m in weighted if all(m in r.own for r in self._runs)), None)):
            return False
        sums = np.array([[np.nansum(run.own[m]) for run in self._runs] for m in (SAMPLES, metric)])
        before, after = self._means(ratio_or_nan(sums[0], sums[1]))
        return bool(abs(after - before) > self.threshold / 2 * before)

    @property
    def is_explained(self) -> bool:
        """Whether any of the time is attributed to functions."""
        return bool(self.paths.cost.any())

    @cached_property
    def owners(self) -> Array:
        """By matched function. The candidate's runs have the last word."""
        owners = np.full(len(self.names), "", object)
        for numbers, run in zip(self._matched.numbers, self._runs, strict=True):
            owners[numbers] = run.functions.owner
        return owners

    @property
    def has_estimated_paths(self) -> bool:
        """Whether the input holds only pairs of caller and callee, and no call stacks."""
        return any(run.functions.total is not None for run in self._runs)

    @property
    def samples_only_cpu_time(self) -> bool:
        metric = self.measure.metric if self.measure else None
        return bool(metric and metric.sampled and not self.work.is_passive.any())

    def _path_entries(self) -> Iterator[EntryGroup]:
        paths, metric = self.paths, self.measure.metric if self.measure else None
        if metric is None or (paths.parent == NONE).all() or self.has_estimated_paths:
            return
        before, after = self._means(np.nan_to_num(paths.own))
        nodes = np.flatnonzero(np.maximum(before, after) > MIN_PATH_SHARE * before.sum())
        yield EntryGroup(
            PATH,
            metric.name,
            metric.unit,
            [PATH_SEPARATOR.join(self.names[n] for n in paths.chain(int(node))) for node in nodes],
            paths.own[nodes, : self._split],
            paths.own[nodes, self._split :],
            float(before.sum()),
            effect=self._path_effects[nodes] if self.is_explained else None,
        )

    def rows(self, scope: str) -> pd.DataFrame:
        """Return the table's rows of the scope's first metric."""
        rows = self.table[self.table["scope"] == scope]
        return rows[rows["metric"] == rows["metric"].iat[0]] if len(rows) else rows

    @property
    def time_row(self) -> ComparisonRow | None:
        return self.rows(RUN).iloc[0].to_dict() if self.measure else None

    @property
    def is_scaled_to_one_speed(self) -> bool:
        """Whether causes are weighed at the baseline's speed, and need not add up to the change."""
        return self.work.has_other_speed or self.design.history is not None

    @cached_property
    def causes(self) -> list[Cause]:
        """The program's own functions that explain the change. None do if the machine does."""
        if not self.is_explained:
            return []
        if former := self._runs_of_former_level():
            return Difference(
                former, self._runs[self._split :], self.measure, self.threshold
            ).causes
        if not self._has_failing_detail and (self.is_due_to_machine or self._is_beside_the_point):
            return []
        by_weight = np.nan_to_num(ratio_or_nan(np.ones(len(self._runs)), self._weights), nan=np.inf)
        slowdowns = self.work.slowdowns if self.is_scaled_to_one_speed else by_weight
        runs = (self._runs, self._split, self._matched, self.paths)
        return CauseFinder(*runs, self.work, slowdowns).find()

    @property
    def _has_failing_detail(self) -> bool:
        return bool(self.table["fails"][~self.table["scope"].isin([RUN, FIGURE])].any())

    @property
    def _is_beside_the_point(self) -> bool:
        """Whether the time hardly moved, so that its causes would be taken for a figure's."""
        is_small = abs(self.change) < self.threshold / 2
        return is_small and bool((self.rows(FIGURE)["change"].abs() > self.threshold).any())

    def _runs_of_former_level(self) -> list[RunMeasurements]:
        """Those at the level that a creep has left. Later ones have a part of it already."""
        row, history = self.time_row, self.design.history
        if not (history and row and row["fails"] and isinstance(row["since"], str)):
            return []
        last = max(n for n, build in enumerate(history.builds) if build.title == row["since"])
        near = abs(self.times / self.before - 1) <= _MAX_CREPT_SHARE * self.change
        runs = [
            self._runs[n] for n, build in enumerate(self.design.builds) if build <= last and near[n]
        ]
        return runs if len(runs) < self._split else []

    def own_changes(self, most: int) -> list[OwnChange]:
        """The largest effects in either direction, the largest first."""
        if self.work.has_other_speed:
            effects = self.work.effects * self.work.has_changed
            largest = np.argsort(-abs(effects), kind="stable")[:most]
            return [OwnChange(self.names[n], effects[n]) for n in largest if effects[n]]
        largest = np.argsort(-abs(self._effects), kind="stable")[:most]
        found = [
            c for c in (*map(self._own_change, largest), self._outside) if abs(c.effect) > 1e-9
        ]
        return sorted(found, key=lambda one: -abs(one.effect))[:most]

    @property
    def largest_own_change(self) -> OwnChange | None:
        """The largest effect in the direction of the whole change."""
        if not (self.is_explained and abs(self.change) > 0) or self.is_due_to_machine:
            return None
        if self.work.has_other_speed:
            return next((one for one in self.own_changes(1) if one.effect * self.change > 0), None)
        weights = self._net_effects() * self.change
        function = int(np.argmax(weights))
        is_outside = self._outside.effect * self.change > weights[function]
        return self._outside if is_outside else self._own_change(function)

    def _net_effects(self) -> Array:
        """Return effects by function, less the time that new ones took over from removed ones."""
        before, after = (
            np.bincount(self.paths.function, cost, len(self.names))
            for cost in (self.cost_before, self.cost_after)
        )
        effects, groups = self._effects.copy(), (before == 0, after == 0)
        sums = [abs(effects[group].sum()) for group in groups]
        for group, total in zip(groups, sums, strict=True):
            effects[group] *= 1 - min(sums) / (total or 1)
        return effects

    @property
    def _outside(self) -> OwnChange:
        return OwnChange(None, self.change - self._effects.sum())

    def _own_change(self, function: int) -> OwnChange:
        nodes = self.paths.function == function
        work_before, work_after = self._means(np.nansum(self.paths.own[nodes], axis=0))
        work = ratio_or_nan(work_after - work_before, work_before)
        wall = ratio_or_nan(self._effects[function] * self.before, self.cost_before[nodes].sum())
        overlap_decides = ratio_or_nan(work, wall) < _MOSTLY
        name, effect = self.names[function], self._effects[function]
        return OwnChange(name, effect, float(work) if overlap_decides else None)


def _weigh_runs(times: Array, typical: float) -> Array:
    """Factors with which the mean of a side's runs has its typical time."""
    factors = np.nan_to_num(ratio_or_nan(np.full(len(times), typical), times), nan=1)
    is_typical = (factors < _MAX_ATYPICAL_FACTOR) & (factors > 1 / _MAX_ATYPICAL_FACTOR)
    return factors * is_typical / is_typical.mean() if is_typical.any() else factors


def _is_replacement(table: pd.DataFrame, scope: str, threshold: float) -> "pd.Series[bool]":
    """True for new entries that together cost no more than the removed ones, as after a rename."""
    rows = table[table["scope"] == scope]
    rows = rows[rows["metric"].isin(rows["metric"][rows["fails"]])]
    added = rows["candidate"][rows["baseline"].isna()].sum()
    removed = rows["baseline"][rows["candidate"].isna()].sum()
    is_new = (table["scope"] == scope) & (table["verdict"] == NEW)
    return is_new & bool(added <= removed * (1 + threshold))


def _module_labels(symbols: Sequence[Symbol]) -> Array:
    """Return each module, with the line where that alone tells two functions apart."""
    counts = Counter(symbol[:2] for symbol in symbols)
    labels = [
        f"{one.module}:{one.line}" if counts[one[:2]] > 1 and one.line else one.module or None
        for one in symbols
    ]
    return np.array(labels, object)

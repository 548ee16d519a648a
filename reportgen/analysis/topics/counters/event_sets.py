"""A run's counted and profiled event sets, with the formulas that each supports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.counters import stated_topdown
from reportgen.analysis.topics.counters.events import KnownEvent, known_events
from reportgen.analysis.topics.counters.formulas import Formula, FormulaResolver, evaluate
from reportgen.analysis.topics.counters.measures import MEASURES, RECIPES, SHARES, TOPDOWN
from reportgen.analysis.topics.counters.microarchitectures import (
    Microarchitecture,
    detect_microarchitecture,
)
from reportgen.model.columns import column
from reportgen.model.profile import SAMPLES, Metric
from reportgen.model.schema import NS_PER_S
from reportgen.model.schema.hardware import USER_AND_SYSTEM

# Performance cores stand for a hybrid processor unless they did less of the work than this.
_MIN_PERFORMANCE_CORE_SHARE = 0.1
_SUM_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class EventSet:
    """The events of one source and core type."""

    source: Literal["counts", "profile"]
    core_type: str
    # `key` and `value`. Counts also have `time`, `duration` and `place`, and a profile has `track`
    # and `node`.
    rows: pd.DataFrame
    totals: dict[str, float]
    chip: Microarchitecture
    # By the name in the input.
    events: dict[str, KnownEvent]

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """By measure, for those that have a value in the run."""
        recipes = dict(RECIPES)
        own = {name: f"stated_{name} / weight_{name}" for name in TOPDOWN}
        for name in TOPDOWN.keys() | self.chip.recipes.keys():
            texts = (part.get(name) for part in (own, RECIPES, self.chip.recipes))
            recipes[name] = " | ".join(filter(None, texts))
        resolve = FormulaResolver(recipes, self.totals, SHARES)
        found = {name: formula for name in MEASURES if (formula := resolve(name)) is not None}
        return {name: f for name, f in found.items() if np.isfinite(evaluate(f, self.totals))}

    @cached_property
    def values(self) -> dict[str, float]:
        return {name: float(evaluate(f, self.totals)) for name, f in self.formulas.items()}

    def evaluate_measures(self, sums: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
        """These measures for each row of a table of events. Those that it lacks are NaN."""
        sums = sums.reindex(columns=list(self.totals)).fillna(0)
        known = self.formulas
        values = {name: evaluate(known[name], sums) if name in known else np.nan for name in names}
        return pd.DataFrame(values, sums.index, dtype=float)


@cached_per_run
def processor_hints(analysis: RunAnalysis) -> tuple[str, str]:
    """The architecture, and all that may tell the chip, in lower case."""
    run = analysis.run
    facts = {row["key"]: row["value"].lower() for row in run["facts"].to_pylist()}
    names = [*run["counts"]["name"].unique().to_pylist(), *run["metrics"]["name"].to_pylist()]
    architecture = facts.get("Architecture", "")
    return architecture, " ".join([architecture, facts.get("Processor", ""), *names]).lower()


@cached_per_run
def is_multi_pass(analysis: RunAnalysis) -> bool:
    """Whether the files repeat a job with different events, rather than being its parts."""
    names = analysis.run["counts"].select(["track", "name", "derived"]).to_pandas()
    names = names[~names["derived"].eq(True)]
    return bool(names.groupby("track")["name"].agg(frozenset).nunique() > 1)


@cached_per_run
def count_rows(analysis: RunAnalysis) -> pd.DataFrame:
    """The table `counts`, with values that add up to the run's."""
    rows: pd.DataFrame = analysis.run["counts"].to_pandas()
    rows = rows.astype({"time": float, "duration": float, "place": object})
    rows["derived"] = rows["derived"].eq(True)
    if is_multi_pass(analysis):
        passes = (
            rows["track"].where(rows["value"].notna()).groupby(rows["name"]).transform("nunique")
        )
        is_amount = ~rows["derived"] | (rows["name"] == USER_AND_SYSTEM)
        rows["value"] /= passes.where(is_amount, 1)
    return rows


@cached_per_run
def counted_seconds(analysis: RunAnalysis) -> float | None:
    """How long events were counted, which in a merged run need not be its length."""
    stretches = count_rows(analysis).drop_duplicates(["track", "time", "duration"])
    lengths = stretches.groupby("track")["duration"].sum(min_count=1) / NS_PER_S
    length = lengths.mean() if is_multi_pass(analysis) else lengths.max()
    return float(length) if length > 0 else None


def _program_time(rows: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """The CPU time of the program. A clock of whole CPUs also runs while they are idle."""
    clocks = events[events["key"].isin(["task_clock_s", "cpu_clock_s"])]
    # Unasked, perf counts task-clock for a program and cpu-clock for CPUs.
    is_own = (clocks["key"] == "task_clock_s") & clocks["place"].isna()
    if len(clocks) and is_own.all():
        return clocks.assign(key="program_s")
    used = rows[rows["derived"] & (rows["name"] == USER_AND_SYSTEM)]
    return used.assign(key="program_s", core_type="")


def _split_by_core_type(
    analysis: RunAnalysis,
    source: Literal["counts", "profile"],
    rows: pd.DataFrame,
    events: dict[str, KnownEvent],
    seconds: float | None = None,
) -> list[EventSet]:
    """Return an event set for each core type, the one that represents the run first."""
    event_sets, work = [], []
    for core_type in sorted(
        set(rows["core_type"].unique()) - {""}, key=lambda t: (t != "cpu_core", t)
    ) or [""]:
        own = rows[rows["core_type"].isin(["", core_type])]
        totals = {str(k): float(v) for k, v in own.groupby("key")["value"].sum().items()}
        totals |= {"seconds": seconds} if seconds else {}
        named = {name: one for name, one in events.items() if one.core_type in ("", core_type)}
        codes = {event.key for event in named.values() if event.is_code}
        chip = detect_microarchitecture(totals, processor_hints(analysis)[1], codes)
        event_sets.append(EventSet(source, core_type, own, totals, chip, named))
        # perf scales a core type's counts up as if the program had never left it.
        cycles = own[own["key"] == "cycles"]
        running = cycles["running"].fillna(1) if "running" in cycles else 1
        work.append((cycles["value"] * running).sum() if len(cycles) else np.nan)
    if work[0] < _MIN_PERFORMANCE_CORE_SHARE * sum(work):
        event_sets.insert(0, event_sets.pop(int(np.argmax(work))))
    return event_sets


@cached_per_run
def counted_event_sets(analysis: RunAnalysis) -> list[EventSet]:
    if not len(analysis.run["counts"]):
        return []
    rows = count_rows(analysis).dropna(subset="value")
    counts = rows[~rows["derived"]]
    units = counts.drop_duplicates("name")[["name", "unit"]].fillna("")
    events = known_events(
        zip(units["name"], units["unit"], strict=True), processor_hints(analysis)[0]
    )
    meanings = pd.DataFrame(list(events.values()), list(events), KnownEvent._fields)
    counts = counts[counts["name"].isin(list(events))]
    own = {key: meanings[key].reindex(counts["name"]).to_numpy() for key in ("key", "core_type")}
    counts = counts.assign(
        value=counts["value"] * meanings["factor"].reindex(counts["name"]).to_numpy(float), **own
    )
    parts = [
        counts,
        _program_time(rows, counts),
        stated_topdown.shares_from_counts(rows[rows["derived"]], counts),
    ]
    rows = pd.concat(parts, ignore_index=True)
    return _split_by_core_type(analysis, "counts", rows, events, counted_seconds(analysis))


def event_metrics(analysis: RunAnalysis) -> list[Metric]:
    return [metric for metric in analysis.metrics if metric.unit == "count" and metric != SAMPLES]


@cached_per_run
def profiled_event_sets(analysis: RunAnalysis) -> list[EventSet]:
    metrics = event_metrics(analysis)
    events = known_events(((metric.name, "") for metric in metrics), processor_hints(analysis)[0])
    events = {name: event for name, event in events.items() if not event.key.endswith("_clock_s")}
    parts = [stated_topdown.shares_from_regions(analysis).assign(core_type="")]
    for metric in metrics:
        if event := events.get(metric.name):
            rows = analysis.tree.values[metric]
            rows = rows[["track", "node"]].assign(value=rows["self"] * event.factor)
            parts.append(rows.assign(key=event.key, core_type=event.core_type))
    if not (parts := [part for part in parts if len(part)]):
        return []
    event_sets = _split_by_core_type(
        analysis, "profile", pd.concat(parts, ignore_index=True), events
    )
    return [_with_base_of_memory(event_set) for event_set in event_sets]


def _with_base_of_memory(event_set: EventSet) -> EventSet:
    """Caliper states memory and core as shares of cycles, except on the newest chips."""
    if not {"stated_memory", "stated_core", "stated_backend"} <= event_set.totals.keys():
        return event_set
    share = event_set.values
    if (
        abs(share.get("memory", 0) + share.get("core", 0) - share.get("backend", 0))
        < _SUM_TOLERANCE
    ):
        return event_set
    return replace(
        event_set,
        chip=replace(event_set.chip, of_cycles=event_set.chip.of_cycles | {"memory", "core"}),
    )


def event_set_by_measure(event_sets: Sequence[EventSet]) -> dict[str, EventSet]:
    """Map each measure to the first event set that has it. One set gives all of top-down."""
    tree = max(
        event_sets, key=lambda event_set: len(TOPDOWN.keys() & event_set.values), default=None
    )
    ordered = sorted(event_sets, key=lambda event_set: "cpi" not in event_set.values)
    found = {name: event_set for event_set in reversed(ordered) for name in event_set.values}
    found = {name: event_set for name, event_set in found.items() if name not in TOPDOWN}
    return found | ({name: tree for name in tree.values if name in TOPDOWN} if tree else {})


@cached_per_run
def main_event_sets(analysis: RunAnalysis) -> list[EventSet]:
    """Return the main counted and profiled event sets. Counts are exact and come first."""
    return [*counted_event_sets(analysis)[:1], *profiled_event_sets(analysis)[:1]]


@cached_per_run
def run_values(analysis: RunAnalysis) -> dict[str, float]:
    return {
        name: event_set.values[name]
        for name, event_set in event_set_by_measure(main_event_sets(analysis)).items()
    }


def cpu_time_s(analysis: RunAnalysis) -> float | None:
    return next(
        (event_set.totals.get("program_s") for event_set in counted_event_sets(analysis)), None
    )


def lacks_periods(analysis: RunAnalysis) -> bool:
    """Whether each sample counts as one event."""
    weights = column(analysis.run["samples"], "weight")
    return bool(len(weights) and (weights == 1).all())


def cpi_is_from_sample_counts(analysis: RunAnalysis) -> bool:
    event_set = event_set_by_measure(main_event_sets(analysis)).get("cpi")
    return bool(event_set and event_set.source == "profile" and lacks_periods(analysis))

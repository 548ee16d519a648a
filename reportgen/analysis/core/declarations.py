"""How a topic, its compared tables and its gate metrics are declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

import pandas as pd

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.core.time_parts import TimeParts
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.run_analysis import RunAnalysis

Summary = Mapping[str, Any]


@dataclass(frozen=True)
class ComparedTable:
    table: str
    # Its name in the comparison table, and in a budget.
    scope: str
    title: str
    keys: tuple[str, ...]
    # The columns that are compared, the most telling one first.
    values: tuple[str, ...]
    # How a row is called, with its keys in their order.
    label: str = "{}"
    # Only a table that explains the run's time should fail the gate.
    gates: bool = False
    # False where rows are of different units, so that none is small beside another.
    are_parts: bool = True
    # False where a row's seconds are those of one rank, or on the wall.
    sums_ranks: bool = True
    select_rows: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame.copy


@dataclass(frozen=True)
class GateMetric:
    """A key of the summary whose regression fails a comparison."""

    # How a sentence calls it.
    label: str
    # False where it leads only if the runs measure no code.
    always: bool = True


@dataclass(frozen=True)
class Rating:
    """What the verdict says of a run's efficiency, before it names the costliest function."""

    sentence: str
    # None where the efficiency cannot be told. With a poor one, no function is named.
    is_good: bool | None


@dataclass(frozen=True, kw_only=True)
class TopicResults:
    """What a topic adds to a run that has it: `RESULTS` in the topic's module `results`."""

    # By name. Those without rows are left out of the report.
    tables: Callable[[RunAnalysis], Mapping[str, pd.DataFrame]]
    # The values of the topic's summary keys. A key that is left out is null.
    summary_metrics: Callable[[RunAnalysis], Summary] = lambda analysis: {}
    rules: tuple[RunRule, ...] = ()
    # Derived values over time, with the columns of the model's `counters`. A further column
    # `stacked` marks series that are parts of a whole.
    timeline_rows: Callable[[RunAnalysis], pd.DataFrame] | None = None
    # The first page's bar, in place of the one that follows from the threads' functions.
    time_parts: Callable[[RunAnalysis], TimeParts | None] = lambda analysis: None

    # The rest makes up the verdict.
    # Continues the sentence on the run's length, in place of the number of busy cores.
    load_clause: Callable[[RunAnalysis, Summary], str] = lambda analysis, summary: ""
    rating: Callable[[RunAnalysis, Summary], Rating | None] = lambda analysis, summary: None
    # It may become the headline, so its first sentence has at most two numbers.
    sentence: Callable[[RunAnalysis], Prose] = lambda analysis: ()
    # Whether `sentence` stands for those on the costliest function and on other topics.
    explains_time: Callable[[RunAnalysis], bool] = lambda analysis: False
    # Said where no rating, function, topic or finding explains the run's time.
    fallback_sentence: Callable[[RunAnalysis, Summary], Prose] = lambda analysis, summary: ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Topic:
    """A kind of data that only some runs have: `TOPIC` in a package under `analysis/topics`.

    Every build imports this declaration, so all that is costly to import belongs in `results`.
    """

    # The `__name__` of the topic's package.
    package: str
    title: str
    applies: Callable[[RunAnalysis], bool]
    # Every run's summary has these keys.
    summary_keys: tuple[str, ...] = ()
    compared_tables: tuple[ComparedTable, ...] = ()
    # By summary key.
    gate_metrics: Mapping[str, GateMetric] = field(default_factory=dict)
    # For a run that measures no code and whose length says nothing of its speed, the gate metric
    # that does. Such a run gets no general rules and no sentence on functions.
    speed_metric: Callable[[RunAnalysis], str | None] = lambda analysis: None
    # What a sentence calls the topic's operations, if `RunAnalysis.work` leaves them out.
    excluded_from_work: str | None = None

    @cached_property
    def results(self) -> TopicResults:
        """Imported on first use, since importing all topics would slow every build."""
        results: TopicResults = import_module(f"{self.package}.results").RESULTS
        return results

    def has_rule(self, id: str) -> bool:
        return any(rule.id == id for rule in self.results.rules)

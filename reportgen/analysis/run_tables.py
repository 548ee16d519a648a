"""A run's tables, built when an output first asks for them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from reportgen.analysis import registry
from reportgen.analysis.core import activity, hotspots, input_tables
from reportgen.analysis.core.elapsed_time import time_parts_table
from reportgen.analysis.run_analysis import RunAnalysis

_MakeTable = Callable[[RunAnalysis], pd.DataFrame]
_TABLES: dict[str, _MakeTable] = {
    "time_parts": time_parts_table,
    "functions": hotspots.functions_table,
    "modules": hotspots.modules_table,
    "operations": hotspots.operations_table,
    "lines": hotspots.lines_table,
    "threads": activity.threads_table,
    "counters": input_tables.counters_table,
    "figures": input_tables.user_metrics_table,
    "facts": input_tables.facts_table,
    "files": input_tables.files_table,
}


class RunTables(Mapping[str, pd.DataFrame]):
    """A table without rows is left out: what was not recorded is absent."""

    def __init__(self, analysis: RunAnalysis) -> None:
        self._analysis = analysis
        self._built: dict[str, pd.DataFrame] = {}
        self._of_topics: list[str] | None = None
        # These come last, and are there even without rows.
        self._given: dict[str, pd.DataFrame] = {}

    def _topic_names(self) -> list[str]:
        if self._of_topics is None:
            tables = registry.tables(self._analysis)
            self._built |= {name: rows.reset_index(drop=True) for name, rows in tables.items()}
            self._of_topics = list(tables)
        return self._of_topics

    def _find(self, name: str) -> pd.DataFrame | None:
        if name in self._given:
            return self._given[name]
        if name not in _TABLES:
            self._topic_names()
        elif name not in self._built:
            self._built[name] = _TABLES[name](self._analysis).reset_index(drop=True)
        rows = self._built.get(name)
        return rows if rows is not None and len(rows) else None

    def __getitem__(self, name: str) -> pd.DataFrame:
        if (rows := self._find(name)) is None:
            raise KeyError(name)
        return rows

    # Those of Mapping would take a KeyError in an analysis for an absent table.
    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._find(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return default if (rows := self._find(name)) is None else rows

    def __iter__(self) -> Iterator[str]:
        own = [name for name in _TABLES if name in self]
        return iter(
            dict.fromkeys([*own, *filter(self.__contains__, self._topic_names()), *self._given])
        )

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def with_tables(self, tables: Mapping[str, pd.DataFrame]) -> "RunTables":
        other = RunTables(self._analysis)
        other._built, other._of_topics = self._built, self._of_topics
        other._given = {**self._given, **tables}
        return other

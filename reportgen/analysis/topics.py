"""Kinds of data that only some runs have. Their code is imported for those runs alone.

A topic's package has `KEYS`, its keys of the summary; `FINDINGS`, the ids of its findings;
`COMPARED`, its tables in comparisons and budgets; and `applies(analysed)`. It may have `LEADING`,
the keys that can fail a comparison, and `measure(analysed)`, one that stands for elapsed time.

Its module `results` has `tables(analysed)`, `figures(analysed)`, `RULES`, and perhaps
`timeline_rows(analysed)`, a `sentence(analysed)` for the verdict, and `REPLACES_COST(analysed)` if
that says all there is. With `explains_time(analysed)`, the sentence stands for those on functions
and on other topics.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from reportgen.analysis import counters, display, gpu, kernels, memory, ranks, source
from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.keyed_table import Leading
from reportgen.analysis.prose import Prose

_TOPICS = (kernels, gpu, display, counters, memory, source, ranks)
FINDINGS = tuple(id for topic in _TOPICS for id in topic.FINDINGS)
COMPARED = tuple(table for topic in _TOPICS for table in topic.COMPARED)
LEADING: dict[str, Leading] = {
    key: one for topic in _TOPICS for key, one in getattr(topic, "LEADING", {}).items()
}


@shared
def present(analysed: Analysed) -> list[ModuleType]:
    """The `results` of the topics that a run has."""
    return [import_module(f"{one.__name__}.results") for one in _TOPICS if one.applies(analysed)]


def tables(analysed: Analysed) -> dict[str, pd.DataFrame]:
    return {
        name: table for one in present(analysed) for name, table in one.tables(analysed).items()
    }


def figures(analysed: Analysed) -> dict[str, Any]:
    """Every run has all keys."""
    values = {key: v for one in present(analysed) for key, v in one.figures(analysed).items()}
    return {key: values.get(key) for topic in _TOPICS for key in topic.KEYS}


def measure(analysed: Analysed) -> str | None:
    """The leading key by which a run is compared, if its length says nothing of its speed."""
    keys = (topic.measure(analysed) for topic in _TOPICS if hasattr(topic, "measure"))
    return next(filter(None, keys), None)


def timeline_rows(analysed: Analysed) -> list[pd.DataFrame]:
    """Values over time that were worked out, with the columns of the model's `counters`.

    A further column `stacked` marks series that are parts of a whole.
    """
    makers = (getattr(one, "timeline_rows", None) for one in present(analysed))
    return [rows for make in makers if make and len(rows := make(analysed))]


@shared
def explaining_time(analysed: Analysed) -> list[ModuleType]:
    able = (one for one in present(analysed) if hasattr(one, "explains_time"))
    return [one for one in able if one.explains_time(analysed)]


def sentences(analysed: Analysed) -> Prose:
    parts: list[str] = []
    for one in explaining_time(analysed) or present(analysed):
        if hasattr(one, "sentence") and (words := one.sentence(analysed)):
            parts += words if words[0].startswith(" ") else (" ", *words)
    return tuple(parts)


def replace_cost(analysed: Analysed) -> bool:
    """Whether the costliest function is beside the point."""
    tests = (getattr(one, "REPLACES_COST", None) for one in present(analysed))
    return any(test and test(analysed) for test in tests)

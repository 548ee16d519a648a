"""The registry of topics: kinds of data that only some runs have, imported on demand.

A topic's package has `KEYS`, its keys of the summary; `FINDINGS`, the ids of its findings;
`COMPARED`, its tables in comparisons and budgets; and `applies(analysis)`. It may have `LEADING`,
the keys that can fail a comparison, and `measure(analysis)`, one that stands for elapsed time.

Its module `results` has `tables(analysis)`, `figures(analysis)`, `RULES`, and perhaps
`timeline_rows(analysis)`, a `sentence(analysis)` for the verdict, and `REPLACES_COST(analysis)` if
that says all there is. With `explains_time(analysis)`, the sentence stands for those on functions
and on other topics.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

from reportgen.analysis.core.declarations import GateMetric
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics import counters, frame_timing, gpu, memory, ranks, source
from reportgen.analysis.topics.gpu import kernels

_TOPICS = (kernels, gpu, frame_timing, counters, memory, source, ranks)
FINDINGS = tuple(id for topic in _TOPICS for id in topic.FINDINGS)
COMPARED = tuple(table for topic in _TOPICS for table in topic.COMPARED)
LEADING: dict[str, GateMetric] = {
    key: one for topic in _TOPICS for key, one in getattr(topic, "LEADING", {}).items()
}


@cached_per_run
def present_topics(analysis: RunAnalysis) -> list[ModuleType]:
    """The `results` of the topics that a run has."""
    return [import_module(f"{one.__name__}.results") for one in _TOPICS if one.applies(analysis)]


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        name: table
        for one in present_topics(analysis)
        for name, table in one.tables(analysis).items()
    }


def summary_metrics(analysis: RunAnalysis) -> dict[str, Any]:
    """Return the summary keys of all topics, with None for those that the run lacks."""
    values = {
        key: v for one in present_topics(analysis) for key, v in one.figures(analysis).items()
    }
    return {key: values.get(key) for topic in _TOPICS for key in topic.KEYS}


def comparison_measure(analysis: RunAnalysis) -> str | None:
    """Return the gate metric to compare by, if the run's length says nothing of speed."""
    keys = (topic.measure(analysis) for topic in _TOPICS if hasattr(topic, "measure"))
    return next(filter(None, keys), None)


def timeline_rows(analysis: RunAnalysis) -> list[pd.DataFrame]:
    """Values over time that were worked out, with the columns of the model's `counters`.

    A further column `stacked` marks series that are parts of a whole.
    """
    makers = (getattr(one, "timeline_rows", None) for one in present_topics(analysis))
    return [rows for make in makers if make and len(rows := make(analysis))]


@cached_per_run
def topics_explaining_time(analysis: RunAnalysis) -> list[ModuleType]:
    able = (one for one in present_topics(analysis) if hasattr(one, "explains_time"))
    return [one for one in able if one.explains_time(analysis)]


def verdict_sentences(analysis: RunAnalysis) -> Prose:
    parts: list[str] = []
    for one in topics_explaining_time(analysis) or present_topics(analysis):
        if hasattr(one, "sentence") and (words := one.sentence(analysis)):
            parts += words if words[0].startswith(" ") else (" ", *words)
    return tuple(parts)


def replaces_cost_sentence(analysis: RunAnalysis) -> bool:
    """Whether a topic's sentence replaces the one on the costliest function."""
    tests = (getattr(one, "REPLACES_COST", None) for one in present_topics(analysis))
    return any(test and test(analysis) for test in tests)

"""The list of topics, and what the topics that a run has add to its report."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from reportgen.analysis.core.declarations import Rating, Summary, Topic, TopicResults
from reportgen.analysis.core.prose import Prose
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics import (
    benchmarks,
    counters,
    file_io,
    frame_timing,
    gpu,
    jvm,
    memory,
    mpi,
    openmp,
    parallel,
    ranks,
    resources,
    roofline,
    source,
)
from reportgen.analysis.topics.gpu import kernels

# The two lists differ only in order: the first leads a run's tables, rules and summary keys, and
# the second leads a comparison's tables.
HPC_TOPICS = (mpi.TOPIC, openmp.TOPIC, parallel.TOPIC, file_io.TOPIC, resources.TOPIC)
OTHER_TOPICS = (
    kernels.TOPIC,
    gpu.TOPIC,
    frame_timing.TOPIC,
    counters.TOPIC,
    jvm.TOPIC,
    memory.TOPIC,
    source.TOPIC,
    ranks.TOPIC,
    benchmarks.TOPIC,
    roofline.TOPIC,
)
TOPICS = (*HPC_TOPICS, *OTHER_TOPICS)
COMPARED_TABLES = tuple(
    table for topic in (*OTHER_TOPICS, *HPC_TOPICS) for table in topic.compared_tables
)
GATE_METRICS = {key: metric for topic in TOPICS for key, metric in topic.gate_metrics.items()}


@cached_per_run
def present_topics(analysis: RunAnalysis) -> list[Topic]:
    return [topic for topic in TOPICS if topic.applies(analysis)]


def present_results(analysis: RunAnalysis) -> list[TopicResults]:
    return [topic.results for topic in present_topics(analysis)]


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    return {
        name: table
        for results in present_results(analysis)
        for name, table in results.tables(analysis).items()
    }


def summary_metrics(analysis: RunAnalysis, topics: Iterable[Topic]) -> dict[str, Any]:
    """Return the summary keys of these topics, with None for those that the run lacks."""
    metrics: dict[str, Any] = {}
    for topic in topics:
        is_present = topic in present_topics(analysis)
        values = topic.results.summary_metrics(analysis) if is_present else {}
        metrics |= {key: values.get(key) for key in topic.summary_keys}
    return metrics


def comparison_measure(analysis: RunAnalysis) -> str | None:
    """Return the gate metric to compare by, if the run's length says nothing of speed."""
    return next(filter(None, (topic.speed_metric(analysis) for topic in TOPICS)), None)


def measures_no_code(analysis: RunAnalysis) -> bool:
    """Whether the run holds only a topic's data, so that nothing can be said of functions."""
    return benchmarks.has_only_benchmarks(analysis.run) or comparison_measure(analysis) is not None


def timeline_rows(analysis: RunAnalysis) -> list[pd.DataFrame]:
    """Return the topics' derived values over time."""
    builders = (results.timeline_rows for results in present_results(analysis))
    return [rows for build in builders if build and len(rows := build(analysis))]


def excluded_from_work(analysis: RunAnalysis) -> str | None:
    """Return the name of the calls that do not count as the program's work, such as "MPI"."""
    return next(filter(None, (one.excluded_from_work for one in present_topics(analysis))), None)


def load_clause(analysis: RunAnalysis, summary: Summary) -> str:
    clauses = (results.load_clause(analysis, summary) for results in present_results(analysis))
    return next(filter(None, clauses), "")


def efficiency_rating(analysis: RunAnalysis, summary: Summary) -> Rating | None:
    ratings = (results.rating(analysis, summary) for results in present_results(analysis))
    return next(filter(None, ratings), None)


@cached_per_run
def results_explaining_time(analysis: RunAnalysis) -> list[TopicResults]:
    return [results for results in present_results(analysis) if results.explains_time(analysis)]


def verdict_sentences(analysis: RunAnalysis) -> Prose:
    speakers = results_explaining_time(analysis) or present_results(analysis)
    parts: list[str] = []
    for results in speakers:
        if words := results.sentence(analysis):
            parts += words if words[0].startswith(" ") else (" ", *words)
    return tuple(parts)


def fallback_sentence(analysis: RunAnalysis, summary: Summary) -> Prose:
    sentences = (one.fallback_sentence(analysis, summary) for one in present_results(analysis))
    return next(filter(None, sentences), ())

"""What this topic adds to a report."""

import pandas as pd

from reportgen.analysis.core.declarations import TopicResults
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.rule import rules_in
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.roofline import (
    COUNTED_TIME,
    findings,
    has_only_throughputs,
    has_points,
)
from reportgen.analysis.topics.roofline.bounds import ceilings_table, judged_points, roofline_table
from reportgen.analysis.topics.roofline.points import OPERATIONS, OPERATOR, PROGRAM, stated_points
from reportgen.analysis.topics.roofline.wording import describe_point, subject
from reportgen.model.schema.roofline import MEMORY

# An operator with less of the time is not worth the verdict.
_MIN_OPERATOR_SHARE = 0.1


def counted_regions_table(analysis: RunAnalysis) -> pd.DataFrame:
    """The amounts of what a counting tool measured, which add up and so can fail a gate."""
    if not len(analysis.run["throughputs"]):
        return pd.DataFrame()
    points = stated_points(analysis).sort_values("seconds", ascending=False, kind="stable")
    rates = points.filter(OPERATIONS).sum(axis=1, min_count=1)
    time = points["seconds"]
    return points[["name"]].assign(time_s=time, flops=rates * time, bytes=points[MEMORY] * time)


def tables(analysis: RunAnalysis) -> dict[str, pd.DataFrame]:
    if not has_points(analysis):
        return {}
    return {
        "roofline": roofline_table(analysis),
        "roofline_ceilings": ceilings_table(analysis),
        "counted_regions": counted_regions_table(analysis),
    }


def summary_metrics(analysis: RunAnalysis) -> dict[str, float]:
    if not len(analysis.run["throughputs"]):
        return {}
    return {COUNTED_TIME: float(stated_points(analysis)["whole_s"].max())}


def describe_longest(analysis: RunAnalysis) -> Prose:
    points = judged_points(analysis)
    point = points.iloc[0].to_dict()
    kind, name = point["kind"], Name(point["name"])
    opening: Prose = (f"The longest {kind}, ", name, ",")
    if kind == PROGRAM:
        opening = (subject(point),)
    elif kind == OPERATOR:
        opening = ("The longest operator with known FLOPs, ", name, ",")
    elif len(points) == 1:
        opening = (f"The {kind} ", name)
    return (*opening, describe_point(point))


def sentence(analysis: RunAnalysis) -> Prose:
    if not has_points(analysis):
        return ()
    point = judged_points(analysis).iloc[0]
    is_minor = pd.isna(point["bound"]) or point["time_share"] < _MIN_OPERATOR_SHARE
    return () if point["kind"] == OPERATOR and is_minor else describe_longest(analysis)


RESULTS = TopicResults(
    tables=tables,
    summary_metrics=summary_metrics,
    rules=rules_in(findings),
    sentence=sentence,
    explains_time=has_only_throughputs,
)

"""Runs for comparisons, written from a few numbers. Times are milliseconds."""

import pandas as pd
from builders import span, trace_text, write_file
from hpc_builders import Trace

import reportgen


def calls(times, caller=None, name="run"):
    """One thread that runs each function in turn, inside `caller` if there is one."""
    trace, now = Trace(ranks=0), 0
    for function, length in times.items():
        trace.call(0, function, now, now + length)
        now += length
    if caller:
        trace.call(0, caller, -1, now)
    return trace.run(name)


def write_trace(path, times, **header):
    events, now = [], 0
    for function, length in times.items():
        events.append(span(function, now, length * 1000))
        now += length * 1000
    return write_file(path, trace_text(events, **header))


def compared(baseline, candidate, **options):
    """Each side is a run, the times for `calls`, or a list of either."""
    sides = (side if isinstance(side, list) else [side] for side in (baseline, candidate))
    runs = ([calls(one) if isinstance(one, dict) else one for one in side] for side in sides)
    return reportgen.compare(*runs, **options)


def changes(report, scope, metric=None):
    """The rows of one scope by name, in their order, with None for null."""
    table = report.tables["comparison"]
    table = table[(table["scope"] == scope) & ((table["metric"] == metric) | (metric is None))]
    return {
        row["name"]: {key: None if pd.isna(value) else value for key, value in row.items()}
        for row in table.to_dict("records")
    }


def headline(report):
    return "".join(report.comparison.lead.headline)


def checks(report):
    return {row.name: (row.passed, row.message) for row in report.tables["checks"].itertuples()}

"""The host's calls of a device's runtime or driver."""

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.gpu.kernels.durations import statistics_by_name
from reportgen.analysis.topics.gpu.kernels.scopes import DeviceScope
from reportgen.model.columns import Array, column
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, TrackKind


@cached_per_run
def _is_api(analysis: RunAnalysis) -> Array:
    """True for the functions of a device's runtime or driver."""
    return analysis.functions["op"].isin((Op.DEVICE_API, Op.DEVICE_WAIT)).to_numpy()


@cached_per_run
def api_spans(analysis: RunAnalysis) -> Array:
    run = analysis.run
    span = np.flatnonzero(_is_api(analysis)[run.span_functions]).astype(np.int32)
    result: Array = span[run.tracks_of(TrackKind.THREAD)[column(run["spans"], "track")[span]]]
    return result


def _spans_in(analysis: RunAnalysis, scope: DeviceScope) -> Array:
    """A call names no device, so all calls of a device's process count."""
    span, process = api_spans(analysis), analysis.tracks["process"].to_numpy()
    if scope.devices:
        own = np.isin(process, process[list(scope.devices)])
        span = span[own[column(analysis.run["spans"], "track")[span]]]
    return span


def api_calls_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    run, span = analysis.run, _spans_in(analysis, scope)
    if not len(span):
        return pd.DataFrame()
    return statistics_by_name(
        analysis, run.span_functions[span], column(run["spans"], "duration")[span]
    )


def api_time_s(analysis: RunAnalysis, scope: DeviceScope) -> tuple[float, float]:
    """Return the time in all calls and in synchronising ones. Nested calls count once."""
    run, span = analysis.run, _spans_in(analysis, scope)
    parent = column(run["spans"], "parent")[span]
    span = span[(parent == NONE) | ~_is_api(analysis)[run.span_functions[parent]]]
    duration = column(run["spans"], "duration")[span]
    blocks = (analysis.functions["op"] == Op.DEVICE_WAIT).to_numpy()[run.span_functions[span]]
    return int(duration.sum()) / NS_PER_S, int(duration[blocks].sum()) / NS_PER_S

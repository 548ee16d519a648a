"""The host's calls of a device's runtime or driver."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.kernels.durations import by_name
from reportgen.analysis.kernels.scopes import Scope
from reportgen.model.columns import Array, column
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, TrackKind


@shared
def _is_api(analysed: Analysed) -> Array:
    """For each function."""
    return analysed.functions["op"].isin((Op.DEVICE_API, Op.DEVICE_WAIT)).to_numpy()


@shared
def api_spans(analysed: Analysed) -> Array:
    run = analysed.run
    span = np.flatnonzero(_is_api(analysed)[run.span_functions]).astype(np.int32)
    result: Array = span[run.tracks_of(TrackKind.THREAD)[column(run["spans"], "track")[span]]]
    return result


def _spans_in(analysed: Analysed, scope: Scope) -> Array:
    """A call names no device, so all calls of a device's process count."""
    span, process = api_spans(analysed), analysed.tracks["process"].to_numpy()
    if scope.devices:
        own = np.isin(process, process[list(scope.devices)])
        span = span[own[column(analysed.run["spans"], "track")[span]]]
    return span


def api_calls_in(analysed: Analysed, scope: Scope) -> pd.DataFrame:
    run, span = analysed.run, _spans_in(analysed, scope)
    if not len(span):
        return pd.DataFrame()
    return by_name(analysed, run.span_functions[span], column(run["spans"], "duration")[span])


def api_time_s(analysed: Analysed, scope: Scope) -> tuple[float, float]:
    """In all, and in synchronising calls. A call inside another is part of that."""
    run, span = analysed.run, _spans_in(analysed, scope)
    parent = column(run["spans"], "parent")[span]
    span = span[(parent == NONE) | ~_is_api(analysed)[run.span_functions[parent]]]
    duration = column(run["spans"], "duration")[span]
    blocks = (analysed.functions["op"] == Op.DEVICE_WAIT).to_numpy()[run.span_functions[span]]
    return int(duration.sum()) / NS_PER_S, int(duration[blocks].sum()) / NS_PER_S

"""The host's calls of a device's runtime or driver."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, run_shards, stored_per_shard
from reportgen.analysis.topics.gpu.kernels.durations import statistics_by_name
from reportgen.analysis.topics.gpu.kernels.scopes import DeviceScope
from reportgen.model.columns import Array, column
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S, TrackKind


@cached_per_run
def _is_api(analysis: RunAnalysis) -> Array:
    """True for the functions of a device's runtime or driver."""
    return analysis.run.functions_of(Op.DEVICE_API, Op.DEVICE_WAIT)


class _ApiCalls(NamedTuple):
    track: Array
    function: Array
    duration: Array
    # True unless another such call made it.
    is_outermost: Array


def api_spans(shard: RunShard) -> Array:
    run = shard.run
    span = np.flatnonzero(_is_api(shard.analysis)[run.span_functions]).astype(np.int32)
    result: Array = span[run.tracks_of(TrackKind.THREAD)[column(run["spans"], "track")[span]]]
    return result


@stored_per_shard
def _api_calls(shard: RunShard) -> _ApiCalls:
    run, span = shard.run, api_spans(shard)
    track, duration, parent = (
        column(run["spans"], n)[span] for n in ("track", "duration", "parent")
    )
    is_outermost = (parent == NONE) | ~_is_api(shard.analysis)[run.span_functions[parent]]
    return _ApiCalls(track, run.span_functions[span], duration, is_outermost)


def _calls_in(analysis: RunAnalysis, scope: DeviceScope) -> Iterator[_ApiCalls]:
    """A call names no device, so all calls of a device's process count."""
    process = analysis.tracks["process"].to_numpy()
    own = np.isin(process, process[list(scope.devices)])
    for calls in map(_api_calls, run_shards(analysis, scope.devices)):
        yield _ApiCalls(*(v[own[calls.track]] for v in calls)) if scope.devices else calls


def api_calls_in(analysis: RunAnalysis, scope: DeviceScope) -> pd.DataFrame:
    if not _is_api(analysis).any():
        return pd.DataFrame()
    table = statistics_by_name(
        analysis, lambda: ((calls.function, calls.duration) for calls in _calls_in(analysis, scope))
    )
    return table if len(table) else pd.DataFrame()


def api_time_s(analysis: RunAnalysis, scope: DeviceScope) -> tuple[float, float]:
    """Return the time in all calls and in synchronising ones. Nested calls count once."""
    blocks, time, waiting = analysis.run.functions_of(Op.DEVICE_WAIT), 0, 0
    for calls in _calls_in(analysis, scope):
        time += int(calls.duration[calls.is_outermost].sum())
        waiting += int(calls.duration[calls.is_outermost & blocks[calls.function]].sum())
    return time / NS_PER_S, waiting / NS_PER_S

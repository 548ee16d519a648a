"""The time that one cause takes from a device. Each moment is charged to one cause at most."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, shard_of, stored_per_shard
from reportgen.analysis.topics.gpu.data_loading import data_loading
from reportgen.analysis.topics.gpu.kernels.api_calls import api_spans
from reportgen.analysis.topics.gpu.kernels.device_work import (
    busy_intervals,
    device_shards,
    device_work,
)
from reportgen.analysis.topics.gpu.kernels.launchers import calling_nodes
from reportgen.analysis.topics.gpu.kernels.scopes import device_label
from reportgen.analysis.topics.gpu.kernels.transfers import device_transfers
from reportgen.model.columns import Array, column, follow, group_slices
from reportgen.model.operations import Op
from reportgen.model.schema import NONE, NS_PER_S

# Of the elapsed time. A long start-up must not hide a loss, but a trifle is no finding.
_MIN_GAIN_SHARE = 0.01
_SYNCHRONOUS_COPY = re.compile(r"(?:cuda|cu|hip)Memcpy(?!\w*Async)\w*")


@dataclass(frozen=True)
class DeviceLoss:
    device: int
    # The spans of its shard that cause it, and the nanoseconds that each one costs.
    spans: Array
    costs: Array
    # Of the time from the device's first work to its last.
    share: float

    @property
    def time_s(self) -> float:
        return float(self.costs.sum()) / NS_PER_S


def worst_loss(
    analysis: RunAnalysis,
    on: Callable[[RunShard, int], tuple[Array, Array]],
    threshold: float,
    saved: float,
) -> DeviceLoss | None:
    """Return the largest loss of any device, if saving the share `saved` of it would matter."""
    worst = None
    for shard in device_shards(analysis) if analysis.devices else ():
        for device, (start, end) in busy_intervals(shard).items():
            spans, costs = on(shard, device)
            loss = DeviceLoss(device, spans, costs, float(costs.sum() / max(1, end[-1] - start[0])))
            if loss.share >= threshold and (worst is None or loss.time_s > worst.time_s):
                worst = loss
    least = _MIN_GAIN_SHARE * (analysis.run.elapsed_s or 0)
    return worst if worst and saved * worst.time_s >= least else None


def device_phrase(analysis: RunAnalysis, loss: DeviceLoss) -> Prose:
    several = len(analysis.devices) > 1
    after = ", the device that loses most," if several else ","
    return "On ", Name(device_label(analysis, loss.device)), after


def _costliest(analysis: RunAnalysis, functions: Array, costs: Array) -> Name | None:
    if not (known := functions != NONE).any():
        return None
    return Name(analysis.name_of(int(np.bincount(functions[known], costs[known] + 1).argmax())))


def costliest_function(analysis: RunAnalysis, loss: DeviceLoss) -> Name:
    functions = shard_of(analysis, loss.device).run.span_functions[loss.spans]
    return _costliest(analysis, functions, loss.costs) or Name()


def main_caller(analysis: RunAnalysis, loss: DeviceLoss) -> Name | None:
    """The function whose runtime calls cost most."""
    stacks = follow(loss.spans, column(shard_of(analysis, loss.device).run["spans"], "stack"))
    node = calling_nodes(analysis, stacks)
    return _costliest(analysis, follow(node, analysis.tree.function), loss.costs)


@cached_per_run
def is_synchronous_copy(analysis: RunAnalysis) -> Array:
    """True for the functions that copy synchronously."""
    return analysis.is_named(_SYNCHRONOUS_COPY)


def _pageable_reads(shard: RunShard) -> Array:
    """A call that copies into pageable memory waits for that, even with `Async` in its name."""
    each = device_transfers(shard)
    reads = np.array([(one.kind, one.target) == ("DtoH", "pageable") for one in each.routes], bool)
    calls: Array = device_work(shard).launch[each.entry[reads[each.route]]]
    return np.extract(calls != NONE, calls)


def _blocking_spans(shard: RunShard) -> dict[int, Array]:
    """By process: the calls that return only when the device has caught up."""
    analysis, run, span = shard.analysis, shard.run, api_spans(shard)
    blocks = analysis.run.functions_of(Op.DEVICE_WAIT) | is_synchronous_copy(analysis)
    span = np.union1d(span[blocks[run.span_functions[span]]], _pageable_reads(shard))
    process = analysis.tracks["process"].to_numpy()[column(run["spans"], "track")[span]]
    order = np.argsort(process, kind="stable")
    return {owner: span[order[part]] for owner, part in group_slices(process[order])}


@dataclass(frozen=True)
class QueueDrains:
    """Gaps that began while a blocking call was waiting, and that ended after it returned."""

    # A gap has the number of the busy interval before it.
    gap: Array
    call: Array
    function: Array
    # Had it not waited, the host would have been that much earlier: no more of the gap is its.
    # Time in which data is loaded has a finding of its own.
    cost: Array


@stored_per_shard
def queue_drains(shard: RunShard) -> dict[int, QueueDrains]:
    """Return the gaps that blocking calls cause, by device track."""
    analysis, run, blocking = shard.analysis, shard.run, _blocking_spans(shard)
    spans, process = run["spans"], analysis.tracks["process"].to_numpy()
    starts, durations = column(spans, "start"), column(spans, "duration")
    found = {}
    for device, (start, end) in busy_intervals(shard).items():
        call = blocking.get(int(process[device]), np.empty(0, np.int32))
        began, returned = starts[call], starts[call] + durations[call]
        gap = np.searchsorted(end, returned, "right") - 1
        resumed = np.append(start[1:], start[0])[gap]
        length = resumed - end[gap]
        if loading := data_loading(analysis).get(int(process[device])):
            length -= loading.cover.within(end[gap], np.maximum(resumed, end[gap]))
        cost = np.minimum(end[gap] - began, length)
        kept = np.flatnonzero((gap >= 0) & (returned <= resumed) & (cost > 0))
        kept = kept[np.argsort(-cost[kept], kind="stable")]
        kept = kept[np.unique(gap[kept], return_index=True)[1]]
        found[device] = QueueDrains(
            gap[kept], call[kept], run.span_functions[call[kept]], cost[kept]
        )
    return found

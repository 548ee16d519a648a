"""Kernels that end sooner than the host can launch the next."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import RunShard, shard_of
from reportgen.analysis.topics.gpu.kernels.device_work import (
    WorkClass,
    busy_intervals,
    device_work,
    entries_by_device,
)
from reportgen.analysis.topics.gpu.kernels.findings.losses import (
    costliest_function,
    device_phrase,
    queue_drains,
    worst_loss,
)
from reportgen.model.columns import Array, column
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import format_count, percent, seconds

MIN_KERNELS = 50
TINY_NS = 20_000
# In a longer gap the host does more than launch.
MAX_GAP_NS = 100_000
_SAVED_SHARE = 0.5

_SAMPLE = """\
# PyTorch: fuse operators, and replay their launches as a graph
model = torch.compile(model, mode="reduce-overhead")
# CUDA: capture the loop's body once, then call cudaGraphLaunch"""


def _launch_gaps(shard: RunShard, device: int) -> tuple[Array, Array]:
    """Tiny kernels after which the next launch came too late, and the gap after each."""
    work, entries = device_work(shard), entries_by_device(shard)[device]
    start, end = busy_intervals(shard)[device]
    interval = np.searchsorted(start, work.start[entries], "right") - 1
    first, last = np.zeros((2, len(start)), np.int32)
    opens, closes = work.start[entries] == start[interval], work.end[entries] == end[interval]
    first[interval[opens]], last[interval[closes]] = entries[opens], entries[closes]
    before, call, gap = last[:-1], work.launch[first[1:]], start[1:] - end[:-1]
    returned = work.returned[first[1:]]
    starved = (call != NONE) & (returned > end[:-1]) & (gap <= MAX_GAP_NS)
    # The kernels of one graph have no launch between them.
    starved &= call != work.launch[before]
    starved &= work.kind[before] == WorkClass.COMPUTE
    starved &= work.end[before] - work.start[before] <= TINY_NS
    starved[queue_drains(shard)[device].gap] = False
    starved &= starved.sum() >= MIN_KERNELS
    return work.span[before[starved]], gap[starved]


def launch_bound(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    threshold = LAUNCH_BOUND.threshold(thresholds)
    if not (loss := worst_loss(analysis, _launch_gaps, threshold, _SAVED_SHARE)):
        return
    gain, count = _SAVED_SHARE * loss.time_s, len(loss.spans)
    kernel, run = costliest_function(analysis, loss), shard_of(analysis, loss.device).run
    mean_s = column(run["spans"], "duration")[loss.spans].mean() / NS_PER_S
    yield Finding(
        id=LAUNCH_BOUND.id,
        severity=severity_of(analysis, gain),
        title=(
            "Tiny kernels leave a device waiting for launches "
            f"for {percent(loss.share)} of its time",
        ),
        value=loss.share,
        threshold=threshold,
        measured=(
            *device_phrase(analysis, loss),
            f" {format_count(count, 'kernel')} run for {seconds(mean_s)} on average, and the next "
            f"starts {seconds(loss.time_s / count)} later. The most time is lost after ",
            kernel,
            ". The profiler adds its own cost to every launch.",
        ),
        place=kernel,
        next_step=("Launch fewer, larger kernels: fuse them, enlarge the batch, or use a graph.",),
        evidence=Evidence("launches", "See the launches"),
        gain_s=gain,
        assumption="if there were half as many launches",
        problem=("The GPU waits for the launches of tiny kernels",),
        remedy=("fusing them",),
        sample=_SAMPLE,
    )


LAUNCH_BOUND = RunRule(
    id="launch_bound",
    default_threshold=0.1,
    looks_for="launch-bound kernels",
    description=(
        "After at least 50 kernels of up to 20 µs the next launch comes too late, and these gaps "
        "of up to 100 µs take 10 % of a device's time. The trace must hold the runtime calls."
    ),
    check=launch_bound,
)

"""Devices that wait for the host. Each stretch of idle time goes into one finding at most."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.timeline_links import rank_to_show, timeline_origin_ns, timeline_view
from reportgen.analysis.findings.finding import MIN_GAIN_SHARE, Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.data_loading import data_loading
from reportgen.analysis.topics.gpu.gaps import GapCause, Gaps
from reportgen.analysis.topics.gpu.host_activity import (
    HostActivity,
    host_activity_in,
    host_activity_while_idle,
)
from reportgen.analysis.topics.gpu.occupancy import unrecorded_columns
from reportgen.analysis.topics.gpu.physical_devices import busiest_gpu_work, physical_devices
from reportgen.analysis.topics.gpu.steps import steps_table
from reportgen.model.schema import NS_PER_S
from reportgen.units import format_count, percent, seconds

# A handful of launches says nothing about how a device is fed.
_MIN_GAPS = 20
# No launch or synchronisation takes this long: the host has other work.
_LONG_NS = 10_000_000
_MOSTLY = 0.5

_SAMPLE = """\
# Before: the device waits while each batch is prepared
loader = DataLoader(data, batch_size=64)
# After: workers prepare the next batches meanwhile
loader = DataLoader(data, batch_size=64, num_workers=4, pin_memory=True)"""
_PREFETCH = "Prepare the next batches in worker processes while the current step runs."
_PREFETCHING = "loading it in the background"
_IF_PREFETCHED = "if each batch were ready when it is needed"
_REMEDIES = {
    GapCause.KERNEL_GAP: (
        "Most gaps lie between queued kernels: fuse them, or replay them as a graph."
    ),
    GapCause.SYNC_WAIT: (
        "In most of that time work is queued but waits for an event or another device: look at "
        "the dependencies between streams."
    ),
    GapCause.UNKNOWN_WAIT: (
        "Record the runtime's calls too (rocprofv3 --hip-trace, nsys -t cuda), to see whether it "
        "waits for the host. If the longest gaps are only start-up, leave that out with --window."
    ),
}
_HOST_BOUND_REMEDY = (
    "Make the host's work between launches cheaper or move it to other threads or the device, "
    "and launch larger pieces of work."
)


@dataclass(frozen=True)
class _IdleDevice:
    place: str
    active_s: float
    gaps: Gaps


def is_worth_reporting(analysis: RunAnalysis, gain_s: float) -> bool:
    return gain_s >= MIN_GAIN_SHARE * (analysis.run.elapsed_s or 0)


def _while_in(function: Name | None) -> Prose:
    return (" while the host is in ", function) if function else ()


def _describe_host_activity(
    analysis: RunAnalysis, doing: HostActivity | None
) -> tuple[Prose, Name | None]:
    if doing and doing.cause is None and doing.untraced >= _MOSTLY and len(analysis.threads):
        return (f" For {percent(doing.untraced)} of that, the host runs untraced code.",), None
    if doing is None or (function := doing.cause or doing.largest) is None:
        return (), None
    name, share = Name(function), percent(doing.shares[function])
    return (f" For {share} of that, the host is in ", name, "."), name if doing.cause else None


def _longest_gap_evidence(analysis: RunAnalysis, gaps: Gaps) -> Evidence:
    gap = gaps.length.argmax()
    start = int(gaps.start[gap]) - timeline_origin_ns(analysis)
    device = analysis.tracks.iloc[physical_devices(analysis)[0].tracks[0]]
    rank, row = rank_to_show(analysis, device["rank"]), f"device {device['ident']}"
    view = timeline_view(start / NS_PER_S, int(gaps.length[gap]) / NS_PER_S, rank, row)
    return Evidence("timeline", "See the longest gap", view)


def _check_mostly_idle(
    analysis: RunAnalysis, device: _IdleDevice, loading_s: float, threshold: float
) -> Finding | None:
    gaps, idle_s = device.gaps, device.gaps.total_s
    share, is_loading = idle_s / device.active_s, loading_s >= _MOSTLY * idle_s
    gain = loading_s if is_loading else idle_s / 2
    if len(gaps.start) < _MIN_GAPS or share < threshold or not is_worth_reporting(analysis, gain):
        return None
    meanwhile, function = _describe_host_activity(analysis, host_activity_while_idle(analysis))
    remedy = _REMEDIES.get(
        GapCause(int(np.bincount(gaps.cause, gaps.length).argmax())), _HOST_BOUND_REMEDY
    )
    loading = f" Loading data takes {percent(loading_s / idle_s)} of the gaps."
    least_loading_s = SLOW_DATA_LOADING.default_threshold * device.active_s
    is_notable = not is_loading and loading_s >= least_loading_s
    return Finding(
        id=IDLE_DEVICE.id,
        severity=severity_of(analysis, gain),
        title=(
            Name(device.place),
            f" is idle for {percent(share)} of the time between its first and last work",
        ),
        value=share,
        threshold=threshold,
        measured=(
            f"Its {len(gaps.start):,} gaps add up to {seconds(idle_s)}.",
            *meanwhile,
            *((loading,) if is_notable else ()),
        ),
        place=function or device.place,
        next_step=(_PREFETCH if is_loading else remedy,),
        evidence=Evidence("devices", "See the gaps"),
        gain_s=gain,
        assumption=_IF_PREFETCHED if is_loading else "if the gaps were half as long",
        problem=("The GPU waits for data",)
        if is_loading
        else ("The GPU is mostly idle", *_while_in(function)),
        remedy=(_PREFETCHING if is_loading else "halving its gaps",),
        gain_is_upper_bound=is_loading,
        sample=_SAMPLE if is_loading else "",
    )


def _check_long_gaps(
    analysis: RunAnalysis, device: _IdleDevice, gaps: Gaps, threshold: float
) -> Finding | None:
    gaps = gaps.only(gaps.length >= _LONG_NS)
    gain = gaps.total_s
    if (share := gain / device.active_s) < threshold or not is_worth_reporting(analysis, gain):
        return None
    meanwhile, function = _describe_host_activity(analysis, host_activity_in(analysis, gaps))
    count = format_count(len(gaps.start), "long gap")
    return Finding(
        id=LONG_GAPS.id,
        severity=severity_of(analysis, gain),
        title=(Name(device.place), f" stands still for {seconds(gain)} in {count}"),
        value=share,
        threshold=threshold,
        measured=(
            f"Gaps of {seconds(_LONG_NS / NS_PER_S)} or more take {percent(share)} of the time "
            "between its first and last work.",
            *meanwhile,
        ),
        place=function or device.place,
        next_step=(
            "Move what the host does there to another thread, or queue work for the device first. "
            "If it is only start-up, leave it out with --window.",
        ),
        evidence=_longest_gap_evidence(analysis, gaps),
        gain_s=gain,
        assumption="if the device had work during these gaps",
        problem=(
            "The GPU stands still in long gaps",
            *_while_in(function),
        ),
        remedy=("keeping it fed",),
        gain_is_upper_bound=True,
    )


def _check_slow_loading(
    analysis: RunAnalysis, function: int, lost_s: float, whole_s: float, threshold: float
) -> Finding | None:
    if (share := lost_s / whole_s) < threshold or not is_worth_reporting(analysis, lost_s):
        return None
    name, has_device = Name(analysis.name_of(function)), bool(analysis.devices)
    measured = (
        "Between its first and last work, "
        f"the busiest device is idle for {seconds(lost_s)} while the host is in "
        if has_device
        else f"The steps wait for at least {seconds(lost_s)} in "
    )
    return Finding(
        id=SLOW_DATA_LOADING.id,
        severity=severity_of(analysis, lost_s),
        title=(f"Waiting for data takes {percent(share)} of the time",),
        value=share,
        threshold=threshold,
        measured=(measured, name, "."),
        place=name,
        next_step=(_PREFETCH,),
        evidence=(
            Evidence("devices", "See the gaps")
            if has_device
            else Evidence("steps", "See the steps")
        ),
        gain_s=lost_s,
        assumption=_IF_PREFETCHED,
        problem=(f"The {'GPU waits' if has_device else 'steps wait'} for data",),
        remedy=(_PREFETCHING,),
        gain_is_upper_bound=True,
        sample=_SAMPLE,
    )


def _check_loading_without_devices(analysis: RunAnalysis, threshold: float) -> Finding | None:
    """Check the rank that loads least. Longer loading on others is the straggler's finding."""
    steps, loading = steps_table(analysis), data_loading(analysis)
    if not len(steps) or not loading:
        return None
    sums = steps.groupby("process")[["data_loading_s", "time_s"]].sum()
    lost_s, whole_s = sums.iloc[int(sums["data_loading_s"].argmin())]
    function = next(iter(loading.values())).function
    return _check_slow_loading(analysis, function, float(lost_s), float(whole_s), threshold)


def _draws_frames(analysis: RunAnalysis) -> bool:
    """Whether the run draws frames, so that its device waits for the display by design."""
    run = analysis.run
    return bool(len(run["presents"]) or pc.any(pc.equal(run["marks"]["name"], "VSync")).as_py())


def idle_device(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    """Check the busiest device between its first and last work, so start-up does not count."""
    for_loading = SLOW_DATA_LOADING.threshold(thresholds)
    if not physical_devices(analysis):
        yield from filter(None, [_check_loading_without_devices(analysis, for_loading)])
        return
    if "compute_s" in unrecorded_columns(analysis):
        # Kernels may fill the gaps between copies.
        return
    gpu = physical_devices(analysis)[0]
    if not len((gaps := busiest_gpu_work(analysis).gaps).start) or _draws_frames(analysis):
        return
    device = _IdleDevice(gpu.name, (gpu.last - gpu.first) / NS_PER_S, gaps)
    loading = data_loading(analysis).get(analysis.tracks["process"].to_numpy()[gpu.tracks[0]])
    in_loading = loading.cover.within(gaps.start, gaps.end) if loading else 0 * gaps.start
    loading_s = int(in_loading.sum()) / NS_PER_S
    if idle := _check_mostly_idle(analysis, device, loading_s, IDLE_DEVICE.threshold(thresholds)):
        yield idle
        return
    if loading and (
        slow := _check_slow_loading(
            analysis, loading.function, loading_s, device.active_s, for_loading
        )
    ):
        yield slow
        gaps = gaps.only(in_loading < _MOSTLY * gaps.length)
    threshold = LONG_GAPS.threshold(thresholds)
    yield from filter(None, [_check_long_gaps(analysis, device, gaps, threshold)])


IDLE_DEVICE = RunRule(
    id="idle_device",
    default_threshold=0.5,
    looks_for="idle devices, slow data loading",
    description=(
        "20 gaps or more take 50 % of the time between the busiest device's first and last work. "
        "It is left out where launch_bound, blocking_calls and synchronous_copies explain 60 % of "
        "that idle time."
    ),
    check=idle_device,
)
LONG_GAPS = RunRule(
    id="long_gaps",
    default_threshold=0.1,
    looks_for="idle devices, slow data loading",
    description=(
        "Gaps of 10 ms or more, other than for data loading, take 10 % of the busiest device's "
        "time. It is left out where the device is mostly idle."
    ),
    check=idle_device,
)
SLOW_DATA_LOADING = RunRule(
    id="slow_data_loading",
    default_threshold=0.05,
    looks_for="idle devices, slow data loading",
    description=(
        "The busiest device is idle during data loading for 5 % of its time, and is not mostly "
        "idle. Without a device, loading takes 5 % of every rank's steps."
    ),
    check=idle_device,
)

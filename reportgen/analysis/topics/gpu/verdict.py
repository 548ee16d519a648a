"""What the GPUs do with their time, and why they stand still, for the run's verdict."""

import numpy as np

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.collectives import members_table
from reportgen.analysis.topics.gpu.gaps import GapCause
from reportgen.analysis.topics.gpu.host_activity import (
    gaps_outside_work,
    host_activity_in,
    host_activity_while_idle,
)
from reportgen.analysis.topics.gpu.kernels.totals import kernel_times
from reportgen.analysis.topics.gpu.occupancy import unrecorded_columns
from reportgen.analysis.topics.gpu.physical_devices import busiest_gpu_work, physical_devices
from reportgen.analysis.topics.gpu.steps import job_steps, median_step_s, steps_table
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.units import percent, seconds

_NOTABLE, _MOSTLY = 0.05, 0.5
# With compute for this much of the run, only the kernels are left to improve.
_MIN_COMPUTE_BOUND_SHARE = 0.9
# With first and last work this far apart, shares of that time are those of the run.
_MIN_WHOLE_RUN_SHARE = 0.995
# The difference between two GPUs' busy shares from which their mean misleads.
_MIN_UNEVEN_DIFFERENCE = 0.2
# In the order of the parts of an occupancy.
_ACTIVITY_VERBS = ("computes", "communicates", "copies", "is idle")
_REASONS = {
    GapCause.HOST_WAIT: "waiting for the host",
    GapCause.KERNEL_GAP: "between queued kernels",
    GapCause.SYNC_WAIT: "waiting for events or other devices",
}


def _describe_idle_cause(analysis: RunAnalysis) -> Prose:
    gaps, doing = busiest_gpu_work(analysis).gaps, host_activity_while_idle(analysis)
    by_cause = np.bincount(gaps.cause, gaps.length, len(GapCause))
    cause = GapCause(int(by_cause.argmax()))
    if by_cause[cause] <= _MOSTLY * by_cause.sum() or cause not in _REASONS:
        return ()
    if cause == GapCause.HOST_WAIT and doing and doing.cause:
        return (", mostly while the host is in ", Name(doing.cause))
    return (f", mostly {_REASONS[cause]}",)


def _describe_time_outside_work(analysis: RunAnalysis, elapsed: float) -> Prose:
    """The time before the first work and after the last, where that is most of the run."""
    gaps, first = gaps_outside_work(analysis), physical_devices(analysis)[0].first
    if gaps.length.sum() <= _MOSTLY * elapsed:
        return ()
    ends = " and ".join(
        f"the {'first' if start < first else 'last'} {seconds(length / NS_PER_S)}"
        for start, length in zip(gaps.start.tolist(), gaps.length.tolist(), strict=True)
        if length >= _NOTABLE * elapsed
    )
    subject = "It" if len(physical_devices(analysis)) == 1 else "The busiest"
    cause = host_activity_in(analysis, gaps).cause
    meanwhile = (", when the host is mostly in ", Name(cause)) if cause else ()
    return (f" {subject} has no work in {ends}", *meanwhile, ".")


def _describe_costliest_kernel(analysis: RunAnalysis) -> Prose:
    kernels = kernel_times(analysis)
    name, share = kernels["name"].iat[0], kernels["time_s"].iat[0] / kernels["time_s"].sum()
    return (" The costliest kernel is ", Name(name), f", with {percent(share)} of the kernel time.")


def _mean_parts(analysis: RunAnalysis) -> Array:
    mean: Array = np.mean([gpu.parts for gpu in physical_devices(analysis)], 0)
    return mean


def _describe_unrecorded_work(analysis: RunAnalysis) -> Prose:
    """A sentence on the work that the input lacks, and that therefore looks like idle time."""
    nouns = {"compute_s": "kernels", "memory_s": "copies"}
    missing = [nouns[key] for key in unrecorded_columns(analysis) if key in nouns]
    return tuple(f" The input records no {noun}, so any count as idle." for noun in missing)


def _describe_breakdown(analysis: RunAnalysis, elapsed: float, only_one: str) -> Prose:
    """`only_one` is the subject where there is one GPU."""
    times = _mean_parts(analysis)
    if not (active := float(times.sum())):
        return ()
    shares = (times / active).tolist()
    said = [
        f"{doing} for {percent(share)}"
        for doing, share in zip(_ACTIVITY_VERBS, shares, strict=True)
        if share >= _NOTABLE
    ]
    listed = " and ".join(filter(None, (", ".join(said[:-1]), said[-1])))
    subject = only_one if len(physical_devices(analysis)) == 1 else "a GPU"
    lead = f" Of the {seconds(active / NS_PER_S)} from first to last work, {subject} {listed}"
    if active >= _MIN_WHOLE_RUN_SHARE * elapsed:
        lead = f" {subject[0].upper()}{subject[1:]} {listed} of the time"
    end = (
        (*_describe_idle_cause(analysis), ".", *_describe_unrecorded_work(analysis))
        if shares[-1] >= _NOTABLE
        else (".",)
    )
    return (lead, *end, *_describe_time_outside_work(analysis, elapsed))


def _describe_imbalance(analysis: RunAnalysis, elapsed: float) -> Prose:
    most, least = (physical_devices(analysis)[end] for end in (0, -1))
    high, low = (gpu.busy_ns / elapsed for gpu in (most, least))
    if high - low < _MIN_UNEVEN_DIFFERENCE:
        return ()
    return (
        *(" ", Name(most.name), f" is busy for {percent(high)}, but "),
        *(Name(least.name), f" only for {percent(low)}."),
    )


def _describe_step(analysis: RunAnalysis) -> Prose:
    if not len(steps_table(analysis)) or len(steps := job_steps(analysis)) < 2:
        return ()
    share = steps["host_collectives_s"].sum() / (steps["time_s"].sum() or 1)
    more = f", and collectives run during {percent(share)} of it" if share >= _NOTABLE else ""
    return (f" A step takes {seconds(median_step_s(analysis))}{more}.",)


def explains_time(analysis: RunAnalysis) -> bool:
    """A host's function matters only where it holds up a device or another rank."""
    return bool(analysis.devices or (len(members_table(analysis)) and _describe_step(analysis)))


def sentence(analysis: RunAnalysis) -> Prose:
    if not physical_devices(analysis) or not (elapsed := (analysis.run.elapsed_s or 0) * NS_PER_S):
        return _describe_step(analysis)
    is_computing = _mean_parts(analysis)[0] >= _MIN_COMPUTE_BOUND_SHARE * elapsed
    parts = (
        _describe_costliest_kernel(analysis)
        if is_computing
        else _describe_breakdown(analysis, elapsed, "it")
    )
    return parts + _describe_imbalance(analysis, elapsed) + _describe_step(analysis)


def describe_device_time(analysis: RunAnalysis) -> Prose:
    """Describe where the devices' time went, without steps and kernels."""
    elapsed = (analysis.run.elapsed_s or 0) * NS_PER_S
    if not elapsed or not (parts := _describe_breakdown(analysis, elapsed, "the GPU")):
        return ()
    return (parts[0].lstrip(), *parts[1:], *_describe_imbalance(analysis, elapsed))

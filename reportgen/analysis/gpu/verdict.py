"""What the GPUs do with their time, and why they stand still, for the run's verdict."""

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.gpu.boards import boards
from reportgen.analysis.gpu.collectives import members_table
from reportgen.analysis.gpu.gaps import Cause
from reportgen.analysis.gpu.host import doing_in, doing_while_idle, without_work
from reportgen.analysis.gpu.occupancy import unrecorded_columns
from reportgen.analysis.gpu.steps import job_steps, steps_table
from reportgen.analysis.kernels.totals import kernels_table
from reportgen.analysis.prose import Name, Prose
from reportgen.model.columns import Array
from reportgen.model.schema import NS_PER_S
from reportgen.units import percent, seconds

_NOTABLE, _MOSTLY = 0.05, 0.5
# With compute for this much of the run, only the kernels are left to improve.
_THROUGHOUT = 0.9
# With first and last work this far apart, shares of that time are those of the run.
_ALL_ALONG = 0.995
# The difference between two GPUs' busy shares from which their mean misleads.
_UNEVEN = 0.2
# In the order of the parts of an occupancy.
_DOINGS = ("computes", "communicates", "copies", "is idle")
_REASONS = {
    Cause.HOST_WAIT: "waiting for the host",
    Cause.KERNEL_GAP: "between queued kernels",
    Cause.SYNC_WAIT: "waiting for events or other devices",
}


def _why_idle(analysed: Analysed) -> Prose:
    gaps, doing = boards(analysed)[0].gaps, doing_while_idle(analysed)
    by_cause = np.bincount(gaps.cause, gaps.length, len(Cause))
    cause = Cause(int(by_cause.argmax()))
    if by_cause[cause] <= _MOSTLY * by_cause.sum() or cause not in _REASONS:
        return ()
    if cause == Cause.HOST_WAIT and doing and doing.cause:
        return (", mostly while the host is in ", Name(doing.cause))
    return (f", mostly {_REASONS[cause]}",)


def _outside(analysed: Analysed, elapsed: float) -> Prose:
    """The time before the first work and after the last, where that is most of the run."""
    gaps, first = without_work(analysed), boards(analysed)[0].occupancy.first
    if gaps.length.sum() <= _MOSTLY * elapsed:
        return ()
    ends = " and ".join(
        f"the {'first' if start < first else 'last'} {seconds(length / NS_PER_S)}"
        for start, length in zip(gaps.start.tolist(), gaps.length.tolist(), strict=True)
        if length >= _NOTABLE * elapsed
    )
    subject = "It" if len(boards(analysed)) == 1 else "The busiest"
    cause = doing_in(analysed, gaps).cause
    meanwhile = (", when the host is mostly in ", Name(cause)) if cause else ()
    return (f" {subject} has no work in {ends}", *meanwhile, ".")


def _costliest_kernel(analysed: Analysed) -> Prose:
    kernels = kernels_table(analysed)
    name, share = kernels["name"].iat[0], kernels["time_s"].iat[0] / kernels["time_s"].sum()
    return (" The costliest kernel is ", Name(name), f", with {percent(share)} of the kernel time.")


def _mean_parts(analysed: Analysed) -> Array:
    devices = [board.occupancy for board in boards(analysed)]
    times = [one.parts(np.array([one.first]), np.array([one.last])) for one in devices]
    mean: Array = np.mean(times, 0).ravel()
    return mean


def _hidden_work(analysed: Analysed) -> Prose:
    """A sentence on the work that the input lacks, and that therefore looks like idle time."""
    nouns = {"compute_s": "kernels", "memory_s": "copies"}
    missing = [nouns[key] for key in unrecorded_columns(analysed) if key in nouns]
    return tuple(f" The input records no {noun}, so any count as idle." for noun in missing)


def _parts(analysed: Analysed, elapsed: float, only_one: str) -> Prose:
    """`only_one` is the subject where there is one GPU."""
    times = _mean_parts(analysed)
    if not (active := float(times.sum())):
        return ()
    shares = (times / active).tolist()
    said = [
        f"{doing} for {percent(share)}"
        for doing, share in zip(_DOINGS, shares, strict=True)
        if share >= _NOTABLE
    ]
    listed = " and ".join(filter(None, (", ".join(said[:-1]), said[-1])))
    subject = only_one if len(boards(analysed)) == 1 else "a GPU"
    lead = f" Of the {seconds(active / NS_PER_S)} from first to last work, {subject} {listed}"
    if active >= _ALL_ALONG * elapsed:
        lead = f" {subject[0].upper()}{subject[1:]} {listed} of the time"
    end = (*_why_idle(analysed), ".", *_hidden_work(analysed)) if shares[-1] >= _NOTABLE else (".",)
    return (lead, *end, *_outside(analysed, elapsed))


def _spread(analysed: Analysed, elapsed: float) -> Prose:
    most, least = (boards(analysed)[end] for end in (0, -1))
    high, low = (board.occupancy.busy.total / elapsed for board in (most, least))
    if high - low < _UNEVEN:
        return ()
    return (
        *(" ", Name(most.name), f" is busy for {percent(high)}, but "),
        *(Name(least.name), f" only for {percent(low)}."),
    )


def _step(analysed: Analysed) -> Prose:
    if not len(steps_table(analysed)) or len(steps := job_steps(analysed)) < 2:
        return ()
    share = steps["host_collectives_s"].sum() / (steps["time_s"].sum() or 1)
    more = f", and collectives run during {percent(share)} of it" * bool(share >= _NOTABLE)
    return (f" A step takes {seconds(steps['max_s'].median())}{more}.",)


def explains_time(analysed: Analysed) -> bool:
    """A host's function matters only where it holds up a device or another rank."""
    return bool(analysed.busy_intervals or (len(members_table(analysed)) and _step(analysed)))


def sentence(analysed: Analysed) -> Prose:
    if not boards(analysed) or not (elapsed := (analysed.run.elapsed_s or 0) * NS_PER_S):
        return _step(analysed)
    is_computing = _mean_parts(analysed)[0] >= _THROUGHOUT * elapsed
    parts = _costliest_kernel(analysed) if is_computing else _parts(analysed, elapsed, "it")
    return parts + _spread(analysed, elapsed) + _step(analysed)


def device_time(analysed: Analysed) -> Prose:
    """The same without steps and kernels, and able to stand alone."""
    elapsed = (analysed.run.elapsed_s or 0) * NS_PER_S
    if not elapsed or not (parts := _parts(analysed, elapsed, "the GPU")):
        return ()
    return (parts[0].lstrip(), *parts[1:], *_spread(analysed, elapsed))

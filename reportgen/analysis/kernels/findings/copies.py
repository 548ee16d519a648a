"""Copies between host and device during which the device computes nothing."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.kernels.findings.losses import (
    Loss,
    drains,
    is_synchronous_copy,
    main_caller,
    on_device,
    worst_loss,
)
from reportgen.analysis.kernels.scopes import device_label, entries_by_device
from reportgen.analysis.kernels.transfers import each_transfer
from reportgen.analysis.kernels.work import device_work
from reportgen.analysis.prose import Prose
from reportgen.model.columns import Array
from reportgen.model.intervals import Cover, union
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import counted, format_value, percent, seconds

SHARE, EXPOSED_SHARE = 0.05, 0.2
# Up to this size the driver stages a copy at once, and pinning gains nothing.
_SMALL_BYTES = 64 * 1024
_SAVED = 0.5

_PINNED = """\
# PyTorch: pin the batches, and copy them without waiting
loader = DataLoader(data, pin_memory=True)
batch = batch.to("cuda", non_blocking=True)
# CUDA: cudaMallocHost or cudaHostRegister; HIP: hipHostMalloc"""
_ASYNCHRONOUS = """\
// Before: the host waits, and the device computes nothing meanwhile
cudaMemcpy(device, host, size, cudaMemcpyHostToDevice);
// After: the next part is copied while this one is computed
cudaMemcpyAsync(next, pinned, size, cudaMemcpyHostToDevice, copy_stream);"""


@shared
def _slow_copies(analysed: Analysed) -> tuple[Array, Array, Array]:
    """True for the copies from or to the host that are large and pageable; synchronous; others."""
    work, each = device_work(analysed), each_transfer(analysed)
    call = work.launch[each.entry]
    crosses = np.array([one.kind in ("HtoD", "DtoH") for one in each.routes], bool)[each.route]
    is_pageable = np.array(["pageable" in one for one in each.routes], bool)[each.route]
    is_large = (each.bytes == NONE) | (each.bytes > _SMALL_BYTES)
    blocks = (call != NONE) & is_synchronous_copy(analysed)[analysed.run.span_functions[call]]
    pageable, synchronous, others = np.zeros((3, len(work)), bool)
    pageable[each.entry] = crosses & is_pageable & is_large
    synchronous[each.entry] = crosses & blocks & ~pageable[each.entry]
    others[each.entry] = crosses & ~blocks & ~pageable[each.entry]
    return pageable, synchronous, others


def _exposed(analysed: Analysed, device: int, chosen: Array) -> tuple[Array, Array]:
    """The calls behind the chosen entries, and the time in which each entry alone ran."""
    work, entries = device_work(analysed), entries_by_device(analysed)[device]
    if not len(own := entries[chosen[entries]]):
        return own, own
    own, others = own[np.argsort(work.start[own], kind="stable")], entries[~chosen[entries]]
    # Where two of them overlap, the earlier one counts.
    end = np.maximum.accumulate(work.end[own])
    start = np.maximum(work.start[own], np.append(work.start[own[0]], end[:-1]))
    hidden = Cover(*union(work.start[others], work.end[others])).within(start, end)
    return work.launch[own], end - start - hidden


def _origin(analysed: Analysed, loss: Loss) -> tuple[Prose, str]:
    """A sentence, and the finding's place."""
    if caller := main_caller(analysed, loss.spans, loss.costs):
        return (" The costliest come from ", caller, "."), caller
    return (), device_label(analysed, loss.device)


def pageable_copies(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    chosen, threshold = _slow_copies(analysed)[0], thresholds.of("pageable_copies", SHARE)
    loss = worst_loss(analysed, lambda own: _exposed(analysed, own, chosen), threshold, _SAVED)
    if not loss:
        return
    gain, (origin, place) = _SAVED * loss.time_s, _origin(analysed, loss)
    yield Finding(
        id="pageable_copies",
        severity=severity_of(analysed, gain),
        title=(f"Copies of pageable memory take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *on_device(analysed, loss),
            f" nothing else runs for {seconds(loss.time_s)} during "
            f"{counted(len(loss.spans), 'such copy', 'such copies')}.",
            *origin,
        ),
        place=place,
        next_step=(
            "Pin the host's buffers. The driver passes pageable memory through a buffer of its "
            "own, which is slower and holds up the calling thread.",
        ),
        evidence=Evidence("transfers", "See the transfers"),
        gain_s=gain,
        assumption="if pinned copies took half as long",
        advice=(f"Pinning the host memory that is copied would save about {seconds(gain)}.",),
        sample=_PINNED,
    )


def synchronous_copies(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    chosen, threshold = _slow_copies(analysed)[1], thresholds.of("synchronous_copies", SHARE)

    def lost(device: int) -> tuple[Array, Array]:
        (calls, costs), drained = _exposed(analysed, device, chosen), drains(analysed)[device]
        own = np.isin(drained.call, calls)
        return np.append(calls, drained.call[own]), np.append(costs, drained.cost[own])

    if not (loss := worst_loss(analysed, lost, threshold, _SAVED)):
        return
    gain, (origin, place) = _SAVED * loss.time_s, _origin(analysed, loss)
    calls = counted(len(np.unique(loss.spans)), "synchronous copy", "synchronous copies")
    yield Finding(
        id="synchronous_copies",
        severity=severity_of(analysed, gain),
        title=(f"Synchronous copies take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *on_device(analysed, loss),
            f" nothing is computed for {seconds(loss.time_s)} during and just after {calls}.",
            *origin,
        ),
        place=place,
        next_step=(
            "Keep the data on the device, or copy it from pinned memory on a stream of its own "
            "while kernels run.",
        ),
        evidence=Evidence("launches", "See the runtime calls"),
        gain_s=gain,
        assumption="if half of that time were hidden behind kernels",
        advice=(f"Overlapping copies with kernels would save about {seconds(gain)}.",),
        sample=_ASYNCHRONOUS,
    )


def exposed_transfers(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    """Copies that are made in the right way, but are too many."""
    chosen, threshold = _slow_copies(analysed)[2], thresholds.of("exposed_transfers", EXPOSED_SHARE)
    loss = worst_loss(analysed, lambda own: _exposed(analysed, own, chosen), threshold, _SAVED)
    if not loss:
        return
    work, each = device_work(analysed), each_transfer(analysed)
    own = chosen[each.entry] & (work.device[each.entry] == loss.device)
    moved = ""
    if (each.bytes[own] != NONE).all():
        size, time = each.bytes[own].sum(dtype=float), work.duration[each.entry[own]].sum()
        rate = format_value(size / time * NS_PER_S, "bytes/s")
        moved = f" They move {format_value(size, 'bytes')} at {rate}."
    gain, (origin, place) = _SAVED * loss.time_s, _origin(analysed, loss)
    yield Finding(
        id="exposed_transfers",
        severity=severity_of(analysed, gain),
        title=(f"Copies that no kernel hides take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *on_device(analysed, loss),
            f" nothing else runs for {seconds(loss.time_s)} during "
            f"{counted(len(loss.spans), 'copy', 'copies')} from or to the host.{moved}",
            *origin,
        ),
        place=place,
        next_step=(
            "Copy fewer bytes: keep data on the device, or use a smaller type. Copy the rest "
            "ahead of its use, on a stream of its own while kernels run.",
        ),
        evidence=Evidence("transfers", "See the transfers"),
        gain_s=gain,
        assumption="if half of these copies were left out or hidden",
        advice=(f"Copying half as much between host and device would save about {seconds(gain)}.",),
    )

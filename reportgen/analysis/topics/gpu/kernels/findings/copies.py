"""Copies between host and device during which the device computes nothing."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.run_shards import RunShard, cached_per_shard, shard_of
from reportgen.analysis.topics.gpu.kernels.device_work import device_work, entries_by_device
from reportgen.analysis.topics.gpu.kernels.findings.losses import (
    DeviceLoss,
    device_phrase,
    is_synchronous_copy,
    main_caller,
    queue_drains,
    worst_loss,
)
from reportgen.analysis.topics.gpu.kernels.scopes import device_label
from reportgen.analysis.topics.gpu.kernels.transfers import device_transfers
from reportgen.model.columns import Array
from reportgen.model.intervals import IntervalSet, union
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.units import format_count, format_value, percent, seconds

# Up to this size the driver stages a copy at once, and pinning gains nothing.
_SMALL_BYTES = 64 * 1024
_SAVED_SHARE = 0.5

_PINNED_SAMPLE = """\
# PyTorch: pin the batches, and copy them without waiting
loader = DataLoader(data, pin_memory=True)
batch = batch.to("cuda", non_blocking=True)
# CUDA: cudaMallocHost or cudaHostRegister; HIP: hipHostMalloc"""
_ASYNCHRONOUS_SAMPLE = """\
// Before: the host waits, and the device computes nothing meanwhile
cudaMemcpy(device, host, size, cudaMemcpyHostToDevice);
// After: the next part is copied while this one is computed
cudaMemcpyAsync(next, pinned, size, cudaMemcpyHostToDevice, copy_stream);"""


# Positions in the result of `_classify_copies`.
_PAGEABLE, _SYNCHRONOUS, _OTHER = range(3)


@cached_per_run
def _synchronous_stacks(analysis: RunAnalysis) -> Array:
    """True for the stacks of synchronous copies. NONE, as an index, is none."""
    return np.append(is_synchronous_copy(analysis)[analysis.run.stack_functions], False)


@cached_per_shard
def _classify_copies(shard: RunShard) -> tuple[Array, Array, Array]:
    """True for the copies from or to the host that are large and pageable; synchronous; others."""
    analysis, work, each = shard.analysis, device_work(shard), device_transfers(shard)
    crosses = np.array([one.kind in ("HtoD", "DtoH") for one in each.routes], bool)[each.route]
    is_pageable = np.array(["pageable" in one for one in each.routes], bool)[each.route]
    is_large = (each.bytes == NONE) | (each.bytes > _SMALL_BYTES)
    blocks = _synchronous_stacks(analysis)[work.call_stack[each.entry]]
    pageable, synchronous, others = np.zeros((3, len(work)), bool)
    pageable[each.entry] = crosses & is_pageable & is_large
    synchronous[each.entry] = crosses & blocks & ~pageable[each.entry]
    others[each.entry] = crosses & ~blocks & ~pageable[each.entry]
    return pageable, synchronous, others


def _exposed_copy_times(shard: RunShard, device: int, kind: int) -> tuple[Array, Array]:
    """The calls behind the copies of a kind, and the time in which each copy alone ran."""
    work, entries = device_work(shard), entries_by_device(shard)[device]
    chosen = _classify_copies(shard)[kind]
    if not len(own := entries[chosen[entries]]):
        return own, own
    own, others = own[np.argsort(work.start[own], kind="stable")], entries[~chosen[entries]]
    # Where two of them overlap, the earlier one counts.
    end = np.maximum.accumulate(work.end[own])
    start = np.maximum(work.start[own], np.append(work.start[own[0]], end[:-1]))
    hidden = IntervalSet(*union(work.start[others], work.end[others])).within(start, end)
    return work.launch[own], end - start - hidden


def _describe_origin(analysis: RunAnalysis, loss: DeviceLoss) -> tuple[Prose, str]:
    """A sentence, and the finding's place."""
    if caller := main_caller(analysis, loss):
        return (" The costliest come from ", caller, "."), caller
    return (), device_label(analysis, loss.device)


def pageable_copies(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    threshold = PAGEABLE_COPIES.threshold(thresholds)
    loss = worst_loss(
        analysis, partial(_exposed_copy_times, kind=_PAGEABLE), threshold, _SAVED_SHARE
    )
    if not loss:
        return
    gain, (origin, place) = _SAVED_SHARE * loss.time_s, _describe_origin(analysis, loss)
    yield Finding(
        id=PAGEABLE_COPIES.id,
        severity=severity_of(analysis, gain),
        title=(f"Copies of pageable memory take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *device_phrase(analysis, loss),
            f" nothing else runs for {seconds(loss.time_s)} during "
            f"{format_count(len(loss.spans), 'such copy', 'such copies')}.",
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
        problem=("Copies of pageable memory hold up the GPU",),
        remedy=("pinning that memory",),
        sample=_PINNED_SAMPLE,
    )


PAGEABLE_COPIES = RunRule(
    id="pageable_copies",
    default_threshold=0.05,
    looks_for="copies of pageable memory",
    description=(
        "Copies of more than 64 KiB of pageable memory take 5 % of a device's time while nothing "
        "else runs on it."
    ),
    check=pageable_copies,
)


def synchronous_copies(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    threshold = SYNCHRONOUS_COPIES.threshold(thresholds)

    def lost(shard: RunShard, device: int) -> tuple[Array, Array]:
        calls, costs = _exposed_copy_times(shard, device, _SYNCHRONOUS)
        drained = queue_drains(shard)[device]
        own = np.isin(drained.call, calls)
        return np.append(calls, drained.call[own]), np.append(costs, drained.cost[own])

    if not (loss := worst_loss(analysis, lost, threshold, _SAVED_SHARE)):
        return
    gain, (origin, place) = _SAVED_SHARE * loss.time_s, _describe_origin(analysis, loss)
    calls = format_count(len(np.unique(loss.spans)), "synchronous copy", "synchronous copies")
    yield Finding(
        id=SYNCHRONOUS_COPIES.id,
        severity=severity_of(analysis, gain),
        title=(f"Synchronous copies take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *device_phrase(analysis, loss),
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
        problem=("Synchronous copies hold up the GPU",),
        remedy=("overlapping them with kernels",),
        sample=_ASYNCHRONOUS_SAMPLE,
    )


SYNCHRONOUS_COPIES = RunRule(
    id="synchronous_copies",
    default_threshold=0.05,
    looks_for="synchronous copies",
    description=(
        "Other copies by cudaMemcpy and similar calls, with the gaps after them, take 5 % of a "
        "device's time while nothing else runs on it. The trace must hold the runtime calls."
    ),
    check=synchronous_copies,
)


def exposed_transfers(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    """Copies that are made in the right way, but are too many."""
    threshold = EXPOSED_TRANSFERS.threshold(thresholds)
    loss = worst_loss(analysis, partial(_exposed_copy_times, kind=_OTHER), threshold, _SAVED_SHARE)
    if not loss:
        return
    shard = shard_of(analysis, loss.device)
    work, each = device_work(shard), device_transfers(shard)
    own = _classify_copies(shard)[_OTHER][each.entry] & (work.device[each.entry] == loss.device)
    moved = ""
    if (each.bytes[own] != NONE).all():
        size, time = each.bytes[own].sum(dtype=float), work.duration[each.entry[own]].sum()
        rate = format_value(size / time * NS_PER_S, "bytes/s")
        moved = f" They move {format_value(size, 'bytes')} at {rate}."
    gain, (origin, place) = _SAVED_SHARE * loss.time_s, _describe_origin(analysis, loss)
    yield Finding(
        id=EXPOSED_TRANSFERS.id,
        severity=severity_of(analysis, gain),
        title=(f"Copies that no kernel hides take {percent(loss.share)} of a device's time",),
        value=loss.share,
        threshold=threshold,
        measured=(
            *device_phrase(analysis, loss),
            f" nothing else runs for {seconds(loss.time_s)} during "
            f"{format_count(len(loss.spans), 'copy', 'copies')} from or to the host.{moved}",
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
        problem=("Copies between host and device hold up the GPU",),
        remedy=("copying half as much",),
    )


EXPOSED_TRANSFERS = RunRule(
    id="exposed_transfers",
    default_threshold=0.2,
    looks_for="copies that no kernel hides",
    description=(
        "Copies from or to the host that are neither large and pageable nor synchronous take 20 % "
        "of a device's time while nothing else runs on it."
    ),
    check=exposed_transfers,
)

"""Synchronising calls during which a device's queue runs empty."""

from collections.abc import Iterator

from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import DEFAULT_THRESHOLDS, Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import RunShard
from reportgen.analysis.topics.gpu.kernels.findings.losses import (
    costliest_function,
    device_phrase,
    is_synchronous_copy,
    main_caller,
    queue_drains,
    worst_loss,
)
from reportgen.model.columns import Array
from reportgen.units import format_count, percent, seconds

# A program must wait for its results now and then.
_MIN_CALLS = 5

_SAMPLE = """\
# Before: the host waits for the device in every step
total += loss.item()
# After: the sum stays on the device and is read once
total += loss.detach()"""


def blocking_calls(
    analysis: RunAnalysis, thresholds: Thresholds = DEFAULT_THRESHOLDS
) -> Iterator[Finding]:
    """Waiting costs nothing while the device works. The loss is the gap that follows."""
    threshold = BLOCKING_CALLS.threshold(thresholds)

    def lost(shard: RunShard, device: int) -> tuple[Array, Array]:
        drained = queue_drains(shard)[device]
        own = ~is_synchronous_copy(analysis)[drained.function]
        own &= own.sum() >= _MIN_CALLS
        return drained.call[own], drained.cost[own]

    if not (loss := worst_loss(analysis, lost, threshold, 1)):
        return
    call, caller = costliest_function(analysis, loss), main_caller(analysis, loss)
    yield Finding(
        id=BLOCKING_CALLS.id,
        severity=severity_of(analysis, loss.time_s),
        title=("Waiting in ", call, f" leaves a device idle for {percent(loss.share)} of its time"),
        value=loss.share,
        threshold=threshold,
        measured=(
            *device_phrase(analysis, loss),
            f" the queue runs empty during {format_count(len(loss.spans), 'synchronising call')}. "
            f"The host could have filled {seconds(loss.time_s)} of the gaps that follow.",
            *((" The costliest calls come from ", caller, ".") if caller else ()),
        ),
        place=caller or call,
        next_step=(
            "Synchronise less often, so that the host can launch ahead: keep results on the "
            "device, read them a step later, and order streams with events.",
        ),
        evidence=Evidence("launches", "See the runtime calls"),
        gain_s=loss.time_s,
        assumption="if the host had gone on instead of waiting",
        problem=("The GPU runs dry after the host waits for it",),
        remedy=("synchronising less often",),
        gain_is_upper_bound=True,
        sample=_SAMPLE if caller and caller.startswith("aten::") else "",
    )


BLOCKING_CALLS = RunRule(
    id="blocking_calls",
    default_threshold=0.05,
    looks_for="calls that block the host",
    description=(
        "The gaps after at least 5 synchronising calls take 5 % of a device's time. Each gap "
        "counts up to the time that its call waited, without data loading."
    ),
    check=blocking_calls,
)

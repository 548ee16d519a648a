"""Synchronising calls that let a device run dry."""

from collections.abc import Iterator

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.kernels.findings.losses import (
    costliest,
    drains,
    is_synchronous_copy,
    main_caller,
    on_device,
    worst_loss,
)
from reportgen.analysis.prose import Name
from reportgen.model.columns import Array
from reportgen.units import counted, percent, seconds

SHARE = 0.05
# A program must wait for its results now and then.
_FEWEST_CALLS = 5

_SAMPLE = """\
# Before: the host waits for the device in every step
total += loss.item()
# After: the sum stays on the device and is read once
total += loss.detach()"""


def blocking_calls(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    """Waiting costs nothing while the device works. The loss is the gap that follows."""
    functions, threshold = analysed.run.span_functions, thresholds.of("blocking_calls", SHARE)

    def lost(device: int) -> tuple[Array, Array]:
        drained = drains(analysed)[device]
        own = ~is_synchronous_copy(analysed)[functions[drained.call]]
        own &= own.sum() >= _FEWEST_CALLS
        return drained.call[own], drained.cost[own]

    if not (loss := worst_loss(analysed, lost, threshold, 1)):
        return
    call = costliest(analysed, functions[loss.spans], loss.costs) or Name()
    caller = main_caller(analysed, loss.spans, loss.costs)
    yield Finding(
        id="blocking_calls",
        severity=severity_of(analysed, loss.time_s),
        title=("Waiting in ", call, f" leaves a device idle for {percent(loss.share)} of its time"),
        value=loss.share,
        threshold=threshold,
        measured=(
            *on_device(analysed, loss),
            f" the queue runs empty during {counted(len(loss.spans), 'synchronising call')}. "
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
        advice=(f"Synchronising less often could save up to {seconds(loss.time_s)}.",),
        sample=_SAMPLE if caller and caller.startswith("aten::") else "",
    )

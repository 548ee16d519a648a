"""Devices that mostly wait for the host."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.findings.finding import SMALLEST_GAIN, Evidence, Finding, severity_of
from reportgen.analysis.findings.thresholds import USUAL, Thresholds
from reportgen.analysis.prose import Name
from reportgen.model.columns import Array, column
from reportgen.model.nesting import span_at
from reportgen.model.schema import NONE, NS_PER_S
from reportgen.model.trees import subtree_sums
from reportgen.units import percent, seconds

IDLE_SHARE = 0.5
# A handful of launches says nothing about how a device is fed.
_FEWEST_GAPS = 20
_PROBES = 2000
_EXPLAINS = 0.5

_SAMPLE = """\
# Before: the device waits while each batch is prepared
loader = DataLoader(data, batch_size=64)
# After: workers prepare the next batches meanwhile
loader = DataLoader(data, batch_size=64, num_workers=4, pin_memory=True)"""


def idle_device(analysed: Analysed, thresholds: Thresholds = USUAL) -> Iterator[Finding]:
    """Judged by the busiest device, between its first and last work: start-up does not count."""
    busy = analysed.busy_intervals
    if not busy:
        return
    device, (start, end) = max(busy.items(), key=lambda item: (item[1][1] - item[1][0]).sum())
    threshold = thresholds.of("idle_device", IDLE_SHARE)
    gaps = start[1:] - end[:-1]
    if len(gaps) < _FEWEST_GAPS or (share := gaps.sum() / (end[-1] - start[0])) < threshold:
        return
    idle_s = int(gaps.sum()) / NS_PER_S
    if (gain := idle_s / 2) < SMALLEST_GAIN * (analysed.run.elapsed_s or 0):
        return
    place, cause = analysed.tracks["place"].iat[device], _cause(analysed, device, end[:-1], gaps)
    meanwhile = (
        (f" For {percent(cause[1])} of that, the host is in ", cause[0], ".") if cause else ()
    )
    yield Finding(
        id="idle_device",
        severity=severity_of(analysed, gain),
        title=(
            Name(place),
            f" is idle for {percent(share)} of the time between its first and last work",
        ),
        value=float(share),
        threshold=threshold,
        measured=(f"Its {len(gaps):,} gaps add up to {seconds(idle_s)}.", *meanwhile),
        place=cause[0] if cause else place,
        next_step=(
            "Make that host work cheaper or move it to other threads or the device, "
            "and launch larger pieces of work.",
        ),
        evidence=Evidence("timeline", "See the gaps"),
        gain_s=gain,
        assumption="if the gaps were half as long",
        advice=(f"Halving the device's waits for the host would save about {seconds(gain)}.",),
        sample=_SAMPLE if cause and "load" in cause[0].lower() else "",
    )


def _cause(
    analysed: Analysed, device: int, gap_start: Array, gaps: Array
) -> tuple[Name, float] | None:
    """The innermost function that the process's busiest thread is in for most of the idle time."""
    process, work = analysed.tracks["process"].to_numpy(), analysed.work
    load = (
        work[process[work["track"].astype(int)] == process[device]].groupby("track")["self"].sum()
    )
    if load.empty:
        return None
    # Evenly spaced instants of the idle time.
    passed = np.cumsum(gaps)
    idle_time = ((np.arange(_PROBES) + 0.5) * (passed[-1] / _PROBES)).astype(np.int64)
    gap = np.searchsorted(passed, idle_time, "right")
    times = gap_start[gap] + idle_time - (passed - gaps)[gap]
    spans, tree = analysed.run["spans"], analysed.tree
    found = span_at(spans, np.full(_PROBES, load.index[int(load.argmax())]), times)
    nodes = tree.node_of_stack[column(spans, "stack")[found[found != NONE]]]
    inside = subtree_sums(tree.parent, np.bincount(nodes, minlength=len(tree.parent)))
    shares = (
        np.bincount(tree.function, inside * tree.is_outermost, len(analysed.functions)) / _PROBES
    )
    if not (explains := shares >= _EXPLAINS).any():
        return None
    # The smallest share is the most specific answer, and of equal ones the innermost.
    functions = tree.function[explains[tree.function] & (inside > 0)][::-1]
    function = int(functions[np.argmin(shares[functions].round(2))])
    return Name(analysed.name_of(function)), float(shares[function])

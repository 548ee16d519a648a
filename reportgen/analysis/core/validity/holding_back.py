"""What each finding rests on, and which ones a flawed measurement therefore cannot support."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import Basis, Doubt, Finding

_OF_WAITS = frozenset({Basis.WAITS})
_OF_BALANCE = _OF_WAITS | {Basis.SPARE_CPUS}
# A finding that is not listed rests on counts, bytes or the code, which hold on any machine. So do
# those on locks: no shortage of CPUs makes a program take a lock more often.
RESTS_ON: Mapping[str, frozenset[Basis]] = {
    **dict.fromkeys(("load_imbalance", "serial_fraction", "barrier_imbalance"), _OF_BALANCE),
    **dict.fromkeys(("late_sender", "late_receiver", "costly_collectives"), _OF_WAITS),
    **dict.fromkeys(("fine_grained_regions", "straggler", "launch_bound"), _OF_WAITS),
    **dict.fromkeys(("missed_frames", "frame_stutter"), _OF_WAITS),
    "thread_imbalance": frozenset({Basis.WORKER_TIMES, Basis.SPARE_CPUS}),
    "far_below_roof": frozenset({Basis.ELAPSED, Basis.CALL_TIMES}),
    "tiny_calls": frozenset({Basis.CALL_TIMES}),
    "dominant_hotspot": frozenset({Basis.CALL_TIMES, Basis.SHARES}),
    "tuned_library": frozenset({Basis.SHARES}),
}
_OF_CAUSES = frozenset({Basis.SHARES})
# A loss stands if it is this many times what the disturbance can explain.
_SAFETY_FACTOR = 1.5
# For 95 % confidence on one side.
_Z = 1.645


def _lowest_share(share: float, samples: int) -> float:
    """The lower end of Wilson's interval."""
    share, prior = min(max(share, 0), 1), _Z**2 / samples
    spread = math.sqrt(prior * share * (1 - share) + prior**2 / 4)
    return (share + prior / 2 - spread) / (1 + prior)


def _spoils(doubt: Doubt, finding: Finding) -> bool:
    rests_on = _OF_CAUSES if finding.names_cause else RESTS_ON.get(finding.id, frozenset())
    if not rests_on & doubt.spoils:
        return False
    if doubt.samples:
        return _lowest_share(finding.value, doubt.samples) < finding.threshold
    return (finding.gain_s or 0) <= _SAFETY_FACTOR * doubt.explains_s


def _with_note(finding: Finding, found: Sequence[Finding]) -> Finding:
    """A finding on the measurement, with what it holds back."""
    spoiled = [other for other in found if finding.doubt and _spoils(finding.doubt, other)]
    if not spoiled:
        return finding
    places = {other.id: other.place for other in reversed(spoiled)}
    items = [word for id in sorted(places) for word in (f", {id} (", Name(places[id]), ")")]
    note = (f" Held back as unreliable: {items[0].removeprefix(', ')}", *items[1:], ".")
    severity = "medium" if finding.severity == "low" else finding.severity
    return replace(finding, measured=(*finding.measured, *note), severity=severity)


def hold_back(found: Sequence[Finding]) -> list[Finding]:
    """The findings that no other spoils."""
    doubts = [finding.doubt for finding in found if finding.doubt]
    return [_with_note(f, found) for f in found if not any(_spoils(one, f) for one in doubts)]


def shortage_of_cpus(findings: Sequence[Finding]) -> Finding | None:
    """The first finding by which the run's length depends on CPUs that it lacked."""
    return next((f for f in findings if f.doubt and Basis.ELAPSED in f.doubt.spoils), None)

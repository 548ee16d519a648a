"""One cause gets one finding: those that another explains are left out."""

from reportgen.analysis.findings.finding import Finding

_WAITING_IDS = ("late_sender", "late_receiver")
_EXPLAINS_WAITING = 0.8
# Idle time, and the findings that give its cause. All their values are shares of the same time.
_QUEUE_DRAINING_IDS = ("blocking_calls", "synchronous_copies")
_IDLE_CAUSES = {
    "idle_device": ("launch_bound", *_QUEUE_DRAINING_IDS),
    "long_gaps": _QUEUE_DRAINING_IDS,
}
_EXPLAINS_IDLE = _EXPLAINS_HOTSPOT = 0.6
_IO_IN_CODE = {"small_io_requests": "small_io", "one_rank_io": "serial_io"}
_GAP_IDS = (*_IDLE_CAUSES, "slow_data_loading")


def _is_explained_idling(finding: Finding, found: list[Finding]) -> bool:
    causes = _IDLE_CAUSES.get(finding.id)
    explained = sum(f.value for f in found if f.id in (causes or ()))
    return bool(causes) and explained >= _EXPLAINS_IDLE * finding.value


def _is_named_by_gaps(finding: Finding, found: list[Finding]) -> bool:
    """A host function that a finding on a device's gaps blames already."""
    return finding.id == "dominant_hotspot" and any(
        f.id in _GAP_IDS and f.place == finding.function and not _is_explained_idling(f, found)
        for f in found
    )


def _is_explained_waiting(finding: Finding, found: list[Finding]) -> bool:
    """Waiting for a partner, which one rank's extra work explains."""
    explained = max((f.gain_s or 0 for f in found if f.explains_waiting), default=0)
    return finding.id in _WAITING_IDS and explained >= _EXPLAINS_WAITING * (finding.gain_s or 0)


def _has_known_cause(finding: Finding, found: list[Finding]) -> bool:
    """Whether another finding says more about this hotspot."""
    return finding.id == "dominant_hotspot" and any(
        (f.names_cause or f.id == "tuned_library")
        and (f.function == finding.function or f.value >= _EXPLAINS_HOTSPOT * finding.value)
        for f in found
    )


def _is_last_resort(finding: Finding, found: list[Finding]) -> bool:
    """Where the time goes is the last resort, for a run with no other finding on its code."""
    return finding.id == "costly_branch" and any(
        not f.invalidates for f in found if f is not finding
    )


def _takes_turns(finding: Finding, found: list[Finding]) -> bool:
    """Threads that run one at a time end no sooner for having equal shares."""
    return finding.id == "thread_imbalance" and any(f.id == "interpreter_lock" for f in found)


def _is_measured_by_topic(finding: Finding, found: list[Finding]) -> bool:
    """A cause that a recording of allocations or of locks shows more exactly."""
    return finding.names_cause and any(f.id == finding.id and not f.names_cause for f in found)


def _is_placed_in_code(finding: Finding, found: list[Finding]) -> bool:
    """A flaw of some files' I/O, for which another finding names the code."""
    return any(f.id == _IO_IN_CODE.get(finding.id) for f in found)


_TESTS = (
    _is_placed_in_code,
    _is_explained_idling,
    _is_named_by_gaps,
    _is_explained_waiting,
    _has_known_cause,
    _takes_turns,
    _is_last_resort,
    _is_measured_by_topic,
)


def without_symptoms(found: list[Finding]) -> list[Finding]:
    return [f for f in found if not any(is_symptom(f, found) for is_symptom in _TESTS)]

"""What a diagnostic tells of a run as evidence."""

from enum import StrEnum


class RunState(StrEnum):
    # The recorded program crashed or was interrupted.
    FAILED = "failed"
    # It was stopped as planned.
    STOPPED = "stopped"
    # A part of what was measured is missing.
    INCOMPLETE = "incomplete"
    # The profiler gave one thread's time to another's functions. Only the sum is right.
    MIXED_THREADS = "mixed threads"
    # Another input, such as a repetition, could not be read. This run is not affected.
    INPUT_SKIPPED = "input skipped"

"""What the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.units import format_value, seconds

KEY_TRIGGER = "key"


@dataclass(frozen=True)
class RecordSettings:
    tool: str | None = None
    cwd: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    trace: Sequence[str] = ()
    events: Sequence[str] = ()
    rate: int | None = None
    depth: int | None = None
    unwind: str | None = None
    delay: float | None = None
    duration: float | None = None
    size_limit: int | None = None
    # KEY_TRIGGER, or the name of a signal.
    start_on: str | None = None
    stop_on: str | None = None
    repeat: int = 1
    ranks: Sequence[int] = ()
    threads: Sequence[int] = ()
    quiet: bool = False

    @property
    def starts_late(self) -> bool:
        return bool(self.delay or self.start_on)

    @property
    def stops_early(self) -> bool:
        return bool(self.duration or self.size_limit or self.stop_on)

    def in_words(self) -> dict[str, str]:
        """Those that were set, for the manifest."""
        words = {
            "Traced": ", ".join(self.trace),
            "Events": ", ".join(self.events),
            "Sampling rate": self.rate and f"{self.rate} Hz",
            "Stack depth": self.depth,
            "Unwinding": self.unwind,
            "Start delay": self.delay and seconds(self.delay),
            "Duration": self.duration and seconds(self.duration),
            "Size limit": self.size_limit and format_value(self.size_limit, "bytes"),
            "Start on": self.start_on,
            "Stop on": self.stop_on,
        }
        return {key: str(value) for key, value in words.items() if value}

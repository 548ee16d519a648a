"""The rules and findings of plug-ins. Each class checks its values inside the plug-in."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from reportgen.analysis.findings.finding import SEVERITIES, Severity
from reportgen.analysis.plugins.content import validate_finite

if TYPE_CHECKING:
    from reportgen.analysis.run_report import RunReport


class Finding:
    """`value` is the share that was measured, and `section` the id of the one that shows it."""

    def __init__(
        self,
        title: str,
        *,
        value: float,
        measured: str,
        next_step: str,
        place: str = "",
        section: str = "",
        severity: Severity | None = None,
        gain_s: float | None = None,
        assumption: str = "",
    ) -> None:
        if severity not in (None, *SEVERITIES):
            raise ValueError(f"{severity!r} is no severity; choose from {', '.join(SEVERITIES)}")
        if gain_s is not None and not assumption:
            raise ValueError("a gain is an estimate, and needs its assumption")
        self.title, self.measured, self.next_step = str(title), str(measured), str(next_step)
        self.place, self.section, self.assumption = str(place), str(section), str(assumption)
        self.value, self.severity = validate_finite(value), severity
        self.gain_s = None if gain_s is None else validate_finite(gain_s)


class Rule:
    """`check` gets a run and the threshold in force, which is `threshold` unless a user set it."""

    def __init__(
        self, check: "Callable[[RunReport, float], Iterable[Finding]]", *, threshold: float
    ) -> None:
        self.check, self.threshold = check, validate_finite(threshold)

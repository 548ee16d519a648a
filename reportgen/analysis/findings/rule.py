"""The declaration of a finding: its id, its default threshold, and the check that makes it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, Literal, TypeVar

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.errors import InputError, did_you_mean
from reportgen.units import percent

CheckT = TypeVar("CheckT", bound=Callable[..., Iterable[Finding]])


@dataclass(frozen=True, kw_only=True)
class Rule(Generic[CheckT]):
    """Declared beside its check. Findings that exclude each other share one, which runs once."""

    id: str
    # A share. `--finding ID=...` replaces it.
    default_threshold: float
    # Ends the report's sentence "The rules look for ...". Rules that share a check share this.
    looks_for: str
    # When the finding appears under its default threshold, for the list in the manual.
    description: str
    check: CheckT
    # False for a run that lacks what the check reads, so that the report does not claim the check.
    has_data: Callable[[RunAnalysis], bool] = lambda analysis: True
    # The thresholds that a user may set. Every finding can be switched off.
    accepts: Literal["any", "higher", "none"] = "any"

    def threshold(self, thresholds: Thresholds) -> float:
        """Return the threshold in force."""
        return thresholds.of(self.id, self.default_threshold)


RunRule = Rule[Callable[[RunAnalysis, Thresholds], Iterable[Finding]]]


def rules_in(*modules: ModuleType) -> tuple[Rule[Any], ...]:
    """Return the rules that these modules declare, in the order in which they stand there."""
    return tuple(
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, Rule) and value.check.__module__ == module.__name__
    )


def has_functions_or_kernels(analysis: RunAnalysis) -> bool:
    """Whether the run measures functions or the work of devices."""
    return analysis.primary is not None or bool(analysis.devices)


def validate_thresholds(
    given: Mapping[str, float | None], rules: Iterable[Rule[Any]], plugin_ids: Iterable[str]
) -> Thresholds:
    """Return the user's thresholds. Raises InputError for one that no rule accepts."""
    by_id = {rule.id: rule for rule in rules}
    known = [*by_id, *plugin_ids]
    for id, share in given.items():
        if id not in known:
            hint = did_you_mean(id, known) or f" Choose from {', '.join(known)}."
            raise InputError(f"--finding {id}: there is no such finding.{hint}")
        if share is None:
            continue
        if type(share) not in (int, float) or not 0 < share < float("inf"):
            raise InputError(f"--finding {id}: give a threshold above 0, or switch it off")
        rule = by_id.get(id)
        if rule and rule.accepts == "none":
            raise InputError(f"--finding {id}: its threshold is fixed; it can only be switched off")
        if rule and rule.accepts == "higher" and share < rule.default_threshold:
            least = percent(rule.default_threshold)
            raise InputError(f"--finding {id}: its threshold cannot be below {least}")
    return Thresholds(dict(given))

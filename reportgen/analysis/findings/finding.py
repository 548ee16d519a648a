"""The Finding type, and helpers that rules share for gains, severity and extremes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Prose
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.model.operations import Op
from reportgen.model.schema import StatedKey

Severity = Literal["high", "medium", "low"]
# Below this part of the run's length a gain is not worth a finding.
MIN_GAIN_SHARE = 0.05
# Rounding and estimated periods can give one thread a little more time than the run has.
_MAX_LOAD_OF_ONE_THREAD = 1.1
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


def index_of_max(values: "pd.Series[float]") -> int:
    return int(values.index[int(values.argmax())])


def index_of_min(values: "pd.Series[float]") -> int:
    return int(values.index[int(values.argmin())])


@dataclass(frozen=True)
class Evidence:
    """A section of the report, and the settings in which it shows the cause."""

    section: str
    label: str
    settings: Mapping[str, str] = field(default_factory=dict)


# For evidence that the view of the program's own code may fold away.
ALL_CODE = {"code": "all"}


class Basis(Enum):
    """What a finding can rest on, and a flawed measurement can spoil."""

    # How long the run takes.
    ELAPSED = auto()
    # How long threads, ranks, devices or frames wait for each other.
    WAITS = auto()
    # How the threads' times compare.
    WORKER_TIMES = auto()
    # That a thread which is given work has a CPU to do it on.
    SPARE_CPUS = auto()
    # The times of short calls.
    CALL_TIMES = auto()
    # The shares of functions, where samples give them.
    SHARES = auto()


@dataclass(frozen=True)
class Doubt:
    """What a finding on the measurement says cannot be trusted."""

    spoils: frozenset[Basis]
    # The most of the run's length that the disturbance can account for.
    explains_s: float = math.inf
    # Their number, where the samples are too few.
    samples: int | None = None


@dataclass(frozen=True)
class Finding:
    id: str
    severity: Severity
    title: Prose
    # The share that was measured, and the share from which the rule speaks up.
    value: float
    threshold: float
    measured: Prose
    place: str
    # Empty where a finding only describes.
    next_step: Prose
    evidence: Evidence
    # Estimated wall-clock seconds to be saved, and what that estimate assumes.
    gain_s: float | None = None
    assumption: str = ""
    # For the headline: a clause on what holds the run back, best without numbers, and the change
    # that "would save" the gain, such as "fusing them". Without a problem, the title stands in.
    problem: Prose = ()
    remedy: Prose = ()
    gain_is_upper_bound: bool = False
    sample: str = ""
    # Whether this is one rank's delay, which the others wait for.
    explains_waiting: bool = False
    # The gain as a share of the run, which a profile without times has too.
    gain_share: float | None = None
    # The seconds that a finding without a gain describes, by which equals are ranked.
    cost_s: float | None = None
    # Whether this is an entry of the catalogue of causes.
    names_cause: bool = False
    # The name of the function, in a finding on a hotspot.
    function: str | None = None
    # Whether it is about that function with all that it calls, the program's own functions too.
    covers_callees: bool = False
    # Only a finding on the measurement itself has one.
    doubt: Doubt | None = None

    @property
    def invalidates(self) -> bool:
        """Whether this says that the measurement is not valid."""
        return self.doubt is not None and self.severity != "low"


@cached_per_run
def _threads_per_track(analysis: RunAnalysis) -> float:
    """Above 1 where the profile does not tell threads apart, as Go's do, and they work at once."""
    elapsed, scale = analysis.run.elapsed_s, analysis.seconds_per_unit
    if not elapsed or not scale or analysis.work.empty:
        return 1.0
    load = float(analysis.work_by_track.max()) * scale / elapsed
    return load if load > _MAX_LOAD_OF_ONE_THREAD else 1.0


@cached_per_run
def run_length_s(analysis: RunAnalysis) -> float:
    """The elapsed time, or else the longest thread's with its waits. 0 if neither is known."""
    if analysis.run.elapsed_s or analysis.primary is None or not analysis.seconds_per_unit:
        return analysis.run.elapsed_s or 0
    rows = analysis.tree.values[analysis.primary]
    rows = rows[~analysis.tree.is_of(Op.IDLE)[rows["node"]]]
    longest = float(np.bincount(rows["track"], rows["self"], 1).max())
    return longest * analysis.seconds_per_unit


def has_rough_length(analysis: RunAnalysis) -> bool:
    """Whether the elapsed time may be too long by more than a tenth."""
    run = analysis.run
    return 10 * run.stated_totals.get(StatedKey.ELAPSED_ERROR, 0) > (run.elapsed_s or 0)


def wall_clock_gain(analysis: RunAnalysis, value: float) -> float | None:
    """Seconds for a value of the primary metric that was saved on one track."""
    if analysis.seconds_per_unit is None:
        return None
    gain = value * analysis.seconds_per_unit / _threads_per_track(analysis)
    return min(gain, analysis.run.elapsed_s or gain)


def severity_of(analysis: RunAnalysis, gain_s: float | None) -> Severity:
    """Return the severity for a gain, by its share of the run's length."""
    if gain_s is None:
        return "medium"
    length = run_length_s(analysis)
    return severity_of_share(gain_s / length if length else 1)


def severity_of_share(share: float) -> Severity:
    return "high" if share >= 0.2 else "medium" if share >= MIN_GAIN_SHARE else "low"


def is_python(analysis: RunAnalysis, function: int) -> bool:
    about = analysis.functions.iloc[function]
    return bool(about["path"].endswith(".py") or about["module"] == "built-in")

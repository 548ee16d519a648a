"""Where scaling stops paying, and which regions are to blame."""

from collections.abc import Callable, Iterator

import pandas as pd

from reportgen.analysis.compare.wall_clock import PASSIVE_OPS
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, Severity
from reportgen.analysis.findings.rule import Rule
from reportgen.analysis.scaling import laws
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.laws import MIN_SLOWDOWN, MIN_WORTHWHILE_EFFICIENCY, ScalingMode
from reportgen.analysis.topics.parallel import ACCEPTABLE
from reportgen.model.operations import MPI_OPS, OPENMP_OPS, WAITING_OPS, Op
from reportgen.units import format_three_digits, percent, seconds

# The study's verdict rests on the default thresholds too, so users can only raise them.
StudyRule = Rule[Callable[[ScalingCurve, ScalingMode], Iterator[Finding]]]

_MAX_BLAMED = 2

# The key of the page's control that chooses a revision.
REVISION_CONTROL = "revision"
# A serial share that rises by this factor is overhead rather than serial code.
_RISING_FACTOR = 1.3
_POP_CAUSES = {
    "load_balance": "load balance",
    "communication_efficiency": "communication efficiency",
    "omp_parallel_efficiency": "OpenMP efficiency",
    "offload_efficiency": "offload efficiency",
    "computation_scalability": "computation scalability",
}
_POP_STEPS = {
    "load_balance": "Share the work more evenly, and spread out what only one rank does.",
    "communication_efficiency": (
        "Send fewer and larger messages, overlap them with work, and synchronise less often."
    ),
    "omp_parallel_efficiency": "Parallelise the code between the OpenMP regions, and balance them.",
    "offload_efficiency": "Launch fewer and larger kernels, and let the host work while they run.",
    "computation_scalability": (
        "Look for work that every worker repeats, and for contention for memory and caches."
    ),
}


def lost_time_s(curve: ScalingCurve, reading: ScalingMode) -> float:
    """Return the time lost at the largest size, against perfect scaling."""
    return float(
        (
            curve.points_without_startup["time_s"]
            - laws.ideal_time(curve.points_without_startup, reading)
        ).iloc[-1]
    )


def regions_to_blame(curve: ScalingCurve, reading: ScalingMode) -> "pd.Series[float]":
    """The regions with a large part of the lost time, and those parts."""
    largest, lost = curve.sizes[-1], lost_time_s(curve, reading)
    if (
        largest not in curve.excess
        or laws.last_size_with(curve.points_without_startup, reading, ACCEPTABLE) == largest
    ):
        return pd.Series(dtype=float)
    # Where some regions scale better than perfectly, the others lose more than the whole.
    excess = curve.excess[largest].clip(lower=0)
    shares = excess / max(lost, excess.sum())
    # With one region there is nothing to tell apart.
    return shares[shares >= SCALING_REGION.default_threshold].nlargest(
        _MAX_BLAMED if len(excess) > 1 else 0
    )


def find_imbalanced_region(curve: ScalingCurve, reading: ScalingMode) -> tuple[str, float] | None:
    """The region that leaves workers idle, and the seconds. Idling in no region shows in none."""
    first, largest = curve.sizes[0], curve.sizes[-1]
    is_known = first in curve.excess and largest in curve.excess
    if (
        not is_known
        or laws.last_size_with(curve.points_without_startup, reading, ACCEPTABLE) == largest
    ):
        return None
    lost = lost_time_s(curve, reading)
    gaps = curve.regions["max"] - curve.regions["mean"]
    grown = gaps[largest] - gaps[first].fillna(0) * (first / largest if reading == "strong" else 1)
    grown = grown[[curve.operations[name] not in PASSIVE_OPS for name in grown.index]].dropna()
    idle = min(lost - curve.excess[largest].sum(), grown.max()) if len(grown) else 0
    return (
        (str(grown.idxmax()), float(idle))
        if idle >= SCALING_UNEVEN.default_threshold * lost
        else None
    )


def curve_subject(curve: ScalingCurve) -> str:
    return "The program" if curve.name is None else Name(curve.name)


def _curve_qualifier(curve: ScalingCurve) -> Prose:
    return () if curve.name is None else (" in ", Name(curve.name))


def curve_evidence(curve: ScalingCurve, label: str, section: str = "scaling") -> Evidence:
    return Evidence(section, label, {REVISION_CONTROL: curve.name} if curve.name else {})


def _severity(share: float) -> Severity:
    return (
        "high"
        if share >= 1 - MIN_WORTHWHILE_EFFICIENCY
        else "medium"
        if share >= 1 - ACCEPTABLE
        else "low"
    )


def _weakest_factor(curve: ScalingCurve) -> tuple[str, float] | None:
    factors = curve.pop[curve.reading].iloc[-1][list(_POP_CAUSES)].dropna()
    return (str(factors.idxmin()), factors.min()) if (factors < 0.9).any() else None


def without_startup(curve: ScalingCurve, sentence: str) -> str:
    if not curve.has_startup:
        return sentence
    return f"Without start-up and shut-down, {sentence[0].lower()}{sentence[1:]}"


def _serial_sentence(curve: ScalingCurve) -> str:
    is_fitted = len(curve.sizes) >= laws.MIN_SIZES_FOR_FIT and curve.is_plausible
    if curve.reading == "weak" or not is_fitted:
        return ""
    first, last = curve.points_without_startup["karp_flatt"].iloc[[1, -1]]
    if last > 1:
        return ""
    if last > _RISING_FACTOR * first:
        start = f"from {percent(first)} " if first > 0 else ""
        return (
            f" The serial share (Karp-Flatt) rises {start}to {percent(last)}, "
            "so overhead grows with the size."
        )
    amdahl = laws.fit_amdahl(curve.points_without_startup)
    if not (amdahl and amdahl.serial_share):
        return ""
    return (
        f" By Amdahl's law about {percent(amdahl.serial_share)} of the work is serial, "
        f"which limits the speedup to {format_three_digits(amdahl.limit)}."
    )


def _check_scaling_limit(curve: ScalingCurve, reading: ScalingMode) -> Iterator[Finding]:
    points, first, largest = curve.points_without_startup, curve.sizes[0], curve.sizes[-1]
    good, pays = (
        laws.last_size_with(points, reading, ACCEPTABLE),
        laws.largest_worthwhile_size(points, reading),
    )
    if good == largest:
        return
    efficiency, time = points[[f"{reading}_efficiency", "time_s"]].iloc[-1]
    lost, stops = lost_time_s(curve, reading), pays < largest
    title = (
        f"Scaling stops paying beyond {curve.label(pays)}"
        if stops
        else f"Efficiency falls below {percent(ACCEPTABLE)} beyond {curve.label(good)}"
    )
    measured = (
        f"At {curve.label(largest)} it takes {seconds(time)}, where perfect {reading} scaling from "
        f"{curve.label(first)} would take {seconds(time - lost)}: "
        f"an efficiency of {percent(efficiency)}."
    ) + _serial_sentence(curve)
    step = f"Until it scales better, stay at {curve.label(good)} for throughput"
    step += f", or {curve.label(pays)} for speed." if pays > good and reading == "strong" else "."
    if weakest := _weakest_factor(curve):
        measured += (
            f" The weakest POP factor is {_POP_CAUSES[weakest[0]]}, at {percent(weakest[1])}."
        )
        step = f"{_POP_STEPS[weakest[0]]} {step}"
    elif curve.regions["mean"].empty:
        ends = f"{curve.label(first)} and {curve.label(largest)}"
        step = f"Profile the runs at {ends} to see which regions are to blame. {step}"
    yield Finding(
        SCALING_LIMIT.id,
        _severity(1 - efficiency),
        (title, *_curve_qualifier(curve)),
        efficiency,
        MIN_WORTHWHILE_EFFICIENCY
        if stops and efficiency < MIN_WORTHWHILE_EFFICIENCY
        else ACCEPTABLE,
        (without_startup(curve, measured),),
        f"size {largest}",
        (step,),
        curve_evidence(curve, "See the efficiency"),
        lost,
        f"if it scaled perfectly to {curve.label(largest)}",
    )


SCALING_LIMIT = StudyRule(
    id="scaling_limit",
    default_threshold=ACCEPTABLE,
    looks_for="the size at which scaling stops paying",
    description=(
        "The efficiency at the largest size is below 80 %. Scaling stops paying beyond the size "
        "with the best speedup among those that reach 50 %."
    ),
    check=_check_scaling_limit,
    accepts="none",
)


def _region_step(operation: str, grows: bool, reading: ScalingMode) -> str:
    if operation in MPI_OPS:
        return (
            "Time in MPI is often spent waiting for a slower rank, so look first at what the "
            "last rank to arrive was doing. Then make fewer calls, or overlap them with work."
        )
    if operation in WAITING_OPS | OPENMP_OPS:
        return "This is waiting or overhead: look for serial or uneven work just before it."
    if operation == Op.IO:
        return "Write less or less often, or let the workers write their own parts in parallel."
    if reading == "weak":
        return "Check whether its work per worker really stays the same, such as its iterations."
    if grows:
        return "Look for loops over all workers, communication and contention in it."
    return "Look for work in it that one worker does alone, or that every worker repeats."


def _check_regions(curve: ScalingCurve, reading: ScalingMode) -> Iterator[Finding]:
    first, largest = curve.sizes[0], curve.sizes[-1]
    for region, share in regions_to_blame(curve, reading).items():
        name = Name(region)
        before, after = (curve.regions_without_startup[size][name] for size in (first, largest))
        excess = curve.excess[largest][name]
        gain, grows = share * lost_time_s(curve, reading), after > before * (1 + MIN_SLOWDOWN)
        measured = (
            f"On the mean worker it takes {seconds(before)} at {curve.label(first)} and "
            f"{seconds(after)} at {curve.label(largest)}, {seconds(excess)} more than under "
            f"perfect scaling. That is {percent(share)} of the time lost."
        )
        # A model is fitted to all of a region's time, so start-up must be a small part of it.
        is_modelled = name in curve.models.index and curve.regions["mean"][largest][name] <= (
            after * (1 + MIN_SLOWDOWN)
        )
        if is_modelled and pd.notna(later := curve.models["extrapolated_s"][name]):
            reach = curve.models["extrapolated_size"][name]
            measured += f" Extrapolated to size {reach}, it would take about {seconds(later)}."
        yield Finding(
            SCALING_REGION.id,
            _severity(gain / curve.points_without_startup["time_s"].iloc[-1]),
            (
                name,
                " grows with the size" if grows else " does not scale",
                *_curve_qualifier(curve),
            ),
            share,
            SCALING_REGION.default_threshold,
            (without_startup(curve, measured),),
            name,
            (_region_step(curve.operations[name], grows, reading),),
            curve_evidence(curve, "See the regions", "regions"),
            gain,
            f"if this region scaled perfectly to {curve.label(largest)}",
        )


SCALING_REGION = StudyRule(
    id="scaling_region",
    default_threshold=0.2,
    looks_for="regions that do not scale",
    description=(
        "The efficiency at the largest size is below 80 %, and a region is one of the two that "
        "lose most, with 20 % of the lost time or more."
    ),
    check=_check_regions,
    accepts="higher",
)


def _check_imbalance(curve: ScalingCurve, reading: ScalingMode) -> Iterator[Finding]:
    if found := find_imbalanced_region(curve, reading):
        name, idle, largest = Name(found[0]), found[1], curve.sizes[-1]
        most, mean = (seconds(curve.regions[key][largest][name]) for key in ("max", "mean"))
        yield Finding(
            SCALING_UNEVEN.id,
            _severity(idle / curve.points_without_startup["time_s"].iloc[-1]),
            (name, " leaves workers idle", *_curve_qualifier(curve)),
            idle / lost_time_s(curve, reading),
            SCALING_UNEVEN.default_threshold,
            (
                f"At {curve.label(largest)} it takes {most} on the slowest worker "
                f"and {mean} on average.",
            ),
            name,
            (_POP_STEPS["load_balance"],),
            curve_evidence(curve, "See the regions", "regions"),
            idle,
            "if all workers shared this region evenly",
        )


SCALING_UNEVEN = StudyRule(
    id="scaling_uneven",
    default_threshold=0.2,
    looks_for="regions that leave workers idle",
    description=(
        "20 % of the lost time or more is in no region, and one region's slowest worker is that "
        "far behind its mean."
    ),
    check=_check_imbalance,
    accepts="higher",
)


def _check_slowdown(curve: ScalingCurve, reading: ScalingMode) -> Iterator[Finding]:
    if fastest := laws.faster_size(curve.points_without_startup, reading):
        largest = curve.sizes[-1]
        best, last = (curve.points_without_startup["time_s"][size] for size in (fastest, largest))
        measured = (
            f"It takes {seconds(last)}, {percent(last / best - 1)} more than {seconds(best)}."
        )
        yield Finding(
            SCALING_SLOWDOWN.id,
            "high",
            (
                curve_subject(curve),
                f" is slower at {curve.label(largest)} than at {curve.label(fastest)}",
            ),
            last / best - 1,
            MIN_SLOWDOWN,
            (without_startup(curve, measured),),
            f"size {largest}",
            (
                f"Run this problem at {curve.label(fastest)} at most, "
                "and check for oversubscribed cores.",
            ),
            curve_evidence(curve, "See the times by size"),
            last - best,
            f"if it ran at {curve.label(fastest)} instead",
        )


SCALING_SLOWDOWN = StudyRule(
    id="scaling_slowdown",
    default_threshold=MIN_SLOWDOWN,
    looks_for="a larger size that is slower",
    description=(
        "In strong scaling, the largest size is 5 % slower than the fastest, and their "
        "repetitions do not overlap."
    ),
    check=_check_slowdown,
    accepts="higher",
)

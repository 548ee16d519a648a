"""Findings on processor stalls, vectorisation and traffic across sockets."""

from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.findings.finding import Evidence, Finding, severity_of
from reportgen.analysis.findings.rule import RunRule
from reportgen.analysis.findings.thresholds import Thresholds
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.by_code import function_sums
from reportgen.analysis.topics.counters.event_sets import (
    event_set_by_measure,
    main_event_sets,
    profiled_event_sets,
    run_values,
)
from reportgen.analysis.topics.counters.measures import TOPDOWN
from reportgen.analysis.topics.counters.tables import is_stated, topdown_event_sets
from reportgen.units import format_value, percent

_EVIDENCE = Evidence("counters", "See the counters")
# No program is free of stalls, so a fix is taken to remove this part of them.
_RECOVERABLE_SHARE = 0.5
_NOTABLE_FLOATING_POINT = 0.1
_NOTABLE_BYTES_PER_S = 5e8
_NOTABLE_LOADS_PER_S = 5e6
_NOTABLE_STALLS = 0.1
_MAX_NEGLIGIBLE_SIMD_SHARE, _BUSY_CORE = 0.02, 0.5


@dataclass(frozen=True)
class _Bottleneck:
    node: str
    title: str
    cause: str
    next_step: str


_MEMORY = _Bottleneck(
    "memory",
    "The processor waits for memory",
    "were spent waiting for loads and stores",
    "Walk through data in the order in which it is stored, work on blocks that fit a cache, and "
    "make hot structures smaller.",
)
_BACK_END = _Bottleneck(
    "backend",
    "The processor waits for data or for its units",
    "stalled in the back end",
    "Record the next top-down level, which tells waiting for memory from waiting for a unit.",
)
_FRONT_END = _Bottleneck(
    "frontend",
    "The processor waits for instructions",
    "had no instruction to issue",
    "Make the hot code smaller and keep it together: build with profile-guided and link-time "
    "optimisation, inline and unroll less, or put a large program's code on huge pages.",
)
_SPECULATION = _Bottleneck(
    "bad_speculation",
    "Wrong guesses waste the processor's work",
    "went to work that was thrown away",
    "Find the branches that depend on data, and remove them with conditional moves or tables, or "
    "sort the data so that they become predictable.",
)


def _gain_s(analysis: RunAnalysis, share: float) -> float | None:
    """For a share of the time in which the program was on a core."""
    elapsed = analysis.run.elapsed_s
    return elapsed and elapsed * share * min(1, run_values(analysis).get("busy_cores", 1))


def _worst_function(analysis: RunAnalysis, measure: str) -> tuple[str, Prose]:
    """The function in which most is lost, and a sentence on it."""
    event_sets, metric = profiled_event_sets(analysis), analysis.primary
    if not (event_sets and metric and measure in event_sets[0].values):
        return "", ()
    sums = function_sums(analysis)
    shares = event_sets[0].evaluate_measures(sums, [measure])[measure]
    cost = sums["cycles"] if "cycles" in sums else analysis.by_function[metric]["self"]
    lost = (shares * cost).dropna()
    if not lost.sum():
        return "", ()
    function = int(lost.index[int(lost.argmax())])
    name, part = analysis.name_of(function), percent(lost[function] / lost.sum())
    return name, (f" The largest part, {part}, is in ", Name(name), ".")


def _describe_largest_cause(values: dict[str, float], node: str) -> str:
    parts = {
        name: values[name] for name, one in TOPDOWN.items() if one.parent == node and name in values
    }
    if node == "bad_speculation" and "branch_miss" in values:
        return f" {percent(values['branch_miss'])} of the branches were mispredicted."
    if len(parts) < 2:
        return ""
    largest = max(parts, key=lambda name: parts[name])
    return f" The largest cause is {TOPDOWN[largest].label}, at {percent(parts[largest])}."


def _check_bottleneck(
    analysis: RunAnalysis, thresholds: Thresholds, rule: RunRule, bound: _Bottleneck
) -> Iterator[Finding]:
    values, threshold = run_values(analysis), rule.threshold(thresholds)
    if (share := values.get(bound.node, 0)) < threshold:
        return
    event_set = topdown_event_sets(analysis)[0]
    whole = "cycles" if bound.node in event_set.chip.of_cycles else "issue slots"
    place, where = _worst_function(analysis, bound.node)
    is_guess = event_set.chip.doubt and not is_stated(event_set, bound.node)
    guess = f" This takes the chip to be {event_set.chip.name}." if is_guess else ""
    measured = (
        f"{percent(share)} of the {whole} {bound.cause}."
        f"{_describe_largest_cause(values, bound.node)}{guess}"
    )
    is_located = analysis.primary or bound is _BACK_END
    locate = "" if is_located else " The Counters section has the command that finds the code."
    gain = _gain_s(analysis, share * _RECOVERABLE_SHARE)
    yield Finding(
        rule.id,
        severity_of(analysis, gain),
        (bound.title,),
        share,
        threshold,
        (measured, *where),
        place,
        (bound.next_step + locate,),
        _EVIDENCE,
        gain,
        "if half of this loss went away",
        problem=(bound.title,),
        remedy=("halving that loss",),
    )


def stalls(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    if "memory" in run_values(analysis):
        yield from _check_bottleneck(analysis, thresholds, MEMORY_BOUND, _MEMORY)
    else:
        yield from _check_bottleneck(analysis, thresholds, BACKEND_BOUND, _BACK_END)
    yield from _check_bottleneck(analysis, thresholds, FRONTEND_BOUND, _FRONT_END)
    yield from _check_bottleneck(analysis, thresholds, SPECULATION_BOUND, _SPECULATION)


MEMORY_BOUND = RunRule(
    id="memory_bound",
    default_threshold=0.3,
    looks_for="processor stalls",
    description=(
        "Waiting for loads and stores takes 30 % of the processor's issue slots or cycles."
    ),
    check=stalls,
)
BACKEND_BOUND = RunRule(
    id="backend_bound",
    default_threshold=0.5,
    looks_for="processor stalls",
    description=(
        "50 % of the issue slots stall in the back end, and the share of memory was not recorded."
    ),
    check=stalls,
)
FRONTEND_BOUND = RunRule(
    id="frontend_bound",
    default_threshold=0.3,
    looks_for="processor stalls",
    description=("30 % of the issue slots have no instruction to issue."),
    check=stalls,
)
SPECULATION_BOUND = RunRule(
    id="speculation_bound",
    default_threshold=0.15,
    looks_for="processor stalls",
    description=(
        "15 % of the issue slots go to work that is thrown away, as after a mispredicted branch."
    ),
    check=stalls,
)


def little_vectorisation(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    values, threshold = run_values(analysis), LITTLE_VECTORISATION.threshold(thresholds)
    if "vectorised" in values and "scalar_mix" in values:
        scalar, mix = 1 - values["vectorised"], values["scalar_mix"]
        is_notable = mix >= _NOTABLE_FLOATING_POINT
        gain = _gain_s(analysis, mix * 0.75 * (1 - values.get("memory", 0)))
        measured = (
            f"{percent(scalar)} of the floating-point instructions work on one number at a time. "
            f"They are {percent(mix)} of all instructions."
        )
    else:
        # Without a count of scalar arithmetic, only a busy core hints that there is any.
        scalar, gain = 1 - values.get("simd", 1), None
        is_notable = (
            scalar > 1 - _MAX_NEGLIGIBLE_SIMD_SHARE and values.get("retiring", 0) >= _BUSY_CORE
        )
        measured = (
            f"The core is busy, but {percent(1 - scalar)} of its instructions are vector ones. "
            "That matters if the program computes on arrays."
        )
    if scalar < threshold or not is_notable:
        return
    place, where = _worst_function(analysis, "scalar_mix")
    yield Finding(
        LITTLE_VECTORISATION.id,
        severity_of(analysis, gain) if "vectorised" in values else "low",
        ("The work is hardly vectorised",),
        scalar,
        threshold,
        (measured, *where),
        place,
        (
            "Build with -O3 for the processor that runs it, "
            "and read why loops were not vectorised (",
            Name("gcc -fopt-info-vec-missed"),
            " or ",
            Name("clang -Rpass-missed=loop-vectorize"),
            "). Pointers that may overlap and sums that must keep their order "
            "are the usual causes.",
        ),
        _EVIDENCE,
        gain,
        "if four scalar instructions became one, and waiting for memory stayed" if gain else "",
        ("The arithmetic is mostly scalar: see why the hot loops are not vectorised.",),
    )


LITTLE_VECTORISATION = RunRule(
    id="little_vectorisation",
    default_threshold=0.7,
    looks_for="little vectorisation",
    description=(
        "70 % of the floating-point instructions are scalar, and those are 10 % of all "
        "instructions. Where scalar arithmetic was not counted, it is a low finding for runs with "
        "50 % retiring and under 2 % SIMD instructions."
    ),
    check=little_vectorisation,
)


def _is_traffic_slight(analysis: RunAnalysis) -> bool:
    values, elapsed = run_values(analysis), analysis.run.elapsed_s
    if "dram_total_rate" in values:
        return values["dram_total_rate"] < _NOTABLE_BYTES_PER_S
    if "l3_dram" in values:
        return values["l3_dram"] < _NOTABLE_STALLS
    totals = event_set_by_measure(main_event_sets(analysis))["cross_socket"].totals
    remote = max(totals.get(key, 0) for key in ("remote_loads", "remote_reads", "rx_outer"))
    return bool(elapsed and remote / elapsed < _NOTABLE_LOADS_PER_S)


def cross_socket_traffic(analysis: RunAnalysis, thresholds: Thresholds) -> Iterator[Finding]:
    values, threshold = run_values(analysis), CROSS_SOCKET_TRAFFIC.threshold(thresholds)
    if (share := values.get("cross_socket", 0)) < threshold or _is_traffic_slight(analysis):
        return
    waiting = values.get("dram", values.get("l3_dram"))
    gain = None if waiting is None else _gain_s(analysis, waiting * share / (1 + share))
    rate = values.get("remote_rate")
    amount = f", an estimated {format_value(rate, 'bytes/s')}" if rate else ""
    yield Finding(
        CROSS_SOCKET_TRAFFIC.id,
        severity_of(analysis, gain),
        ("Much memory is fetched from another socket",),
        share,
        threshold,
        (f"{percent(share)} of the memory accesses went to another socket{amount}.",),
        "",
        (
            "Bind threads and ranks to cores (OMP_PROC_BIND, mpirun --bind-to, numactl), and let "
            "each thread be the first to write the data that it works on.",
        ),
        _EVIDENCE,
        gain,
        "if all accesses were local, and a remote one takes twice as long" if gain else "",
        ("Bind the threads, and keep their data on their own socket.",),
    )


CROSS_SOCKET_TRAFFIC = RunRule(
    id="cross_socket_traffic",
    default_threshold=0.2,
    looks_for="traffic across sockets",
    description=(
        "20 % of the memory accesses go to another socket, and memory traffic is not slight."
    ),
    check=cross_socket_traffic,
)

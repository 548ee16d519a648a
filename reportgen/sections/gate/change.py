"""What changed, by how much, and how sure that is."""

import math

from reportgen.analysis.check_labels import capitalise, label_key
from reportgen.analysis.compare.decisive import Decisive
from reportgen.analysis.compare.difference import MIN_BUILDS_FOR_RUNNERS, ComparisonRow
from reportgen.analysis.compare.entries import FIGURE, RUN
from reportgen.analysis.compare.gate import (
    IMPROVED,
    MACHINE,
    NEW,
    NOISE,
    OPEN,
    OTHER_RUNNER,
    REGRESSED,
    ROUNDING,
    SMALL,
    UNDECIDED,
)
from reportgen.analysis.compare.suites.entries import BENCHMARK
from reportgen.analysis.compare.suites.results import STEADY, SuiteResults
from reportgen.analysis.compare.suites.wording import count_results, format_interval, label_metric
from reportgen.analysis.compare.wording import MIN_VISIBLE_CHANGE, format_percent_number, outcome_of
from reportgen.analysis.compare.work_verdicts import WORK
from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.registry import GATE_METRICS
from reportgen.model.benchmarks import TIME
from reportgen.model.labels import SERIES
from reportgen.units import format_count, format_value

_DOUBTS = {
    NOISE: "but that may be chance",
    MACHINE: "but that may be due to the machine",
    ROUNDING: "but that may be rounding",
    OTHER_RUNNER: "but on another machine",
}


def _percent(share: float) -> str:
    return f"{format_percent_number(share)} %"


def _name_program(found: Decisive) -> Prose:
    part = found.part
    series = part.sides.candidate[0].analysis.run.labels.get(SERIES)
    if part.program or not series or part.difference.design.kind == "paired":
        return (Name(part.program),) if part.program else ("the program",)
    return (Name(series),)


def _scope(found: Decisive) -> Prose:
    """The step and the size that the amounts are of."""
    part = found.part
    at = part.at.removeprefix(f" for {part.program}")
    return (*((" per ", Name(part.per)) if part.per else ()), at)


def _is_speed(found: Decisive) -> bool:
    row = found.row
    if row["scope"] == BENCHMARK:
        return bool(row["metric"] == TIME)
    return found.is_time and found.part.is_time and row["name"] not in GATE_METRICS


def name_measurement(row: ComparisonRow) -> Prose:
    """A row of the run, a figure or a benchmark, as a noun."""
    if row["scope"] == BENCHMARK:
        return (f"{label_metric(row['metric'])} of ", Name(row["label"]))
    return (Name(row["name"]),) if row["scope"] == FIGURE else (label_key(row["name"]),)


def _name_subject(found: Decisive) -> Prose:
    row = found.row
    if _is_speed(found):
        is_benchmark = row["scope"] == BENCHMARK
        return ("the benchmark ", Name(row["label"])) if is_benchmark else _name_program(found)
    whose = (" of ", Name(found.part.program)) if found.part.program else ()
    if row["scope"] == BENCHMARK:
        whose = ()
    is_count = row["scope"] == RUN and row["unit"] == "count"
    opening = "" if row["scope"] == FIGURE else "the count of " if is_count else "the "
    return tuple(filter(None, (opening, *name_measurement(row), *whose)))


def _describe_amount(found: Decisive) -> Prose:
    row, threshold = found.row, _percent(found.part.difference.threshold)
    before, after = (format_value(row[side], row["unit"]) for side in ("baseline", "candidate"))
    scope = () if row["scope"] == BENCHMARK else _scope(found)
    subject, change = capitalise(_name_subject(found)), row["change"]
    if not math.isfinite(change) and row["difference"]:
        return (*subject, f" went from {before} to {after}", *scope, ".")
    ending = f", {_DOUBTS[row['reason']]}." if row["reason"] in _DOUBTS else "."
    if row["reason"] == OPEN:
        ending = f", and a slowdown of over {threshold} is neither shown nor ruled out."
    if not abs(change) >= MIN_VISIBLE_CHANGE:
        same = "takes as long as before" if _is_speed(found) else "is as before"
        return (*subject, f" {same}", *scope, f": {after}{ending}")
    if row["reason"] == SMALL and (change > 0) == (row["better"] == "lower"):
        ending = f", which is within the allowed {threshold}."
    verb = "is" if row["verdict"] in (REGRESSED, IMPROVED) else "measured"
    word = (("slower", "faster") if _is_speed(found) else ("higher", "lower"))[bool(change < 0)]
    amounts = f": {after} instead of {before}{ending}"
    return (*subject, f" {verb} {_percent(change)} {word}", *scope, amounts)


def describe_what(found: Decisive) -> Prose:
    """The first sentence, or () for a row that has no plain one."""
    row, part = found.row, found.part
    if row["scope"] in (RUN, FIGURE, BENCHMARK):
        return _describe_amount(found)
    if row["scope"] == WORK:
        before, after = (format_value(row[side], "count") for side in ("baseline", "candidate"))
        more = f" does more work, worth {_percent(row['effect'])} of its time"
        counts = f": {after} {row['name']} instead of {before}."
        return (*capitalise(_name_program(found)), more, *_scope(found), counts)
    cause = next((one for one in part.causes if one.effect > 0), None)
    name, effect = (cause.name, cause.effect) if cause else (row["name"], row["effect"])
    if not effect > 0:
        return ()
    state = "is new" if row["verdict"] == NEW and name == row["name"] else "has become slower"
    adds = f" {state}, and adds {_percent(effect)} to the time of "
    return (Name(name), adds, *_name_program(found), *_scope(found), ".")


def is_steady_suite(results: SuiteResults) -> bool:
    return results.counts[STEADY] == results.compared_count > 1


def describe_suite(results: SuiteResults) -> str:
    """How all benchmarks fared, as a sentence. Empty for a single one."""
    if is_steady_suite(results):
        return f"None of the {results.compared_count:,} benchmarks has become slower or faster."
    count = sum(results.counts.values())
    return f"Of {count:,} benchmarks, {count_results(results)}." if count > 1 else ""


def _how_often(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _describe_runs(found: Decisive) -> str:
    """The evidence, as a clause."""
    old, new = len(found.part.sides.baseline), len(found.part.sides.candidate)
    if found.part.difference.design.kind == "paired":
        return f"Both versions ran {_how_often(new)}, in turns on one machine"
    if found.builds:
        return f"It was compared with {format_count(len(found.builds), 'earlier build')}"
    if old == new == 1:
        return "Each version was measured only once"
    return f"It was measured {_how_often(old)} before and {_how_often(new)} now"


def _describe_doubt(found: Decisive) -> str:
    reason, runs = found.row["reason"], _describe_runs(found)
    if reason == OTHER_RUNNER:
        return "The two versions ran on different machines, which may differ by as much."
    if reason == ROUNDING:
        return "The recordings state the run's length only in whole seconds."
    if reason == MACHINE:
        return f"The work is the same as before. {runs}, which cannot rule out a busy machine."
    if found.builds:
        return f"{runs}, and they varied by as much on their own."
    return f"{runs}, which is too few or too unsteady to tell."


def _describe_reach(found: Decisive, results: SuiteResults | None) -> str:
    """What a passed comparison could have shown."""
    least, runs, which = found.row["detectable"], _describe_runs(found), ""
    if results and is_steady_suite(results):
        least, which = results.benchmarks["detectable"].median(), " in a typical benchmark"
    if found.is_measured_once:
        return f"{runs}, so a quick machine could hide a slowdown."
    if not math.isfinite(least):
        return f"{runs}, which is too little to show a slowdown."
    return f"{runs}. A slowdown of over {_percent(least)}{which} would have shown."


def describe_certainty(found: Decisive, results: SuiteResults | None) -> str:
    row, runs = found.row, _describe_runs(found)
    if outcome_of(row) == "inconclusive" or row["reason"] in UNDECIDED:
        return f"Not sure. {_describe_doubt(found)}"
    if not (row["fails"] or row["verdict"] == IMPROVED):
        return _describe_reach(found, results)
    if found.is_counted:
        work = "The work" if row["scope"] == WORK else "It also does more work. That"
        return f"Sure. {work} was counted, and counts do not depend on the machine."
    if found.is_measured_once:
        if found.stands_out:
            return f"Likely. {runs}, but the cause stands out against the other functions."
        if row["unit"] != "s" and row["better"] == "lower":
            return f"Not confirmed. {runs}, so it is unknown how much this varies by itself."
        return f"Not confirmed. {runs}, so the machine's load could explain it."
    is_scant = len(found.builds or found.part.sides.runs) < MIN_BUILDS_FOR_RUNNERS
    usual = "their usual" if found.builds else "the runs' own"
    grade = "Likely" if is_scant else "Sure"
    text = f"{grade}. {runs}, and the change is larger than {usual} ups and downs."
    interval = format_interval(row) if row["scope"] in (RUN, FIGURE, BENCHMARK) else ""
    return f"{text} Its true size is probably {interval}." if " to " in interval else text

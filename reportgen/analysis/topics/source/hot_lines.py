"""The functions whose text a run holds, and their hottest lines."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.core.prose import Name
from reportgen.analysis.findings.finding import Evidence, Finding
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.source.costs import function_costs, hottest_locations, line_costs
from reportgen.model.columns import column
from reportgen.model.schema import NONE
from reportgen.model.symbols import module_label
from reportgen.units import percent

# The viewer's setting that chooses a function.
SETTING = "source"
_MAX_KEY_LENGTH = 120
# A line with less of its function's cost is no lead.
_MIN_HOT_LINE_SHARE = 0.25


@cached_per_run
def listed_functions(analysis: RunAnalysis) -> dict[int, str]:
    """The costliest first, each with its value of the setting."""
    run, costs = analysis.run, function_costs(analysis).values()
    functions = np.union1d(*(column(run[t], "function") for t in ("sources", "instructions")))
    functions = functions[functions != NONE]
    # By the first metric, and where that is equal by the next.
    ranks = [rows[value].to_numpy()[functions] for rows in costs for value in ("self", "total")]
    keys: dict[int, str] = {}
    for function in functions[np.lexsort((functions, *(-v for v in reversed(ranks))))].tolist():
        key = analysis.name_of(function)[:_MAX_KEY_LENGTH]
        keys[function] = f"{key} #{len(keys) + 1}" if not key or key in keys.values() else key
    return keys


@cached_per_run
def line_texts(analysis: RunAnalysis) -> dict[tuple[int, str, int], str]:
    """By function, file and line."""
    return {
        (row["function"], row["file"], number): line.strip()
        for row in analysis.run["sources"].to_pylist()
        for number, line in enumerate((row["text"] or "").split("\n"), row["first_line"] or 1)
    }


def line_label(file: str, line: int) -> str:
    return f"{module_label(file)}:{line}" if file else f"line {line}"


def with_hot_line(analysis: RunAnalysis, finding: Finding, function: int) -> Finding:
    """A finding about a function, with its hottest line where one stands out."""
    metric = next(iter(line_costs(analysis).costs), None)
    if metric is None:
        return finding
    rows = hottest_locations(analysis, line_costs(analysis), metric)
    rows = rows[(rows["function"] == function) & (rows["of_function"] >= _MIN_HOT_LINE_SHARE)]
    if not len(rows):
        return finding
    top = rows.iloc[0]
    text = line_texts(analysis).get((function, top["file"], top["line"]))
    words = (
        " Its hottest line is ",
        Name(line_label(top["file"], top["line"])),
        f"{', inside a loop,' if top['in_loop'] else ','} "
        f"with {percent(top['of_function'])} of its cost.",
    )
    finding = replace(finding, measured=(*finding.measured, *words))
    if text is None:
        return finding
    evidence = Evidence("source", "See the line", {SETTING: listed_functions(analysis)[function]})
    return replace(finding, evidence=evidence, sample=f"{top['line']}:  {text}")

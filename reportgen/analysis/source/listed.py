"""The functions whose text a run holds, and their hottest lines."""

from dataclasses import replace

import numpy as np

from reportgen.analysis.analysed import Analysed, shared
from reportgen.analysis.findings.finding import Evidence, Finding
from reportgen.analysis.prose import Name
from reportgen.analysis.source.costs import function_costs, hottest, line_costs
from reportgen.model.columns import column
from reportgen.model.schema import NONE
from reportgen.model.symbols import module_label
from reportgen.units import percent

# The viewer's setting that chooses a function.
SETTING = "source"
_LONGEST_KEY = 120
# A line with less of its function's cost is no lead.
_HOT_LINE = 0.25


@shared
def listed_functions(analysed: Analysed) -> dict[int, str]:
    """The costliest first, each with its value of the setting."""
    run, costs = analysed.run, function_costs(analysed).values()
    functions = np.union1d(*(column(run[t], "function") for t in ("sources", "instructions")))
    functions = functions[functions != NONE]
    # By the first metric, and where that is equal by the next.
    ranks = [rows[value].to_numpy()[functions] for rows in costs for value in ("self", "total")]
    keys: dict[int, str] = {}
    for function in functions[np.lexsort((functions, *(-v for v in reversed(ranks))))].tolist():
        key = analysed.name_of(function)[:_LONGEST_KEY]
        keys[function] = f"{key} #{len(keys) + 1}" if not key or key in keys.values() else key
    return keys


@shared
def line_texts(analysed: Analysed) -> dict[tuple[int, str, int], str]:
    """By function, file and line."""
    return {
        (row["function"], row["file"], number): line.strip()
        for row in analysed.run["sources"].to_pylist()
        for number, line in enumerate((row["text"] or "").split("\n"), row["first_line"] or 1)
    }


def line_label(file: str, line: int) -> str:
    return f"{module_label(file)}:{line}" if file else f"line {line}"


def with_hot_line(analysed: Analysed, finding: Finding, function: int) -> Finding:
    """A finding about a function, with its hottest line where one stands out."""
    metric = next(iter(line_costs(analysed).costs), None)
    if metric is None:
        return finding
    rows = hottest(analysed, line_costs(analysed), metric)
    rows = rows[(rows["function"] == function) & (rows["of_function"] >= _HOT_LINE)]
    if not len(rows):
        return finding
    top = rows.iloc[0]
    text = line_texts(analysed).get((function, top["file"], top["line"]))
    words = (
        " Its hottest line is ",
        Name(line_label(top["file"], top["line"])),
        f"{', inside a loop,' if top['in_loop'] else ','} with {percent(top['of_function'])} "
        "of its cost.",
    )
    finding = replace(finding, measured=(*finding.measured, *words))
    if text is None:
        return finding
    evidence = Evidence("source", "See the line", {SETTING: listed_functions(analysed)[function]})
    return replace(finding, evidence=evidence, sample=f"{top['line']}:  {text}")

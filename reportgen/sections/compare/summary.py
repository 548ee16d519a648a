"""The first screen of a comparison: its key figures and the waterfall of its changes."""

import pandas as pd

from reportgen.analysis.compare.comparison import Comparison, ComparisonPart
from reportgen.analysis.compare.entries import FIGURE
from reportgen.analysis.compare.gate import IMPROVED, REGRESSED
from reportgen.analysis.compare.wording import OUTSIDE, describe_noise, measure_label
from reportgen.analysis.core.prose import Prose
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    Table,
    Waterfall,
)
from reportgen.sections.compare.tables import amount_columns, outcome_columns, with_outcomes
from reportgen.sections.labels import number_duplicates
from reportgen.units import compact, format_count, format_value

_MAX_STEPS, _MAX_FIGURES, _MAX_LABEL_LENGTH = 8, 2, 48
# Of the largest step.
_MIN_STEP_SHARE = 0.02


def figures(part: ComparisonPart) -> list[Block]:
    difference = part.difference
    if not part.is_judged:
        return []
    items = []
    if (row := difference.time_row) is not None:
        for side, runs in (("baseline", part.sides.baseline), ("candidate", part.sides.candidate)):
            spread = format_value(row[f"{side}_sd"], row["unit"])
            detail = f"± {spread}, {format_count(len(runs), 'run')}" if len(runs) > 1 else "1 run"
            items.append(Figure(side.capitalize(), format_value(row[side], row["unit"]), detail))
        change = format_value(row["change"], "change")
        items.append(
            Figure(
                f"Change in {measure_label(part.difference, part.per)}", change, describe_noise(row)
            )
        )
    for own in (
        difference.rows(FIGURE).dropna(subset="change").head(_MAX_FIGURES).to_dict("records")
    ):
        detail = f"{format_value(own['change'], 'change')}, {own['better']} is better"
        items.append(
            Figure(compact(own["name"], 24), format_value(own["candidate"], "count"), detail)
        )
    if len(functions := difference.rows("function")):
        counts = functions["verdict"].value_counts()
        detail = f"{counts.get(IMPROVED, 0):,} improved, of {len(functions):,}"
        items.append(Figure("Functions regressed", f"{counts.get(REGRESSED, 0):,}", detail))
    return [Figures(items)] if items else []


def waterfall(part: ComparisonPart) -> list[Block]:
    difference = part.difference
    causes = difference.causes(_MAX_STEPS) if difference.is_explained and part.is_judged else []
    if not (causes and difference.measure):
        return []
    causes = [c for c in causes if abs(c.effect) >= _MIN_STEP_SHARE * abs(causes[0].effect)]
    causes.sort(key=lambda cause: cause.effect, reverse=difference.change >= 0)
    labels = number_duplicates(
        compact(cause.name or OUTSIDE, _MAX_LABEL_LENGTH) for cause in causes
    )
    steps = [(label, c.effect * difference.before) for label, c in zip(labels, causes, strict=True)]
    rest = difference.after - difference.before - sum(value for _, value in steps)
    if abs(rest) > 1e-6 * difference.before:
        steps.append(("everything else", rest))
    caption = "Each step is the change in a function's own code."
    if difference.measure.is_elapsed:
        caption = (
            "Each step is an estimate of a function's part in the wall-clock time. Waiting is "
            "charged to the work that is waited for."
        )
    chart = Waterfall(
        difference.measure.unit,
        ("Baseline", difference.before),
        steps,
        ("Candidate", difference.after),
        caption,
    )
    panel = ChartPanel("waterfall", "From baseline to candidate", {(): [chart]}, wide=True)
    return [Charts([panel])]


def sizes_table(comparison: Comparison) -> list[Block]:
    rows = [
        {**row, "size": part.size, "program": part.program, "cause": _main_cause(part)}
        for part in comparison.parts
        if (row := part.difference.time_row) is not None
    ]
    if len(comparison.parts) < 2 or not rows:
        return []
    keys = [
        Column("program", "Program", "What tells it from the other runs of its size", "name"),
        Column("size", "Size", "Ranks times threads, or as stated", "count"),
    ]
    keys = [key for key in keys if len({row[key.key] for row in rows}) > 1] or keys[1:]
    columns = [
        *keys,
        *amount_columns(rows[0]["unit"]),
        *outcome_columns(),
        Column("cause", "Largest part", "The function that explains most of the change", "name"),
    ]
    return [
        Table(
            "sizes",
            f"By {' and '.join(key.key for key in keys)}",
            columns,
            with_outcomes(pd.DataFrame(rows)),
            len(rows),
            interactive=False,
        )
    ]


def _main_cause(part: ComparisonPart) -> str | None:
    cause = part.difference.main_cause if part.is_judged else None
    return (cause.name or OUTSIDE) if cause else None


def caution_texts(comparison: Comparison) -> list[Prose]:
    return [(f"⚠ Caution: {caution[0].lower()}{caution[1:]}",) for caution in comparison.cautions]

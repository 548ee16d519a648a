"""The hot functions over time."""

from typing import Any

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source.time_slices import TimeSlices, time_slices
from reportgen.model.schema import NS_PER_S
from reportgen.sections.blocks import SectionContent, Widget
from reportgen.sections.blocks.listing import HeatStrip
from reportgen.sections.context import Context
from reportgen.sections.labels import number_duplicates
from reportgen.units import compact, format_value, percent, seconds

_MAX_ROWS, _MAX_IN_A_SLICE = 10, 8
# Of the darkest cell: a function that never reaches it would have an empty row.
_MIN_HEAT = 0.03
_GUIDE = (
    "Each row is a function and each column a slice of the run. The stronger a cell's colour, "
    "the more the function's own code cost then, over all threads. Phases show as blocks, and a "
    "cost that grows as a row that darkens."
)


def section(context: Context) -> SectionContent | None:
    analysis = context.analysis
    slices = time_slices(analysis)
    if slices is None or len(slices.functions) < 2:
        return None
    values = slices.values
    rows = np.flatnonzero(values.max(axis=1) >= _MIN_HEAT * values.max())[:_MAX_ROWS]
    names = [analysis.name_of(function) for function in slices.functions[rows]]
    step = int(slices.edges[1] - slices.edges[0])
    darkest = values[rows].max()
    caption = (
        f"Slices of {seconds(step / NS_PER_S)}; full colour is "
        f"{format_value(darkest, slices.metric.unit)}. These functions have "
        f"{percent(slices.shares_in_run(rows).sum())} of the {analysis.noun(slices.metric)}."
    )
    start = int(slices.edges[0])
    strip = HeatStrip(
        "Hotspots over time",
        caption,
        number_duplicates(compact(name, 60) for name in names),
        [context.colours.function(name) for name in names],
        values[rows] / darkest,
        start / NS_PER_S,
        (start + step * values.shape[1]) / NS_PER_S,
    )
    data = {"slices": _viewer_data(analysis, slices)}
    return SectionContent(_GUIDE, [Widget("slices", [strip])], data)


def _viewer_data(analysis: RunAnalysis, slices: TimeSlices) -> dict[str, Any]:
    top = np.argsort(-slices.values, axis=0, kind="stable")[:_MAX_IN_A_SLICE].T
    used = np.unique(top)
    about = analysis.functions.iloc[slices.functions[used]]
    usual = slices.shares_in_run(used)
    return {
        "labels": HeatStrip.LABELS,
        "unit": slices.metric.unit,
        "edges": slices.edges.tolist(),
        "functions": [
            {"name": name, "label": compact(name, 90), "module": module, "share": float(share)}
            for name, module, share in zip(about["name"], about["module"], usual, strict=True)
        ],
        "slices": [
            [
                (
                    int(np.searchsorted(used, row)),
                    float(value),
                    float(slices.shares_in_slice(row, position)),
                )
                for row in rows
                if (value := slices.values[row, position]) > 0
            ]
            for position, rows in enumerate(top)
        ],
    }

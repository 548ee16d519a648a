"""The time of representatives and outliers, and where the groups lie among the ranks."""

import numpy as np

from reportgen.analysis.ranks.behaviour import DEVICE_CLASSES, UNTRACED
from reportgen.analysis.ranks.groups import Grouping
from reportgen.sections.blocks import ChartPanel, Series, StackedChart
from reportgen.sections.colours import BLUE, OPERATION_COLOURS, OTHER, PALETTE, RED, Colours, tint
from reportgen.sections.gpu.parts import DEVICE_PARTS
from reportgen.sections.labels import numbered_apart
from reportgen.sections.mpi.call_charts import bin_width
from reportgen.units import compact

_CLASS_COLOURS = (
    OPERATION_COLOURS
    | {UNTRACED: tint(BLUE, 0.45)}
    | {name: DEVICE_PARTS[key][1] for key, name in DEVICE_CLASSES.items()}
)
# Red is the outliers'.
_GROUP_COLOURS = [
    tint(colour, share) for share in (0, 0.5) for colour in PALETTE[:8] if colour != RED
]
_MOST_FUNCTIONS, _LONGEST_NAME, _MOST_COLUMNS = 7, 32, 64


def _time_charts(found: Grouping, colours: Colours, on_device: bool) -> list[StackedChart]:
    features = found.behaviour.features
    times = found.behaviour.seconds[np.searchsorted(found.behaviour.ranks, list(found.shown))]
    own = [at for at, one in enumerate(features) if one.on_device == on_device]
    classes = [at for at in own if not features[at].is_function and times[:, at].any()]
    if not classes:
        return []
    # Those that tell the bars apart come before those that are only large.
    weight = np.ptp(times, axis=0) + times.mean(axis=0) / 4
    functions = sorted((at for at in own if features[at].is_function), key=lambda at: -weight[at])
    functions = [at for at in functions[:_MOST_FUNCTIONS] if times[:, at].any()]
    names = numbered_apart(compact(features[at].name, _LONGEST_NAME) for at in functions)
    by_function = [
        Series(name, times[:, at].tolist(), colours.function(features[at].name))
        for name, at in zip(names, functions, strict=True)
    ]
    by_class = [
        Series(features[at].name, times[:, at].tolist(), _CLASS_COLOURS[features[at].name])
        for at in classes
    ]
    rest = (times[:, classes].sum(axis=1) - times[:, functions].sum(axis=1)).round(9).clip(min=0)
    if on_device:
        caption = "Each instant of a device counts once."
        variants = {
            "Device, by class": (by_class, caption),
            "Device, by kernel": (by_function, "The kernels that differ most, or take longest."),
        }
    else:
        by_function += [Series("all else", rest.tolist(), OTHER)] if rest.any() else []
        caption = "Self time, summed over the rank's threads."
        variants = {"By function": (by_function, caption), "By class": (by_class, caption)}
    labels = [f"{role}: rank {rank}" for rank, role in found.shown.items()]
    return [
        StackedChart("bars", "s", "", labels, series, caption, choice)
        for choice, (series, caption) in variants.items()
        if series
    ]


def times_panel(found: Grouping, colours: Colours) -> ChartPanel | None:
    charts = _time_charts(found, colours, True) + _time_charts(found, colours, False)
    if len(found.shown) < 2 or not charts:
        return None
    title = "Representatives and outliers" if found.outliers else "Representatives"
    return ChartPanel("rank-roles", title, {(): charts}, wide=True, choice_label="Show")


def places_panel(found: Grouping) -> ChartPanel | None:
    if len(found.members) < 2:
        return None
    ranks = found.behaviour.ranks
    width = bin_width(len(ranks), _MOST_COLUMNS)
    labels = [str(rank) for rank in ranks[::width]]
    parts = [(f"group {n + 1}", rows, _GROUP_COLOURS[n]) for n, rows in enumerate(found.members)]
    parts += [("outliers", np.array(found.outliers), RED)] if found.outliers else []
    series = [
        Series(name, np.bincount(rows // width, minlength=len(labels)).tolist(), colour)
        for name, rows, colour in parts
    ]
    caption = f"A column counts {width} ranks, from its label on." if width > 1 else ""
    chart = StackedChart("columns", "count", "Rank", labels, series, caption)
    return ChartPanel("rank-places", "Where the groups lie", {(): [chart]}, wide=True)

"""The differential flame graph."""

import numpy as np

from reportgen.analysis.compare.comparison import Part
from reportgen.model.columns import Array
from reportgen.model.trees import depths, renumber, sibling_offsets, subtree_sums
from reportgen.sections.blocks import Block, FlameGraph
from reportgen.sections.colours import BLUE, ORANGE, tint
from reportgen.units import format_value, percent, signed

_NARROWEST_BOX, _DEEPEST = 0.003, 36
_STEADY = "#e3e6eb"
# A box has full colour when it moves the run by the threshold, or is the one that moves it most.
_TINTS, _FAINTEST = (0.78, 0.55, 0.28), 0.06


def _colours(added: Array, full: float) -> list[str]:
    strength = np.digitize(abs(added) / full, [_FAINTEST, 0.25, 0.6])
    return [
        tint(ORANGE if value > 0 else BLUE, _TINTS[level - 1]) if level else _STEADY
        for value, level in zip(added.tolist(), strength.tolist(), strict=True)
    ]


def flame_graph(part: Part) -> list[Block]:
    difference = part.difference
    if not (difference.measure and difference.is_explained):
        return []
    paths, unit = difference.paths, difference.measure.unit
    before, after = difference.cost_before, difference.cost_after
    # The larger of the two sides, so that what has vanished is still there to be seen.
    extent = np.maximum(before, after)
    share = subtree_sums(paths.parent, extent / extent.sum())
    depth = depths(paths.parent)
    wide = share >= _NARROWEST_BOX
    kept = wide & (depth < _DEEPEST)
    if not kept.any():
        return []
    # What is left out counts towards the box that it would stand on.
    totals = [subtree_sums(paths.parent, side)[kept] for side in (before, after)]
    parent = renumber(paths.parent, kept)[kept]
    added = totals[1] - totals[0]
    own = added - np.bincount(parent + 1, added, len(added) + 1)[1:]
    order = np.argsort(-share[kept], kind="stable")
    parent = np.append(np.argsort(order), -1)[parent[order]]
    full = max(abs(own).max(), difference.threshold * difference.before / 2) or 1
    tips = [
        f"{format_value(old, unit)} → {format_value(new, unit)} with callees, "
        f"{signed(mine, unit)} itself"
        for old, new, mine in zip(totals[0][order], totals[1][order], own[order], strict=True)
    ]
    levels = "" if (wide == kept).all() else f" and levels beyond {_DEEPEST}"
    caption = (
        "Callers are at the bottom. Colour is the change in a box's own code, and width its cost "
        f"on the side where it costs more. Boxes under {percent(_NARROWEST_BOX)}{levels} count "
        "towards their caller."
    )
    graph = FlameGraph(
        "Differential flame graph",
        caption,
        False,
        depth[kept][order],
        sibling_offsets(parent, share[kept][order]),
        share[kept][order],
        [difference.names[function] for function in paths.function[kept][order]],
        _colours(own[order], full),
        [
            ("costs more", tint(ORANGE, _TINTS[-1])),
            ("about the same", _STEADY),
            ("costs less", tint(BLUE, _TINTS[-1])),
        ],
        tips,
    )
    return [graph]

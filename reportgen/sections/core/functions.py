"""The function view: flame graphs and call trees."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.call_paths import CallPathValues, call_path_values
from reportgen.analysis.core.call_tree import invert_tree
from reportgen.analysis.core.folded_paths import folded_path_values
from reportgen.analysis.core.hotspots import has_costs
from reportgen.model.columns import Array, largest_rows
from reportgen.model.profile import Metric
from reportgen.model.trees import (
    depths,
    renumber,
    sibling_offsets,
    subtree_sums,
)
from reportgen.sections.blocks import Block, Column, FlameGraph, SectionContent, Table, Text, Widget
from reportgen.sections.context import Context
from reportgen.sections.core import my_code
from reportgen.sections.core.hotspots import value_columns
from reportgen.units import percent

# Of the whole width, in the static pictures.
_MIN_BOX_SHARE = 0.002
_MAX_FLAME_DEPTH, _MAX_ICICLE_DEPTH = 36, 12
# Levels without a box this wide are mostly empty space, so only a few are drawn.
_MIN_LEVEL_SHARE, _MAX_NARROW_LEVELS = 0.02, 2
_LEGEND_ENTRIES = 8
_TOP_DOWN_ROWS = 24
_FLAME_CAPTION = "Callers are at the bottom; width is cost, not a time axis."
_ICICLE_CAPTION = "The costliest functions are on top, with their callers below."


def _layout_flame_graph(
    context: Context,
    parent: Array,
    function: Array,
    share: Array,
    caption: str,
    *,
    root_on_top: bool,
    functions: pd.DataFrame | None = None,
) -> FlameGraph:
    """The boxes of a tree, the largest of siblings first."""
    order = np.argsort(-share, kind="stable")
    position = np.argsort(order)
    parent, function, share = np.append(position, -1)[parent[order]], function[order], share[order]
    depth, left = depths(parent), sibling_offsets(parent, share)
    deepest = _MAX_ICICLE_DEPTH if root_on_top else _MAX_FLAME_DEPTH
    deepest = min(
        deepest, int(depth[share >= _MIN_LEVEL_SHARE].max(initial=0)) + _MAX_NARROW_LEVELS + 1
    )
    kept = depth < deepest
    about = (context.analysis.functions if functions is None else functions).iloc[function[kept]]
    widths = pd.Series(share[kept]).groupby(about["module"].to_numpy()).sum()
    modules = widths.nlargest(_LEGEND_ENTRIES).index.tolist()
    title = "Inverted icicle graph" if root_on_top else "Flame graph"
    caption += f" Boxes under {percent(_MIN_BOX_SHARE)}"
    caption += " are left out." if kept.all() else f" and levels beyond {deepest} are left out."
    return FlameGraph(
        title,
        caption,
        root_on_top,
        depth[kept],
        left[kept],
        share[kept],
        about["name"].tolist(),
        [
            context.colours.box(name, module)
            for name, module in zip(about["name"], about["module"], strict=True)
        ],
        [(module, context.colours.module(module)) for module in modules if module],
    )


def flame_graph(
    context: Context,
    functions: pd.DataFrame,
    parent: Array,
    function: Array,
    share: Array,
    caption: str,
) -> FlameGraph:
    """`share` is each node's with all below it. The caption gains what is left out."""
    wide = share >= _MIN_BOX_SHARE
    above = renumber(parent, wide)[wide]
    return _layout_flame_graph(
        context, above, function[wide], share[wide], caption, root_on_top=False, functions=functions
    )


def _largest_nodes(share: Array) -> Array:
    # On a tie the caller, which has the lower number, wins: no row lacks its parent.
    nodes = largest_rows(share, _TOP_DOWN_ROWS)
    largest: Array = nodes[share[nodes] > 0]
    return largest


def _top_down_table(context: Context, paths: CallPathValues, metric: Metric) -> Table:
    """The largest call paths, depth first."""
    nodes = _largest_nodes(paths.sizes)
    # Else one recursion would fill the table.
    if is_folded := paths.is_recursive[nodes].any():
        paths = paths.fold_recursion()
        nodes = _largest_nodes(paths.sizes)
    share = paths.sizes
    position = np.full(len(share) + 1, -1, np.int32)
    position[nodes] = np.arange(len(nodes))
    parent = position[paths.parent[nodes]]
    order = np.argsort(
        sibling_offsets(parent, subtree_sums(parent, np.ones(len(nodes), int)), gap=1)
    )
    rows = paths.rows(nodes).assign(
        name=context.analysis.functions["name"].iloc[paths.function[nodes]].to_numpy(),
        depth=depths(parent),
    )
    own, own_share, total, total_share, calls = value_columns(metric)
    columns = [
        Column("name", "Call path", "Each function stands below its caller", "name"),
        total,
        total_share,
        own,
        own_share,
        calls,
    ]
    count = np.count_nonzero(share > 0)
    notes = [f"The {len(nodes)} costliest of {count:,} call paths."] if count > len(nodes) else []
    note = " ".join([*notes, "A function that calls itself stands once."] if is_folded else notes)
    return Table(
        "top-down", "Top-down", columns, rows.iloc[order], len(nodes), interactive=False, note=note
    )


def functions_section(context: Context) -> SectionContent | None:
    analysis = context.analysis
    metric, tree = analysis.primary, analysis.tree
    if metric is None or not has_costs(analysis):
        return None
    view = my_code.default_view(analysis)
    paths = folded_path_values(analysis) if view == "mine" else call_path_values(tree, metric)
    caption = f"{_FLAME_CAPTION} {my_code.FOLDED_NOTE}" if view == "mine" else _FLAME_CAPTION
    pictures: list[FlameGraph | Table] = [
        flame_graph(
            context, analysis.functions, paths.parent, paths.function, paths.sizes, caption
        ),
        _layout_flame_graph(
            context,
            *invert_tree(paths.parent, paths.function, paths.self_shares, _MIN_BOX_SHARE),
            _ICICLE_CAPTION,
            root_on_top=True,
        ),
        _top_down_table(context, paths, metric),
    ]
    fallback = [replace(one, title=my_code.title_with_view(one.title, view)) for one in pictures]
    blocks: list[Block] = [Widget("functions", fallback)]
    if analysis.paths_are_estimated:
        note = (
            "These call paths are estimates: the input records only each function's direct callers."
        )
        blocks.insert(0, Text((note,)))
    guide = (
        "In the flame graph each box is a function, as wide as its cost, standing on its caller. "
        "The icicle graph turns that around: it starts from the functions with the most self "
        "cost and shows who calls them. Top-down and bottom-up are the same two trees as tables."
    )
    return SectionContent(guide + my_code.GUIDE if view else guide, blocks)

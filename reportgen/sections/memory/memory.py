"""The memory section: figures, curves, call paths and lines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from reportgen.analysis.memory.pool import Pool
from reportgen.analysis.memory.pools import kinds, pools
from reportgen.analysis.memory.wording import headline, pool_figures, size
from reportgen.model.trees import subtree_sums
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Control,
    Controls,
    Figure,
    Figures,
    FlameGraph,
    Section,
    Text,
    TimeChart,
    Widget,
)
from reportgen.sections.context import Context
from reportgen.sections.functions import flame_graph
from reportgen.sections.memory.charts import flow_chart, usage_chart
from reportgen.sections.memory.tables import lines_block, pools_block
from reportgen.sections.memory.views import MODES, View, views_data, views_of

_GUIDE = (
    "Total is all that was ever allocated; unreleased is what was still held at the end, which "
    "need not be a leak. The peak is the moment at which most was held. Each counts for the call "
    "path that allocated it, whoever released it. In the interactive report, a click on a time in "
    "the chart or the timeline shows who held memory then."
)
_MOST_PICTURES = 2


def _panel(
    id: str,
    title: str,
    views: list[View],
    control: Control,
    draw: Callable[[View], TimeChart | None],
) -> Iterator[ChartPanel]:
    charts = {view.key: chart for view in views if (chart := draw(view))}
    if charts:
        own = replace(control, default=next(iter(charts)))
        variants: dict[tuple[str, ...], list[TimeChart]] = {
            (key,): [chart] for key, chart in charts.items()
        }
        yield ChartPanel(id, title, variants, [own], wide=True)


def _branches(view: View, mode: str) -> bool:
    held = view.paths.own(view.pool, mode).nonzero()[0]
    return len(held) > 1 or bool((view.paths.parent[held] >= 0).any())


def _pictures(context: Context, view: View) -> Iterator[FlameGraph]:
    """Of the first modes that have any bytes on a call path: one box would show nothing."""
    paths = view.paths
    modes = [mode for mode in view.modes if mode.endswith("_bytes") and _branches(view, mode)]
    for mode in modes[:_MOST_PICTURES]:
        own = paths.own(view.pool, mode)
        share = subtree_sums(paths.parent, own / own.sum())
        graph = flame_graph(context, paths.functions, paths.parent, paths.function, share)
        title = f"{view.title}: {MODES[mode].lower()}, {size(own.sum())}"
        yield replace(graph, title=title, caption=graph.caption.replace("cost", "bytes"))


def _on_paper(context: Context, views: list[View]) -> Iterator[Block]:
    """Paper has no selector, so it gets every kind."""
    for number, view in enumerate(views[: len(kinds(context.analysed))]):
        if number and (chart := usage_chart(context, view)):
            title = f"{view.title} over time"
            yield Charts([ChartPanel(f"memory-{view.key}", title, {(): [chart]}, wide=True)])
        yield from _pictures(context, view)


def _gaps(pool: Pool) -> Iterator[str]:
    if pool.kind == "stack":
        yield "Of the stack only the size is recorded, summed over all threads."
        return
    if not pool.records("peak_bytes"):
        if pool.history and pool.records("total_bytes"):
            yield "Releases have no addresses here, so it is unknown who held the memory."
        return
    if not pool.records("unreleased_bytes"):
        yield (
            "The last snapshot has no call paths, so it is unknown who held memory at the end. "
            "Massif records them with --detailed-freq=1."
        )
    if (known := pool.sums["peak_bytes"].sum()) < pool.peak:
        yield f"“At the peak” shows the highest snapshot with call paths, of {size(known)}."


def _notes(context: Context, views: list[View]) -> list[Text]:
    analysed = context.analysed
    notes = [note for pool in kinds(analysed) for note in _gaps(pool)]
    single, count = sum(view.pool.members == 1 for view in views), len(pools(analysed))
    if single < count:
        notes.append(
            f"Of {count:,} processes and devices, the {single} largest can be chosen singly."
        )
    return [Text((note,)) for note in dict.fromkeys(notes)]


def section(context: Context) -> Section | None:
    analysed = context.analysed
    if not (views := views_of(analysed)):
        return None
    control = Control("mem.pool", "Memory", [(v.key, v.title) for v in views], views[0].key)
    panels = [
        *_panel("memory-usage", "In use over time", views, control, partial(usage_chart, context)),
        *_panel("memory-flow", "Allocated and released", views, control, flow_chart),
    ]
    figures = [Figure(*one) for pool in kinds(analysed) for one in pool_figures(analysed, pool)]
    blocks: list[Block | None] = [
        # Where memory is all that was measured, the first screen has these.
        Figures(figures) if len(figures) > len(headline(analysed)) else None,
        *_notes(context, views),
        Controls([control]) if len(views) > 1 else None,
        Charts(panels[:1]) if panels else None,
        Widget("memory", list(_on_paper(context, views))),
        lines_block(context),
        Charts(panels[1:]) if panels[1:] else None,
        pools_block(context),
    ]
    data = {"memory": views_data(context, views)}
    return Section("memory", "Memory", _GUIDE, list(filter(None, blocks)), data)

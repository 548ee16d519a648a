"""The memory section: figures, curves, call paths, allocating lines and pools."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from reportgen.analysis.topics.memory.pools import (
    MemoryPool,
    memory_pools,
    pool_title,
    pools_by_kind,
)
from reportgen.analysis.topics.memory.wording import format_bytes, headline, pool_stat_tiles
from reportgen.model.symbols import module_label
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Column,
    Control,
    Controls,
    Figure,
    Figures,
    FlameGraph,
    SectionContent,
    Table,
    Text,
    TimeChart,
    Widget,
)
from reportgen.sections.context import Context
from reportgen.sections.core import my_code
from reportgen.sections.core.functions import flame_graph
from reportgen.sections.topics.memory.charts import flow_chart, usage_chart
from reportgen.sections.topics.memory.views import MODES, PoolView, views_data, views_of

_KIND = Column("kind", "Kind", "Such as heap or device", "level")
_PEAK = Column("peak_bytes", "At the peak", "Held when its process or device held most", "bytes")
_VALUES = (
    Column("unreleased_bytes", "Unreleased", "Still held at the end of the recording", "bytes"),
    Column("unreleased_count", "Unreleased blocks", "Blocks still held at the end", "count"),
    Column("total_bytes", "Allocated", "The sizes of all its allocations, added up", "bytes"),
    Column("released_bytes", "Released", "What was given back of its blocks, by any code", "bytes"),
    Column("total_count", "Blocks", "How many allocations it made", "count"),
    Column("temporary_count", "Freed at once", "Blocks released before any other event", "count"),
)

_GUIDE = (
    "Total is all that was ever allocated; unreleased is what was still held at the end, which "
    "need not be a leak. The peak is the moment at which most was held. Each counts for the call "
    "path that allocated it, whoever released it. In the interactive report, a click on a time in "
    "the chart or the timeline shows who held memory then."
)
_FLAME_CAPTION = "Callers are at the bottom; width is bytes, not a time axis."
_MAX_PICTURES = 2


def _table(id: str, title: str, columns: list[Column], rows: pd.DataFrame, note: str = "") -> Table:
    numbers = [name for name in rows if str(name).endswith(("_bytes", "_count"))]
    rows = rows.astype(dict.fromkeys(numbers, float))
    recorded = [column for column in columns if rows[column.key].notna().any()]
    return Table(id, title, recorded, rows, shown=12, note=note)


def lines_block(context: Context) -> Table | None:
    rows = context.table("memory_lines")
    if rows.empty:
        return None
    rows = rows.sort_values(["peak_bytes", "unreleased_bytes"], ascending=False, kind="stable")
    places = [
        None if pd.isna(file) else module_label(file) + ("" if pd.isna(line) else f":{line}")
        for file, line in zip(rows["file"], rows["line"], strict=True)
    ]
    columns = [
        Column("name", "Function", "The innermost caller outside installed libraries", "name"),
        Column("place", "Line", "Where it allocates, or calls the library that does", "word"),
        *([_KIND] if rows["kind"].nunique() > 1 else []),
        _PEAK,
        *_VALUES,
    ]
    return _table(
        "memory-lines",
        "Where memory is allocated",
        columns,
        rows.assign(place=pd.Series(places, rows.index)),
    )


def pools_block(context: Context) -> Table | None:
    analysis = context.analysis
    if len(memory_pools(analysis)) < 2:
        return None
    rows = context.table("memory_usage").assign(
        name=[pool_title(analysis, p) for p in memory_pools(analysis)]
    )
    columns = [
        Column("name", "Memory", "A process's heap, stacks, pinned memory or part of a device"),
        Column("peak_bytes", "Peak", "The most that it held at one time", "bytes"),
        Column("peak_time_s", "Peak at", "From the start of the recording", "s"),
        *_VALUES[:-1],
    ]
    rows = rows.sort_values("peak_bytes", ascending=False, kind="stable")
    return _table("memory-pools", "Processes and devices", columns, rows)


def _panel(
    id: str,
    title: str,
    views: list[PoolView],
    control: Control,
    draw: Callable[[PoolView], TimeChart | None],
) -> Iterator[ChartPanel]:
    charts = {view.key: chart for view in views if (chart := draw(view))}
    if charts:
        own = replace(control, default=next(iter(charts)))
        variants: dict[tuple[str, ...], list[TimeChart]] = {
            (key,): [chart] for key, chart in charts.items()
        }
        yield ChartPanel(id, title, variants, [own], wide=True)


def _has_call_paths(view: PoolView, mode: str) -> bool:
    held = view.paths.own(view.pool, mode).nonzero()[0]
    return len(held) > 1 or bool((view.paths.parent[held] >= 0).any())


def _flame_graphs(context: Context, view: PoolView) -> Iterator[FlameGraph]:
    """Flame graphs of the first modes with bytes on a call path: one box would show nothing."""
    is_folded = view.code_view == "mine"
    paths = view.paths.fold() if is_folded else view.paths
    caption = f"{_FLAME_CAPTION} {my_code.FOLDED_NOTE}" if is_folded else _FLAME_CAPTION
    modes = [mode for mode in view.modes if mode.endswith("_bytes") and _has_call_paths(view, mode)]
    for mode in modes[:_MAX_PICTURES]:
        share, whole = paths.subtree_shares(view.pool, mode)
        graph = flame_graph(context, paths.functions, paths.parent, paths.function, share, caption)
        title = f"{view.title}: {MODES[mode].lower()}, {format_bytes(whole)}"
        yield replace(graph, title=my_code.title_with_view(title, view.code_view))


def _static_blocks(context: Context, views: list[PoolView]) -> Iterator[Block]:
    """Charts of every kind of memory, since the PDF has no selector."""
    for number, view in enumerate(views[: len(pools_by_kind(context.analysis))]):
        if number and (chart := usage_chart(context, view)):
            title = f"{view.title} over time"
            yield Charts([ChartPanel(f"memory-{view.key}", title, {(): [chart]}, wide=True)])
        yield from _flame_graphs(context, view)


def _missing_data_notes(pool: MemoryPool) -> Iterator[str]:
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
        yield f"“At the peak” shows the highest snapshot with call paths, of {format_bytes(known)}."


def _notes(context: Context, views: list[PoolView]) -> list[Text]:
    analysis = context.analysis
    notes = [note for pool in pools_by_kind(analysis) for note in _missing_data_notes(pool)]
    single, count = sum(view.pool.members == 1 for view in views), len(memory_pools(analysis))
    if single < count:
        notes.append(
            f"Of {count:,} processes and devices, the {single} largest can be chosen singly."
        )
    return [Text((note,)) for note in dict.fromkeys(notes)]


def section(context: Context) -> SectionContent | None:
    analysis = context.analysis
    if not (views := views_of(analysis)):
        return None
    control = Control("mem.pool", "Memory", [(v.key, v.title) for v in views], views[0].key)
    panels = [
        *_panel("memory-usage", "In use over time", views, control, partial(usage_chart, context)),
        *_panel("memory-flow", "Allocated and released", views, control, flow_chart),
    ]
    figures = [
        Figure(*one) for pool in pools_by_kind(analysis) for one in pool_stat_tiles(analysis, pool)
    ]
    blocks: list[Block | None] = [
        # Where memory is all that was measured, the first screen has these.
        Figures(figures) if len(figures) > len(headline(analysis)) else None,
        *_notes(context, views),
        Controls([control]) if len(views) > 1 else None,
        Charts(panels[:1]) if panels else None,
        Widget("memory", list(_static_blocks(context, views))),
        lines_block(context),
        Charts(panels[1:]) if panels[1:] else None,
        pools_block(context),
    ]
    data = {"memory": views_data(context, views)}
    guide = _GUIDE
    if any(view.code_view for view in views):
        guide += my_code.GUIDE + my_code.OWNER_GUIDE
    return SectionContent(guide, list(filter(None, blocks)), data)

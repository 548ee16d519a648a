"""A chart of one bar and a table of zeros say less than a sentence, so they become one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    Chart,
    ChartPanel,
    Charts,
    Page,
    StackedChart,
    Switch,
    Table,
    Text,
    TimeChart,
    Widget,
)
from reportgen.units import format_value

# Counts may be ranks or ids, and a change of 0 is a result.
_MEASURE_KINDS = ("s", "bytes", "bytes/s", "share", "W", "J")
# One column of zeros among others is worth its room.
_MIN_ZERO_COLUMNS = 2
# A curve that stays this close to its height is drawn as a block.
_FLAT_TOLERANCE = 0.005


def _describe_flat_curve(chart: TimeChart) -> Prose | None:
    drawn = [one for one in chart.series if np.any(one.values)]
    if not drawn:
        return ("0 throughout",)
    values = np.asarray(drawn[0].values, float)
    if len(drawn) > 1 or not np.ptp(values) <= _FLAT_TOLERANCE * values.max():
        return None
    which = (Name(drawn[0].name), " is ") if len(chart.series) > 1 else ()
    return (*which, f"{format_value(values.mean(), chart.unit)} throughout")


def _describe_single_bar(chart: CategoryChart | StackedChart) -> Prose | None:
    rows = [chart.values] if isinstance(chart, CategoryChart) else [s.values for s in chart.series]
    values = np.nan_to_num(np.array(rows, float, ndmin=2))
    series, positions = (np.flatnonzero(values.any(axis=axis)) for axis in (1, 0))
    if not len(positions):
        return ("nothing above 0",)
    # A lone horizontal bar in several colours shows the parts of a whole.
    if len(positions) > 1 or (len(series) > 1 and chart.kind == "bars"):
        return None
    label, amounts = chart.labels[positions[0]], values[series, positions[0]]
    parts = [format_value(amount, chart.unit) for amount in amounts]
    if isinstance(chart, StackedChart):
        label = f"{chart.axis} {label}" if label.isdecimal() else label
        if len(rows) > 1:
            names = [chart.series[n].name for n in series.tolist()]
            parts = [f"{part} ({name})" for part, name in zip(parts, names, strict=True)]
    return ("only ", Name(label), f", with {', '.join(parts)}")


def _describe_chart(chart: Chart, *, on_paper: bool) -> Prose | None:
    """All that the chart shows, in words, or None if it is worth drawing."""
    if isinstance(chart, CategoryChart | StackedChart):
        return _describe_single_bar(chart)
    # On screen a curve is also where a time is chosen.
    return _describe_flat_curve(chart) if on_paper and isinstance(chart, TimeChart) else None


def _describe_panel(panel: ChartPanel, *, on_paper: bool) -> Text | None:
    chart = panel.default
    has_choices = sum(map(len, panel.variants.values())) > 1
    if (has_choices and not on_paper) or not (words := _describe_chart(chart, on_paper=on_paper)):
        return None
    chosen = (", for ", Name(chart.choice)) if has_choices and chart.choice else ()
    return Text((panel.title, *chosen, ": ", *words, "."), "plain")


def _without_gap(panels: list[ChartPanel]) -> list[ChartPanel]:
    """A panel that has lost its neighbour takes the whole width."""
    narrow = [one for one in panels if not one.wide]
    alone = narrow[-1] if len(narrow) % 2 else None
    return [replace(one, wide=True) if one is alone else one for one in panels]


def _without_zero_columns(table: Table) -> Block:
    values = {
        column: pd.to_numeric(table.rows[column.key], errors="coerce").dropna()
        for column in table.columns[1:]
        if column.kind in _MEASURE_KINDS and column.key in table.rows
    }
    recorded = [column for column, own in values.items() if len(own)]
    zero = [column for column in recorded if not values[column].any()]
    is_only_zeros = zero == recorded and "link" not in table.rows
    is_only_zeros &= all(column.kind != "text" for column in table.columns[1:])
    if len(zero) < (1 if is_only_zeros else _MIN_ZERO_COLUMNS):
        return table
    labels = ", ".join(column.label for column in zero)
    if is_only_zeros and table.title:
        return Text((f"{table.title}: 0 throughout ({labels}).",), "plain")
    columns = [column for column in table.columns if column not in zero]
    return replace(table, columns=columns, note=f"{table.note} 0 throughout: {labels}.".strip())


def _simplify(blocks: Iterable[Block], *, on_paper: bool) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Charts):
            texts = [_describe_panel(panel, on_paper=on_paper) for panel in block.panels]
            if drawn := [one for one, text in zip(block.panels, texts, strict=True) if not text]:
                yield Charts(_without_gap(drawn)) if any(texts) else block
            yield from filter(None, texts)
        elif on_paper and isinstance(block, Table):
            yield _without_zero_columns(block)
        elif on_paper and isinstance(block, Widget):
            yield replace(block, fallback=[*_simplify(block.fallback, on_paper=True)])
        elif isinstance(block, Switch):
            variants = {
                key: [*_simplify(own, on_paper=on_paper)] for key, own in block.variants.items()
            }
            yield replace(block, variants=variants)
        else:
            yield block


def without_trivial_blocks(page: Page, *, on_paper: bool) -> Page:
    """On screen, what has choices or can be sorted stays as it is."""
    sections = [
        replace(one, blocks=[*_simplify(one.blocks, on_paper=on_paper)]) for one in page.sections
    ]
    return replace(page, sections=sections)

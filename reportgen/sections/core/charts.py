"""Pies and bars of operation classes and regions, under every choice that the page offers."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import (
    AGGREGATES,
    has_costs,
    self_by_operation,
)
from reportgen.analysis.core.regions import RegionValues, regions_by_call_site, regions_by_name
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.model.columns import Array
from reportgen.model.profile import Metric
from reportgen.sections.blocks import (
    CategoryChart,
    Chart,
    ChartPanel,
    Charts,
    Control,
    Controls,
    SectionContent,
)
from reportgen.sections.colours import OPERATION_COLOURS, OTHER, tint
from reportgen.sections.context import Context
from reportgen.sections.labels import CALLED_FROM, number_duplicates, short_label
from reportgen.sections.timeline.ranks import representative_tracks
from reportgen.units import compact, format_count

_MAX_REGIONS = 10
# For each of self and total.
_SELECTABLE_REGIONS = 40
_MAX_BARS, _MAX_COLUMNS, _MAX_RANK_COLUMNS = 16, 512, 128

Variants = dict[tuple[str, ...], Sequence[Chart]]


class _RegionChartBuilder:
    def __init__(self, context: Context, regions: RegionValues) -> None:
        self._context, self._analysis = context, context.analysis
        self._metric, self._regions = regions.metric, regions

    def _label(self, region: int) -> str:
        name = self._analysis.name_of(self._regions.function[region])
        if (caller := self._regions.caller_of(region)) is None:
            return name
        return compact(name, 60) + CALLED_FROM + compact(self._analysis.name_of(caller), 60)

    def _labels(self, regions: Sequence[int]) -> list[str]:
        """Names, with module and line where two functions share one."""
        labels = [self._label(region) for region in regions]
        for index, label in enumerate(names := list(labels)):
            if names.count(label) > 1:
                about = self._analysis.functions.iloc[self._regions.function[regions[index]]]
                line = "" if pd.isna(about["line"]) else f":{about['line']:.0f}"
                labels[index] = f"{label} ({about['module']}{line})"
        return labels

    def _colours(self, regions: Sequence[int]) -> list[str]:
        """Each function's own colour, paler for each further call site."""
        names = [self._analysis.name_of(self._regions.function[region]) for region in regions]
        return [
            tint(self._context.colours.function(name), min(0.75, 0.3 * names[:index].count(name)))
            for index, name in enumerate(names)
        ]

    def self_pie(self, aggregate: str) -> CategoryChart:
        top, values = self._regions.largest("self", aggregate, _MAX_REGIONS)
        labels, colours = self._labels(top), self._colours(top)
        if rest := self._regions.self_of_others(top, aggregate):
            labels.append(f"Other ({rest.regions:,})")
            values.append(rest.value)
            colours.append(OTHER)
        return _pie(self._analysis, self._metric, aggregate, labels, values, colours)

    def total_bars(self, aggregate: str) -> CategoryChart:
        top, values = self._regions.largest("total", aggregate, _MAX_REGIONS)
        labels, colours = self._labels(top), self._colours(top)
        caption = (
            _aggregate_caption(self._analysis, aggregate)
            + " A total includes callees, so the bars overlap."
        )
        if unknown := self._regions.count_unknown("total", aggregate):
            caption += f" The {aggregate} of {format_count(unknown, 'region')} was not recorded."
        return CategoryChart("bars", self._metric.unit, labels, values, colours, caption.strip())

    def across_workers(self, value: str) -> list[CategoryChart]:
        _, everyone, noun = self._analysis.workers
        regions, _ = self._regions.largest(value, "sum", _SELECTABLE_REGIONS)
        if not regions:
            return [CategoryChart("bars", self._metric.unit, [], [], [])]
        places = self._analysis.tracks["place"].to_numpy(object)[everyone]
        measure = f"{value.capitalize()} {self._analysis.noun(self._metric)}"
        leads = representative_tracks(self._analysis)[everyone]
        charts = []
        choices = number_duplicates(short_label(label, 70) for label in self._labels(regions))
        for region, choice in zip(regions, choices, strict=True):
            values = self._regions.by_worker(region, value)
            shown, omitted = _select_workers(values, leads)
            caption = f"{measure} of {choice} on each {noun}.{omitted}"
            kind: Literal["bars", "columns"] = "bars" if len(shown) <= _MAX_BARS else "columns"
            colours = self._colours([region]) * len(shown)
            charts.append(
                CategoryChart(
                    kind,
                    self._metric.unit,
                    places[shown].tolist(),
                    values[shown].round(9).tolist(),
                    colours,
                    caption,
                    choice,
                )
            )
        return charts


def _select_workers(values: Array, leads: Array) -> tuple[Array, str]:
    """The workers that get a column, and what that leaves out."""
    count = len(values)
    if leads.any() and count > _MAX_RANK_COLUMNS:
        # An odd stride does not fall in step with the nodes.
        step = -(-count // _MAX_RANK_COLUMNS) | 1
        even = np.arange(0, count, step)
        shown = np.union1d(even, [*np.flatnonzero(leads), values.argmin(), values.argmax()])
        return shown, (
            f" Of {count:,}: representatives, outliers, both extremes, and one in {step} others."
        )
    shown = np.sort(np.argsort(-values, kind="stable")[:_MAX_COLUMNS])
    return shown, f" The {len(shown)} largest of {count:,} are shown." if len(shown) < count else ""


def _worker_count_and_noun(analysis: RunAnalysis) -> tuple[int, str]:
    _, everyone, noun = analysis.workers
    return (analysis.run.rank_count, "rank") if analysis.run.is_pooled else (len(everyone), noun)


def _aggregate_caption(analysis: RunAnalysis, aggregate: str) -> str:
    count, noun = _worker_count_and_noun(analysis)
    return f"The {aggregate} over {format_count(count, noun)}." if count > 1 else ""


def _aggregate_control(context: Context, name: str, offered: Sequence[str]) -> Control:
    default = context.aggregate if context.aggregate in offered else offered[0]
    return Control(
        name,
        f"Over {_worker_count_and_noun(context.analysis)[1]}s",
        [(a, a) for a in offered],
        default,
    )


def _default_first(control: Control) -> list[str]:
    """The control's options with the default first, so its regions get the clearest colours."""
    return sorted((name for name, _ in control.options), key=lambda name: name != control.default)


def _pie(
    analysis: RunAnalysis,
    metric: Metric,
    aggregate: str,
    labels: list[str],
    values: list[float],
    colours: list[str],
) -> CategoryChart:
    adds_up = aggregate in ("sum", "mean")
    caption = _aggregate_caption(analysis, aggregate)
    if caption and not adds_up:
        caption += " Slices may come from different ones, so they do not add up to the run's."
    return CategoryChart("pie", metric.unit, labels, values, colours, caption, adds_up=adds_up)


def charts_section(context: Context) -> SectionContent | None:
    analysis = context.analysis
    if not has_costs(analysis):
        return None
    (count, noun), pooled = _worker_count_and_noun(analysis), analysis.run.is_pooled
    offered = AGGREGATES[:2] if pooled else AGGREGATES if count > 1 else (context.aggregate,)
    metric = context.metric_control
    aggregate = of_totals = _aggregate_control(context, "aggregate", offered)
    if pooled and len(analysis.run["spreads"]):
        # The least and the greatest rank are known only of totals.
        of_totals = _aggregate_control(context, "totals", AGGREGATES)
    aggregates = _default_first(aggregate)
    naming = Control("regions", "Regions", [("name", "by name"), ("site", "by call site")], "name")
    value = Control("value", "Value", [("self", "self"), ("total", "total")], "self")

    operations: Variants = {}
    pies: Variants = {}
    bars: Variants = {}
    across: Variants = {}
    for (how, split), measured in product(
        (("name", regions_by_name), ("site", regions_by_call_site)), analysis.metrics
    ):
        builder = _RegionChartBuilder(context, split(analysis, measured))
        for name in aggregates:
            pies[measured.name, name, how] = [builder.self_pie(name)]
        for name in _default_first(of_totals):
            bars[measured.name, name, how] = [builder.total_bars(name)]
        for which, _ in value.options if count > 1 and not pooled else ():
            across[measured.name, how, which] = builder.across_workers(which)
    for measured in analysis.metrics:
        classes = self_by_operation(analysis, measured)
        colours = [OPERATION_COLOURS[op] for op in classes.index]
        for name in aggregates:
            operations[measured.name, name] = [
                _pie(
                    analysis,
                    measured,
                    name,
                    classes.index.tolist(),
                    classes[name].tolist(),
                    colours,
                )
            ]

    panels = [
        ChartPanel("operations", "By operation type", operations, [metric, aggregate]),
        ChartPanel("self", "Largest self values", pies, [metric, aggregate, naming]),
        ChartPanel(
            "total",
            "Largest total values",
            bars,
            [metric, of_totals, naming],
            wide=not across,
            own_controls=[] if of_totals is aggregate else [of_totals],
        ),
    ]
    controls = [metric, aggregate, naming]
    if across:
        panels.append(
            ChartPanel(
                "region",
                f"One region across {noun}s",
                across,
                [metric, naming, value],
                choice_label="Region",
                own_controls=[value],
            )
        )
    guide = (
        f"Values are combined over {noun}s, and a {noun} that never ran a region counts as 0. "
        "A maximum far above the mean is a sign of imbalance. The interactive report can split "
        f"regions by their caller, and show any of the {_SELECTABLE_REGIONS} largest across "
        f"{noun}s."
    )
    if pooled:
        guide = (
            "The input holds the ranks' values only as sums, so no single rank can be shown, and a "
            "minimum or maximum only where the input states it. A rank that never ran a region "
            "counts as 0."
        )
    return SectionContent(guide, [Controls(controls), Charts(panels)])

"""Pies and bars of operation classes and regions, under every choice that the page offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.core.hotspots import (
    AGGREGATES,
    aggregate_values,
    self_by_operation,
    stated_spreads,
)
from reportgen.analysis.run_analysis import RunAnalysis, cached_per_run
from reportgen.analysis.topics.ranks import roles
from reportgen.model.columns import Array, distinct_with_inverse, follow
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
from reportgen.units import compact, format_count

_MAX_REGIONS = 10
# For each of self and total.
_SELECTABLE_REGIONS = 40
_MAX_BARS, _MAX_COLUMNS, _MAX_RANK_COLUMNS = 16, 512, 128

Variants = dict[tuple[str, ...], Sequence[Chart]]


@dataclass(frozen=True)
class _RegionValues:
    """`self` and `total` by `track` and `region`, which is a function or a function and caller."""

    rows: pd.DataFrame
    function: Array
    # The region of each node of the call tree.
    of_node: Array
    caller: Array | None = None

    def label(self, analysis: RunAnalysis, region: int) -> str:
        name = analysis.name_of(self.function[region])
        if self.caller is None or self.caller[region] < 0:
            return name
        return compact(name, 60) + CALLED_FROM + compact(analysis.name_of(self.caller[region]), 60)


def _regions_by_name(analysis: RunAnalysis, metric: Metric) -> _RegionValues:
    rows = analysis.by_thread[metric].rename(columns={"function": "region"})
    return _RegionValues(rows, np.arange(len(analysis.functions)), analysis.tree.function)


@cached_per_run
def _call_sites(analysis: RunAnalysis) -> tuple[Array, Array, Array]:
    """Pairs of caller and function as one number, each node's pair, and whether it is the first."""
    tree = analysis.tree
    caller = follow(tree.parent, tree.function).astype(np.int64)
    sites, site = distinct_with_inverse(caller * len(analysis.functions) + tree.function)
    return sites, site, tree.outermost(site)


def _regions_by_call_site(analysis: RunAnalysis, metric: Metric) -> _RegionValues:
    rows, radix = analysis.tree.values[metric], len(analysis.functions)
    sites, site, is_outermost = _call_sites(analysis)
    node = rows["node"].to_numpy()
    keys, key = distinct_with_inverse(rows["track"].to_numpy(np.int64) * len(sites) + site[node])
    track, region = np.divmod(keys, len(sites))
    own, total = (np.bincount(key, v) for v in (rows["self"], rows["total"] * is_outermost[node]))
    rows = pd.DataFrame({"track": track, "region": region, "self": own, "total": total})
    return _RegionValues(rows, sites % radix, site, sites // radix)


class _RegionChartBuilder:
    def __init__(self, context: Context, metric: Metric, regions: _RegionValues) -> None:
        self._context, self._analysed = context, context.analysis
        self._metric, self._regions = metric, regions
        self._track, self._region = (regions.rows[name].to_numpy() for name in ("track", "region"))
        self._rows = {name: regions.rows[name].to_numpy() for name in ("self", "total")}
        self._values = {
            name: aggregate_values(self._analysed, self._track, self._region, values)
            for name, values in self._rows.items()
        }
        if self._analysed.run.is_pooled:
            keys, totals = self._values["total"]
            stated = stated_spreads(self._analysed, metric, regions.of_node, "total").reindex(keys)
            totals |= {name: stated[name].to_numpy() for name in ("min", "max")}

    def _largest(self, value: str, aggregate: str, count: int) -> tuple[list[int], list[float]]:
        """Regions and their values."""
        regions, aggregates = self._values[value]
        values = aggregates[aggregate]
        top = np.argsort(-values, kind="stable")[: min(count, np.count_nonzero(values > 0))]
        return regions[top].tolist(), values[top].tolist()

    def _labels(self, regions: Sequence[int]) -> list[str]:
        """Names, with module and line where two functions share one."""
        labels = [self._regions.label(self._analysed, region) for region in regions]
        for index, label in enumerate(names := list(labels)):
            if names.count(label) > 1:
                about = self._analysed.functions.iloc[self._regions.function[regions[index]]]
                line = "" if pd.isna(about["line"]) else f":{about['line']:.0f}"
                labels[index] = f"{label} ({about['module']}{line})"
        return labels

    def _colours(self, regions: Sequence[int]) -> list[str]:
        """Each function's own colour, paler for each further call site."""
        names = [self._analysed.name_of(self._regions.function[region]) for region in regions]
        return [
            tint(self._context.colours.function(name), min(0.75, 0.3 * names[:index].count(name)))
            for index, name in enumerate(names)
        ]

    def self_pie(self, aggregate: str) -> CategoryChart:
        top, values = self._largest("self", aggregate, _MAX_REGIONS)
        labels, colours, own = self._labels(top), self._colours(top), self._rows["self"]
        rest = ~np.isin(self._region, top) & (own > 0)
        if rest.any():
            labels.append(f"Other ({np.count_nonzero(np.bincount(self._region[rest])):,})")
            as_one = np.zeros(np.count_nonzero(rest), int)
            _, other = aggregate_values(self._analysed, self._track[rest], as_one, own[rest])
            values.append(float(other[aggregate][0]))
            colours.append(OTHER)
        return _pie(self._analysed, self._metric, aggregate, labels, values, colours)

    def total_bars(self, aggregate: str) -> CategoryChart:
        top, values = self._largest("total", aggregate, _MAX_REGIONS)
        labels, colours = self._labels(top), self._colours(top)
        caption = (
            _aggregate_caption(self._analysed, aggregate)
            + " A total includes callees, so the bars overlap."
        )
        if unknown := int(np.isnan(self._values["total"][1][aggregate]).sum()):
            caption += f" The {aggregate} of {format_count(unknown, 'region')} was not recorded."
        return CategoryChart("bars", self._metric.unit, labels, values, colours, caption.strip())

    def across_workers(self, value: str) -> list[CategoryChart]:
        worker_of, everyone, noun = self._analysed.workers
        regions, _ = self._largest(value, "sum", _SELECTABLE_REGIONS)
        if not regions:
            return [CategoryChart("bars", self._metric.unit, [], [], [])]
        places = self._analysed.tracks["place"].to_numpy(object)[everyone]
        measure = f"{value.capitalize()} {self._analysed.noun(self._metric)}"
        leads = self._analysed.tracks["rank"].isin(list(roles(self._analysed))).to_numpy()[everyone]
        charts = []
        choices = number_duplicates(short_label(label, 70) for label in self._labels(regions))
        for region, choice in zip(regions, choices, strict=True):
            rows = np.flatnonzero(self._region == region)
            values = np.bincount(
                worker_of[self._track[rows]], self._rows[value][rows], len(worker_of)
            )[everyone]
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
    return shown, f" The {len(shown)} largest of {count:,} are shown." * (len(shown) < count)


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
    if analysis.primary is None or not analysis.by_function[analysis.primary]["self"].sum():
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
        (("name", _regions_by_name), ("site", _regions_by_call_site)), analysis.metrics
    ):
        builder = _RegionChartBuilder(context, measured, split(analysis, measured))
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

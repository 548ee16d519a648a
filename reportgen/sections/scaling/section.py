"""The overview of a scaling study: its verdict, findings, curves and regions."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.analysis.core.hotspots import AGGREGATES, Aggregate
from reportgen.analysis.core.prose import Prose, format_list
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.findings import REVISION_CONTROL
from reportgen.analysis.scaling.study import ScalingStudy
from reportgen.analysis.scaling.verdict import leading_curves
from reportgen.sections.blocks import (
    Block,
    ChartPanel,
    Charts,
    Control,
    Controls,
    Figure,
    Figures,
    Findings,
    Section,
    Switch,
    Table,
    Text,
    Widget,
)
from reportgen.sections.catalogue import make_section
from reportgen.sections.colours import PALETTE, Colours
from reportgen.sections.scaling.charts import ScalingPlots
from reportgen.sections.scaling.regions import (
    models_panel,
    named_region_panels,
    regions_panel,
    regions_table,
)
from reportgen.sections.scaling.tables import fits_table, layouts_table, points_table, pop_table
from reportgen.units import format_count, format_value, percent, seconds, shorten

_MAX_CURVES, _MAX_FINDINGS = 8, 8
_MAX_PRINTED_REVISIONS, _MAX_NAME_LENGTH = 3, 36
CHOOSE_SCALING_NOTE = (
    "Both readings are shown, without a verdict. Pass --scaling strong if every run solved the "
    "same problem, or --scaling weak if the problem grew with the size."
)


def with_scaling(
    overview: list[Section], study: ScalingStudy, aggregate: Aggregate, colours: Colours
) -> list[Section]:
    """The study takes the first screen, and the list of runs follows it."""
    runs, *others = overview
    notes: list[Block] = [Text((note,)) for note in study.notes]
    if not study.curves:
        return [replace(runs, blocks=[*notes, *layouts_table(study), *runs.blocks]), *others]
    if omitted := omitted_curves_note(study):
        notes.append(Text((*omitted, " The table by size has all.")))
    drawn, plots = _drawn_curves(study), _plots(study)
    sections = [
        _summary_section(study, notes),
        _findings_section(study, drawn),
        _scaling_section(study, plots),
        _regions_section(plots, aggregate, colours),
        _pop_section(drawn),
    ]
    return [*filter(None, sections), make_section("runs", runs.help, runs.blocks), *others]


def _drawn_curves(study: ScalingStudy) -> list[ScalingCurve]:
    # The first is the usual baseline, and the last are the newest.
    return [study.curves[0], *study.curves[1:][1 - _MAX_CURVES :]]


def _plots(study: ScalingStudy) -> ScalingPlots:
    return ScalingPlots(dict(zip(_drawn_curves(study), PALETTE, strict=False)))


def omitted_curves_note(study: ScalingStudy) -> Prose:
    if (count := len(study.curves)) <= _MAX_CURVES:
        return ()
    return (f"Charts show the first and the last {_MAX_CURVES - 1} of {count} revisions.",)


def short_headline(study: ScalingStudy) -> str:
    """How the last revision fares at its largest size."""
    curve = leading_curves(study.curves)[-1]
    last = curve.points.iloc[-1]
    at = f"at {curve.label(curve.sizes[-1])}"
    at += f" ({shorten(curve.name, _MAX_NAME_LENGTH)})" if curve.name else ""
    if not all(one.is_plausible for one in study.curves):
        return f"Doubtful scaling study, {seconds(last['time_s'])} {at}"
    if study.reading is None:
        return f"{seconds(last['time_s'])} {at}"
    return f"{summary_title(study)} efficiency {percent(last[f'{study.reading}_efficiency'])} {at}"


def _pair_panels(panels: Sequence[ChartPanel | None]) -> Charts:
    """The panels in pairs, without a gap beside the last."""
    found = [panel for panel in panels if panel]
    narrow = [number for number, panel in enumerate(found) if not panel.wide]
    if len(narrow) % 2:
        found[narrow[-1]] = replace(found[narrow[-1]], wide=True)
    return Charts(found)


def _figures(study: ScalingStudy) -> Figures:
    sizes = sorted({size for curve in study.curves for size in curve.sizes})
    runs = sum(len(curve.series.members) for curve in study.curves)
    detail = f"{format_count(len(sizes), 'size')}, {format_count(runs, 'run')}"
    figures = [Figure("Sizes", f"{sizes[0]:,} to {sizes[-1]:,}", detail)]
    lines = leading_curves(study.curves)
    for curve in lines:
        judged, reading = curve.valid or curve, study.reading if curve.valid else None
        last, size = judged.points.iloc[-1], judged.sizes[-1]
        where = f"{shorten(curve.name, 20)}, " if curve.name else ""
        where += curve.label(size)
        if len(lines) == 1 or not reading:
            figures.append(Figure("Time", seconds(last["time_s"]), where))
        if reading:
            speedup = f"{format_value(last[f'{reading}_speedup'], 'ratio')}×"
            key, remark = f"{reading}_efficiency", ""
            steady = percent(judged.points_without_startup[key].iloc[-1])
            if not judged.is_plausible:
                remark = "; doubtful"
            elif steady != percent(last[key]):
                remark = f"; {steady} without start-up"
            figures += [
                Figure("Speedup" if reading == "strong" else "Scaled speedup", speedup, where),
                Figure("Efficiency", percent(last[key]), where + remark),
            ]
    return Figures(figures)


def figures_and_charts(study: ScalingStudy) -> list[Block]:
    plots = _plots(study)
    second = plots.speedup(study.reading) if study.reading else None
    return [_figures(study), _pair_panels([plots.time(), second])]


def summary_title(study: ScalingStudy) -> str:
    return f"{study.reading.capitalize()} scaling" if study.reading else "Overview"


def _summary_section(study: ScalingStudy, notes: list[Block]) -> Section:
    blocks: list[Block] = [Text(study.headline, "verdict"), Text(study.verdict, "plain")]
    blocks += [] if study.reading else [Text((CHOOSE_SCALING_NOTE,))]
    blocks += [*notes, *figures_and_charts(study)]
    guide = (
        "A run's size is its ranks times its OpenMP threads, unless it was stated. Strong scaling "
        "solves one problem on more hardware, so the time should fall. Weak scaling grows the "
        "problem with the hardware, so the time should stay."
    )
    return make_section("summary", guide, blocks, title=summary_title(study))


def _findings_section(study: ScalingStudy, drawn: Sequence[ScalingCurve]) -> Section | None:
    if study.reading is None:
        return None
    names = {curve.name for curve in drawn}
    found = [f for f in study.findings if f.evidence.settings.get(REVISION_CONTROL) in names]
    found = found[:_MAX_FINDINGS]
    blocks: list[Block] = [Findings(found)] if found else []
    if len(found) < len(study.findings):
        rest = format_count(len(study.findings) - len(found), "further finding")
        blocks.append(Text((f"The table scaling_findings of --json and --tables has {rest}.",)))
    nothing = "No findings: the efficiency at the largest size is 80 % or more"
    nothing += " without start-up." if any(curve.has_startup for curve in drawn) else "."
    guide = (
        "The time at stake is that lost against perfect scaling at the largest size. A region's "
        "loss is a part of its revision's, so they do not add up. Scaling stops paying where "
        "the efficiency falls below half, or a larger size is no faster. Starting and ending "
        "MPI, and waiting for ranks to start, count in no finding."
    )
    return make_section("findings", guide, blocks or [Text((nothing,))])


def _unfitted_note(study: ScalingStudy) -> Text | None:
    unfitted = [curve for curve in study.curves if curve.contradicts_amdahl]
    if not unfitted:
        return None
    names = [curve.name for curve in unfitted if curve.name]
    of = f" of {format_list(names)}" if names else ""
    return Text((f"Amdahl's law is not shown, since the times{of} contradict it.",))


def _scaling_section(study: ScalingStudy, plots: ScalingPlots) -> Section:
    kinds = [plots.efficiency] if study.reading else [plots.speedup, plots.efficiency]
    panels = [make(reading) for make in kinds for reading in plots.readings]
    panels.append(plots.serial_share(study.reading or "strong"))
    blocks: list[Block | None] = [_pair_panels(panels), points_table(study)]
    blocks += [*layouts_table(study), fits_table(study), _unfitted_note(study)]
    guide = (
        "Speedup and efficiency compare each size with the smallest of the same revision. A "
        "revision that is slower everywhere can therefore have the better efficiency: compare "
        "revisions by their times."
    )
    return make_section("scaling", guide, [block for block in blocks if block])


def _revision_control(curves: Sequence[ScalingCurve]) -> Control:
    options = [(curve.name or "", shorten(curve.name or "", 40)) for curve in curves]
    return Control(REVISION_CONTROL, "Revision", options, options[0][0])


def _revision_blocks(
    curve: ScalingCurve, over: Control, colours: Colours, colour: str
) -> list[Block]:
    is_split = len(curve.regions["sum"]) > 1
    panels = [
        regions_panel(curve, over, colours) if is_split else None,
        models_panel(curve, colours, colour),
        *named_region_panels(curve, colours),
    ]
    blocks: list[Block] = [_pair_panels(panels)] if any(panels) else []
    return [*blocks, regions_table(curve)] if is_split else blocks


def _further_revisions(revisions: Sequence[Sequence[Block]]) -> Widget:
    """Paper has no switch, so there the newest revisions follow the first."""
    blocks: list[Block] = []
    for number, own in enumerate(revisions[-_MAX_PRINTED_REVISIONS:]):
        for block in own:
            if isinstance(block, Charts):
                blocks.append(Charts([replace(p, id=f"{p.id}-{number}") for p in block.panels]))
            elif isinstance(block, Table):
                blocks.append(replace(block, id=f"{block.id}-{number}", interactive=False))
    if (left := len(revisions) - _MAX_PRINTED_REVISIONS) > 0:
        text = f"The page, with scripts, shows this for {format_count(left, 'more revision')}."
        blocks.append(Text((text,)))
    return Widget("further-groupings", blocks)


def _regions_section(plots: ScalingPlots, aggregate: Aggregate, colours: Colours) -> Section | None:
    curves = [curve for curve in plots.curves if curve.series.is_curve]
    has_regions = any(len(curve.regions["sum"]) for curve in curves)
    recorded = [a for a in AGGREGATES if any(c.points[f"total_{a}_s"].count() > 1 for c in curves)]
    options = [(name, name) for name in recorded or AGGREGATES]
    over = Control(
        "aggregate", "Over ranks", options, aggregate if aggregate in recorded else "sum"
    )
    variants = {
        curve.name or "": _revision_blocks(curve, over, colours, plots.curves[curve])
        for curve in curves
    }
    if not (has_regions or any(variants.values())):
        return None
    guide = (
        "A worker is a rank or a thread of its OpenMP team. A region's time is its self time, and "
        "a worker that never ran it counts as 0. Work that only one rank does shows as waiting in "
        "the others. A model is the simplest of the forms a + b · p^i · log₂(p)^j, with c / p "
        "added where it helps, that predicts each size well from the others."
    )
    content: list[Block] = (
        [Controls([over]), _pair_panels([plots.totals(over)])] if has_regions else []
    )
    first, *others = variants.values()
    if others and any(variants.values()):
        content += [Switch(_revision_control(curves), variants), _further_revisions(others)]
    else:
        content += first
    return make_section("regions", guide, content, title="" if has_regions else "Growth")


def _pop_section(curves: Sequence[ScalingCurve]) -> Section | None:
    tables = [(c, table) for c in curves if c.series.is_curve and (table := pop_table(c))]
    if not tables:
        return None
    guide = (
        "Each factor is the product of those indented below it, and 80 % or more is acceptable. "
        "Follow the factor that falls fastest from left to right: it names the cause."
    )
    blocks: list[Block] = [replace(table, id=f"pop-{n}") for n, (_, table) in enumerate(tables)]
    return make_section("pop", guide, blocks)

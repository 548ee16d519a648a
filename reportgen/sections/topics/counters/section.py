"""Hardware counters: the top-down tree, misses, memory traffic and the events behind them."""

from dataclasses import replace

from reportgen.analysis.findings.finding import Finding
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters.event_sets import (
    cpi_is_from_sample_counts,
    event_set_by_measure,
    main_event_sets,
    run_values,
)
from reportgen.analysis.topics.counters.measures import MEASURES, MIX, TOP_LEVEL
from reportgen.analysis.topics.counters.tables import event_totals
from reportgen.sections.blocks import (
    Block,
    CategoryChart,
    ChartPanel,
    Charts,
    Figure,
    Figures,
    Picture,
    SectionContent,
    Text,
)
from reportgen.sections.colours import BLUE
from reportgen.sections.context import Context
from reportgen.sections.core.parts import Slot, SummaryPart, cpi_figures
from reportgen.sections.topics.counters import formatting, over_time, tables
from reportgen.units import format_value, shorten

_FIGURES = (
    *("cpi", "instructions", "cycles", "ghz", "simd", "vectorised"),
    *("stalled_frontend", "stalled_backend", "fp_mix"),
)
_GUIDE = (
    "A core has a few slots in each cycle in which it can start an operation. The top-down tree "
    "tells what became of them: follow its largest branch other than retiring. A CPI below 1 is "
    "good on today's cores. A miss rate matters only where the misses are also many for each "
    "1,000 instructions."
)


def _shares_panel(id: str, title: str, caption: str, shares: dict[str, float]) -> list[ChartPanel]:
    if len(shares) < 2:
        return []
    labels = [MEASURES[name].label for name in shares]
    colours = [formatting.LEVEL_COLOURS.get(name, BLUE) for name in shares]
    chart = CategoryChart(
        "bars", "share", labels, [*shares.values()], colours, caption, adds_up=False
    )
    return [ChartPanel(id, title, {(): [chart]})]


def _mix_panel(analysis: RunAnalysis) -> list[ChartPanel]:
    values = run_values(analysis)
    shares = {
        name: values[name] for name in sorted(MIX.keys() & values, key=lambda n: (-values[n], n))
    }
    caption = (
        "Shares of all instructions. Kinds that were not counted are left out, and some overlap."
    )
    return _shares_panel("instruction-mix", "Instruction mix", caption, shares)


def _summary_panels(context: Context) -> list[ChartPanel]:
    """The first screen's charts: top-down, and counters over time if there are no functions."""
    analysis, values = context.analysis, run_values(context.analysis)
    names = [name for name in TOP_LEVEL if name in values]
    names = names if len(names) > 1 else [*names, *(n for n in ("memory", "core") if n in values)]
    caption = "What became of the processor's issue slots. Only retiring is useful work."
    shares = {name: values[name] for name in names}
    panels = _shares_panel("summary-topdown", "Top-down", caption, shares)
    if not analysis.primary:
        timed = over_time.measure_panels(analysis) or over_time.event_panels(analysis)
        timed = sorted(timed, key=lambda panel: panel.id == "counters-topdown")[: 2 - len(panels)]
        panels += [replace(panel, id=f"summary-{panel.id}") for panel in timed]
    return panels


def summary_part(context: Context) -> SummaryPart:
    figures = cpi_figures(context.report.summary)
    if cpi_is_from_sample_counts(context.analysis):
        # A count of samples is no count of instructions.
        figures = [replace(one, detail="ratio of sample counts") for one in figures[:1]]
    figures += _further_figures(context)
    return SummaryPart({Slot.COUNTERS: figures}, panels=_summary_panels(context))


def finding_picture(context: Context, finding: Finding) -> Picture | None:
    if finding.evidence.section != "counters" or not finding.id.endswith("_bound"):
        return None
    charts = (panel.default for panel in _summary_panels(context))
    return next((chart for chart in charts if isinstance(chart, CategoryChart)), None)


def _further_figures(context: Context) -> list[Figure]:
    analysis, values = context.analysis, run_values(context.analysis)
    figures = formatting.measure_figures(values, ("dram_read_rate", "dram_write_rate"))
    if figures or analysis.primary:
        return figures
    figures = formatting.measure_figures(values, ("branch_miss", "l3_miss"))
    if figures or not values.keys() <= {"busy_cores"}:
        return figures
    events = event_totals(analysis).dropna(subset="value")
    events = events[events["unit"].fillna("").eq("") & ~events["name"].str.contains("clock")]
    return [
        Figure(shorten(name, 24), format_value(value, "count"))
        for name, value in events[["name", "value"]].head(3).to_numpy()
    ]


def section(context: Context) -> SectionContent:
    analysis = context.analysis
    figures = formatting.measure_figures(run_values(analysis), _FIGURES)
    if cpi_is_from_sample_counts(analysis):
        figures = [replace(one, detail="by sample counts") for one in figures]
    blocks: list[Block] = [Figures(figures)] if figures else []
    speed = event_set_by_measure(main_event_sets(analysis))
    if event_set := speed.get("cpi") or next(iter(main_event_sets(analysis)), None):
        cores = f"The processor has several core types. Figures are those of {event_set.core_type}."
        if note := formatting.join_sentences(
            cores if event_set.core_type else "", formatting.sampling_note(analysis, event_set)
        ):
            blocks.append(Text((note,)))
    blocks += tables.topdown_blocks(context)
    panels = [*over_time.measure_panels(analysis), *over_time.event_panels(analysis)]
    summarised = {panel.id for panel in _summary_panels(context)}
    panels = [panel for panel in panels if f"summary-{panel.id}" not in summarised]
    if panels := panels + _mix_panel(analysis):
        blocks.append(Charts([*panels[:-1], replace(panels[-1], wide=len(panels) % 2 == 1)]))
    for build in (
        *(tables.miss_tables, tables.memory_traffic_tables, tables.place_tables),
        *(tables.event_tables, tables.perf_metric_tables, tables.missing_counter_commands),
    ):
        blocks += build(context)
    return SectionContent(_GUIDE, blocks, {"counterPhases": over_time.phase_data(analysis)})

"""Counters as columns of the hotspots: as tables, and as the viewer reads them."""

from typing import Any

import pandas as pd

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.counters import by_code
from reportgen.analysis.topics.counters.event_sets import EventSet, profiled_event_sets
from reportgen.analysis.topics.counters.measures import MISSES, TOP_LEVEL
from reportgen.sections.blocks import Column, Table
from reportgen.sections.context import Context
from reportgen.sections.core.parts import HotspotsPart
from reportgen.sections.core.profile_data import kept_items
from reportgen.sections.topics.counters import formatting

_MAX_COLUMNS = 6
# The page stays quick; JSON and CSV output hold everything.
_MAX_ROWS = 60_000
_TABLES = (
    ("function", "name", "Function", 15),
    ("module", "module", "Module", 8),
    ("region", "name", "Parallel region", 8),
)


def _column_sets(event_set: EventSet) -> list[tuple[str, str, list[str]]]:
    """The columns that are shown together, with a key and a label."""
    known = event_set.values
    cycles = [] if "cpi" in known else ["cycles"]
    # Without its accesses, a miss has no rate.
    misses = [f"{key}_miss" if f"{key}_miss" in known else f"{key}_misses" for key in MISSES]
    wanted = (
        (
            "topdown",
            "CPI and top-down" if "cpi" in known else "Top-down",
            [*cycles, "instructions", "cpi", *TOP_LEVEL],
        ),
        ("backend", "Back end and SIMD", [*by_code.BACK_END, "simd", "fp_mix"]),
        ("misses", "Misses", misses),
    )
    sets = [(key, label, [name for name in names if name in known]) for key, label, names in wanted]
    everything = [name for *_, names in sets for name in names]
    sets = [("all", "All", everything)] if len(everything) <= _MAX_COLUMNS else sets
    return [one for one in sets if one[2]]


def _note(analysis: RunAnalysis, event_set: EventSet) -> str:
    of = f" on {event_set.core_type}" if event_set.core_type else ""
    return formatting.join_sentences(
        f"Counters are those of the code's own instructions{of}, without what it calls.",
        formatting.sampling_note(analysis, event_set),
        formatting.formulas_note(event_set),
    )


def _counter_tables(context: Context) -> list[Table]:
    tables = []
    for event_set in profiled_event_sets(context.analysis)[:1]:
        note = _note(context.analysis, event_set)
        for key, label, names in _column_sets(event_set):
            measures = [formatting.measure_column(name, event_set) for name in names]
            for kind, first, heading, shown in _TABLES:
                rows = context.table(f"{kind}_counters")
                if len(rows) > (1 if kind == "module" else 0):
                    title = f"{'Counters' if key == 'all' else label} by {heading.lower()}"
                    columns = [Column(first, heading, "The costliest first", "name"), *measures]
                    rows = rows.fillna({"module": "[no module]"})
                    tables.append(Table(f"{kind}-{key}", title, columns, rows, shown, False, note))
                    note = ""
    return tables


def _limit_rows(analysis: RunAnalysis, sums: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The rows of the costliest functions that fit, and whether any were left out."""
    if len(sums) <= _MAX_ROWS:
        return sums, False
    function = sums.index.get_level_values("function")
    sizes = function.value_counts().reindex(by_code.function_sums(analysis).index, fill_value=0)
    return sums[function.isin(sizes.index[sizes.cumsum() <= _MAX_ROWS])], True


def _column_data(context: Context) -> dict[str, Any] | None:
    """See static/js/counters/types.d.ts."""
    analysis = context.analysis
    if not profiled_event_sets(analysis) or not (
        sets := _column_sets(event_set := profiled_event_sets(analysis)[0])
    ):
        return None
    names = [name for *_, own in sets for name in own]

    def columns(sums: pd.DataFrame) -> dict[str, Any]:
        keys = sums.index.to_frame(index=False).to_dict("list")
        return {str(k): v for k, v in keys.items()} | {
            "events": formatting.viewer_events(sums, event_set, names)
        }

    sums, is_trimmed = _limit_rows(analysis, by_code.thread_sums(analysis))
    regions = None
    if len(of_regions := by_code.region_sums(analysis)):
        of_regions, is_cut = _limit_rows(analysis, of_regions)
        regions, is_trimmed = columns(of_regions), is_trimmed or is_cut
        about = analysis.functions.loc[regions.pop("function")]
        regions |= {key: about[key].tolist() for key in ("name", "module")}
    trimmed = "Those of the smallest functions are left out of the page." if is_trimmed else ""
    return {
        "sets": [
            {
                "key": key,
                "label": label,
                "measures": [_narrow_viewer_measure(name, event_set) for name in own],
            }
            for key, label, own in sets
        ],
        "functions": columns(sums),
        "paths": columns(by_code.path_sums(analysis, kept_items(analysis)[0])),
        "regions": regions,
        "note": formatting.join_sentences(_note(analysis, event_set), trimmed),
    }


def _narrow_viewer_measure(name: str, event_set: EventSet) -> dict[str, Any]:
    measure = formatting.viewer_measure(name, event_set)
    return measure | {"width": max(76, 8 * max(map(len, measure["label"].split())) + 14)}


def hotspots_part(context: Context) -> HotspotsPart:
    return HotspotsPart(_counter_tables(context), {"counterColumns": _column_data(context)})

"""The hot lines, and the text of the hot functions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.analysis.core.prose import Name
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.source import has_lines, has_text
from reportgen.analysis.topics.source.costs import (
    function_costs,
    has_min_share,
    hottest_locations,
    line_costs,
    offset_costs,
)
from reportgen.analysis.topics.source.hot_lines import (
    SETTING,
    line_label,
    line_texts,
    listed_functions,
)
from reportgen.model.applied_options import has_source_diagnostics, is_redacted
from reportgen.model.code_costs import MEMORY_METRICS, UNRELEASED
from reportgen.model.profile import Metric
from reportgen.sections.blocks import (
    Block,
    Column,
    Control,
    SectionContent,
    Switch,
    Table,
    Text,
    Widget,
)
from reportgen.sections.context import Context
from reportgen.sections.labels import number_duplicates
from reportgen.units import compact

_MAX_ROWS, _STATIC_ROWS = 500, 10
# Beside the first, and only where they have this share of a metric.
_MAX_EXTRA_PRINTED, _MIN_PRINTED_SHARE = 2, 0.05
_GUIDE = (
    "Self is a line's share of the function's own cost, and total includes what the line calls. "
    "Code that the compiler inlined is shown under the function that holds it. Optimised code "
    "mixes neighbouring lines, so read a hot line with those around it. ↻ marks code that lies "
    "in a loop."
)


def section(context: Context) -> SectionContent | None:
    analysis = context.analysis
    if not (has_lines(analysis) or has_text(analysis) or len(analysis.run["sites"])):
        return None
    tables: list[Block] = [*_tables(analysis)]
    if has_text(analysis) and listed_functions(analysis):
        blocks = [*_listings(analysis), *tables]
        return SectionContent(_GUIDE, blocks, {"source": _listing_index(analysis)})
    return SectionContent(_GUIDE, [_missing_source_note(analysis), *tables]) if tables else None


def _missing_source_note(analysis: RunAnalysis) -> Text:
    if is_redacted(analysis.run):
        return Text(("The text of these lines is left out of a redacted report.",))
    if has_source_diagnostics(analysis.run):
        words = (
            "No text was found under the source roots; the diagnostics say what was looked for. "
        )
        return Text((words, Name("--source-map OLD=NEW"), " tells where a folder has moved."))
    needed = "source files" if has_lines(analysis) else "program (built with -g) and its source"
    option = Name("--source-root DIR")
    return Text(("To see the code itself, add ", option, f" with the folder of the {needed}."))


def _listings(analysis: RunAnalysis) -> list[Block]:
    from reportgen.sections.topics.source.listings import Listings

    keys, listings = listed_functions(analysis), Listings(analysis)
    variants = {key: listings.of(function) for function, key in keys.items()}
    labels = number_duplicates(compact(analysis.name_of(function), 60) for function in keys)
    first, *others = keys
    control = Control(
        SETTING, "Function", list(zip(keys.values(), labels, strict=True)), keys[first]
    )
    large = [f for f in others if has_min_share(analysis, f, _MIN_PRINTED_SHARE)]
    more = [variants[keys[function]][0] for function in large[:_MAX_EXTRA_PRINTED]]
    return [Widget("source", []), Switch(control, variants, False), Widget("more-source", more)]


def _listing_index(analysis: RunAnalysis) -> dict[str, Any]:
    """The data by which the viewer finds a function's listing."""
    keys = listed_functions(analysis)
    about = analysis.functions.loc[list(keys)]
    labels = number_duplicates(compact(name, 60) for name in about["name"])
    places = [
        path if pd.isna(line) else f"{path}:{int(line)}"
        for path, line in zip(about["path"], about["line"], strict=True)
    ]
    fields = zip(keys.values(), labels, about["name"], about["module"], places, strict=True)
    names = ("key", "label", "name", "module", "place")
    return {"functions": [dict(zip(names, one, strict=True)) for one in fields]}


def _tables(analysis: RunAnalysis) -> Iterator[Table]:
    metrics = list(function_costs(analysis))
    timed = [metric for metric in metrics if metric not in MEMORY_METRICS][:1]
    of_memory = [metric for metric in metrics if metric in MEMORY_METRICS][:1]
    for metric in timed + of_memory:
        if has_lines(analysis) and len(
            rows := hottest_locations(analysis, line_costs(analysis), metric)
        ):
            yield _lines_table(analysis, rows, metric)
        elif len(rows := hottest_locations(analysis, offset_costs(analysis), metric)):
            place = Column("place", "Offset", "In bytes from the function's start", "word")
            top = rows.head(_MAX_ROWS)
            top = top.assign(place=[f"+{offset:#x}" for offset in top["offset"]])
            yield _table(analysis, "instructions", place, top, len(rows), metric)


def _lines_table(analysis: RunAnalysis, rows: pd.DataFrame, metric: Metric) -> Table:
    top, texts = rows.head(_MAX_ROWS), line_texts(analysis)
    places = list(zip(top["function"], top["file"], top["line"], strict=True))
    top = top.assign(
        place=[line_label(file, line) for _, file, line in places],
        text=pd.Series([texts.get(place) for place in places], top.index, object),
    )
    if metric in MEMORY_METRICS and UNRELEASED in (costs := line_costs(analysis).costs):
        top = top.assign(unreleased=costs[UNRELEASED]["self"])
    place = Column("place", "Line", "The source file and line", "word")
    return _table(analysis, "lines", place, top, len(rows), metric)


def _table(
    analysis: RunAnalysis, what: str, place: Column, rows: pd.DataFrame, count: int, metric: Metric
) -> Table:
    is_memory = metric in MEMORY_METRICS
    label = metric.name.capitalize() if is_memory else "Self"
    rows = rows.assign(
        name=[analysis.name_of(function) for function in rows["function"]],
        place=rows["place"] + rows["in_loop"].map({True: " ↻", False: ""}),
    )
    columns = [
        Column("name", "Function", "The function that holds it", "name"),
        place,
        Column("self", label, "Here, without what is called from here", metric.unit),
        Column("share", f"{label} %", "As a share of the whole", "share", bar=True),
    ]
    shows_code = "text" in rows and rows["text"].notna().any()
    if "unreleased" in rows:
        columns.append(Column("unreleased", "Unreleased", "Of that, held at the end", "bytes"))
    elif not shows_code:
        columns.append(Column("of_function", "Of function", "Its share of the function", "share"))
    if shows_code:
        columns.append(Column("text", "Code", "The line's text", "code"))
    title = f"Hot {what} by {f'bytes {metric.name}' if is_memory else analysis.noun(metric)}"
    note = f"The {len(rows)} costliest of {count:,} {what}." if count > len(rows) else ""
    id = f"{'allocating' if is_memory else 'hot'}-{what}"
    return Table(id, title, columns, rows, _STATIC_ROWS, note=note)

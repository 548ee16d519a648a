"""Where the time goes, as tables."""

from collections.abc import Iterable
from typing import Any

from reportgen.analysis.core.folded_paths import folded_functions, tells_owners_apart
from reportgen.analysis.core.hotspots import costliest_functions, costs_by_thread, with_shares
from reportgen.analysis.core.loops import in_loop_by_function
from reportgen.model.profile import Metric
from reportgen.sections.blocks import Absent, Block, Column, SectionContent, Table, Widget
from reportgen.sections.context import Context
from reportgen.sections.core import my_code
from reportgen.sections.core.parts import HotspotsPart

IN_LOOP_HELP = "The part of self that is inside loops, where those are known"
_CALLED_FROM = Column(
    "called_from", "Called from", "Of a call out of your code: where it costs most", "word"
)
_MAX_ROWS = 1000
_OWNER = Column("owner", "Owner", "Whose code it is: own, library, runtime or kernel", "word")


def value_columns(metric: Metric) -> list[Column]:
    return [
        Column("self", "Self", "In the function's own code, without what it calls", metric.unit),
        Column("self_share", "Self %", "Self as a share of the whole", "share", bar=True),
        Column("total", "Total", "With all that it calls; recursion counts once", metric.unit),
        Column("total_share", "Total %", "Total as a share of the whole", "share", bar=True),
        Column("calls", "Calls", "How often it was called", "count"),
    ]


def _threads_table(context: Context, metric: Metric) -> Table:
    columns = [
        Column("thread", "Thread", "A thread or a rank", "word"),
        Column("self", "Self", "In all of the thread's functions", metric.unit),
        Column("self_share", "Self %", "As a share of all threads", "share", bar=True),
        Column("function", "Costliest function", "By its self value on this thread", "name"),
        Column("function_self", "In it", "That function's self value on this thread", metric.unit),
    ]
    rows = costs_by_thread(context.analysis, metric)
    title = f"Threads by {context.analysis.noun(metric)}"
    return Table("top-threads", title, columns, rows, 8, interactive=False)


def hotspots_section(context: Context, parts: Iterable[HotspotsPart]) -> SectionContent | Absent:
    metric = context.analysis.primary
    if metric is None:
        return Absent("Hotspots, function view and charts")
    noun, view = context.analysis.noun(metric), my_code.default_view(context.analysis)
    shows_owners = tells_owners_apart(context.analysis)
    module = Column(
        "module", "Module", "The program, shared library, source file or category", "word"
    )
    columns = [
        Column("name", "Function", "A function or traced region", "name"),
        module,
        *([_OWNER] if shows_owners else []),
        *value_columns(metric),
    ]
    note, left_out = "", 0
    if view == "mine":
        functions, note = folded_functions(context.analysis), my_code.FOLDED_NOTE
        # Paper has no room for both.
        columns[columns.index(module)] = _CALLED_FROM
    else:
        functions = costliest_functions(context.analysis, metric, _MAX_ROWS)
        left_out = len(context.analysis.by_function[metric]) - len(functions)
        if (in_loop := in_loop_by_function(context.analysis, metric)) is not None:
            functions = functions.assign(in_loop=in_loop[:_MAX_ROWS])
            columns.append(Column("in_loop", "In loop", IN_LOOP_HELP, metric.unit))
    title = my_code.title_with_view(f"Functions by {noun}", view)
    fallback: list[Block] = [
        Table(
            "top-functions",
            title,
            columns,
            functions,
            20,
            interactive=False,
            note=note,
            left_out=left_out,
        )
    ]
    if len(modules := context.table("modules", metric)) > 1:
        columns = [Column("module", "Module", module.help, "name"), *value_columns(metric)]
        rows = with_shares(modules).fillna({"module": "[no module]"})
        title = my_code.title_with_view(f"Modules by {noun}", "all" if view else None)
        fallback.append(Table("top-modules", title, columns, rows, 8, interactive=False))
    # The viewer can group by thread, and paper must show what a finding points to.
    if any(one.evidence.settings.get("group") == "thread" for one in context.report.findings):
        fallback.insert(0, _threads_table(context, metric))
    data: dict[str, Any] = {}
    for part in parts:
        fallback += part.tables
        data |= part.data
    guide = (
        "Self is the cost of a function's own code; total adds all that it calls. A large self "
        "value is where to optimise, unless it is a wait; a large total with a small self only "
        "leads there. Values are summed over threads."
    )
    guide += my_code.GUIDE if view else ""
    guide += my_code.OWNER_GUIDE if shows_owners else ""
    return SectionContent(guide, [Widget("hotspots", fallback)], data)

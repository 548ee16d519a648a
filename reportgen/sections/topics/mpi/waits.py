"""Who waits for whom: wait states, their causes and the critical path."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import Name, Prose
from reportgen.analysis.core.row_statistics import bin_width, shares_of
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.mpi.critical_path import critical_path
from reportgen.analysis.topics.mpi.dependencies import WAIT_KINDS
from reportgen.analysis.topics.mpi.wait_causes import UNTRACED, stated_measures
from reportgen.analysis.topics.mpi.wait_states import (
    PATH_SEPARATOR,
)
from reportgen.analysis.topics.mpi.wait_totals import (
    coverage_share,
    longest_wait,
    wait_totals,
    waiting_share,
    waits_by_call_path,
    waits_by_kind,
    waits_by_rank,
)
from reportgen.analysis.topics.mpi.waits import has_traced_waits
from reportgen.analysis.topics.ranks import roles
from reportgen.model.clocks import SOURCE as CLOCKS
from reportgen.model.schema import NONE, MeasureKind
from reportgen.sections.blocks import (
    Absent,
    Block,
    ChartPanel,
    Charts,
    Column,
    Figure,
    Figures,
    Link,
    SectionContent,
    Series,
    StackedChart,
    Table,
    Text,
)
from reportgen.sections.colours import AMBER, BLUE, CYAN, OLIVE, PURPLE, RED
from reportgen.sections.context import Context
from reportgen.sections.labels import CALLED_FROM
from reportgen.units import format_count, percent, seconds

# Each kind's label, its words after "waiting" in a sentence, and its colour.
_KIND_STYLES: dict[str, tuple[str, str, str]] = {
    MeasureKind.LATE_SENDER: ("Late sender", "for late senders", AMBER),
    MeasureKind.LATE_RECEIVER: ("Late receiver", "for late receivers", BLUE),
    MeasureKind.WAIT_AT_BARRIER: ("At barrier", "at barriers", RED),
    MeasureKind.WAIT_AT_NXN: ("At N × N", "at all-to-all collectives", PURPLE),
    MeasureKind.LATE_BROADCAST: ("Late broadcast", "for the roots of broadcasts", CYAN),
    MeasureKind.EARLY_REDUCE: ("Early reduce", "at the roots of reductions", OLIVE),
}
_GUIDE = (
    "A wait state is the time in an MPI call before the partner that it needs has arrived; a "
    "faster network would not shorten it. Late sender: a receive waits for a send to begin. Late "
    "receiver: a send is blocked until its receive is posted. At barrier and at N × N (such as "
    "MPI_Allreduce): waiting for the last rank. Late broadcast: waiting for the root. Early "
    "reduce: the root waits for the first contribution. The critical path leads back from the "
    "run's end, always to the rank that was waited for; only work on it can shorten the run."
)

_PLACE_COLUMNS = (
    Column("place", "Call", "The MPI call that waits, and its callers from the inside out", "name"),
    Column("label", "Kind", "What it waits for", "word"),
    Column("time_s", "Waiting", "Summed over the ranks", "s"),
    Column("share", "Waiting %", "As a share of all waiting", "share", bar=True),
    Column("count", "Waits", "How many calls had to wait", "count"),
    Column("waiters", "Who waits", "The ranks that wait here"),
    Column("cause", "For whom", "The rank that is waited for longest, and its share", "word"),
)
_CAUSE_COLUMNS = (
    Column("name", "Late rank", "A rank that others wait for", "word"),
    Column("time_s", "Waited for", "The others' waiting for it, summed", "s"),
    Column("own_s", "Own delay", "The part in which it was not itself waiting for a rank", "s"),
    Column("share", "Own delay %", "As a share of all ranks' own delays", "share", bar=True),
    Column("waiting_ranks", "Ranks waiting", "How many ranks wait for it", "count"),
    Column("label", "Mostly as", "The kind of wait that it causes most", "word"),
    Column("function", "Meanwhile in", "Where it mostly is while they wait; sampled", "name"),
)
_PATH_FUNCTION_COLUMNS = (
    Column("function", "Function", "A function that runs on the critical path", "name"),
    Column("time_s", "On the path", "Its self time on the path", "s"),
    Column("share", "Path %", "As a share of the path's length", "share", bar=True),
    Column("mean_s", "Mean per rank", "Its self time without waiting, averaged over ranks", "s"),
    Column(
        "imbalance_s",
        "Imbalance",
        "Time on the path beyond that mean: what an even distribution could save",
        "s",
    ),
)
_PATH_RANK_COLUMNS = (
    Column("name", "Rank", "A rank that the critical path runs on", "word"),
    Column("time_s", "On the path", "How long the path stays on it", "s"),
    Column("share", "Path %", "As a share of the path's length", "share", bar=True),
)
_COVERAGE_COLUMNS = (
    Column("function", "Function", "An MPI function that can wait for another rank", "name"),
    Column("time_s", "Time", "Summed over the ranks", "s"),
    Column("matched_s", "Analysed", "In calls whose partners were recorded", "s"),
    Column("inferred_s", "Inferred", "In calls whose partners are inferred or partly missing", "s"),
    Column("not_analysed_s", "Not analysed", "In calls whose waiting is unknown", "s"),
)

_MAX_BARS, _MAX_COLUMNS = 8, 64
# Less of the blocking time than this may go unanalysed without a word.
_NEGLIGIBLE_SHARE = 0.01
_MAJORITY_SHARE = 0.5


def section(context: Context) -> SectionContent | Absent | None:
    analysis = context.analysis
    is_stated = len(stated_measures(analysis, *WAIT_KINDS, MeasureKind.CRITICAL_PATH)) > 0
    if analysis.run.rank_count == 1 and (analysis.run.world_size or 1) == 1:
        return None
    if not has_traced_waits(analysis) and not is_stated:
        return Absent()
    waits = wait_totals(analysis).rows
    blocks: list[Block] = [Text(_opening(analysis), "verdict"), _figures(context)]
    blocks += _caveats(context)
    if len(waits):
        if (waits["rank"] != NONE).any():
            blocks.append(Charts([_rank_wait_panel(analysis)]))
        blocks.append(_wait_places_table(analysis))
    if len(causes := context.table("wait_causes")):
        causes = _with_rank_names(causes).assign(
            share=shares_of(causes["own_s"]), label=_kind_labels(causes)
        )
        if (causes["function"] == UNTRACED).all():
            causes["function"] = None
        blocks.append(Table("wait-causes", "Who is waited for", _CAUSE_COLUMNS, causes, 8))
    blocks += _critical_path_blocks(context)
    if coverage_share(context.analysis, "not_analysed_s", "inferred_s") >= _NEGLIGIBLE_SHARE:
        rows = context.table("wait_coverage")
        rows = rows[rows["inferred_s"] + rows["not_analysed_s"] > 0]
        title = "Calls that could not be fully analysed"
        blocks.append(Table("wait-coverage", title, _COVERAGE_COLUMNS, rows, 8))
    return SectionContent(_GUIDE, blocks)


def _with_rank_names(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(name=[f"rank {rank}" for rank in rows["rank"]])


def _kind_labels(rows: pd.DataFrame) -> list[str]:
    return [_KIND_STYLES[kind][0] for kind in rows["kind"]]


def _describe_wait_share(analysis: RunAnalysis) -> str:
    if (found := waiting_share(analysis)) is None:
        return seconds(wait_totals(analysis).time_s)
    share, omits_startup = found
    span = " between start-up and shut-down" if omits_startup else ""
    return f"{percent(share)} of their time{span}"


def _opening(analysis: RunAnalysis) -> Prose:
    totals = wait_totals(analysis)
    is_partial = coverage_share(analysis, "not_analysed_s") >= _NEGLIGIBLE_SHARE
    if totals.rows.empty:
        where = " in the calls that could be analysed" if is_partial else ""
        return (f"Once all have started, no rank waits for another{where}.",)
    amount = _describe_wait_share(analysis)
    if totals.inferred_s >= _NEGLIGIBLE_SHARE * totals.time_s:
        amount = f"an estimated {amount}"
    elif is_partial:
        amount = f"at least {amount}"
    place, waiters = longest_wait(analysis)
    who = f"rank {waiters[0]} waits" if len(waiters) == 1 else f"{len(waiters):,} ranks wait"
    whom = f" {_KIND_STYLES[place['kind']][1]}"
    if place["cause_share"] > _MAJORITY_SHARE:
        whom = f"{' mostly' if place['cause_share'] < 1 else ''} for rank {place['cause_rank']}"
    most = percent(place["share"])
    part = f"{most} of that" if most == percent(1) else f"The largest part, {most},"
    return (
        f"The ranks spend {amount} waiting for each other. {part} is in ",
        Name(place["function"]),
        f", where {'they wait' if NONE in waiters else who}{whom}.",
    )


def _figures(context: Context) -> Figures:
    items, totals = [], wait_totals(context.analysis)
    if len(totals.rows):
        items.append(Figure("Waiting", seconds(totals.time_s), "summed over the ranks"))
    for row in waits_by_kind(context.analysis).head(3).to_dict("records"):
        if (share := row["share"]) >= _NEGLIGIBLE_SHARE:
            label = _KIND_STYLES[row["kind"]][0]
            items.append(Figure(label, seconds(row["time_s"]), f"{percent(share)} of the waiting"))
    if len(causes := context.table("wait_causes")) and causes["own_s"].any():
        share = shares_of(causes["own_s"]).iat[0]
        detail = f"origin of {percent(share)} of the delay"
        items.append(Figure("Most waited for", f"rank {causes['rank'].iat[0]}", detail))
    if (share := coverage_share(context.analysis, "not_analysed_s")) >= _NEGLIGIBLE_SHARE:
        unknown = seconds(context.table("wait_coverage")["not_analysed_s"].sum())
        items.append(Figure("Not analysed", unknown, f"{percent(share)} of blocking calls"))
    return Figures(items)


def _caveats(context: Context) -> list[Block]:
    if not has_traced_waits(context.analysis):
        text = "These are the waits that the profile states. It does not name their causes."
        return [Text((text,))]
    coverage, notes = context.table("wait_coverage"), context.table("diagnostics")
    sentences: list[str] = [f"{text} " for text in notes["message"][notes["source"] == CLOCKS]]
    totals = wait_totals(context.analysis)
    if totals.startup_s > _NEGLIGIBLE_SHARE * totals.with_startup_s:
        sentences.append(
            f"A further {seconds(totals.startup_s)} of waiting, "
            "before the last rank had started, is left out here. "
        )
    for key, text in (
        ("inferred_s", "are inferred, because the trace lacks some of their partners. "),
        ("not_analysed_s", "are unknown, not 0: the trace does not tell whom they waited for. "),
    ):
        if coverage_share(context.analysis, key) >= _NEGLIGIBLE_SHARE:
            name = Name(coverage["function"].iat[int(coverage[key].argmax())])
            lead = f"The waits in {seconds(coverage[key].sum())} of MPI calls, above all "
            sentences += [lead, name, f", {text}"]
    return [Text(tuple(sentences))] if sentences else []


def _rank_wait_panel(analysis: RunAnalysis) -> ChartPanel:
    ranks = analysis.run.ranks
    width = bin_width(len(ranks), _MAX_COLUMNS)
    means = waits_by_rank(analysis, width)
    bins = (ranks[first : first + width] for first in range(0, len(ranks), width))
    labels = [str(one[0]) if len(one) == 1 else f"{one[0]}–{one[-1]}" for one in bins]
    series = [
        Series(label, means[kind].tolist(), colour)
        for kind, (label, _, colour) in _KIND_STYLES.items()
        if kind in means
    ]
    caption = "How long each rank waits. Those that wait least are usually the ones waited for."
    if width > 1:
        caption += f" A column is the mean of {width} ranks."
    if len(labels) <= _MAX_BARS:
        chart = StackedChart("bars", "s", "Rank", labels, series, caption)
    else:
        chart = StackedChart("columns", "s", "Rank", labels, series, caption)
    return ChartPanel("wait-ranks", "Waiting per rank", {(): [chart]}, wide=True)


def _wait_places_table(analysis: RunAnalysis) -> Table:
    rows = waits_by_call_path(analysis)
    waiters = rows["waiters"].map(
        lambda ranks: f"rank {ranks}" if ranks.isdigit() else f"ranks {ranks}", na_action="ignore"
    )
    marks = np.where(rows["inferred"], " (inferred)", "")
    causes = zip(rows["cause_rank"], rows["cause_share"], strict=True)
    whom = [None if pd.isna(rank) else f"rank {rank} ({percent(share)})" for rank, share in causes]
    rows = rows.assign(
        place=[CALLED_FROM.join(path.split(PATH_SEPARATOR)[::-1]) for path in rows["call_path"]],
        label=np.char.add(_kind_labels(rows), marks),
        waiters=waiters,
        cause=np.array(whom, object),
    )
    return Table("wait-places", "Where they wait", _PLACE_COLUMNS, rows, 10)


def _critical_path_blocks(context: Context) -> list[Block]:
    functions, ranks = context.table("critical_path"), context.table("critical_path_ranks")
    if not len(functions):
        return []
    table = Table("critical-path", "Critical path", _PATH_FUNCTION_COLUMNS, functions, 8)
    if not len(ranks):
        return [table]
    first = f"{percent(ranks['share'].iat[0])} of it on rank {ranks['rank'].iat[0]}"
    prose: Prose = (
        f"The critical path is {seconds(functions['time_s'].sum())} long and runs over "
        f"{format_count(len(ranks), 'rank')}, {first}. ",
    )
    if coverage_share(context.analysis, "not_analysed_s", "inferred_s") >= _NEGLIGIBLE_SHARE:
        prose += ("It is an estimate, since some waits are inferred or unknown. ",)
    if len(critical_path(context.analysis)) and context.events:
        # The path runs through any rank, so the view must hold them all.
        settings = {"critical": "1"} | ({"tl.group": "*"} if roles(context.analysis) else {})
        prose += (Link("See it on the timeline", "timeline", settings), ".")
    by_rank = Table(
        "critical-ranks", "Critical path by rank", _PATH_RANK_COLUMNS, _with_rank_names(ranks), 5
    )
    return [table, Text(prose), by_rank]

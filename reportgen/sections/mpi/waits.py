"""Who waits for whom: wait states, their causes and the critical path."""

import numpy as np
import pandas as pd

from reportgen.analysis.analysed import Analysed
from reportgen.analysis.mpi.critical_path import critical_path
from reportgen.analysis.mpi.dependencies import WAIT_KINDS
from reportgen.analysis.mpi.rank_ranges import rank_ranges
from reportgen.analysis.mpi.rank_times import rank_times
from reportgen.analysis.mpi.wait_causes import UNTRACED, stated_measures
from reportgen.analysis.mpi.wait_sums import (
    PATH_SEPARATOR,
    located_waits,
    summed_waits,
    with_places,
)
from reportgen.analysis.mpi.waits import has_traced_waits
from reportgen.analysis.parallel.useful import useful_times
from reportgen.analysis.prose import Name, Prose
from reportgen.analysis.ranks import roles
from reportgen.model.clocks import SOURCE as CLOCKS
from reportgen.model.schema import NONE, Measure
from reportgen.sections.blocks import (
    Absent,
    Block,
    ChartPanel,
    Charts,
    Figure,
    Figures,
    Link,
    Section,
    Series,
    StackedChart,
    Table,
    Text,
)
from reportgen.sections.context import Context
from reportgen.sections.labels import CALLED_FROM
from reportgen.sections.mpi import wait_columns as words
from reportgen.sections.mpi.call_charts import bin_width
from reportgen.units import counted, percent, seconds

_TITLE = "Wait states"
_MOST_BARS, _MOST_COLUMNS = 8, 64
# Less of the blocking time than this may go unanalysed without a word.
_NEGLIGIBLE = 0.01
_MOSTLY, _NEARLY_ALL = 0.5, 0.95


def section(context: Context) -> Section | Absent | None:
    analysed = context.analysed
    is_stated = len(stated_measures(analysed, *WAIT_KINDS, Measure.CRITICAL_PATH)) > 0
    if analysed.run.rank_count == 1 and (analysed.run.world_size or 1) == 1:
        return None
    if not has_traced_waits(analysed) and not is_stated:
        return Absent(_TITLE, "SCOREP_ENABLE_TRACING=true mpirun ./app, built with scorep mpicc")
    every = located_waits(analysed)
    waits = every.assign(time_s=every["time_s"] - every["startup_s"].fillna(0))
    waits = waits[waits["time_s"] > 0]
    blocks: list[Block] = [Text(_opening(context, waits), "verdict"), _figures(context, waits)]
    blocks += _caveats(context, every)
    if len(waits):
        if (waits["rank"] != NONE).any():
            blocks.append(Charts([_per_rank(analysed, waits)]))
        blocks.append(_places(analysed, waits))
    if len(causes := context.table("wait_causes")):
        causes = _named(causes).assign(
            share=causes["own_s"] / (causes["own_s"].sum() or np.nan), label=_labels(causes)
        )
        if (causes["function"] == UNTRACED).all():
            causes["function"] = None
        blocks.append(Table("wait-causes", "Who is waited for", words.CAUSES, causes, 8))
    blocks += _critical_path(context)
    if _unknown_share(context, "not_analysed_s", "inferred_s") >= _NEGLIGIBLE:
        rows = context.table("wait_coverage")
        rows = rows[rows["inferred_s"] + rows["not_analysed_s"] > 0]
        title = "Calls that could not be fully analysed"
        blocks.append(Table("wait-coverage", title, words.COVERAGE, rows, 8))
    return Section("waits", _TITLE, words.GUIDE, blocks)


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(name=[f"rank {rank}" for rank in rows["rank"]])


def _labels(rows: pd.DataFrame) -> list[str]:
    return [words.KINDS[kind][0] for kind in rows["kind"]]


def _unknown_share(context: Context, *columns: str) -> float:
    if not len(coverage := context.table("wait_coverage")):
        return 0
    return float(coverage[list(columns)].to_numpy().sum() / (coverage["time_s"].sum() or 1))


def _amount(analysed: Analysed, waiting_s: float) -> str:
    """The waiting as a share. It leaves out start-up, so the ranks' time must too."""
    times = rank_times(analysed)
    whole = times["time_s"].sum() - times["startup_s"].sum()
    if useful := useful_times(analysed):
        whole = useful.window_s * analysed.run.rank_count
    if not waiting_s <= whole:
        return seconds(waiting_s)
    is_part = whole < _NEARLY_ALL * times["time_s"].sum()
    span = " between start-up and shut-down" if is_part else ""
    return f"{percent(waiting_s / whole)} of their time{span}"


def _opening(context: Context, waits: pd.DataFrame) -> Prose:
    is_partial = _unknown_share(context, "not_analysed_s") >= _NEGLIGIBLE
    if waits.empty:
        where = " in the calls that could be analysed" if is_partial else ""
        return (f"Once all have started, no rank waits for another{where}.",)
    total = waits["time_s"].sum()
    amount = _amount(context.analysed, total)
    if waits["time_s"][waits["inferred"]].sum() >= _NEGLIGIBLE * total:
        amount = f"an estimated {amount}"
    elif is_partial:
        amount = f"at least {amount}"
    top = summed_waits(waits, ["kind", "node"]).head(1)
    place = with_places(context.analysed, top).iloc[0]
    there = waits[(waits["kind"] == place["kind"]) & (waits["node"] == place["node"])]
    waiters = there["rank"].unique()
    who = f"rank {waiters[0]} waits" if len(waiters) == 1 else f"{len(waiters):,} ranks wait"
    whom = f" {words.KINDS[place['kind']][1]}"
    if place["cause_share"] > _MOSTLY:
        whom = f"{' mostly' if place['cause_share'] < 1 else ''} for rank {place['cause_rank']}"
    most = percent(place["time_s"] / total)
    part = f"{most} of that" if most == percent(1) else f"The largest part, {most},"
    return (
        f"The ranks spend {amount} waiting for each other. {part} is in ",
        Name(place["function"]),
        f", where {'they wait' if NONE in waiters else who}{whom}.",
    )


def _figures(context: Context, waits: pd.DataFrame) -> Figures:
    items = []
    total = waits["time_s"].sum()
    if len(waits):
        items.append(Figure("Waiting", seconds(total), "summed over the ranks"))
    for row in summed_waits(waits, ["kind"]).head(3).to_dict("records"):
        if (share := row["time_s"] / total) >= _NEGLIGIBLE:
            label = words.KINDS[row["kind"]][0]
            items.append(Figure(label, seconds(row["time_s"]), f"{percent(share)} of the waiting"))
    if len(causes := context.table("wait_causes")) and causes["own_s"].sum():
        share = causes["own_s"].iat[0] / causes["own_s"].sum()
        detail = f"origin of {percent(share)} of the delay"
        items.append(Figure("Most waited for", f"rank {causes['rank'].iat[0]}", detail))
    if (share := _unknown_share(context, "not_analysed_s")) >= _NEGLIGIBLE:
        unknown = seconds(context.table("wait_coverage")["not_analysed_s"].sum())
        items.append(Figure("Not analysed", unknown, f"{percent(share)} of blocking calls"))
    return Figures(items)


def _caveats(context: Context, waits: pd.DataFrame) -> list[Block]:
    if not has_traced_waits(context.analysed):
        text = "These are the waits that the profile states. It does not name their causes."
        return [Text((text,))]
    coverage, notes = context.table("wait_coverage"), context.table("diagnostics")
    sentences: list[str] = [f"{text} " for text in notes["message"][notes["source"] == CLOCKS]]
    if (early := waits["startup_s"].sum()) > _NEGLIGIBLE * waits["time_s"].sum():
        sentences.append(
            f"A further {seconds(early)} of waiting, before the last rank had started, is left "
            "out here. "
        )
    for key, text in (
        ("inferred_s", "are inferred, because the trace lacks some of their partners. "),
        ("not_analysed_s", "are unknown, not 0: the trace does not tell whom they waited for. "),
    ):
        if _unknown_share(context, key) >= _NEGLIGIBLE:
            name = Name(coverage["function"].iat[int(coverage[key].argmax())])
            lead = f"The waits in {seconds(coverage[key].sum())} of MPI calls, above all "
            sentences += [lead, name, f", {text}"]
    return [Text(tuple(sentences))] if sentences else []


def _per_rank(analysed: Analysed, waits: pd.DataFrame) -> ChartPanel:
    ranks = analysed.run.ranks
    sums = waits.groupby(["rank", "kind"], observed=True)["time_s"].sum().unstack(fill_value=0)
    width = bin_width(len(ranks), _MOST_COLUMNS)
    means = sums.reindex(ranks, fill_value=0).groupby(np.arange(len(ranks)) // width).mean()
    bins = (ranks[first : first + width] for first in range(0, len(ranks), width))
    labels = [str(one[0]) if len(one) == 1 else f"{one[0]}–{one[-1]}" for one in bins]
    series = [
        Series(label, means[kind].tolist(), colour)
        for kind, (label, _, colour) in words.KINDS.items()
        if kind in means
    ]
    caption = "How long each rank waits. Those that wait least are usually the ones waited for."
    if width > 1:
        caption += f" A column is the mean of {width} ranks."
    if len(labels) <= _MOST_BARS:
        chart = StackedChart("bars", "s", "Rank", labels, series, caption)
    else:
        chart = StackedChart("columns", "s", "Rank", labels, series, caption)
    return ChartPanel("wait-ranks", "Waiting per rank", {(): [chart]}, wide=True)


def _places(analysed: Analysed, waits: pd.DataFrame) -> Table:
    group = waits.groupby(["kind", "node", "inferred"], observed=True).ngroup().to_numpy()
    rows = summed_waits(waits.assign(group=group), ["group", "kind", "node", "inferred"])
    rows = with_places(analysed, rows)
    ranked = waits["rank"].to_numpy() != NONE
    waiters = rank_ranges(group[ranked], waits["rank"].to_numpy()[ranked])
    waiters = waiters.map(lambda ranks: f"rank {ranks}" if ranks.isdigit() else f"ranks {ranks}")
    marks = np.where(rows["inferred"], " (inferred)", "")
    causes = zip(rows["cause_rank"], rows["cause_share"], strict=True)
    whom = [None if pd.isna(rank) else f"rank {rank} ({percent(share)})" for rank, share in causes]
    rows = rows.assign(
        place=[CALLED_FROM.join(path.split(PATH_SEPARATOR)[::-1]) for path in rows["call_path"]],
        label=np.char.add(_labels(rows), marks),
        share=rows["time_s"] / rows["time_s"].sum(),
        waiters=waiters.reindex(rows["group"]).to_numpy(),
        cause=np.array(whom, object),
    )
    return Table("wait-places", "Where they wait", words.PLACES, rows, 10)


def _critical_path(context: Context) -> list[Block]:
    functions, ranks = context.table("critical_path"), context.table("critical_path_ranks")
    if not len(functions):
        return []
    table = Table("critical-path", "Critical path", words.PATH_FUNCTIONS, functions, 8)
    if not len(ranks):
        return [table]
    first = f"{percent(ranks['share'].iat[0])} of it on rank {ranks['rank'].iat[0]}"
    prose: Prose = (
        f"The critical path is {seconds(functions['time_s'].sum())} long and runs over "
        f"{counted(len(ranks), 'rank')}, {first}. ",
    )
    if _unknown_share(context, "not_analysed_s", "inferred_s") >= _NEGLIGIBLE:
        prose += ("It is an estimate, since some waits are inferred or unknown. ",)
    if len(critical_path(context.analysed)) and context.events:
        # The path runs through any rank, so the view must hold them all.
        settings = {"critical": "1"} | ({"tl.group": "*"} if roles(context.analysed) else {})
        prose += (Link("See it on the timeline", "timeline", settings), ".")
    by_rank = Table("critical-ranks", "Critical path by rank", words.PATH_RANKS, _named(ranks), 5)
    return [table, Text(prose), by_rank]

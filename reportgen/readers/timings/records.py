"""A timings table as tidy records, each of which knows the run that it belongs to."""

from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.labels import REPETITION, REVISION, SIZE
from reportgen.model.schema import NONE, Level, RunState
from reportgen.readers.tabular import NS_PER_UNIT, split_heading
from reportgen.readers.tabular.rows import Table, texts
from reportgen.readers.timings import headings
from reportgen.readers.timings.cells import counts, sizes, times_ns
from reportgen.readers.timings.slurm import without_repeated_jobs

# The region of a row that holds the whole time.
WHOLE = ""
_TOTALS = ("total", "overall", "all", "total time", "whole", "elapsed", "wall", "walltime")
_OUTERMOST = ("main", "program", "application", "global")
_SUMMARY_ROW = r"(?i)(?:grand )?(?:total|sum|mean|average|avg|median|min|max)s?:?"
# The cells that tell of a run which did not finish, by the column's names. Slurm may cut a state
# short with a plus sign, and writes an exit code as CODE:SIGNAL.
_UNFINISHED = {
    headings.STATE: (
        r"(?i)(?:fail|error|crash|abort|kill|cancel|time.?out|timed.?out|oom|out.of.me|segfault"
        r"|(?:node|boot)_fail|deadline|preempt|requeue|revoked|suspend|running|pending).*"
    ),
    headings.EXIT_CODE: r"-?[1-9]\d*(?::\d+|\.0*)?|0:[1-9]\d*",
    headings.SUCCESS: r"(?i)false|no|0",
}


def records_of(table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records by line, and for each run the labels from further columns.

    A record has `run`, `revision`, `size`, `rank` (or NONE), `region` (or WHOLE) and `ns`.
    """
    table = _without_idle_rows(_with_units_in_heading(without_repeated_jobs(table)))
    table, failed = _without_failed_runs(table)
    time = _time_column(table).mask(failed)
    revision, region = _first(table, headings.REVISION), _first(table, headings.REGION)
    rank, repetition = table.column(*headings.RANK), _first(table, headings.REPETITION)
    records = pd.DataFrame(
        {
            REVISION: _text(revision),
            SIZE: sizes(table, time),
            REPETITION: _text(repetition),
            "rank": NONE if rank is None else counts(table, rank, 0, time),
            "region": _text(region),
            "ns": times_ns(table, time),
        },
        table.rows.index,
    )
    if revision is not None and 0 < revision.isna().sum() < len(revision):
        raise table.error(revision, revision.isna(), "needs a revision; fill in merged cells too")
    for key in (REVISION, "region"):
        records[key] = _respelled(table, records[key], key)
    records["region"] = _with_whole(records)
    records["run"] = _runs(table, records)
    untimed = records["ns"].isna()
    if (gaps := untimed & ~failed).any():
        first = table.place(records.index[gaps][0])
        message = f"Runs that lack a time were skipped; the first gap is in {first}."
        _note_skipped(table, message, records["run"][gaps].nunique())
    records = records[~records["run"].isin(records["run"][untimed])]
    if records.empty:
        raise table.source.error("the timings table has no run with all its times")
    used = [c.name for c in (time, revision, region, rank, repetition) if c is not None]
    return records, _labels(table, records, used)


def _note_skipped(table: Table, message: str, count: int) -> None:
    table.builder.note(Level.WARNING, message, count, repair=True, state=RunState.INPUT_SKIPPED)


def _without_failed_runs(table: Table) -> tuple[Table, "pd.Series[bool]"]:
    """Also returns which of the remaining rows failed: those that are only a part of a run."""
    failed = pd.Series(False, table.rows.index)
    for spellings, pattern in _UNFINISHED.items():
        for cells in table.columns(*spellings):
            failed |= pd.Series(_text(cells), cells.index, "str").str.fullmatch(pattern)
    if not failed.any():
        return table, failed
    if failed.all():
        raise table.source.error("every run of the timings table failed or is unfinished")
    first = table.place(failed.index[failed][0])
    message = f"Runs that failed or are unfinished were skipped; the first is in {first}."
    _note_skipped(table, message, int(failed.sum()))
    if table.columns(*headings.REGION, *headings.RANK):
        return table, failed
    return replace(table, rows=table.rows[~failed]), failed[~failed]


def _time_column(table: Table) -> "pd.Series[Any]":
    times = table.columns(*headings.TIME) or table.columns(*headings.MEAN_TIME)
    if len(times) > 1:
        names = " and ".join(f'"{cells.name}"' for cells in times)
        raise table.source.error(
            f"the columns {names} could each be the time; rename or remove all but one, or "
            + headings.ONE_ROW_EACH
        )
    if not times or times[0].isna().all():
        raise table.source.error("the timings table has no row with a time")
    return times[0]


def _with_units_in_heading(table: Table) -> Table:
    """Some tables have a row of units below the header."""
    time = _time_column(table)
    unit = str(time.iloc[0]).strip("()[]").casefold()
    if all(str(cells.iloc[0]) in ("-", str(pd.NA)) for _, cells in table.rows.items()):
        return replace(table, rows=table.rows.iloc[1:])
    if unit not in NS_PER_UNIT or split_heading(str(time.name))[1] not in ("", unit):
        return table
    heading = time.name if split_heading(str(time.name))[1] else f"{time.name} ({unit})"
    return replace(table, rows=table.rows.iloc[1:].rename(columns={time.name: heading}))


def _without_idle_rows(table: Table) -> Table:
    """Without the remarks and sums that people write below and between the data."""
    rows = table.rows
    first = pd.Series(_text(rows.iloc[:, 0]), rows.index, "str")
    remarks = (rows.notna().sum(axis="columns") == 1) & first.str.contains(r"[^\W\d_]")
    remarks &= _time_column(table).isna()
    sums = first.str.fullmatch(_SUMMARY_ROW)
    if split_heading(str(rows.columns[0]))[0] in headings.REGION:
        sums &= rows.isna().any(axis="columns") & (rows.notna().sum(axis="columns") <= 2)
    for dropped, what in ((remarks, "only a remark"), (sums & ~remarks, "a sum or a mean")):
        if dropped.any():
            place = table.place(rows.index[dropped][0])
            message = f"Rows that hold {what} were skipped; the first is {place}."
            table.builder.note(Level.INFO, message, dropped.sum())
    return replace(table, rows=rows[~(remarks | sums)])


def _first(table: Table, spellings: tuple[str, ...]) -> "pd.Series[Any] | None":
    """The column with the proper name, or else the only one with another spelling."""
    proper = table.column(spellings[0])
    return table.column(*spellings) if proper is None else proper


def _text(cells: "pd.Series[Any] | None") -> Any:
    return "" if cells is None else texts(cells).fill_null("").to_pandas().array


def _respelled(table: Table, names: "pd.Series[str]", noun: str) -> Array:
    """Names that differ only in letter case or blanks, spelled like the first of them."""
    codes, distinct = pd.factorize(names)
    firsts: dict[str, str] = {}
    keys = (" ".join(normalize("NFKC", name).casefold().split()) for name in distinct)
    spelled = [firsts.setdefault(key, name) for key, name in zip(keys, distinct, strict=True)]
    message = f"Names of a {noun} that differ only in letter case or blanks count as one."
    table.builder.note(Level.INFO, message, len(distinct) - len(firsts))
    return np.array(spelled, object)[codes]


def _with_whole(records: pd.DataFrame) -> "pd.Series[str]":
    """The regions, with WHOLE for the one that contains the others."""
    region = records["region"]
    sums = records.groupby("region")["ns"].sum().sort_values(ascending=False)
    totals = [name for name in sums.index if name.casefold() in _TOTALS or name == WHOLE]
    if not totals and sums.index[0].casefold() in _OUTERMOST and sums.iloc[0] >= sums[1:].sum():
        totals = [sums.index[0]]
    return region.where(~region.isin(totals[:1]), WHOLE)


def _runs(table: Table, records: pd.DataFrame) -> "pd.Series[int]":
    """The k-th row of each rank and region belongs to the k-th repetition."""
    point = [REVISION, SIZE, REPETITION]
    cells = records.groupby([*point, "rank", "region"], sort=False)
    turn, turns = cells.cumcount(), cells["ns"].transform("size")
    most = turns.groupby([records[key] for key in point]).transform("max")
    if (short := turns < most).any():
        line = records.index[short][0]
        region, rank, size = records.loc[line, ["region", "rank", SIZE]]
        what = f'"{region}"' if region else "the whole time"
        what += "" if rank == NONE else f" of rank {rank}"
        raise table.source.error(
            f"{table.place(line)}: at size {size} there are {most[line]} repetitions, but {what} "
            f'is in only {turns[line]}; add a column "repetition" to say in which'
        )
    return records.assign(turn=turn).groupby([*point, "turn"], sort=False).ngroup()


def _labels(table: Table, records: pd.DataFrame, used: list[Any]) -> pd.DataFrame:
    """The other columns, where they have one value in each run."""
    labels = {}
    # These tell 2 ranks of 2 threads from 4 ranks, however the table spells them.
    layout = {names[0]: table.column(*names) for names in (headings.RANKS, headings.THREADS)}
    standard = {cells.name: name for name, cells in layout.items() if cells is not None}
    for heading, cells in table.rows.loc[records.index].items():
        is_layout = len(standard) == len(layout) and heading in standard
        name = standard[heading] if is_layout else split_heading(str(heading))[0]
        if name and heading not in used and name not in (REVISION, SIZE, REPETITION):
            text = pd.Series(_text(cells), records.index)
            values = text.groupby(records["run"])
            is_news = is_layout or (text != records[SIZE].astype(str)).any()
            if values.nunique().max() == 1 and is_news:
                labels[name] = values.first()
    return pd.DataFrame(labels, records["run"].unique())

"""A timings table, or Slurm's `sacct` output, as tidy records that know their run."""

from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from reportgen.model.columns import Array
from reportgen.model.labels import REPETITION, REVISION, SIZE
from reportgen.model.schema import NONE, Level, RunState
from reportgen.readers.formats.timings import headings
from reportgen.readers.formats.timings.cells import parse_counts, parse_sizes, times_ns
from reportgen.readers.tabular import split_heading
from reportgen.readers.tabular.rows import InputTable, as_text_column
from reportgen.units import NS_PER_UNIT

# A job, with its index in an array or its part of a heterogeneous job, and a step of it.
_JOB_ID = r"^(?P<job>\d+(?:[_+][^.]*)?)(?:\.(?P<step>.+))?$"
# sacct offers these under two names.
_SYNONYMS = (("ncpus", "alloccpus"), ("nnodes", "allocnodes"), ("elapsed", "elapsedraw"))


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


def without_repeated_jobs(table: InputTable) -> InputTable:
    """The table with a row for each run. Any other table than sacct's is returned as it is."""
    columns = table.columns("jobid", "jobidraw")
    if not columns or table.rows.empty:
        return table
    ids = pd.Series(as_text_column(columns[0]).to_pylist(), table.rows.index, "str").str.extract(
        _JOB_ID
    )
    if ids["job"].isna().all():
        return table
    runs = _find_runs(table, ids)
    message = "Rows of Slurm's jobs or steps that only repeat the time of others were left out."
    table.builder.note(Level.INFO, message, (~runs).sum())
    rows = table.rows[runs]
    for name, synonym in _SYNONYMS:
        if table.columns(name):
            rows = rows.drop(columns=[cells.name for cells in table.columns(synonym)])
    # Only steps have a number of tasks.
    empty = [one.name for one in table.columns("ntasks") if one[runs].isna().all()]
    return replace(table, rows=rows.drop(columns=empty))


def _find_runs(table: InputTable, ids: pd.DataFrame) -> "pd.Series[bool]":
    """The jobs, unless only their steps differ in size, as where one job holds a whole study."""
    is_job, is_launched = ids["step"].isna(), ids["step"].str.match(r"\d", na=False)
    sizes = table.rows[[cells.name for cells in table.columns(*sorted(headings.SIZES))]]
    if (sizes[is_job].nunique() <= 1).all() and (sizes[is_launched].nunique() > 1).any():
        return is_launched
    # Where rows were filtered away, the steps of `srun` stand for their job, or else its script.
    rank = pd.Series(3, ids.index).mask(ids["step"] == "batch", 2).mask(is_launched, 1)
    rank = rank.mask(is_job, 0)
    return is_job | (rank == rank.groupby(ids["job"]).transform("min"))


def records_of(table: InputTable) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The records by line, and for each run the labels from further columns.

    A record has `run`, `revision`, `size`, `rank` (or NONE), `region` (or WHOLE) and `ns`.
    """
    table = _drop_remarks_and_sums(_with_units_in_heading(without_repeated_jobs(table)))
    table, failed = _without_failed_runs(table)
    time = _time_column(table).mask(failed)
    revision, region = (
        _preferred_column(table, headings.REVISION),
        _preferred_column(table, headings.REGION),
    )
    rank, repetition = table.column(*headings.RANK), _preferred_column(table, headings.REPETITION)
    records = pd.DataFrame(
        {
            REVISION: _text(revision),
            SIZE: parse_sizes(table, time),
            REPETITION: _text(repetition),
            "rank": NONE if rank is None else parse_counts(table, rank, 0, time),
            "region": _text(region),
            "ns": times_ns(table, time),
        },
        table.rows.index,
    )
    if revision is not None and 0 < revision.isna().sum() < len(revision):
        raise table.error(revision, revision.isna(), "needs a revision; fill in merged cells too")
    for key in (REVISION, "region"):
        records[key] = _unify_spelling(table, records[key], key)
    records["region"] = _mark_total_region(records)
    records["run"] = _run_numbers(table, records)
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


def _note_skipped(table: InputTable, message: str, count: int) -> None:
    table.builder.note(Level.WARNING, message, count, repair=True, state=RunState.INPUT_SKIPPED)


def _without_failed_runs(table: InputTable) -> tuple[InputTable, "pd.Series[bool]"]:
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


def _time_column(table: InputTable) -> "pd.Series[Any]":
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


def _with_units_in_heading(table: InputTable) -> InputTable:
    """Some tables have a row of units below the header."""
    time = _time_column(table)
    unit = str(time.iloc[0]).strip("()[]").casefold()
    if all(str(cells.iloc[0]) in ("-", str(pd.NA)) for _, cells in table.rows.items()):
        return replace(table, rows=table.rows.iloc[1:])
    if unit not in NS_PER_UNIT or split_heading(str(time.name))[1] not in ("", unit):
        return table
    heading = time.name if split_heading(str(time.name))[1] else f"{time.name} ({unit})"
    return replace(table, rows=table.rows.iloc[1:].rename(columns={time.name: heading}))


def _drop_remarks_and_sums(table: InputTable) -> InputTable:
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


def _preferred_column(table: InputTable, spellings: tuple[str, ...]) -> "pd.Series[Any] | None":
    """The column with the proper name, or else the only one with another spelling."""
    proper = table.column(spellings[0])
    return table.column(*spellings) if proper is None else proper


def _text(cells: "pd.Series[Any] | None") -> Any:
    return "" if cells is None else as_text_column(cells).fill_null("").to_pandas().array


def _unify_spelling(table: InputTable, names: "pd.Series[str]", noun: str) -> Array:
    """Names that differ only in letter case or blanks, spelled like the first of them."""
    codes, distinct = pd.factorize(names)
    firsts: dict[str, str] = {}
    keys = (" ".join(normalize("NFKC", name).casefold().split()) for name in distinct)
    spelled = [firsts.setdefault(key, name) for key, name in zip(keys, distinct, strict=True)]
    message = f"Names of a {noun} that differ only in letter case or blanks count as one."
    table.builder.note(Level.INFO, message, len(distinct) - len(firsts))
    return np.array(spelled, object)[codes]


def _mark_total_region(records: pd.DataFrame) -> "pd.Series[str]":
    """The regions, with WHOLE for the one that contains the others."""
    region = records["region"]
    sums = records.groupby("region")["ns"].sum().sort_values(ascending=False)
    totals = [name for name in sums.index if name.casefold() in _TOTALS or name == WHOLE]
    if not totals and sums.index[0].casefold() in _OUTERMOST and sums.iloc[0] >= sums[1:].sum():
        totals = [sums.index[0]]
    return region.where(~region.isin(totals[:1]), WHOLE)


def _run_numbers(table: InputTable, records: pd.DataFrame) -> "pd.Series[int]":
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


def _labels(table: InputTable, records: pd.DataFrame, used: list[Any]) -> pd.DataFrame:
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
            # Spreadsheets write 4 as 4.0. Three zeros may be thousands.
            whole = text.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)
            values = (whole if is_layout else text).groupby(records["run"])
            is_news = is_layout or (whole != records[SIZE].astype(str)).any()
            if values.nunique().max() == 1 and is_news:
                labels[name] = values.first()
    return pd.DataFrame(labels, records["run"].unique())

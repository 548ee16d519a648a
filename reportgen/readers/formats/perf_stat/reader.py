"""Each block of the output as a run."""

from collections.abc import Iterator
from itertools import pairwise

import pandas as pd

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, FactGroup, Level, TrackKind
from reportgen.model.schema.hardware import USER_AND_SYSTEM, WHOLE_SYSTEM
from reportgen.readers.formats.perf_stat.blocks import RunBlock, split_blocks
from reportgen.readers.formats.perf_stat.fields import CounterRow
from reportgen.readers.source import Source
from reportgen.units import seconds, shorten

_MAX_RUNS = 2000
_MAX_ELAPSED_NS = 1e18
_OF_CPUS = ("'system wide'", "'CPU(s) ")


def _lines(source: Source) -> Iterator[str]:
    for chunk in source.line_chunks():
        yield from chunk.decode(errors="replace").removesuffix("\n").split("\n")


def read_runs(source: Source) -> Iterator[tuple[str, RunBuilder]]:
    blocks = split_blocks(_lines(source))
    for block in blocks:
        # With --null, perf prints only the times.
        if block.title and not block.rows and (elapsed := block.times.get("time elapsed")):
            block.rows.append(CounterRow(None, None, "duration_time", elapsed, "ns"))
    blocks = [block for block in blocks if block.rows]
    if not blocks:
        cause = source.damage or (
            "give perf stat the option -o FILE, since it prints to stderr, and pass that file"
        )
        raise source.error(f"holds no counter rows of perf stat; {cause}")
    if len(blocks) > _MAX_RUNS:
        raise source.error(
            f"holds {len(blocks):,} runs of perf stat, and a report takes {_MAX_RUNS:,}; "
            "for repetitions use perf stat -r"
        )
    titles = [_command(block) for block in blocks]
    are_distinct = all(titles) and len(set(titles)) == len(titles)
    for number, (block, title) in enumerate(zip(blocks, titles, strict=True), 1):
        builder = RunBuilder(source.label)
        _store_counts(block, builder)
        _store_facts(block, builder)
        part = shorten(title.partition(" ")[0].rpartition("/")[2] + _arguments(title), 48)
        yield "" if len(blocks) == 1 else part if are_distinct else f"run {number}", builder


def _arguments(command: str) -> str:
    return "".join(command.partition(" ")[1:])


def _command(block: RunBlock) -> str:
    is_command = block.title.startswith("'") and not block.title.startswith(_OF_CPUS)
    return block.title[1:].removesuffix("'") if is_command else ""


def _store_facts(block: RunBlock, builder: RunBuilder) -> None:
    builder.fact(FactGroup.SESSION, "Producer", "perf stat")
    if command := _command(block):
        builder.fact(FactGroup.LAUNCH, "Command", command)
    elif block.title:
        builder.fact(FactGroup.LAUNCH, "Counted for", block.title.replace("'", ""))
    if block.started:
        builder.fact(FactGroup.SESSION, "Recorded", block.started)
    if block.repeats:
        builder.fact(FactGroup.LAUNCH, "Repetitions", f"{block.repeats}, of which values are means")
    labels = {"user": "User time", "sys": "System time", "error": "Error of the elapsed time"}
    for key, label in labels.items():
        if key in block.times:
            builder.fact(FactGroup.SESSION, label, seconds(block.times[key] / NS_PER_S))
    block.damaged.report(builder)
    message = "Counts with an exponent lack their last digits, as after a spreadsheet."
    builder.note(Level.WARNING, message, block.rounded)
    builder.note(Level.INFO, "Lines that hold no counts were left out.", block.other_lines)


def _without_cut_interval(rows: pd.DataFrame, builder: RunBuilder) -> pd.DataFrame:
    """An interval with only some of the events would distort their ratios."""
    stamps = rows["time"].unique()
    if len(stamps) > 1:
        counted = rows[~rows["derived"]]
        before, last = (set(counted["name"][counted["time"] == stamp]) for stamp in stamps[-2:])
        if last < before:
            builder.incomplete("The last interval is cut off, and was left out.")
            rows = rows[rows["time"] != stamps[-1]]
    return rows


def _elapsed_ns(block: RunBlock, rows: pd.DataFrame) -> int | None:
    stated = rows["value"][rows["name"].str.fullmatch(r"duration_time(?::\w+)?")].max()
    return block.times.get("time elapsed") or (
        round(stated) if 0 < stated < _MAX_ELAPSED_NS else None
    )


def _store_counts(block: RunBlock, builder: RunBuilder) -> None:
    rows = pd.DataFrame(block.rows, columns=CounterRow._fields)
    rows = rows.astype(dict.fromkeys(("value", "running", "spread"), float) | {"place": object})
    if block.is_system_wide or block.title.startswith(_OF_CPUS):
        rows["place"] = rows["place"].fillna(WHOLE_SYSTEM)
    keys = ["time", "place", "name", "derived"]
    if (repeated := rows.duplicated(keys)).any():
        message = "Events that are listed more than once are estimates of one total, and averaged."
        builder.note(Level.INFO, message, rows["name"][repeated & ~rows["derived"]].nunique())
        how = dict.fromkeys(("value", "running", "spread"), "mean")
        groups = rows.groupby(keys, sort=False, dropna=False, as_index=False)
        rows = groups.agg(how | {"unit": "first", "missing": "first"})
    rows.loc[rows["value"].notna(), "missing"] = None
    rows.loc[rows["value"].isna(), ["running", "spread"]] = float("nan")
    if block.last_stamp is None:
        builder.stated_elapsed_ns = _elapsed_ns(block, rows)
        if {"user", "sys"} <= block.times.keys():
            used = (block.times["user"] + block.times["sys"]) / NS_PER_S
            extra = {"name": [USER_AND_SYSTEM], "value": used, "unit": "s", "derived": True}
            rows = pd.concat([rows, pd.DataFrame(extra)], ignore_index=True)
        rows = rows.assign(time=None, duration=builder.stated_elapsed_ns)
    else:
        rows = _without_cut_interval(rows, builder)
        stamps = rows["time"].unique().tolist()
        lengths = {end: end - start for start, end in pairwise([0, *stamps])}
        rows = rows.assign(duration=rows["time"].map(lengths))
        builder.extent = (0, stamps[-1])
    track = builder.track(TrackKind.PROCESS, None, "Counters")
    columns = {name: rows[name].astype(object).where(rows[name].notna(), None) for name in rows}
    builder.set_table(
        "counts", track=[track] * len(rows), **{str(k): v for k, v in columns.items()}
    )

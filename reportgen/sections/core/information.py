"""What ran, where and how; and what was repaired, guessed or left out."""

from datetime import UTC, datetime

import pandas as pd

from reportgen.analysis.core.activity import processes_table, with_thread_shares
from reportgen.analysis.core.input_tables import merge_repeated_messages
from reportgen.model.benchmarks import has_only_benchmarks
from reportgen.model.run import Run
from reportgen.model.schema import NS_PER_S, FactGroup
from reportgen.model.secrets.masker import MASK
from reportgen.sections.blocks import Block, Column, Definitions, SectionContent, Table, Text
from reportgen.sections.context import Context
from reportgen.sections.topics.ranks.representatives import representatives_first
from reportgen.units import shorten

# In a static table. They come last, and say only that a variable was set.
_MAX_MASKED = 5
_MAX_VALUES = 4
_MAX_VALUE_LENGTH = 2000
_MAX_DIAGNOSTICS = 40
_NO_DIAGNOSTICS = "Nothing was repaired, guessed or left out."
_RANK = Column("rank", "Rank", "Its place in a parallel job", "count")
_FILES = (
    Column("path", "File", "Relative to the folder that holds all inputs"),
    Column("format", "Format", "As recognised from its content", "word"),
    Column("bytes", "Size", "On disk, before decompression", "bytes"),
    Column("sha256", "SHA-256", "The checksum of the file as it was given", "code"),
)
_DIAGNOSTICS = (
    Column(
        "level",
        "Level",
        "A warning may affect the numbers; an error means that an input is missing",
        "level",
    ),
    Column("source", "Source", "The file or option concerned", "word"),
    Column("process", "Process", "The process concerned, where known", "word"),
    Column("time_s", "Time", "The first occurrence, from the start of the recording", "s"),
    Column("message", "Description", "What was repaired, guessed or left out"),
    Column("count", "Count", "How often it occurred", "count"),
)


def _fact_pairs(facts: pd.DataFrame, group: FactGroup) -> list[tuple[str, str]]:
    """Each key once. Ranks may disagree about its value."""
    values: dict[str, list[str]] = {}
    for fact in facts.to_dict("records"):
        if fact["group"] == group:
            values.setdefault(fact["key"], []).append(shorten(fact["value"], _MAX_VALUE_LENGTH))
    return [
        (
            key,
            "\n".join(found[:_MAX_VALUES])
            + (f"\nand {len(found) - _MAX_VALUES} more" if len(found) > _MAX_VALUES else ""),
        )
        for key, found in values.items()
    ]


def start_date(run: Run) -> str | None:
    if not run.wall_clock:
        return None
    return datetime.fromtimestamp(run.origin_ns // NS_PER_S, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def _thread_tables(context: Context) -> list[Block]:
    threads, metric = context.table("threads"), context.analysis.primary
    if not len(threads) or metric is None:
        return []
    noun = context.analysis.noun(metric)
    values = [
        Column("self", noun[0].upper() + noun[1:], f"All {noun} measured here", metric.unit),
        Column("share", "Share", f"Of the run's {noun}", "share", bar=True),
        Column("first_s", "First seen", "From the start of the recording", "s"),
        Column("last_s", "Last seen", "From the start of the recording", "s"),
    ]
    process = Column("process", "Process", "The name of the process", "word")
    pid = Column("pid", "PID", "The id of the process", "word")
    threads = with_thread_shares(threads)
    tables: list[Table] = []
    if threads["pid"].notna().any():
        host = Column("host", "Host", "The machine that it ran on", "word")
        count = Column("tid", "Threads", "Threads on which something was measured", "count")
        tables.append(
            Table(
                "processes",
                "Processes",
                [process, pid, _RANK, host, count, *values],
                processes_table(threads),
                12,
            )
        )
    thread = [
        Column("name", "Thread", "The name of the thread", "word"),
        Column("tid", "TID", "The id of the thread", "word"),
    ]
    threads = threads.sort_values("self", ascending=False, kind="stable")
    tables.append(Table("threads", "Threads", [*thread, pid, _RANK, *values], threads, 12))
    return [representatives_first(context.analysis, table) for table in tables]


def _device_table(facts: pd.DataFrame) -> list[Block]:
    about = facts[facts["group"] == FactGroup.DEVICE] if len(facts) else facts
    if not len(about):
        return []
    rows = about.pivot_table("value", "subject", "key", aggfunc="first", sort=False).reset_index()
    columns = [Column(key, key, "As the input states it", "word") for key in rows.columns[1:]]
    return [
        Table(
            "hardware",
            "Devices",
            [Column("subject", "Device", "A device that did work", "word"), *columns],
            rows,
            8,
        )
    ]


def information_section(context: Context) -> SectionContent:
    facts, files = context.table("facts"), context.table("files")
    session = [("Format", context.report.format), *_fact_pairs(facts, FactGroup.SESSION)]
    if started := start_date(context.analysis.run):
        session.insert(1, ("Started", started))
    launch, environment = (
        _fact_pairs(facts, FactGroup.LAUNCH),
        _fact_pairs(facts, FactGroup.ENVIRONMENT),
    )
    threads, devices = _thread_tables(context), _device_table(facts)
    blocks: list[Block] = [Definitions("Launch settings", launch)] if launch else []
    blocks += [Definitions("Session", session), *threads, *devices]
    if environment:
        columns = [
            Column("key", "Variable", "Its name", "word"),
            Column("value", "Value", "Masked if it may be a secret", "code"),
        ]
        masked = sum(value == MASK for _, value in environment)
        pairs = sorted(environment, key=lambda pair: (pair[1] == MASK, pair))
        rows = pd.DataFrame(pairs, columns=["key", "value"])
        shown = min(30, len(rows) - masked + _MAX_MASKED)
        blocks.append(Table("environment", "Environment", columns, rows, shown))
    blocks.append(Table("files", "Input files", _FILES, files, 12, interactive=len(files) > 12))
    present = {
        "launch settings": launch,
        "processes and threads": threads,
        "environment": environment,
        "device details": devices,
    }
    missing = [name for name, found in present.items() if not found]
    if missing and not has_only_benchmarks(context.analysis.run):
        blocks.append(Text((f"Not recorded in this input: {', '.join(missing)}.",)))
    guide = "What the input says about the run. Values that may be secrets are masked as ***."
    return SectionContent(guide, blocks)


def diagnostics_block(rows: pd.DataFrame) -> Block:
    if not len(rows):
        return Text((_NO_DIAGNOSTICS,))
    shown = merge_repeated_messages(rows) if len(rows) > _MAX_DIAGNOSTICS else rows
    note = "A message that many sources share stands once. The JSON output has each."
    return Table(
        "diagnostics",
        "",
        _DIAGNOSTICS,
        shown,
        _MAX_DIAGNOSTICS,
        interactive=len(shown) > _MAX_DIAGNOSTICS,
        note=note if len(shown) < len(rows) else "",
    )


def diagnostics_section(context: Context) -> SectionContent:
    guide = "Everything that was repaired, guessed or left out between the input and this report."
    rows = context.table("diagnostics")
    return SectionContent(guide if len(rows) else "", [diagnostics_block(rows)])

"""The tables of the counters section."""

import pandas as pd

from reportgen.analysis.topics.counters import perf_commands
from reportgen.analysis.topics.counters.event_sets import (
    EventSet,
    is_multi_pass,
    main_event_sets,
    run_values,
)
from reportgen.analysis.topics.counters.measures import (
    LOCALITY,
    MEASURES,
    MISSES,
    TOP_LEVEL,
    TOPDOWN,
)
from reportgen.analysis.topics.counters.tables import (
    BREAKDOWN_MEASURES,
    event_qualities,
    event_totals,
    events_by_place,
    topdown_event_sets,
)
from reportgen.sections.blocks import Block, Column, Control, Switch, Table, Widget
from reportgen.sections.context import Context
from reportgen.sections.topics.counters import formatting
from reportgen.units import format_three_digits, format_value, seconds

_CORE_TYPES = {"cpu_core": "performance cores", "cpu_atom": "efficiency cores"}
_SECONDS_PER_UNIT = {"msec": 1e-3, "ns": 1e-9}
_MAX_EVENT_COLUMNS = 8


def _topdown_path(name: str) -> list[str]:
    return [*_topdown_path(TOPDOWN[name].parent), name] if name else []


def _topdown_table(event_set: EventSet) -> Table:
    shown = {
        *TOP_LEVEL,
        *(above for name in TOPDOWN.keys() & event_set.values for above in _topdown_path(name)),
    }
    rows = pd.DataFrame(
        {
            "depth": 2 * (len(_topdown_path(name)) - 1),
            "name": node.label,
            "share": event_set.values.get(name),
            "of": None
            if name not in event_set.values
            else "cycles"
            if name in event_set.chip.of_cycles
            else "slots",
            "meaning": node.help,
        }
        for name, node in TOPDOWN.items()
        if name in shown
    )
    columns = [
        Column("name", "Category", "Each part stands below its whole", "word"),
        Column("share", "Share", "Of all issue slots or cycles", "share", bar=True),
        Column(
            "of", "Of", "A cycle has several slots, in each of which an operation can start", "word"
        ),
        Column("meaning", "Meaning", "What the processor did, or waited for"),
    ]
    mixed = (
        "Shares of cycles need not add up to a share of slots." if rows["of"].nunique() > 1 else ""
    )
    cores = _CORE_TYPES.get(event_set.core_type, event_set.core_type)
    title = f"Top-down on the {cores}" if cores else "Top-down"
    note = formatting.join_sentences(formatting.formulas_note(event_set), mixed)
    return Table(f"topdown-{event_set.core_type}", title, columns, rows, len(rows), False, note)


def topdown_blocks(context: Context) -> list[Block]:
    trees = list(map(_topdown_table, topdown_event_sets(context.analysis)))
    return [Widget("topdown", trees)] if trees else []


def miss_tables(context: Context) -> list[Table]:
    if (rows := context.table("misses")).empty:
        return []
    columns = [
        Column("name", "Kind", "What missed", "word"),
        Column("miss_share", "Miss rate", "As a share of all branches or accesses", "share", True),
        Column("misses", "Misses", "How many there were", "count"),
        Column(
            "misses_per_1000_instructions",
            "In 1,000 instructions",
            "MPKI. It tells whether a high rate matters",
            "ratio",
        ),
    ]
    note = ""
    if (rows["name"] == "cache").any():
        note = "Cache is perf's cache-misses: mostly the last level, but the first on Arm."
    rows = rows.assign(name=[MISSES[name][0] for name in rows["name"]])
    columns = [column for column in columns if rows[column.key].notna().any()]
    return [Table("misses", "Cache and branch misses", columns, rows, len(rows), False, note)]


def memory_traffic_tables(context: Context) -> list[Table]:
    values = run_values(context.analysis)
    names = [
        name
        for name in ("dram_total_rate", "dram_read_rate", "dram_write_rate", *LOCALITY)
        if name in values
    ]
    rows = [
        (MEASURES[name].label, format_value(values[name], MEASURES[name].unit), MEASURES[name].help)
        for name in names
    ]
    if set(names) <= {"l3_read_miss", "l3_access_rate"}:
        return []
    columns = [
        Column("name", "Measure", "Over the whole run", "word"),
        Column("value", "Value", "The mean", "amount"),
        Column("meaning", "Meaning", "What it tells"),
    ]
    note = ""
    if any(name.startswith("dram") for name in names):
        note = "Memory controllers count the traffic of every program on the machine."
    table = pd.DataFrame(rows, columns=["name", "value", "meaning"])
    return [Table("traffic", "Memory traffic", columns, table, len(rows), False, note)]


def place_tables(context: Context) -> list[Table]:
    """The measures of each CPU, core, socket, thread or cgroup, or else its event counts."""
    first = Column("place", "Place", "A CPU, core, socket, thread or cgroup", "word")
    if len(rows := context.table("place_counters")):
        event_set = main_event_sets(context.analysis)[0]
        columns = [
            formatting.measure_column(name, event_set)
            for name in BREAKDOWN_MEASURES[1:]
            if name in event_set.values
        ]
        return [Table("places", "By place", [first, *columns], rows)]
    if (every := events_by_place(context.analysis)).index.empty:
        return []
    wide = every.iloc[:, :_MAX_EVENT_COLUMNS]
    columns = [
        Column(f"event{at}", name, "In the event's unit", "count")
        for at, name in enumerate(wide.columns)
    ]
    wide = wide.set_axis([column.key for column in columns], axis=1)
    count = len(every.columns)
    note = f"The first {len(columns)} of {count:,} events." if count > len(columns) else ""
    return [Table("places", "By place", [first, *columns], wide.reset_index(), note=note)]


def _format_event_value(value: float, unit: object) -> str | None:
    if pd.isna(value):
        return None
    if unit in _SECONDS_PER_UNIT:
        return seconds(value * _SECONDS_PER_UNIT[str(unit)])
    return f"{value:,.2f} {unit}" if isinstance(unit, str) and unit else f"{value:,.0f}"


def event_tables(context: Context) -> list[Table]:
    analysis = context.analysis
    if (rows := event_totals(analysis)).empty:
        return []
    keys = {
        name: event.key
        for event_set in main_event_sets(analysis)
        for name, event in event_set.events.items()
        if event.is_code
    }
    rows = rows.assign(
        amount=pd.Series(list(map(_format_event_value, rows["value"], rows["unit"]))),
        quality=event_qualities(analysis),
        meaning=rows["name"].map(lambda name: keys.get(name, "")) if keys else None,
    )
    columns = [
        Column("name", "Event", "As the input names it", "name"),
        Column("meaning", "Read as", "What a raw code is taken to count", "word"),
        Column("amount", "Value", "Over the whole run and all places", "amount"),
        Column("spread_share", "±", "The relative error over repetitions", "share"),
        Column(
            "running_share",
            "Counted for",
            "The share of the time in which it had a counter",
            "share",
            bar=True,
        ),
        Column("quality", "Quality", "Whether the value is a count or an estimate", "word"),
    ]
    scaled = (
        "There were more events than counters, so they took turns and perf scaled each up "
        "to the whole time."
    )
    passes = (
        "The merged files hold different events, so they are taken as passes of one program: "
        "an event in several is averaged."
    )
    note = formatting.join_sentences(
        scaled if (rows["running_share"].astype(float) < 1).any() else "",
        passes if is_multi_pass(analysis) else "",
    )
    return [Table("events", "Events", columns, rows, 40, len(rows) > 40, note)]


def perf_metric_tables(context: Context) -> list[Table]:
    if (rows := context.table("stated_metrics")).empty:
        return []
    varies = bool((rows["readings"] > 1).any())
    labels = {"mean": "Mean", "min": "Least", "max": "Most"} if varies else {"mean": "Value"}
    units = rows["unit"].astype(object).fillna("")
    texts = {
        key: [
            f"{format_three_digits(value)} {unit}".strip()
            for value, unit in zip(rows[key], units, strict=True)
        ]
        for key in labels
    }
    columns = [Column("name", "Metric", "As perf names it", "name")]
    columns += [Column(key, label, "As perf printed it", "amount") for key, label in labels.items()]
    note = "Over the intervals and places that perf printed, each counting alike." if varies else ""
    return [
        Table(
            "stated-metrics",
            "perf's own metrics",
            columns,
            rows.assign(**texts),
            30,
            len(rows) > 30,
            note,
        )
    ]


def _commands(context: Context, family: str, title: str) -> list[Block]:
    rows = pd.DataFrame(
        perf_commands.missing_measurements(context.analysis, family), columns=["what", "command"]
    )
    columns = [
        Column("what", "Not recorded", "What this run lacks"),
        Column("command", "Command", "It records that", "code"),
    ]
    is_unsupported = (event_totals(context.analysis)["missing"] == "not supported").any()
    note = formatting.join_sentences(
        "Some events are not supported here: virtual machines often hide their counters."
        if is_unsupported
        else "",
        "The command perf list names the events of your chip, and --merge joins recordings.",
    )
    table = Table("more-counters", title, columns, rows, len(rows), False, note)
    return [table] if len(rows) else []


def missing_counter_commands(context: Context) -> list[Block]:
    """Commands that record the missing counters, with a choice if the processor is unknown."""
    families = perf_commands.possible_families(context.analysis)
    if len(families) == 1:
        return _commands(context, families[0], "How to record more")
    options = [(family, perf_commands.FAMILIES[family]) for family in families]
    variants = {
        family: _commands(context, family, f"How to record more on {name}")
        for family, name in options
    }
    control = Control("counters.chip", "Commands for", options, families[0])
    return [Switch(control, variants)] if any(variants.values()) else []

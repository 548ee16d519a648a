"""The tables of regions and segments. What was not recorded gets no column."""

import pandas as pd

from reportgen.analysis.topics.openmp.categories import LOSSES, TimeCategory
from reportgen.model.openmp_constructs import source_lines
from reportgen.sections.blocks import Column, Table

LOSS_LABELS = {
    TimeCategory.IMBALANCE: "Imbalance",
    TimeCategory.LOCK: "Lock wait",
    TimeCategory.UNNAMED_SPIN: "Unnamed spinning",
    TimeCategory.CREATION: "Creation",
    TimeCategory.SCHEDULING: "Scheduling",
    TimeCategory.TASKING: "Tasking",
    TimeCategory.REDUCTION: "Reduction",
    TimeCategory.ATOMICS: "Atomics",
    TimeCategory.OTHER_RUNTIME: "Other runtime",
    TimeCategory.OFF_CPU: "Off CPU",
}
_HELP = {
    TimeCategory.IMBALANCE: "The wait at barriers, without tasks run there",
    TimeCategory.LOCK: "The wait to enter critical sections, ordered sections and locks",
    TimeCategory.UNNAMED_SPIN: "Time in a runtime without symbols, at barriers or locks",
    TimeCategory.CREATION: "Time to start the team's threads and to join them",
    TimeCategory.SCHEDULING: "The runtime's time in handing out loop chunks",
    TimeCategory.TASKING: "Time to create tasks, switch them and wait for them",
    TimeCategory.REDUCTION: "The runtime's time in reductions",
    TimeCategory.ATOMICS: "Time in atomic operations",
    TimeCategory.OTHER_RUNTIME: "The rest of the runtime's time, such as releasing locks",
    TimeCategory.OFF_CPU: "Time without samples: asleep, blocked or without a core",
}
_LOSS_COLUMNS = {
    kind: Column(kind.column, LOSS_LABELS[kind], f"{_HELP[kind]}; the mean over the team", "s")
    for kind in LOSSES
}
_MAIN_COLUMNS = (
    Column("gain_s", "Potential gain", "What it would save if no thread lost any time", "s"),
    Column("elapsed_s", "Elapsed", "From start to end, summed over its instances", "s"),
    _LOSS_COLUMNS[TimeCategory.IMBALANCE],
    Column("imbalance_share", "Imb. %", "Imbalance as a share of the elapsed time", "share"),
    Column(
        "cpu_utilisation",
        "CPU utilisation",
        "Effective work as a share of the team's time",
        "share",
        bar=True,
    ),
    Column("mean_s", "Mean", "The mean length of an instance", "s"),
    Column("count", "Count", "How often it ran", "count"),
)
_REGION = Column("name", "Region", "A parallel region, from fork to join", "name")
_SEGMENT = Column("name", "Segment", "Named after the barrier that ends it", "name")
_IN_REGION = Column("region", "Region", "The parallel region that it is part of", "name")
_THREADS = Column("team_size", "Threads", "Its largest team", "count")
# With more than these, a table does not fit the page.
_MAX_COLUMNS = 11


def _tables(
    key: str, title: str, names: list[Column], rows: pd.DataFrame, note: str
) -> list[Table]:
    main = [c for c in (*_MAIN_COLUMNS, _THREADS) if c.key in rows and rows[c.key].notna().any()]
    losses = [c for c in _LOSS_COLUMNS.values() if c not in main and rows[c.key].notna().any()]
    if not main:
        return []
    room, others = _MAX_COLUMNS - len(names) - len(main), losses
    if len(losses) > room:
        others = [c for c in losses if rows[c.key].sum() > 0]
    if absent := [c.label.lower() for c in losses if c not in others]:
        note = f"{note} Zero throughout: {', '.join(absent)}.".strip()
    if len(others) <= room:
        return [Table(key, title, [*names, *main, *others], rows, 12, note=note)]
    tables = [Table(key, title, [names[0], *main], rows, 12, note=note)]
    if others:
        rows = rows[rows[[c.key for c in others]].sum(axis=1) > 0]
        columns = [*names, *others]
        tables.append(Table(f"{key}-losses", f"{title}: other losses", columns, rows, 8))
    return tables


def region_tables(regions: pd.DataFrame, note: str) -> list[Table]:
    return _tables("omp-regions", "Parallel regions", [_REGION], regions, note)


def segment_labels(regions: "pd.Series[str]", segments: "pd.Series[str]") -> "pd.Series[str]":
    """A segment's name, after its region's unless it holds a source line."""
    is_placed = segments.fillna("").map(source_lines).notna()
    return segments.where(is_placed, regions + " › " + segments).fillna(regions)


def segment_tables(segments: pd.DataFrame) -> list[Table]:
    if segments.empty:
        return []
    labels = segment_labels(segments["region"], segments["name"])
    names = [_SEGMENT, _IN_REGION] if (labels == segments["name"]).any() else [_SEGMENT]
    rows = segments.assign(name=labels)
    return _tables("omp-segments", "Barrier-to-barrier segments", names, rows, "")

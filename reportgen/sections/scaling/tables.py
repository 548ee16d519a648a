"""The study's figures by revision and size."""

import numpy as np
import pandas as pd

from reportgen.analysis.core.prose import format_list
from reportgen.analysis.scaling.curve import ScalingCurve
from reportgen.analysis.scaling.study import ScalingStudy
from reportgen.sections.blocks import Column, Table

_MAX_SIZES, _MAX_ROWS = 8, 40
_REVISION = Column("revision", "Revision", "The version of the program", "name")
_SIZE = Column("size", "Size", "Ranks times threads, unless it was stated", "count")
_LAYOUT = Column("layout", "Layout", "The ranks, and the threads of each", "word")
_TIME = Column("time_s", "Time", "The median of the repetitions", "s")
_SPREAD = (
    Column("repetitions", "Runs", "Repetitions of this revision and size", "count"),
    Column("time_min_s", "Fastest", "The shortest repetition", "s"),
    Column("time_max_s", "Slowest", "The longest repetition", "s"),
)
_RATIO = "The time at the smallest size, divided by this time"
_COLUMNS_BY_SCALING_MODE = {
    "strong": (
        Column("strong_speedup", "Speedup", _RATIO, "ratio"),
        Column("strong_efficiency", "Efficiency", "Speedup as a share of the ideal", "share", True),
        Column("karp_flatt", "Karp-Flatt", "The serial share that explains the speedup", "share"),
    ),
    "weak": (
        Column("weak_speedup", "Scaled speedup", "Efficiency times the growth in size", "ratio"),
        Column("weak_efficiency", "Efficiency", _RATIO, "share", True),
        Column("gustafson_serial_share", "Serial share", "By Gustafson's law", "share"),
    ),
    None: (
        Column("strong_speedup", "Speedup if strong", _RATIO, "ratio"),
        Column("strong_efficiency", "Efficiency if strong", "For a fixed problem", "share", True),
        Column("weak_efficiency", "Efficiency if weak", "For a growing problem", "share", True),
    ),
}
_STARTUP = (
    Column("startup_s", "Start-up", "Before all ranks have started MPI, and after its end", "s"),
    Column(
        "efficiency_without_startup",
        "Efficiency without it",
        "The efficiency without start-up and shut-down, on which the verdict rests",
        "share",
    ),
)
_SLOWDOWN = Column("slowdown", "Slower by", "Than the fastest layout of this size", "share")
_LAYOUT_FACTORS = (
    Column("parallel_efficiency", "Parallel efficiency", "The share of useful time", "share", True),
    Column("useful_s", "Useful time", "The computation, summed over ranks and threads", "s"),
)
_LIMITS = (
    Column("efficient_up_to", "Good up to", "The largest size with 80 % efficiency", "count"),
    Column("pays_up_to", "Pays up to", "The best size with 50 % efficiency", "count"),
)
_AMDAHL = (
    Column("amdahl_serial_share", "Serial share", "Amdahl's law, fitted to all sizes", "share"),
    Column("amdahl_limit", "Speedup limit", "The speedup at an unbounded size", "ratio"),
    Column("amdahl_error", "Fit error", "The mean miss of the fitted speedups", "share"),
)
# Key, label and depth.
_FACTORS = (
    ("global_efficiency", "Global efficiency", 0),
    ("parallel_efficiency", "Parallel efficiency", 1),
    ("mpi_parallel_efficiency", "MPI efficiency", 2),
    ("load_balance", "Load balance", 3),
    ("communication_efficiency", "Communication efficiency", 3),
    ("serialisation_efficiency", "Serialisation", 4),
    ("transfer_efficiency", "Transfer", 4),
    ("omp_parallel_efficiency", "OpenMP efficiency", 2),
    ("offload_efficiency", "Offload efficiency", 2),
    ("computation_scalability", "Computation scalability", 1),
    ("instruction_scalability", "Instructions", 2),
    ("ipc_scalability", "Instructions per cycle", 2),
    ("frequency_scalability", "Frequency", 2),
)


def _revision_column(rows: pd.DataFrame) -> list[Column]:
    return [_REVISION] if rows["revision"].notna().any() else []


def points_table(study: ScalingStudy) -> Table:
    rows = study.tables["scaling"]
    spread = _SPREAD if rows["repetitions"].max() > 1 else ()
    columns = [
        *_revision_column(rows),
        _SIZE,
        *([_LAYOUT] if rows["layout"].notna().any() else []),
        _TIME,
        *spread,
        *_COLUMNS_BY_SCALING_MODE[study.reading],
    ]
    if any(curve.has_startup for curve in study.curves):
        columns += _STARTUP if study.reading else _STARTUP[:1]
    note = "" if spread else "Each size ran once, so the noise is unknown."
    if not rows["valid"].all():
        sizes = format_list(set(rows.loc[~rows["valid"], "size"]))
        note = f"Runs of size {sizes} lacked CPUs, so their figures are not valid. {note}".strip()
    is_long = len(rows) > _MAX_ROWS
    return Table("scaling", "By size", columns, rows, _MAX_ROWS, interactive=is_long, note=note)


def layouts_table(study: ScalingStudy) -> list[Table]:
    if (rows := study.tables.get("scaling_layouts")) is None:
        return []
    spread = _SPREAD if rows["repetitions"].max() > 1 else ()
    columns = [*_revision_column(rows), _SIZE, _LAYOUT, _TIME, _SLOWDOWN, *spread]
    columns += [column for column in _LAYOUT_FACTORS if rows[column.key].notna().any()]
    note = "" if spread else "Each layout ran once, so the noise is unknown."
    title, is_long = "Layouts of one size", len(rows) > _MAX_ROWS
    return [Table("scaling-layouts", title, columns, rows, _MAX_ROWS, is_long, note)]


def fits_table(study: ScalingStudy) -> Table | None:
    rows = study.tables["scaling_fits"]
    fitted = [column for column in _AMDAHL if rows[column.key].notna().any()]
    if not fitted:
        return None
    columns = [*_revision_column(rows), *(_LIMITS if study.reading else ()), *fitted]
    title = "Amdahl's law" + ("" if study.reading else ", if scaling is strong")
    note = "The limit is an extrapolation, and holds only while overhead does not grow."
    if any(curve.has_startup for curve in study.curves):
        note += " Unlike in the findings, this serial share includes start-up and shut-down."
        note += " “Good up to” and “Pays up to” leave them out." if study.reading else ""
    return Table("scaling-fits", title, columns, rows, _MAX_ROWS, len(rows) > _MAX_ROWS, note)


def pop_table(curve: ScalingCurve) -> Table | None:
    count = len(curve.sizes)
    places = np.linspace(0, count - 1, min(count, _MAX_SIZES)).round().astype(int)
    sizes = [curve.sizes[place] for place in places]
    plain = curve.pop[curve.reading]
    models = ["mpi_parallel_efficiency", "omp_parallel_efficiency", "offload_efficiency"]
    is_hybrid = (plain[models].count() > 0).sum() > 1
    rows = []
    for key, label, depth in _FACTORS:
        if key in models and not is_hybrid:
            continue
        depth -= depth > 2 and not is_hybrid
        by_reading = {f"{label}, if {r}": curve.pop[r][key] for r in curve.readings}
        for name, values in ({label: plain[key]} if plain[key].count() else by_reading).items():
            if values.count():
                rows.append({"factor": name, "depth": depth} | {str(p): values[p] for p in sizes})
    if not rows:
        return None
    columns = [Column("factor", "Factor", "Each is the product of those indented below it", "word")]
    columns += [
        Column(str(p), curve.label(p).capitalize(), f"At size {p:,}", "share", bar=True)
        for p in sizes
    ]
    note = (
        "Parallel efficiency is the share of time in useful work. Computation scalability "
        f"compares the amount of useful time with that at {curve.label(sizes[0])}. Start-up is "
        "left out where it is known, so global efficiency can exceed that of the whole run."
    )
    if count > len(sizes):
        note += f" {len(sizes)} of {count} sizes are shown."
    title = "POP efficiencies" + (f": {curve.name}" if curve.name else "")
    return Table("scaling-pop", title, columns, pd.DataFrame(rows), len(rows), False, note)

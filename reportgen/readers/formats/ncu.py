"""Nsight Compute's --csv: the details page, the raw page and the summary by kernel."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from reportgen.limits import check_name
from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, SCHEMAS, FactGroup, Level
from reportgen.model.schema.roofline import MEMORY, Device
from reportgen.readers.common.aggregate_profiles import numbered_lines, parse_number
from reportgen.readers.signatures.roofline import NCU_HEADER
from reportgen.readers.source import Source
from reportgen.units import NS_PER_UNIT

_HEADER = re.compile(NCU_HEADER)
_PRECISIONS = {"d": "fp64", "f": "fp32", "h": "fp16"}
_WARP_SIZE, _MIN_TENSOR_SHARE = 32, 0.01
_OPERATIONS = {"add": 1, "mul": 1, "fma": 2}
# A key, and the metrics and labels that state it. `sm__` stands for `smsp__` too.
_METRICS = {
    "seconds": r"gpu__time_duration\.sum|duration",
    "cycles": r"sm__cycles_elapsed\.(?:avg|max)|gpc__cycles_elapsed\.max|elapsed cycles",
    "clock": r"(?:sm|gpc)__cycles_elapsed\.avg\.per_second|sm frequency",
    "memory clock": r"dram__cycles_elapsed\.avg\.per_second|(?:dram|memory) frequency",
    "bytes": r"dram__bytes\.sum",
    "bytes per second": r"dram__bytes\.sum\.per_second|dram bandwidth|memory throughput",
    "read": r"dram__bytes(?:_op)?_read\.sum",
    "written": r"dram__bytes(?:_op)?_write\.sum",
    "read per second": r"dram__bytes(?:_op)?_read\.sum\.per_second",
    "written per second": r"dram__bytes(?:_op)?_write\.sum\.per_second",
    "bytes peak": r"dram__bytes\.sum\.peak_sustained|theoretical dram bytes accessible",
    "tensor instructions": r"sm__inst_executed_pipe_tensor\.sum",
    "tensor share": r"sm__(?:inst_executed_)?pipe_tensor\w*\.avg\.pct_of_peak_sustained_\w+%",
    "memory_share": r"(?:gpu__dram_|dram__)throughput\.avg\.pct_of_peak_sustained_elapsed%"
    r"|(?:dram throughput|sol (?:dram|fb))%",
    "memory_system_share": r"gpu__compute_memory_throughput\.avg\.pct_of_peak_sustained_elapsed%"
    r"|memory (?:throughput|\[%\])%",
    "multiprocessor_share": r"sm__throughput\.avg\.pct_of_peak_sustained_elapsed%"
    r"|(?:compute \(sm\) (?:throughput|\[%\])|sm \[%\])%",
}
_INSTRUCTIONS = re.compile(
    r"sm__sass_thread_inst_executed_op_([dfh](?:add|mul|fma))_pred_on\.sum"
    r"(?:\.(per_cycle_elapsed|per_second|peak_sustained))?"
)
_FORMS = {None: "", "per_cycle_elapsed": " per cycle", "per_second": " per second"}
# The roofline sections state fused instructions as operations, and so twice.
_DOUBLED = re.compile(r"derived__(sm|smsp)__sass_thread_inst_executed_op_([df]fma)_pred_on_x2")
_LABELLED = re.compile(
    r"(theoretical )?predicated-on ([df](?:add|mul|fma)) "
    r"(operations|thread instructions executed)(?: per cycle)?"
)
_AMOUNT_UNIT = re.compile(r"([kmgtp]?)(?:byte|inst|cycle|hz)s?|")
_GROUPED = {
    mark: re.compile(rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})"
                     rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}  # fmt: skip
_BLANKS = re.compile("[ \u00a0\u202f'\u2019]")
_NOT_MEASURED = ("", "n/a", "nan", "-nan", "(!)n/a", "nodata")
# The columns that tell launches, or the lines of a summary, apart.
_IDENTITY = ("process id", "device", "block size", "grid size")
_NEEDED = ("kernel name", "metric name", "metric unit", "metric value", "average")
_FACTS = {
    "process name": (FactGroup.LAUNCH, "Command"),
    "cc": (FactGroup.DEVICE, "Compute capability"),
}


@dataclass
class _Launch:
    name: str
    calls: str
    # By key: the number as it is written, and its factor to the base unit.
    cells: dict[str, tuple[str, float]] = field(default_factory=dict)
    metrics: list[str] = field(default_factory=list)


@lru_cache(4096)
def _unit_factor(unit: str) -> float | None:
    """Of units such as "usecond", "Ghz", "Kbyte/cycle" and "cycle/nsecond"."""
    factors = []
    for part in unit.lower().split("/"):
        if length := NS_PER_UNIT.get(re.sub(r"^([mun])second$", r"\1s", part)):
            factors.append(length / NS_PER_S)
        elif amount := _AMOUNT_UNIT.fullmatch(part):
            factors.append(1000.0 ** " kmgtp".index(amount[1] or " "))
        else:
            return 0.01 if unit == "%" else None
    return factors[0] / factors[1] if len(factors) > 1 else factors[0]


@lru_cache(1 << 14)
def _meaning(metric: str, unit: str) -> tuple[str, float] | None:
    """The key of a metric that is of use, and what to multiply its value by beside its unit."""
    metric = metric.lower()
    if found := _DOUBLED.fullmatch(metric):
        return f"{found[2]} {'peak' if found[1] == 'sm' else 'per cycle'}", 0.5
    if found := _LABELLED.fullmatch(metric):
        form = "peak" if found[1] else "per cycle"
        return f"{found[2]} {form}", 0.5 if found[3] == "operations" else 1
    metric = metric.replace("smsp__", "sm__")
    if found := _INSTRUCTIONS.fullmatch(metric):
        return found[1] + _FORMS.get(found[2], " peak"), 1
    # "Memory Throughput" is a share in one section and a bandwidth in another.
    spelled = f"{metric}%" if unit == "%" else metric
    return next(((key, 1) for key, names in _METRICS.items() if re.fullmatch(names, spelled)), None)


def _records(source: Source, builder: RunBuilder) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row by its headings in lower case, with the number of the header above it."""
    headings: list[str] = []
    separator, tables, needed = ",", 0, 0
    for _, line in numbered_lines(source, builder):
        if line.startswith("==ERROR=="):
            builder.incomplete("Nsight Compute reported errors, so launches may be missing.")
        header = "kernel name" in line.lower() and _HEADER.match(line)
        separator = max(",;\t|", key=line.count) if header else separator
        if line.startswith("==") or not (header or headings):
            continue
        try:
            cells = next(
                csv.reader([line.strip("\n\0")], delimiter=separator, skipinitialspace=True)
            )
        except csv.Error:
            builder.incomplete("Lines that are not CSV were left out.")
            continue
        if header:
            headings, tables = [cell.strip().lower() for cell in cells], tables + 1
            # Only the rows of advice have the further columns of the details page.
            used = [n for n, one in enumerate(headings, 1) if one in _NEEDED]
            needed = max(used) if "metric name" in headings else len(headings)
        elif not line.endswith("\n") and (line.count('"') % 2 or 3 < len(cells) < needed):
            builder.incomplete("The last line is cut off, and was left out.")
        elif len(cells) >= needed:
            yield tables, dict(zip(headings, map(str.strip, cells), strict=False))
        elif line.startswith('"') and len(cells) > 3:
            builder.incomplete("Rows with too few cells were left out.")


def _label(row: Mapping[str, str]) -> str:
    return f"{row.get('section name')} {row.get('body item label')} {row['metric name']}"


def _raw_heading(heading: str, units: Mapping[str, str]) -> tuple[str, str]:
    """A metric and its unit, which the viewer's export puts in brackets behind it."""
    metric, _, unit = heading.partition(" [")
    return metric, unit.partition("]")[0] or units.get(heading, "")


def _read_launches(source: Source, builder: RunBuilder) -> tuple[list[_Launch], Counter[str]]:
    """The launches, and how many values can only have each decimal mark."""
    launches: dict[object, _Launch] = {}
    every: list[_Launch] = []
    units: Mapping[str, str] = {}
    marks = Counter[str]()
    for table, row in _records(source, builder):
        name, is_long = row.get("kernel name"), "metric name" in row
        if not name:
            units = row if any(row.values()) and not is_long else units
            continue
        identity = (table, row.get("id") or name, *map(row.get, _IDENTITY))
        launch = launches.get(identity) if is_long else None
        # Without the column of ids, a launch begins where its first metric comes again.
        if not launch or (not row.get("id") and launch.metrics[0] == _label(row)):
            check_name(len(name), source.label)
            launches[identity] = launch = _Launch(name, row.get("invocations") or "1")
            every.append(launch)
            for heading, (group, key) in _FACTS.items():
                if row.get(heading):
                    builder.fact(group, key, row[heading])
        if is_long:
            launch.metrics.append(_label(row))
            value = row.get("metric value", row.get("average", ""))
            cells = [(row["metric name"], row.get("metric unit", ""), value)]
        else:
            cells = [(*_raw_heading(metric, units), value) for metric, value in row.items()]
        for metric, unit, value in cells:
            meaning, text = _meaning(metric, unit), _BLANKS.sub("", value)
            if len(possible := _possible_marks(text)) == 1:
                marks[possible[0]] += 1
            if not meaning or text.lower() in _NOT_MEASURED:
                continue
            factor = _unit_factor(unit) if unit or meaning[0] != "seconds" else None
            if not (possible and factor):
                builder.incomplete("Values that are no number in a known unit were left out.")
            elif text.strip("0.,") or meaning[0] not in launch.cells:
                # Of the several tensor pipes, one that was used counts.
                launch.cells[meaning[0]] = (text, factor * meaning[1])
    if len(every) > 1 and _is_cut_off(every[-1], every[-2]):
        builder.incomplete("The last launch is cut off, and was left out.")
        every.pop()
    return every, marks


def _is_cut_off(last: _Launch, before: _Launch) -> bool:
    is_beginning = last.metrics == before.metrics[: len(last.metrics)] != before.metrics
    return is_beginning and last.cells.keys() < before.cells.keys()


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, spelling in _GROUPED.items() if spelling.fullmatch(text)]


def _parse(text: str, factor: float, usual_mark: str | None) -> float | None:
    marks = _possible_marks(text)
    if len(marks) > 1 and usual_mark:
        marks = [usual_mark]
    elif len(marks) > 1:
        # Nothing in the file tells what "292,928" is. Nanoseconds and counts are whole, and a
        # larger unit is chosen so that the number stays below 1,000.
        is_whole = factor in (1, 1 / NS_PER_S)
        marks = [mark for mark in marks if (mark in text) != is_whole] or marks
    if not marks:
        return None
    value = parse_number(text.replace("," if marks[0] == "." else ".", "").replace(marks[0], "."))
    return None if value is None else value * factor


def _uses_tensor_cores(values: Mapping[str, float]) -> bool | None:
    if "tensor instructions" in values:
        # Compilers load constants with a half-precision instruction that runs in this pipe.
        return values["tensor instructions"] * _WARP_SIZE > values.get("hfma", 0) * 1.01
    return values["tensor share"] >= _MIN_TENSOR_SHARE if "tensor share" in values else None


def _launch_row(launch: _Launch, usual_mark: str | None) -> dict[str, object] | None:
    """None for a launch whose time is not known."""
    parsed = {key: _parse(*cell, usual_mark) for key, cell in launch.cells.items()}
    values = {key: value for key, value in parsed.items() if value is not None}
    clock, cycles = values.get("clock"), values.get("cycles")
    seconds = values.get("seconds") or (cycles / clock if cycles and clock else 0)
    calls = round(_parse(_BLANKS.sub("", launch.calls), 1, usual_mark) or 0)
    if not (seconds > 1e-12 and calls):
        return None
    clock = clock or (cycles and cycles / seconds)

    def rate(key: str) -> float | None:
        if key in values:
            return values[key] / seconds
        if clock and f"{key} per cycle" in values:
            return values[f"{key} per cycle"] * clock
        return values.get(f"{key} per second")

    row: dict[str, object] = {key: values[key] for key in values if key.endswith("_share")}
    total, read, written = map(rate, ("bytes", "read", "written"))
    if total is None and read is not None and written is not None:
        total = read + written
    row[MEMORY] = total
    row["peak_memory"] = values.get("bytes peak", 0) * values.get("memory clock", 0) or None
    for letter, precision in _PRECISIONS.items():
        rates = ((rate(letter + name), weight) for name, weight in _OPERATIONS.items())
        if known := [value * weight for value, weight in rates if value is not None]:
            row[precision] = sum(known)
            row["is_partial"] = row.get("is_partial") or len(known) < len(_OPERATIONS)
        row[f"peak_{precision}"] = 2 * values.get(f"{letter}fma peak", 0) * (clock or 0) or None
    return row | {
        "name": launch.name,
        "device": Device.GPU,
        "calls": calls,
        "seconds": seconds * calls,
        "uses_tensor_cores": _uses_tensor_cores(values),
    }


def read(source: Source, builder: RunBuilder) -> None:
    launches, marks = _read_launches(source, builder)
    usual_mark = next(iter(marks)) if len(marks) == 1 else None
    rows = [row for launch in launches if (row := _launch_row(launch, usual_mark))]
    if not rows:
        raise source.error(
            "states the time of no kernel; record with `ncu --csv --page raw --set roofline`, or "
            "add gpu__time_duration.sum to --metrics"
        )
    builder.skipped(
        "Launches without a time were left out.", len(launches) - len(rows), len(launches)
    )
    names = SCHEMAS["throughputs"].names
    builder.set_rows("throughputs", [tuple(map(row.get, names)) for row in rows])
    builder.fact(FactGroup.SESSION, "Producer", "Nsight Compute")
    message = (
        "Nsight Compute replays each kernel alone, by default with fixed clocks and empty caches, "
        "so times differ from those of a normal run."
    )
    builder.note(Level.INFO, message)

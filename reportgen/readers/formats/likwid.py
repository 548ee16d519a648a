"""What likwid-perfctr prints, as tables or as CSV, with or without marker regions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import NS_PER_S, SCHEMAS, FactGroup, Level
from reportgen.model.schema.roofline import (
    ANY_PRECISION,
    COUNTED_PRECISIONS,
    MEMORY,
    WHOLE_PROGRAM,
    Device,
)
from reportgen.readers.common.aggregate_profiles import parse_number, set_elapsed
from reportgen.readers.common.build_logs import program_output
from reportgen.readers.signatures.roofline import LIKWID_TITLE
from reportgen.readers.source import Source

_MAX_RUNS = 2000
_TITLE = re.compile(LIKWID_TITLE)
_FACT = re.compile(r"CPU (name|type|clock):[\s,;]*(.*?)[\s,;]*$")
_FACTS = {"name": "Processor", "type": "Microarchitecture", "clock": "Clock"}
_WORKER = re.compile(r"(?:HWThread|Core|GPU) \d+")
_HEADINGS = ("Metric", "Region Info", "Event")
_RUNTIME, _REGION_TIME, _CALLS = "Runtime (RDTSC) [s]", "RDTSC Runtime [s]", "call count"
# Other rows with this unit, such as "AVX DP", are parts of these.
_OPERATIONS = re.compile(r"(?:(DP|SP|HP|SP/DP) )?(?:\((FP(?:\+SVE\d+)?)\) )?\[?MFLOP/s\]?", re.I)
_BANDWIDTH = re.compile(r"Memory (bandwidth|read bandwidth|write bandwidth) \[MBytes?/s\]", re.I)
_PRECISIONS = {"DP": "fp64", "SP": "fp32", "HP": "fp16"}
# From Zen 2 on this event counts every precision, whatever the group calls it.
_COUNTS_ALL_PRECISIONS = "RETIRED_SSE_AVX_FLOPS_ALL"
_NOT_MEASURED = ("-", "", "nan", "-nan", "inf", "-inf", "nil")


@dataclass
class _Group:
    """What one event group measured in one region. Each row has a value for each thread."""

    region: str | None
    name: str
    rows: dict[str, list[float | None]] = field(default_factory=dict)
    is_of_gpu: bool = False
    has_metrics: bool = False

    def total(self, row: str) -> float | None:
        known = [value for value in self.rows.get(row, ()) if value is not None]
        return sum(known) if known else None

    def largest(self, row: str) -> float:
        return max((value or 0 for value in self.rows.get(row, ())), default=0)

    @property
    def seconds(self) -> float:
        # The metric has four decimals, or an exponent where those would all be 0.
        stated = self.largest(_RUNTIME)
        return stated if 0 < stated < 1e-4 else self.largest(_REGION_TIME) or stated

    @property
    def threads(self) -> int:
        return sum(map(bool, self.rows.get(_CALLS) or self.rows.get(_RUNTIME, [])))


@dataclass
class _Execution:
    facts: dict[str, str] = field(default_factory=dict)
    groups: dict[tuple[str | None, str], _Group] = field(default_factory=dict)
    damaged_rows: int = 0


def _lines(source: Source) -> Iterator[str]:
    for chunk in source.line_chunks():
        yield from program_output(chunk).splitlines(keepends=True)


def _read_executions(source: Source) -> list[_Execution]:
    executions = [_Execution()]
    group, separator, width, skip = None, "|", 0, 0
    for raw in _lines(source):
        line, current = raw.strip(), executions[-1]
        line = line if line.startswith("|") else line.replace('"', "")
        if fact := _FACT.match(line):
            # CSV repeats these before every region.
            if fact[1] == "name" and current.groups and separator == "|":
                executions.append(current := _Execution())
            current.facts[_FACTS[fact[1]]], width = fact[2], 0
        elif title := _TITLE.match(line):
            key = (title["region"] or title["csv_region"], title["group"] or title["csv_group"])
            separator, width = title["sep"] or "|", 0
            known = current.groups.get(key)
            if known and known.has_metrics and "Metric STAT" not in line:
                executions.append(current := _Execution(dict(current.facts)))
            group = current.groups.setdefault(key, _Group(*key))
        elif group and (line.startswith("|") if separator == "|" else separator in line):
            cells = [cell.strip() for cell in line.strip(separator).split(separator)]
            if cells[0] in _HEADINGS:
                # The width is 0 in a table of statistics, which only repeats the others.
                skip = 2 if cells[0] == "Event" else 1
                width = sum(bool(_WORKER.fullmatch(cell)) for cell in cells[skip:])
                group.is_of_gpu |= cells[-1].startswith("GPU")
                group.has_metrics |= cells[0] == "Metric"
            elif width and not cells[0].startswith("STRUCT"):
                is_closed = line.endswith(separator) or (separator != "|" and raw.endswith("\n"))
                values = _parse_values(cells[skip:], width) if is_closed else None
                current.damaged_rows += values is None
                group.rows[cells[0]] = values or []
        elif line and not line.startswith("+-"):
            width = 0
        if len(executions) > _MAX_RUNS:
            raise source.error(f"holds more than {_MAX_RUNS:,} runs of likwid-perfctr")
    return [one for one in executions if one.groups]


def _parse_values(cells: list[str], width: int) -> list[float | None] | None:
    """None for a row that is cut off or holds something else than amounts."""
    values = [parse_number(cell.replace(",", ".")) for cell in cells]
    is_sound = len(cells) == width and all(
        cell.lower() in _NOT_MEASURED if value is None else value >= 0
        for cell, value in zip(cells, values, strict=True)
    )
    return values if is_sound else None


def _operation_rates(group: _Group) -> tuple[dict[str, float], bool]:
    """By precision, and whether they are only the least that was done."""
    rates: dict[str, float] = {}
    is_partial = False
    for row in group.rows:
        if (match := _OPERATIONS.fullmatch(row)) and (total := group.total(row)) is not None:
            word = (match[1] or group.name.rpartition("_")[2]).upper()
            is_mixed = _COUNTS_ALL_PRECISIONS in group.rows
            precision = ANY_PRECISION if is_mixed else _PRECISIONS.get(word, ANY_PRECISION)
            # Arm's groups have a row for each width that SVE's vectors could have.
            if match[2] in (None, "FP", "FP+SVE128"):
                rates[precision] = max(total * 1e6, rates.get(precision, 0))
            is_partial |= bool(match[2])
    return rates, is_partial


def _bandwidth(group: _Group) -> float | None:
    found = ((_BANDWIDTH.fullmatch(row), group.total(row)) for row in group.rows)
    parts = {match[1].lower(): total for match, total in found if match and total is not None}
    if "bandwidth" in parts:
        return parts["bandwidth"] * 1e6
    return sum(parts.values()) * 1e6 if len(parts) == 2 else None


def _region_row(name: str, groups: list[_Group], builder: RunBuilder) -> dict[str, object]:
    """Groups take turns, so their times add up and each one's rates stand for the whole."""
    rates: dict[str, list[float]] = {}
    is_partial = False
    for group in groups:
        own, lacks_some = _operation_rates(group)
        is_partial |= lacks_some
        if bandwidth := _bandwidth(group):
            own[MEMORY] = bandwidth
        elif bandwidth == 0:
            message = (
                "A memory bandwidth of exactly 0 was taken as not measured: the socket's counters "
                "could not be read, or their thread did not enter the region."
            )
            builder.note(Level.WARNING, message)
        for key, rate in own.items():
            rates.setdefault(key, []).append(rate)
    if ANY_PRECISION in rates:
        rates = {key: own for key, own in rates.items() if key not in COUNTED_PRECISIONS}
    is_of_gpu = groups[0].is_of_gpu
    return {key: fmean(own) for key, own in rates.items()} | {
        "name": name,
        "device": Device.GPU if is_of_gpu else Device.CPU,
        "calls": min(round(sum(group.largest(_CALLS) for group in groups)), 2**62) or None,
        "seconds": sum(group.seconds for group in groups),
        "threads": None if is_of_gpu else max(group.threads for group in groups) or None,
        "is_partial": is_partial,
    }


def _region_rows(execution: _Execution, builder: RunBuilder) -> list[dict[str, object]]:
    regions: dict[str, list[_Group]] = {}
    for group in execution.groups.values():
        if not group.has_metrics:
            builder.incomplete("Regions without a table of metrics were left out.")
        elif group.seconds:
            regions.setdefault(group.region or WHOLE_PROGRAM, []).append(group)
    builder.incomplete("Rows that are cut off or damaged were left out.", execution.damaged_rows)
    set_elapsed(builder, sum(group.seconds for group in regions.get(WHOLE_PROGRAM, ())) * NS_PER_S)
    return [_region_row(name, groups, builder) for name, groups in regions.items()]


def _join_passes(executions: list[_Execution]) -> list[list[_Execution]]:
    """Executions that follow each other with different groups measure one run."""
    runs: list[list[_Execution]] = []
    for one in executions:
        names = {name for _, name in one.groups}
        if runs and not any(name in names for other in runs[-1] for _, name in other.groups):
            runs[-1].append(one)
        else:
            runs.append([one])
    return runs


def read_runs(source: Source) -> Iterator[tuple[str, RunBuilder]]:
    executions = _read_executions(source)
    if not any(group.has_metrics for one in executions for group in one.groups.values()):
        raise source.error(
            "holds no table of metrics: it is cut off, or likwid-perfctr was given single events. "
            "Record a group, as with -g MEM_DP"
        )
    runs = _join_passes(executions)
    for number, passes in enumerate(runs, 1):
        builder = RunBuilder(source.label)
        rows = [row for one in passes for row in _region_rows(one, builder)]
        names = SCHEMAS["throughputs"].names
        builder.set_rows("throughputs", [tuple(map(row.get, names)) for row in rows])
        for key, value in {"Producer": "likwid-perfctr", **passes[0].facts}.items():
            builder.fact(FactGroup.SESSION, key, value)
        groups = dict.fromkeys(name for one in passes for _, name in one.groups)
        builder.fact(FactGroup.LAUNCH, "Event groups", ", ".join(groups))
        yield f"run {number}" if len(runs) > 1 else "", builder

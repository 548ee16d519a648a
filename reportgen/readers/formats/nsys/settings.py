"""How the capture was started, and on what machine."""

import re
import shlex
from collections.abc import Iterator

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import FactGroup
from reportgen.model.secrets import is_harmless_variable
from reportgen.readers.formats.nsys.tables import ExportTables

_VARIABLE = re.compile(r"([A-Za-z_][\w%.()-]*)=(.*)", re.DOTALL)
_NEXT_VARIABLE = re.compile(r";(?=[A-Za-z_][\w%.]*=)")
_SYSTEM = {
    "Hostname": "Host",
    "CpuDescription": "CPU",
    "CpuCores": "CPU cores",
    "CpuArchitecture": "Architecture",
    "OsDescription": "Operating system",
    "SoftwareReleaseVersion": "OS kernel",
    "NvDriverVersion": "GPU driver",
}
_LAUNCH = {
    "PROCESS_0:WORKING_DIR": "Working directory",
    "START_TRIGGER": "Start of the capture",
    "START_DELAY_MS": "Delay before the capture (ms)",
    "LINUX_PERF_OPTIONS:SAMPLING_PERIOD": "Sampling period",
    "LINUX_PERF_OPTIONS:SAMPLES_PER_BACKTRACE": "Samples per call stack",
    "OS_RUNTIME_OPTIONS:DURATION_THRESHOLD_NS": "Shortest OS call recorded (ns)",
    "PROCESS_0:CUDA_GRAPH_TRACE_OPTIONS:MODE": "Graphs are traced by",
}
_SWITCH = re.compile(r"(?:.*:)?COLLECT_(\w+?)(?:_TRACE)?")


def _name_value_pairs(tables: ExportTables, *names: str) -> list[tuple[str, str]]:
    rows = (row for name in names for row in tables.rows(name, "name", "value"))
    return [(str(name), "" if value is None else str(value)) for name, value in rows]


class CaptureSettings:
    def __init__(self, tables: ExportTables) -> None:
        self._tables = tables
        self._capture = _name_value_pairs(tables, "META_DATA_CAPTURE")
        self._system = dict(_name_value_pairs(tables, "TARGET_INFO_SYSTEM_ENV"))
        self._export = dict(_name_value_pairs(tables, "META_DATA_EXPORT", "EXPORT_META_DATA"))
        self.host = self._system.get("Hostname", "")
        # Of the process that the profiler started.
        self.environment: dict[str, str] = {}
        for name, value in self._launch_variables():
            self.environment.setdefault(name, value)

    def _launch_variables(self) -> Iterator[tuple[str, str]]:
        entries = [value for name, value in self._capture if name.endswith("ENVIRONMENT_VARIABLE")]
        for match in filter(None, map(_VARIABLE.fullmatch, entries)):
            is_quoted = len(match[2]) > 1 and match[2][0] == match[2][-1] == '"'
            yield match[1], match[2][1:-1] if is_quoted else match[2]
        # This list has no quotes, so a piece of a value can look like a variable.
        values = "\0".join(entry for entry in entries if ";" in entry)
        for piece in _NEXT_VARIABLE.split(self._system.get("DeviceEnvironment", "")):
            if (found := _VARIABLE.fullmatch(piece)) and f";{found[1]}=" not in values:
                yield found[1], found[2]

    def _other_variables(self) -> Iterator[tuple[str, str]]:
        """Those of child processes, which are stored as the system gave them."""
        for block in self._tables.strings.values():
            if b"\0" in block:
                pieces = block.decode(errors="replace").strip("\0").split("\0")
                found = [match for piece in pieces if (match := _VARIABLE.fullmatch(piece))]
                if 2 * len(found) > len(pieces):
                    yield from ((match[1], match[2]) for match in found)

    def write_facts(self, builder: RunBuilder) -> None:
        version = self._export.get("EXPORT_PRODUCT_VERSION", "")
        builder.fact(FactGroup.SESSION, "Producer", f"{self._tables.product} {version}".strip())
        if schema := self._export.get("EXPORT_SCHEMA_VERSION"):
            builder.fact(FactGroup.SESSION, "Export schema", schema)
        for key, label in _SYSTEM.items():
            if (value := self._system.get(key, "")) not in ("", "0"):
                builder.fact(FactGroup.SESSION, label, value)
        if (number := self._system.get("CudaDriverVersion", "")[:6]).isdecimal() and int(number):
            major, minor = divmod(int(number), 1000)
            builder.fact(FactGroup.SESSION, "CUDA driver", f"{major}.{minor // 10}")
        self._write_launch(builder)
        self._write_environment(builder)

    def _write_launch(self, builder: RunBuilder) -> None:
        words = [v for k, v in self._capture if re.match(r"PROCESS_0:(COMMAND$|ARGUMENT_\d)", k)]
        if any(words):
            builder.fact(FactGroup.LAUNCH, "Command", shlex.join(words))
        capture = dict(self._capture)
        for key, label in _LAUNCH.items():
            if capture.get(key, "") not in ("", "0"):
                builder.fact(FactGroup.LAUNCH, label, capture[key])
        switches = (_SWITCH.fullmatch(key) for key, value in self._capture if value == "true")
        collected = [match[1].replace("_", " ") for match in switches if match]
        if ("CAPTURE_EVENT_TYPE", "OSRuntime") in self._capture:
            collected.append("OS RUNTIME")
        if collected:
            builder.fact(FactGroup.LAUNCH, "Collected", ", ".join(sorted(set(collected))))

    def _write_environment(self, builder: RunBuilder) -> None:
        """Masking looks for every value of a variable in the other texts, so it needs them all."""
        values: dict[str, dict[str, None]] = {}
        for name, value in (*self._launch_variables(), *self._other_variables()):
            values.setdefault(name, {})[value] = None
        for name, found in values.items():
            for number, value in enumerate(found, 1):
                if number == 1:
                    builder.fact(FactGroup.ENVIRONMENT, name, value)
                elif not is_harmless_variable(name):
                    builder.fact(FactGroup.ENVIRONMENT, f"{name} ({number})", value)

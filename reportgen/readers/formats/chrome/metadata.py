"""A trace's metadata: the keys outside its events."""

import json
import shlex
from dataclasses import dataclass
from typing import Any

from reportgen.model.builder import RunBuilder
from reportgen.model.numbers import as_whole_number
from reportgen.model.schema import FactGroup, Level
from reportgen.readers.common.json_document import as_dict, dicts_in
from reportgen.readers.formats.chrome.events import id_text
from reportgen.units import format_value

_NESTED = ("metadata", "otherData", "viztracer_metadata", "distributedInfo")
_ENVIRONMENT = ("env", "environ", "environment", "environment_variables")
_COMMAND = ("command_line", "cmdline", "command", "argv", "cmd")
_SETTINGS = (
    "record_shapes",
    "profile_memory",
    "with_stack",
    "with_flops",
    "with_modules",
    "backend",
    "world_size",
)
_HOST = ("host_name", "hostname", "host")
# Shown elsewhere, or of use to the producer's own viewer alone.
_NOT_FACTS = (
    "displayTimeUnit",
    "schemaVersion",
    "baseTimeNanoseconds",
    "beginningOfTime",
    "rank",
    "synthetic",
    "highres-ticks",
    "overflow",
)
_LOST_CHUNKS = ("chunks_discarded", "chunks_overwritten")
_MAX_FACT_LENGTH = 2000
# Microseconds since 1970 lie above this (September 2001); no machine has been up that long.
_EPOCH_NS = 10**18


@dataclass(frozen=True)
class TraceMetadata:
    keys: dict[str, Any]

    @property
    def flat(self) -> dict[str, Any]:
        """The top-level keys, and those of the objects that producers keep settings in."""
        flat = {key: value for key, value in self.keys.items() if key not in _NESTED}
        for name in _NESTED:
            if isinstance(nested := self.keys.get(name), dict):
                flat |= nested
        return flat

    @property
    def host(self) -> str | None:
        flat = self.flat
        return next((flat[key] for key in _HOST if isinstance(flat.get(key), str)), None)

    @property
    def overflowed(self) -> bool:
        """As VizTracer and Chromium state it."""
        flat = self.flat
        buffers = dicts_in(as_dict(flat.get("trace_processor_stats")).get("traced_buf"))
        lost = (buffer.get(key) for buffer in buffers for key in _LOST_CHUNKS)
        return flat.get("overflow") is True or any(map(as_whole_number, lost))

    def distributed(self, key: str) -> int | None:
        info = self.keys.get("distributedInfo")
        return as_whole_number(info.get(key), 0, 2**31) if isinstance(info, dict) else None

    def epoch_offset_ns(self, first_time_ns: int) -> int | None:
        if first_time_ns >= _EPOCH_NS:
            return 0
        flat = self.flat
        for key, scale in (
            ("baseTimeNanoseconds", 1),
            ("beginningOfTime", 1000),
            ("profile_start_ts", 10**6),
        ):
            if type(flat.get(key)) is int and _EPOCH_NS <= flat[key] * scale < 4 * _EPOCH_NS:
                return int(flat[key] * scale)
        return None

    def write_facts(self, builder: RunBuilder, devices: dict[str, int]) -> None:
        for key, value in self.flat.items():
            if key in _ENVIRONMENT and isinstance(value, dict):
                for name, setting in value.items():
                    builder.fact(FactGroup.ENVIRONMENT, name, setting)
            elif key in _COMMAND and isinstance(value, list | str):
                command = value if isinstance(value, str) else shlex.join(map(str, value))
                builder.fact(FactGroup.LAUNCH, "Command", command)
            elif key == "systemTraceEvents" and value:
                builder.note(Level.WARNING, f"The trace's kernel trace text (“{key}”) is not read.")
            elif isinstance(value, str | int | float) and _is_fact(key, value):
                group = FactGroup.LAUNCH if key in _SETTINGS else FactGroup.SESSION
                builder.fact(
                    group,
                    "Host" if key in _HOST else key,
                    value if isinstance(value, str) else json.dumps(value),
                )
        properties = self.keys.get("deviceProperties")
        for device in properties if isinstance(properties, list) else ():
            if (
                isinstance(device, dict)
                and (track := devices.get(id_text(device.get("id")))) is not None
            ):
                for key, value in _device_facts(device).items():
                    builder.fact(FactGroup.DEVICE, key, value, track)


def _is_fact(key: str, value: object) -> bool:
    unwanted = key in _NOT_FACTS or key.startswith("net-constant")
    return not unwanted and 0 < len(str(value)) <= _MAX_FACT_LENGTH


def _device_facts(device: dict[str, Any]) -> dict[str, Any]:
    facts = {"Model": device.get("name"), "Multiprocessors": device.get("numSms")}
    if memory := as_whole_number(device.get("totalGlobalMem")):
        facts["Memory"] = format_value(memory, "bytes")
    if "computeMajor" in device:
        facts["Compute capability"] = f"{device['computeMajor']}.{device.get('computeMinor', 0)}"
    return {key: value for key, value in facts.items() if value is not None}

"""The devices' attributes, and the metrics that were sampled on them."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from reportgen.model.schema import NONE, FactGroup
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import factorize_rows, map_distinct
from reportgen.readers.formats.nsys.tracks import pid_of
from reportgen.units import format_value

_ATTRIBUTES = (
    *("id", "cuDevice", "name", "smCount", "totalMemory", "computeMajor", "computeMinor"),
    *("memoryBandwidth", "clockRate", "l2CacheSize", "busLocation"),
)
_GPU_MASK = 0xFF
_UNIT = re.compile(r"\[([^][]*)\]$")


def _gpu_facts(gpu: dict[str, Any]) -> dict[str, Any]:
    facts = {"Model": gpu["name"], "Multiprocessors": gpu["smCount"]}
    number = {key: value for key, value in gpu.items() if isinstance(value, int) and value > 0}
    if "totalMemory" in number:
        facts["Memory"] = format_value(number["totalMemory"], "bytes")
    if "computeMajor" in number:
        facts["Compute capability"] = f"{number['computeMajor']}.{number.get('computeMinor', 0)}"
    if "memoryBandwidth" in number:
        facts["Memory bandwidth"] = format_value(number["memoryBandwidth"], "bytes") + "/s"
    if "l2CacheSize" in number:
        facts["L2 cache"] = format_value(number["l2CacheSize"], "bytes")
    if "clockRate" in number:
        facts["Clock"] = f"{number['clockRate'] / 1e6:.0f} MHz"
    return {key: value for key, value in (facts | {"Bus": gpu["busLocation"]}).items() if value}


class Hardware:
    """A process numbers the devices that it sees; the machine numbers them in another order."""

    def __init__(self, capture: Capture) -> None:
        self._capture, tables = capture, capture.tables
        rows = tables.rows("TARGET_INFO_GPU", *_ATTRIBUTES)
        self._gpus = {row[0]: dict(zip(_ATTRIBUTES, row, strict=True)) for row in rows}
        seen = tables.records("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId")
        self._seen_as = {(pid, number): gpu for pid, number, gpu in seen}

    def _gpu(self, process: int, number: int) -> object:
        same = (ident for ident, gpu in self._gpus.items() if gpu["cuDevice"] == number)
        return self._seen_as.get((pid_of(process), number), next(same, number))

    def write_facts(self) -> None:
        for place, track in self._capture.layout.devices.items():
            gpu = self._gpus.get(self._gpu(*place))
            for key, value in _gpu_facts(gpu).items() if gpu else ():
                self._capture.builder.fact(FactGroup.DEVICE, key, value, track)

    def _track(self, type_id: int) -> int:
        """That of the first process which uses the sampled device, or NONE."""
        devices = self._capture.layout.devices.items()
        found = (track for place, track in devices if self._gpu(*place) == type_id & _GPU_MASK)
        return next(found, NONE)

    def write_metrics(self) -> None:
        capture = self._capture
        rows = capture.tables.events("GPU_METRICS", "typeId", "metricId", "value", time="timestamp")
        listed = capture.tables.rows("TARGET_INFO_GPU_METRICS", "typeId", "metricId", "metricName")
        known = {(kind, metric): str(name) for kind, metric, name in listed if name}
        code, metrics = factorize_rows(rows["typeId"], rows["metricId"])
        names = [known.get(metric, f"Metric {metric[1]}") for metric in metrics]
        units = [match[1] if (match := _UNIT.search(name)) else None for name in names]
        units = ["%" if unit and "%" in unit else unit for unit in units]
        value = rows["value"].astype(float)
        # Clock rates are stored in hertz, whatever their name says, and in 32 bits with a sign.
        is_clock = np.array(["Clock Frequency" in name for name in names], bool)[code]
        value[is_clock & (value < 0)] += 2.0**32
        value[is_clock & (value > 1e6)] /= 1e6
        # A device that the program does not use has no track, so its name must tell it apart.
        names = [
            name if self._track(kind) != NONE else f"GPU {kind & _GPU_MASK}: {name}"
            for name, (kind, _) in zip(names, metrics, strict=True)
        ]
        stated = value > -(2.0**62)
        time, code = rows["timestamp"][stated], code[stated]
        capture.cover(time)
        capture.builder.set_table(
            "counters",
            track=map_distinct(self._track, rows["typeId"][stated]),
            time=time,
            name=pa.array(names, pa.string()).take(code),
            series=pa.repeat("", len(code)),
            value=value[stated],
            unit=pa.array(units, pa.string()).take(code),
            cumulative=np.zeros(len(code), bool),
        )

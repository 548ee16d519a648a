"""What all of rocprof's outputs hold, as columns. A number that was not recorded is NONE."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reportgen.model.schema import NONE

GRID = ("grid_x", "grid_y", "grid_z")
BLOCK = ("block_x", "block_y", "block_z")
_TIMED = ("process", "start", "end", "correlation")
_TEXTS = ("name", "domain", "operation")
# `agent`, `source` and `target` are keys of a process's agents. A grid counts work-items.
_COLUMNS = {
    "calls": (*_TIMED, "thread", "name", "domain", "operation"),
    "kernels": (*_TIMED, "name", "agent", "queue", "stream", *GRID, *BLOCK, "registers", "shared"),
    "copies": (*_TIMED, "name", "source", "target", "stream", "bytes"),
    "allocations": (*_TIMED, "thread", "operation", "agent", "bytes", "address"),
}


@dataclass(frozen=True)
class Agent:
    # Its number among the GPUs, or None for a CPU.
    gpu: int | None
    facts: Mapping[str, object] = field(default_factory=dict)


@dataclass
class Process:
    pid: int | None = None
    host: str = ""
    command: str = ""
    rank: int | None = None
    world_size: int | None = None
    agents: dict[int, Agent] = field(default_factory=dict)


class RocprofRecords:
    def __init__(self) -> None:
        self.processes = defaultdict[int, Process](Process)
        # Kinds of records that are not read, with their counts.
        self.unread = Counter[str]()
        self._parts: dict[str, list[pd.DataFrame]] = {kind: [] for kind in _COLUMNS}

    def add(self, kind: str, columns: Mapping[str, Any]) -> None:
        """Single values hold for all rows."""
        if len(columns["start"]):
            filled = {
                name: columns.get(name, "" if name in _TEXTS else NONE) for name in _COLUMNS[kind]
            }
            self._parts[kind].append(pd.DataFrame(filled))

    def has(self, kind: str) -> bool:
        return bool(self._parts[kind])

    def take(self, kind: str) -> pd.DataFrame:
        if parts := self._parts.pop(kind):
            return pd.concat(parts, ignore_index=True)
        types = {name: "str" if name in _TEXTS else "int64" for name in _COLUMNS[kind]}
        return pd.DataFrame(columns=list(types)).astype(types)


def parse_address(text: str) -> int:
    """From hexadecimal."""
    try:
        address = int(text, 16)
    except ValueError:
        return NONE
    return address if 0 <= address < 2**63 else NONE


def gpu_facts(model: object, architecture: object, units: object) -> dict[str, object]:
    facts = {"Model": model or architecture, "Architecture": architecture, "Compute units": units}
    return {key: value for key, value in facts.items() if value}

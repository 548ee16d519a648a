"""A rocpd database, read through the views that every version of it has."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.model.builder import Interner
from reportgen.model.columns import Array
from reportgen.model.schema import NONE
from reportgen.readers.common.launchers import rank_and_size
from reportgen.readers.formats.rocprof.records import (
    BLOCK,
    GRID,
    Agent,
    Process,
    RocprofRecords,
    gpu_facts,
)
from reportgen.readers.source import Source
from reportgen.readers.sqlite import Database, open_database, quote_identifier

_COMMON = {"start": "start", "end": "end", "correlation": "stack_id", "thread": "tid"}
_CALL_TEXTS = {"operation": "name", "domain": "category", "details": "extdata"}
# By view: the kind of its records, and the columns behind their numbers and texts.
_VIEWS: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    "regions": ("calls", {}, _CALL_TEXTS),
    "samples": ("calls", {"start": "timestamp", "end": "timestamp"}, _CALL_TEXTS),
    "kernels": (
        "kernels",
        {
            "agent": "agent_abs_index",
            "queue": "queue_id",
            "stream": "stream_id",
            "registers": "vgpr_count",
            "shared": "lds_size",
            **{key: key for key in GRID},
            **{key: f"workgroup_{key[-1]}" for key in BLOCK},
        },
        {"name": "name"},
    ),
    "memory_copies": (
        "copies",
        {
            "source": "src_agent_abs_index",
            "target": "dst_agent_abs_index",
            "stream": "stream_id",
            "bytes": "size",
        },
        {"name": "name"},
    ),
    "memory_allocations": (
        "allocations",
        {"agent": "agent_abs_index", "bytes": "size", "address": "address"},
        {"operation": "type", "level": "level"},
    ),
}
# Some versions of the views keep the name that a column has in its table.
_OTHER_NAMES = {"vgpr_count": "arch_vgpr_count"}


def _parse_json_object(text: object) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(text, str) and isinstance(value := json.loads(text), dict):
            return value
    return {}


def _set_rank(process: Process, environment: Mapping[str, Any]) -> None:
    """Nothing else of the environment is kept."""
    rank, size = rank_and_size(environment)
    if rank is not None and size is not None and rank < size > 1:
        process.rank, process.world_size = rank, size


def _read_processes(database: Database, recording: RocprofRecords, guids: Interner[str]) -> None:
    for guid, pid, host, command in database.rows(
        "processes", ("guid", "pid", "hostname", "command")
    ):
        process = recording.processes[guids[str(guid or "")]]
        process.pid = pid if isinstance(pid, int) else None
        process.host, process.command = str(host or ""), str(command or "")
    for guid, environment in database.rows("rocpd_info_process", ("guid", "environment")):
        _set_rank(recording.processes[guids[str(guid or "")]], _parse_json_object(environment))
    columns = ("guid", "absolute_index", "type", "type_index", "product_name", "name", "extdata")
    for guid, key, kind, index, model, name, more in database.rows("rocpd_info_agent", columns):
        facts = gpu_facts(model, name, _parse_json_object(more).get("cu_count"))
        is_gpu = kind == "GPU" and isinstance(index, int) and index >= 0
        agents = recording.processes[guids[str(guid or "")]].agents
        agents[key] = Agent(index, facts) if is_gpu else Agent(None)


def _batches(
    database: Database, view: str, numbers: dict[str, str], texts: dict[str, str]
) -> Iterator[list[tuple[Any, ...]]]:
    present = database.columns(view)
    numbers = {
        key: name if name in present else _OTHER_NAMES.get(name, name)
        for key, name in numbers.items()
    }
    chosen = [
        f"ifnull(CAST({quote_identifier(name)} AS {kind}), {missing})"
        if name in present
        else missing
        for names, kind, missing in ((numbers, "INTEGER", str(NONE)), (texts, "TEXT", "''"))
        for name in names.values()
    ]
    return database.batches(f"SELECT {', '.join(chosen)} FROM {quote_identifier(view)}", view, 256)


def _read_view(
    database: Database, view: str, numbers: dict[str, str], texts: dict[str, str]
) -> pd.DataFrame:
    """Texts are kept once each."""
    known, parts = Interner[str](), [np.empty((len(numbers) + len(texts), 0), np.int64)]
    for batch in _batches(database, view, numbers, texts):
        columns = list(zip(*batch, strict=True))
        codes = [list(map(known.__getitem__, one)) for one in columns[len(numbers) :]]
        parts.append(np.array([*columns[: len(numbers)], *codes], np.int64))
    rows = dict(zip(numbers | texts, np.concatenate(parts, axis=1), strict=True))
    words = pd.Index(list(known), dtype="str")
    return pd.DataFrame(rows | {key: pd.Categorical.from_codes(rows[key], words) for key in texts})


def _map_distinct(texts: "pd.Series[Any]", change: Callable[[str], object]) -> Array:
    code, distinct = pd.factorize(texts)
    return np.array([change(one) for one in distinct], object)[code]


def read_database(source: Source, recording: RocprofRecords) -> None:
    guids = Interner[str]()
    with open_database(source) as database:
        if not any(map(database.has, _VIEWS)):
            raise source.error("has none of the views of a rocpd database, such as `kernels`")
        _read_processes(database, recording, guids)
        for view, (kind, numbers, texts) in _VIEWS.items():
            if not database.has(view):
                continue
            rows = _read_view(database, view, _COMMON | numbers, texts | {"guid": "guid"})
            if kind == "calls":
                # A range's name is that of the call which opened it; its message is beside that.
                message = _map_distinct(
                    rows["details"], lambda one: str(_parse_json_object(one).get("message", ""))
                )
                rows["name"] = np.where(message == "", rows["operation"], message)
            if view == "samples":
                rows = rows[rows["domain"].astype("str").str.startswith("MARKER")]
            if kind == "allocations":
                recording.unread["scratch memory"] += int((rows["level"] == "SCRATCH").sum())
                rows = rows[rows["level"] != "SCRATCH"]
            process = _map_distinct(rows["guid"], guids.__getitem__).astype(np.int64)
            recording.add(kind, {key: rows[key] for key in rows.columns} | {"process": process})
        recording.unread["hardware counters"] += database.has_rows("rocpd_pmc_event")

"""profile.db: whose profile each one is, and its values."""

from dataclasses import dataclass

import numpy as np

from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array
from reportgen.model.schema import NONE, TrackKind
from reportgen.readers.hpctoolkit.binary import Database
from reportgen.readers.hpctoolkit.meta import Contexts
from reportgen.readers.summaries import plausible, process_track

_VALUE = np.dtype([("metric", "<u2"), ("value", "<f8")])
_INDEX = np.dtype([("context", "<u4"), ("start", "<u8")])
_IS_SUMMARY = 1
# A difference below this part of a value is what rounding left of nothing.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class ThreadProfile:
    # Its position in the file, by which a trace refers to it.
    number: int
    offset: int
    # Logical ids by kind, such as RANK and THREAD.
    identity: dict[str, int]


def thread_profiles(database: Database, kinds: list[str]) -> list[ThreadProfile]:
    start, count, stride = database.at(database.section(0), "QIB")
    profiles = []
    for number, offset in enumerate(database.records(start, count, stride)):
        identifiers, flags = database.at(offset + 32, "QI")
        if number and not flags & _IS_SUMMARY:
            (length,) = database.at(identifiers, "H")
            pairs = (
                database.at(at, "BxxxI") for at in database.records(identifiers + 8, length, 16)
            )
            identity = {kinds[kind]: value % 2**31 for kind, value in pairs}
            profiles.append(ThreadProfile(number, offset, identity))
    return sorted(profiles, key=_order)


def _order(profile: ThreadProfile) -> tuple[int, bool, int]:
    return profile.identity.get("RANK", 0), is_device(profile), profile.identity.get("THREAD", 0)


def is_device(profile: ThreadProfile) -> bool:
    return any(kind.startswith("GPU") for kind in profile.identity)


def thread_track(profile: ThreadProfile, builder: RunBuilder) -> int:
    identity = profile.identity
    host, rank = f"node {identity['NODE']}" if "NODE" in identity else "", identity.get("RANK")
    process = process_track(builder, host, rank or 0, rank)
    if not is_device(profile):
        return builder.track(TrackKind.THREAD, identity.get("THREAD", 0), parent=process)
    name = "GPU " + ", ".join(
        f"{kind[3:].lower()} {value}" for kind, value in identity.items() if kind.startswith("GPU")
    )
    return builder.track(TrackKind.THREAD, name, name, process)


def own_values(
    database: Database,
    profile: ThreadProfile,
    contexts: Contexts,
    scales: dict[int, float],
    builder: RunBuilder,
) -> dict[int, tuple[Array, Array]]:
    """By inclusive metric: rows of contexts, and their values without those of their children."""
    count, values_at, indexed, index_at = database.at(profile.offset, "QQIxxxxQ")
    values, index = (
        database.array(values_at, count, _VALUE),
        database.array(index_at, indexed, _INDEX),
    )
    lengths: Array = np.diff(index["start"].astype(np.int64), append=count)
    if (lengths < 0).any() or (lengths > count).any() or lengths.sum() != count:
        raise ValueError("its index does not fit its values")
    rows = np.repeat(contexts.rows_of(index["context"]), lengths)
    found = {}
    for metric in scales.keys() & set(np.unique(values["metric"]).tolist()):
        chosen = (values["metric"] == metric) & (rows != NONE)
        with np.errstate(all="ignore"):
            row, total = rows[chosen], plausible(builder, values["value"][chosen] * scales[metric])
        parent = contexts.parent[row]
        distinct, inverse = np.unique(np.append(row, parent), return_inverse=True)
        own = np.bincount(inverse, np.append(total, -total), len(distinct))
        whole = np.bincount(inverse[: len(row)], total, len(distinct))
        kept = (distinct != NONE) & (own > _ROUNDING * np.abs(whole))
        found[metric] = distinct[kept], own[kept]
    return found

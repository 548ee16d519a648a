"""The entries of a pstats file, checked for their shape."""

from typing import Any, NamedTuple, TypeGuard

from reportgen.model.builder import RunBuilder
from reportgen.readers.pstats.unmarshal import MarshalError, Unmarshaller
from reportgen.readers.source import Source

# File, line and name.
Key = tuple[str, int, str]

BUILT_IN_FILES = ("~", "")
_SAMPLED = ("__sampled__",)
# No count of calls or seconds comes near this; a damaged number easily does.
_MAX_VALUE = 1e15


class Entry(NamedTuple):
    """Times are seconds. A sampling profiler writes samples in the place of calls."""

    # Those that were not recursive, and all.
    primitive_calls: float
    calls: float
    own: float
    total: float
    # Calls and their total time by caller. Only cProfile records that time.
    callers: dict[Key, tuple[float, float | None]]


def _is_key(value: Any) -> TypeGuard[Key]:
    return (
        type(value) is tuple
        and tuple(map(type, value)) == (str, int, str)
        and abs(value[1]) < 2**31
    )


def _are_numbers(values: Any) -> bool:
    return all(type(value) in (int, float) and abs(value) < _MAX_VALUE for value in values)


def _read_callers(pairs: list[Any]) -> dict[Key, tuple[float, float | None]]:
    callers: dict[Key, tuple[float, float | None]] = {}
    for key, value in pairs:
        if not _is_key(key):
            continue
        if type(value) is tuple and len(value) == 4 and _are_numbers(value):
            callers[key] = (max(0, value[0]), max(0, value[3]))
        elif _are_numbers([value]):
            callers[key] = (max(0, value), None)
    return callers


def read_entries(source: Source, builder: RunBuilder) -> tuple[dict[Key, Entry], bool]:
    """The entries, and whether a sampling profiler wrote them."""
    entries, is_sampled = {}, False
    try:
        for key, value in Unmarshaller(source.chunks()).dict_items():
            shaped = type(value) is tuple and len(value) == 5 and type(value[4]) is list
            if key == _SAMPLED:
                is_sampled = True
            elif _is_key(key) and shaped and _are_numbers(value[:4]):
                entries[key] = Entry(
                    value[0], value[1], value[2], value[3], _read_callers(value[4])
                )
            else:
                builder.incomplete("Entries that are not function statistics were skipped.")
    except MarshalError as error:
        if not entries:
            raise source.error(f"not a usable pstats file: {error}") from error
        builder.incomplete(f"Only the first {len(entries)} functions could be read: {error}.")
    return entries, is_sampled

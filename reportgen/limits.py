"""How much an input may ask of the machine. Every limit lies far above real use."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace

from reportgen.errors import InputError, InputFileError, did_you_mean
from reportgen.units import BYTES_PER_UNIT, parse_size

# Small files pack unusually well, and do no harm when they are unpacked.
RATIO_EXEMPT_BYTES = 128 << 20
_BYTE_LIMITS = ("unpacked", "document", "line", "name")


class LimitError(InputFileError):
    """An input is past a limit."""


@dataclass(frozen=True)
class Limits:
    # Bytes that the compressed data of one file may unpack to.
    unpacked: int = 100 * 10**9
    # Unpacked bytes for each packed one.
    ratio: int = 500
    # Bytes of a file, or of a part of one, that must be in memory all at once.
    document: int = 8 * 10**9
    # Bytes of a line of text, or of one event.
    line: int = 64 * 10**6
    # Bytes of the name of a function, file, thread or the like.
    name: int = 10**6
    # Frames of a stack, or spans inside each other.
    depth: int = 100_000
    # Ranks, as a header claims them or as their numbers imply.
    count: int = 2 * 10**6

    def changed(self, changes: Mapping[str, int | str]) -> "Limits":
        """Returns a copy with the values of `--limit NAME=VALUE`."""
        known = asdict(self)
        for name in sorted(changes.keys() - known.keys()):
            choices = f"choose from {', '.join(known)}.{did_you_mean(name, known)}"
            raise InputError(f"--limit {name}: no such limit; {choices}")
        return replace(self, **{name: _parse_limit(name, value) for name, value in changes.items()})


def _parse_limit(name: str, value: int | str) -> int:
    if name in _BYTE_LIMITS:
        return parse_size(value, f"--limit {name}:")
    if not re.fullmatch(r"[1-9][0-9]{0,17}", text := str(value).strip().replace("_", "")):
        raise InputError(f"--limit {name}={value}: write a whole number above 0")
    return int(text)


_current = ContextVar("limits", default=Limits())  # noqa: B039 - it is frozen


def current_limits() -> Limits:
    """The limits in force. Another thread or process must set them with `use_limits`."""
    return _current.get()


@contextmanager
def use_limits(limits: Limits) -> Iterator[None]:
    token = _current.set(limits)
    try:
        yield
    finally:
        _current.reset(token)


def _format_limit(name: str, value: int) -> str:
    """Formats a limit as `--limit` takes it."""
    for unit in ("TB", "GB", "MB", "kB") if name in _BYTE_LIMITS else ():
        if value % BYTES_PER_UNIT[unit] == 0:
            return f"{value // BYTES_PER_UNIT[unit]}{unit}"
    return str(value)


def check(name: str, found: float, label: object, what: str) -> None:
    """Refuse the input `label` if `found` is past this limit. `what` takes the limit as {}."""
    if found > (limit := getattr(current_limits(), name)):
        amount = _format_limit(name, limit)
        amount += " bytes" if name in _BYTE_LIMITS and amount.isdigit() else ""
        raise LimitError(
            str(label),
            f"{what.replace('{}', amount)}, which is the limit `{name}`. If the file is "
            f"sound, raise it, as in --limit {name}={_format_limit(name, limit * 10)}",
        )


def check_unpacking(unpacked: int, packed: int, label: object) -> None:
    check("unpacked", unpacked, label, "unpacks to more than {}")
    if unpacked > RATIO_EXEMPT_BYTES:
        check("ratio", unpacked / max(packed, 1), label, "unpacks to more than {} times its size")


def check_document(size: int, label: object) -> None:
    check("document", size, label, "more than {} of it would be in memory at once")


def check_name(length: int, label: object) -> None:
    check("name", length, label, "holds a name of more than {}")


def check_depth(depth: int, label: object) -> None:
    check("depth", depth, label, "has a stack or nested spans deeper than {}")


def check_count(count: float, label: object, things: str) -> None:
    check("count", count, label, f"claims more than {{}} {things}")

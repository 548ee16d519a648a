"""The wire format of protocol buffers, for messages that are small enough to walk in Python."""

from collections.abc import Iterator

_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_SIGN = 1 << 63


class WireError(ValueError):
    pass


class CutOffError(WireError):
    def __init__(self) -> None:
        super().__init__("it ends inside a field")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value & (2 * _SIGN - 1), at + count + 1
    raise CutOffError if at + 10 > len(data) else WireError(f"an endless number at byte {at:,}")


def read_fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    """Each field's number, and its unsigned value or its bytes."""
    at, end = 0, len(data)
    while at < end:
        key, at = (data[at], at + 1) if data[at] < 0x80 else _varint(data, at)
        wire = key & 7
        if key < 8 or (wire not in (_VARINT, _SIZED) and wire not in _FIXED_BYTES):
            raise WireError(f"no field starts at byte {at - 1:,}")
        size, at = (_FIXED_BYTES[wire], at) if wire in _FIXED_BYTES else _varint(data, at)
        if wire == _VARINT:
            yield key >> 3, size
            continue
        if at + size > end:
            raise CutOffError
        content = data[at : at + size]
        yield key >> 3, content if wire == _SIZED else int.from_bytes(content, "little")
        at += size


def read_repeated(value: int | bytes) -> list[int]:
    """Those of one entry of a repeated field, packed or not."""
    if isinstance(value, int):
        return [value]
    found, number, shift = [], 0, 0
    for byte in value:
        if byte < 0x80:
            found.append((number | byte << shift) & (2 * _SIGN - 1))
            number = shift = 0
        elif (shift := shift + 7) > 63:
            raise WireError("an endless number")
        else:
            number |= (byte & 0x7F) << shift - 7
    if shift:
        raise CutOffError
    return found


def read_scalars(data: int | bytes) -> dict[int, int]:
    """The numbers of a message by field."""
    return {key: value for key, value in read_fields(as_message(data)) if isinstance(value, int)}


def as_message(value: int | bytes) -> bytes:
    if isinstance(value, int):
        raise WireError("a number stands where a message should")
    return value


def to_signed(value: int) -> int:
    return value - 2 * _SIGN if value >= _SIGN else value

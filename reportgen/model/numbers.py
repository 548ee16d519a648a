"""Numbers in an input's fields, which may hold anything."""

import re

_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}")


def as_whole_number(value: object, low: int = 0, high: int = 2**63) -> int | None:
    """A number in this range, also as `12.0` or `"12"`, which scripts that rewrite traces leave."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value):
        return as_whole_number(int(value), low, high)
    return value if type(value) is int and low <= value < high else None

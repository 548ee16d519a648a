"""Shares as people write them."""

import math
from contextlib import suppress
from decimal import Decimal


def parse_share(text: str) -> float:
    """A bare 5 could mean 5 % or 500 %, so only fractions go without the sign."""
    number = text.strip().removesuffix("%")
    in_percent = number != text.strip()
    with suppress(ValueError):
        if 0 <= (value := float(number)) < (math.inf if in_percent else 1):
            return value / 100 if in_percent else value
    raise ValueError(f"{text}: write a percentage such as 10%, or a fraction such as 0.1")


def share_as_text(share: float) -> str:
    """What `parse_share` reads back."""
    return f"{Decimal(str(share)).scaleb(2):f}%"

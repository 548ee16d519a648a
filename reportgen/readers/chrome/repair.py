"""Mending the JSON that producers are known to write wrongly."""

import json
import re
from typing import Any

EVENT_KEYS = "ph|name|cat|pid|tid|ts|dur|args|id|id2|s|bp|tts|tdur|cname"
_RAW_NAME = re.compile(rf'("name"\s*:\s*")(.*?)("\s*(?:,\s*"(?:{EVENT_KEYS})"\s*:|\}}))', re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"', re.DOTALL)
_WELL_ESCAPED = re.compile(r'(?:[^\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*')
_ARGS = re.compile(r',?\s*"args"\s*:\s*\{.*\}(?=\s*[,}])', re.DOTALL)
# A string, or commas with the brackets on either side of them.
_STRING_OR_COMMAS = re.compile(r'"(?:[^"\\]|\\.)*+"?|([\[{]\s*+)?,[\s,]*+(?=([\]}]|$)?)', re.DOTALL)
STRAY_COMMAS = "Stray commas were removed."

# Takes control characters in strings, and NaN and Infinity as null.
LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def parse_leniently(text: str) -> Any:
    """The value, or None if it is not JSON."""
    try:
        return LENIENT.decode(text)
    except (ValueError, RecursionError):
        return None


def escape_backslashes(text: str) -> str:
    """A string with one invalid escape was not escaped at all, as in a Windows path."""

    def mend(string: re.Match[str]) -> str:
        return string[0] if _WELL_ESCAPED.fullmatch(string[0]) else string[0].replace("\\", "\\\\")

    return _STRING.sub(mend, text)


def remove_stray_commas(text: str) -> str:
    """Without the commas that stand between no two values."""

    def mend(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        return match[1] or ("," if match[2] is None else "")

    return _STRING_OR_COMMAS.sub(mend, text)


def _escape_names(text: str) -> str:
    def mend(match: re.Match[str]) -> str:
        valid = parse_leniently(f'"{match[2]}"') is not None
        return match[0] if valid else match[1] + json.dumps(match[2])[1:-1] + match[3]

    return _RAW_NAME.sub(mend, text)


def repair_event(text: str) -> tuple[dict[str, Any], str] | None:
    """The event that a damaged object was meant to be, and what was wrong with it."""
    escaped = escape_backslashes(_escape_names(text))
    for candidate, message in (
        (remove_stray_commas(text), STRAY_COMMAS),
        (escaped, "Quotes or backslashes that the producer left unescaped were escaped."),
        (remove_stray_commas(escaped), STRAY_COMMAS),
        (_ARGS.sub("", escaped), "Events with unreadable arguments were kept without them."),
    ):
        if isinstance(event := parse_leniently(candidate), dict):
            return event, message
    return None

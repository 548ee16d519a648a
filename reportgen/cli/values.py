"""From the text of an option to its value."""

import re
from argparse import ArgumentTypeError
from pathlib import Path

from reportgen.shares import parse_share


def offset(text: str) -> tuple[str, int]:
    run, _, shift = text.rpartition("=")
    try:
        if run:
            return run, int(shift)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text}: write RUN=NS with whole nanoseconds, such as 2=-1500000")


def share(text: str) -> float:
    try:
        return parse_share(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text}: write a whole number, 0 or more")
    return int(text)


def positive_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        raise ArgumentTypeError(f"{text}: write a whole number above 0")
    return int(text)


def two_revisions(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2 or not all(names):
        raise ArgumentTypeError(f"{text}: name two revisions, as in v1,v2")
    return names


def keyed(text: str, form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise ArgumentTypeError(f"{text}: write {form}")
    return key.strip(), value


def finding(text: str) -> tuple[str, float | None]:
    id, value = keyed(text, "ID=PERCENT or ID=off, such as dominant_hotspot=60%")
    return id, None if value.strip().lower() == "off" else share(value)


def section_note(text: str) -> tuple[str, str]:
    return keyed(text, "SECTION=TEXT")


def section_note_file(text: str) -> tuple[str, Path]:
    section, name = keyed(text, "SECTION=FILE.md")
    return section, Path(name)


def limit(text: str) -> tuple[str, str]:
    return keyed(text, "NAME=VALUE")


def remapping(text: str) -> tuple[str, str]:
    return keyed(text, "OLD=NEW")

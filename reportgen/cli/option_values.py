"""Parsers of the options' values, for the command line and reportgen.toml alike."""

import re
import signal
from argparse import ArgumentTypeError
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from reportgen.units import parse_duration, parse_share

TOOLS = ("perf", "cprofile", "py-spy", "eztrace", "heaptrack", "memray", "nsys", "callgrind", "jfr")
_SIGNALS = ("SIGUSR1", "SIGUSR2", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_MAX_WAIT_S = 86_400


class InputName(str):
    """A file, folder or glob. In a configuration it is relative to that file's folder."""


def parse_offset(text: str) -> tuple[str, int]:
    run, _, shift = text.rpartition("=")
    try:
        if run:
            return run, int(shift)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text}: write RUN=NS with whole nanoseconds, such as 2=-1500000")


def parse_share_option(text: str) -> float:
    try:
        return parse_share(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def parse_whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text}: write a whole number, 0 or more")
    return int(text)


def parse_positive_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        raise ArgumentTypeError(f"{text}: write a whole number above 0")
    return int(text)


def parse_revisions(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2 or not all(names):
        raise ArgumentTypeError(f"{text}: name two revisions, as in v1,v2")
    return names


def parse_key_value(text: str, form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise ArgumentTypeError(f"{text}: write {form}")
    return key.strip(), value


def parse_finding_threshold(text: str) -> tuple[str, float | None]:
    id, value = parse_key_value(text, "ID=PERCENT or ID=off, such as dominant_hotspot=60%")
    return id, None if value.strip().lower() == "off" else parse_share_option(value)


def parse_section_note(text: str) -> tuple[str, str]:
    return parse_key_value(text, "SECTION=TEXT")


def parse_section_note_file(text: str) -> tuple[str, Path]:
    section, name = parse_key_value(text, "SECTION=FILE.md")
    return section, Path(name)


def parse_limit(text: str) -> tuple[str, str]:
    return parse_key_value(text, "NAME=VALUE")


def parse_ceiling(text: str) -> tuple[str, str]:
    return parse_key_value(text, "NAME=RATE, such as memory=200GB/s")


def parse_source_map(text: str) -> tuple[str, str]:
    return parse_key_value(text, "OLD=NEW")


def parse_owner(text: str) -> tuple[str, str]:
    # The name of an operator may hold an equals sign.
    pattern, _, owner = text.rpartition("=")
    if not pattern or owner not in ("own", "library", "runtime", "kernel"):
        raise ArgumentTypeError(f"{text}: write PATTERN=own, library, runtime or kernel")
    return pattern, owner


def parse_tool(text: str) -> str:
    if text.lower() not in TOOLS:
        raise ArgumentTypeError(f"{text}: choose from {', '.join(TOOLS)}")
    return text.lower()


def parse_time(text: str) -> float:
    with suppress(ValueError):
        if value := parse_duration(text, "s"):
            return value
    raise ArgumentTypeError(f"{text}: write a time above 0, such as 500ms, 30s or 2min")


def parse_counts(text: str) -> list[int]:
    return [parse_positive_number(part) for part in text.split(",")]


def parse_trigger(text: str) -> str:
    name = f"SIG{text.upper().removeprefix('SIG')}"
    if text != "key" and not (name in _SIGNALS and hasattr(signal, name)):
        raise ArgumentTypeError(f"{text}: write key, or one of {', '.join(_SIGNALS)}")
    return text if text == "key" else name


def parse_variable(text: str) -> tuple[str, str]:
    name, value = parse_key_value(text, "NAME=VALUE")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ArgumentTypeError(f"{name}: is no name for a variable")
    return name, value


def parse_ssh_target(text: str) -> tuple[str, str]:
    return parse_key_value(text, "NAME=HOST, as in cluster=me@login1:/scratch/me")


def parse_age(text: str) -> timedelta:
    try:
        return timedelta(seconds=parse_duration(text))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text}: write a time with a unit, such as 12h, 90d or 1y"
        ) from None


def parse_count_or_age(text: str) -> int | timedelta:
    try:
        return parse_whole_number(text) if text.isdecimal() else parse_age(text)
    except ArgumentTypeError:
        raise ArgumentTypeError(
            f"{text}: write a number of builds, or an age such as 90d"
        ) from None


def parse_wait(text: str) -> float:
    with suppress(ValueError):
        if (value := parse_duration(text, "s")) <= _MAX_WAIT_S:
            return value
    raise ArgumentTypeError(f"{text}: write a time up to a day, such as 30s or 2min")


def parse_timeout(text: str) -> float:
    if value := parse_wait(text):
        return value
    raise ArgumentTypeError(f"{text}: a time-out must be above 0")


def refuse_password(_: str) -> str:
    """Without this option, the error for an unknown one would print its value."""
    raise ArgumentTypeError("a password is never an option; set REPORTGEN_SMTP_PASSWORD")


def refuse_token(_: str) -> str:
    raise ArgumentTypeError("a token is never an option; set REPORTGEN_SMTP_TOKEN")

"""Which files an output may replace: never a recording or a configuration."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from reportgen.errors import InputError
from reportgen.files import is_stream

# These hold a profile's names and tables, so a reader might take one for its own format.
_OWN_OUTPUT = re.compile(
    rb'(?s)\{"schema":\d+,"generator":"reportgen |%PDF-'
    rb'|<!(?i:doctype) html>.{0,1000}<meta name="generator" content="reportgen '
    rb'|<\?xml[^>]*>\s*<testsuites name="reportgen"|Date: .*\nAuto-Submitted: auto-generated'
)
_HEAD_BYTES = 1 << 16
_MARKDOWN_START = b"### "
_SUMMARY_CSV, _SUMMARY_START = "summary.csv", b"run,format,"


def _read_head(path: Path) -> bytes:
    """Empty unless it is a regular file that can be read."""
    with suppress(OSError, ValueError):
        if path.is_file() and not is_stream(path):
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def check_replaceable(path: Path, output: str | None = None) -> None:
    """Raises InputError if the `output`, such as "bundle", would replace a protected file."""
    head = _read_head(path)
    if not head or _OWN_OUTPUT.match(head):
        return
    if output == "bundle" and _is_bundle(path, head):
        return
    if output == "markdown" and head.startswith(_MARKDOWN_START):
        return
    if what := _protected_file_kind(path):
        raise InputError(
            f"{path}: is {what}, which an output would replace; choose another output path, "
            "or remove the file first"
        )


def check_csv_replaceable(sheets: Mapping[Path, bytes]) -> None:
    """The same for the CSV files of --tables, some of which can be read as a table of timings."""
    for path, content in sheets.items():
        has_earlier_sheets = _read_head(path.with_name(_SUMMARY_CSV)).startswith(_SUMMARY_START)
        if not (has_earlier_sheets and _first_columns(_read_head(path)) == _first_columns(content)):
            check_replaceable(path)


def _first_columns(sheet: bytes) -> list[bytes]:
    return sheet.partition(b"\r\n")[0].split(b",")[:2]


def _is_bundle(path: Path, head: bytes) -> bool:
    from reportgen.readers.signatures import is_bundle
    from reportgen.readers.source import Source

    return head.startswith(b"PK") and is_bundle(Source(path, str(path)))


def _protected_file_kind(path: Path) -> str | None:
    from reportgen.readers.inputs import FIGURES_SUFFIX
    from reportgen.readers.registry import describe_content
    from reportgen.readers.source import Source

    real = Path(os.path.realpath(path))
    if ".toml" in (path.suffix.lower(), real.suffix.lower()):
        return "a configuration"
    if real.name.endswith(FIGURES_SUFFIX):
        return "a file of a run's figures"
    return describe_content(Source(real, str(path)))

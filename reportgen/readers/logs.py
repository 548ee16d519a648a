"""A program's output as text of a bounded size."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from reportgen.model.columns import table_of_rows
from reportgen.model.run import Run
from reportgen.model.schema import NONE
from reportgen.model.secrets.patterns import TERMINAL_CODE
from reportgen.readers.grouping import printable
from reportgen.readers.source import Source

# Of a longer log the start and the end are kept, since settings and failures stand there.
KEPT_BYTES = 1 << 18
_GAP = "[… {:,} bytes are left out …]"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_LOG = re.compile(r"(?i)(?:\.(?:log|out|err|[oe]\d+)|std(?:out|err)(?:\.txt)?)(?:\.gz|\.zst)?$")
_NAMED_LOG = re.compile(rf"{_LOG.pattern}|\.txt$")

LogRow = tuple[int, str, str, int]


def is_gap(line: str) -> bool:
    return line.startswith(_GAP[:3]) and line.endswith(_GAP.rpartition("}")[2])


def _render_terminal_text(data: bytes) -> str:
    """What a terminal would have left of it: a progress bar's last state, without colours."""
    text = TERMINAL_CODE.sub("", data.decode("utf-8", "replace"))
    if "\n" not in text:
        text = text.replace("\r", "\n")
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return _CONTROLS.sub("", "\n".join(lines))


def _join_head_and_tail(head: bytes, tail: bytes, size: int) -> str:
    """Only whole lines are kept, since half a secret would not be known as one."""
    head, tail = head[: head.rfind(b"\n") + 1], tail.partition(b"\n")[2]
    return (
        f"{_render_terminal_text(head)}{_GAP.format(size - len(head) - len(tail))}\n"
        f"{_render_terminal_text(tail)}"
    )


def log_row(track: int, name: str, data: bytes) -> LogRow:
    """A row of the model's `logs`."""
    if len(data) <= KEPT_BYTES:
        return track, name, _render_terminal_text(data), len(data)
    half = KEPT_BYTES // 2
    return track, name, _join_head_and_tail(data[:half], data[-half:], len(data)), len(data)


def read_log(track: int, name: str, source: Source) -> LogRow:
    """The same for a file of any size, compression and encoding."""
    head, tail, size, half = b"", b"", 0, KEPT_BYTES // 2
    for chunk in source.text_chunks():
        head += chunk[: KEPT_BYTES - len(head)]
        tail, size = (tail + chunk)[-half:], size + len(chunk)
    if size <= KEPT_BYTES:
        return log_row(track, name, head)
    return track, name, _join_head_and_tail(head[:half], tail, size), size


def is_log(source: Source, *, named: bool) -> bool:
    """Whether --merge takes a file of no known format as a log."""
    names = _NAMED_LOG if named else _LOG
    return bool(names.search(source.path.name)) and is_text(source)


def is_text(source: Source) -> bool:
    return b"\0" not in source.text_head


def with_logs(runs: Sequence[Run], paths: Sequence[Path]) -> list[Run]:
    """A log in one run's own folder is that run's. Any other is shown with the first."""
    runs = list(runs)
    for path in paths:
        source = Source(path, printable(str(path)))
        if not is_text(source):
            raise source.error("is no text, so --log cannot show it")
        folder = Path(os.path.abspath(path)).parent  # noqa: PTH100
        near = [n for n, run in enumerate(runs) if folder in {one.parent for one in run.paths}]
        position = near[0] if near else 0
        runs[position] = with_log(runs[position], source)
    return runs


def with_log(run: Run, source: Source) -> Run:
    row = table_of_rows("logs", [read_log(NONE, printable(source.path.name), source)])
    run = run.with_tables(logs=pa.concat_tables([run["logs"], row]))
    return replace(run, paths=(*run.paths, source.path.absolute()))

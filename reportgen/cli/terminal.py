"""Messages and progress bars."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from reportgen.progress import Progress, no_progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _replace_control_characters(text: str) -> str:
    """Names from a profile must not move the cursor or start a line of their own."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def print_line(line: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    try:
        print(_replace_control_characters(line), file=stream)
    except OSError:
        # A message that no one reads must cost neither the report nor its exit code.
        if stream is not sys.stderr:
            raise


@contextmanager
def progress_bar(*, quiet: bool = False) -> Iterator[Progress]:
    """A bar on standard error if that is a terminal. It is gone afterwards."""
    if quiet or not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:

        def show(step: str, done: float | None) -> None:
            step = _replace_control_characters(step)
            if not bar.tasks or bar.tasks[0].description != step:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(step, total=None if done is None else 1)
            bar.update(bar.task_ids[0], completed=done or 0)

        yield show

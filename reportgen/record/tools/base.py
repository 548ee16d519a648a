"""The base class of the profilers that `record` drives."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import Signals
from typing import ClassVar

from reportgen.errors import InputError
from reportgen.readers.formats.recording.manifest import RecordingManifest
from reportgen.record.job import STATUS_SCRIPT, CommandContext, Job
from reportgen.record.launchers import Words
from reportgen.record.node_load import signal_ranks
from reportgen.record.processes import ProcessTree

BEGAN_FILE, STATUS_FILE = "began", "status"
# Python's -m or -c, perhaps joined to switches before it and to its value.
_MODULE_OR_CODE_OPTION = re.compile(r"-([bBdEIOPqsSuvx]*)([mc])(.*)", re.DOTALL)


class Tool:
    name: ClassVar[str]
    # The line that installs it.
    install: ClassVar[str]
    # What --trace may name.
    traces: ClassVar[tuple[str, ...]]
    # Which of `rate`, `depth`, `unwind`, `events` and `starts_late` it can honour. One that cannot
    # pause but has timestamps starts late too: the report leaves out what came before.
    settings: ClassVar[tuple[str, ...]] = ()
    # Its own processes, by the first 15 characters of their names.
    processes: ClassVar[tuple[str, ...]] = ()
    # Patterns for the files that a report is built from.
    outputs: ClassVar[tuple[str, ...]]
    # Said when it left nothing.
    hint: ClassVar[str] = ""

    def __init__(self, notice: str = "") -> None:
        # What this recording will lack, and why.
        self.notice = notice

    @property
    def label(self) -> str:
        return self.name

    def for_job(self, job: Job) -> "Tool":
        """The tool as it can record this job."""
        return self

    def problem(self, job: Job) -> str | None:
        """Why it cannot record here, with the line that mends that."""
        if job.context.which(self.name):
            return None
        return f"{self.name} is not installed. To install it: {self.install}"

    def wrap_process(self, job: Job, program: Words) -> Words:
        """The command of one process, inside a launcher."""
        return program

    def wrap_command(self, job: Job, command: Words) -> Words:
        """The whole command, with its launcher."""
        return command

    def environment(self, job: Job) -> Mapping[str, str]:
        return {}

    def prepare(self, job: Job) -> None:
        """Before the launch."""

    def begin(self, job: Job, tree: ProcessTree) -> bool:
        """Start collecting late. False if it is not ready for that yet."""
        return True

    def end(self, job: Job, tree: ProcessTree) -> None:
        """Stop collecting, and ask the program to end."""
        self.send_signal(job, tree, Signals.SIGINT)

    def send_signal(self, job: Job, tree: ProcessTree, signal: Signals) -> None:
        """To the program, on whichever nodes it runs."""
        if not signal_ranks(job, signal, self.processes):
            job.context.machine.send(tree.program or [-tree.root], signal)

    def lifetime(self, job: Job) -> tuple[int, int] | None:
        """When the program began and ended, where its profile would not say, on the wall clock."""
        began, ended = (_note_times(job, name) for name in (BEGAN_FILE, STATUS_FILE))
        return (min(began), max(ended)) if began and ended else None

    def own_pids(self, job: Job) -> dict[int | None, list[int]]:
        """By rank or None: the processes in its profile that are there only for the recording."""
        return {}

    def finish(self, job: Job) -> Sequence[str]:
        """Afterwards, on the recording machine. Returns what went wrong."""
        return ()

    def refine(self, job: Job, data: Path, manifest: RecordingManifest) -> None:
        """Once its files are in this machine's folder `data`."""


def _note_times(job: Job, name: str) -> list[int]:
    """Of the whole command's note, or of each rank's."""
    output = job.context.run("sh", "-c", f'stat -c %.9Y "$0"/*{name}', job.scratch)[1]
    return [int("".join(parts)) for parts in re.findall(r"(?m)^(\d+)[.,](\d{9})$", output)]


def with_status_script(job: Job, command: Words, *, for_each_rank: bool = False) -> list[str]:
    stem = job.note("") if for_each_rank else f"{job.scratch}/"
    return ["sh", f"{job.scratch}/{STATUS_SCRIPT}", stem, *command]


def _skip_interpreter(words: Words) -> int:
    """The place of the script, of -m or of -c."""
    at = 1
    while (
        at < len(words)
        and words[at].startswith("-")
        and not _MODULE_OR_CODE_OPTION.fullmatch(words[at])
    ):
        at += 2 if words[at] in ("-W", "-X", "--check-hash-based-pycs") else 1
    return at


def python_script(context: CommandContext, program: Words) -> str | None:
    """The file that a Python command runs, if it names one."""
    words = context.python_command(program) or []
    at = _skip_interpreter(words)
    is_named = at < len(words) and not words[at].startswith("-") and "-" not in words[:at]
    return words[at] if is_named else None


def split_python_command(job: Job, program: Words, tool: str) -> tuple[Words, Words]:
    """The interpreter with its options, and what it runs."""
    if not (words := job.context.python_command(program)):
        raise InputError(f"--tool {tool} profiles Python programs, and {program[0]} is none")
    if (at := _skip_interpreter(words)) >= len(words):
        raise InputError(f"--tool {tool}: name the script or module that {words[0]} should run")
    if not (match := _MODULE_OR_CODE_OPTION.fullmatch(words[at])):
        return words[:at], words[at:]
    switches, option, value = match.groups()
    python = [*words[:at], f"-{switches}"] if switches else words[:at]
    return python, [f"-{option}", *([value] if value else []), *words[at + 1 :]]

"""Entries of a call stack that are no functions, but name a process, a thread or a state."""

import re
from typing import NamedTuple

from reportgen.model.runtimes import names
from reportgen.model.symbols import module_label

_PROCESSES = [re.compile(pattern, re.DOTALL) for pattern in names.PROCESS_FRAMES]
_THREADS = [re.compile(pattern, re.DOTALL) for pattern in names.THREAD_FRAMES]
_PYTHON = re.compile(r"(?i)python|pypy")
# After options without a value comes a module or a script. `-c` is followed by code.
_SCRIPT = re.compile(r"(?:-[bBdEiIOPqsSuv]+ )*(?:(-m [\w.]+)|(?!-)(\S+))(?: |$)")


class TrackName(NamedTuple):
    ident: str
    name: str


# A process and a thread, as far as they are known.
Owners = tuple[TrackName | None, TrackName | None]


def _program_name(command: str) -> str:
    """The program with its script or module. Further arguments may hold secrets."""
    program, _, arguments = command.strip().partition(" ")
    program = module_label(program)
    if _PYTHON.match(program) and (script := _SCRIPT.match(arguments)):
        return f"{program} {script[1] or module_label(script[2])}"
    return program


def parse_process(frame: str) -> TrackName | None:
    for pattern in _PROCESSES:
        if match := pattern.fullmatch(frame):
            return TrackName(match["id"], _program_name(match["command"]))
    return None


def parse_thread(frame: str) -> TrackName | None:
    for pattern in _THREADS:
        if match := pattern.fullmatch(frame):
            return TrackName(match["id"], match["name"] or "")
    return None


def is_group(frame: str) -> bool:
    """Whether this is a heading, given that it stands below a process."""
    return frame in names.GROUP_FRAMES


def is_marker(frame: str) -> bool:
    """Whether its time belongs to its caller."""
    return frame in names.MARKER_FRAMES


def is_pseudo_frame(frame: str) -> bool:
    return bool(is_marker(frame) or is_group(frame) or parse_process(frame) or parse_thread(frame))


def is_placeholder(name: str) -> bool:
    """Whether it stands for any code that the profiler could not name, and so is none to mend."""
    return name in names.PLACEHOLDERS


def is_idle_task(name: str) -> bool:
    return bool(re.fullmatch(names.IDLE_TASK, name))

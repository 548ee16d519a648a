"""From a timer's name and groups to a function."""

import re

from reportgen.model.builder import RunBuilder
from reportgen.model.operations import Op
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.summaries import own_code_op

SAMPLE = "[SAMPLE] "
_THROTTLED = "[THROTTLED]"
_POSITION = re.compile(r"\[\{([^{}]*)\} *\{(\d{1,9})?[^\[\]]*\]$")
_LANGUAGE = re.compile(r"(?<=\)) C$")
_MPI_GROUPS = {"MPI", "TAU_MESSAGE"}
# The barrier that TAU puts before a collective, to tell waiting from transfer.
_COLLECTIVE_SYNC = "MPI Collective Sync"


def split_name(timer: str) -> tuple[str, str, int | None]:
    """The function, its file and its line."""
    name, file, line = timer.removeprefix(SAMPLE).removesuffix(_THROTTLED).strip(), "", None
    if position := _POSITION.search(name):
        name, file, line = name[: position.start()], position[1], int(position[2] or 0) or None
    name = _LANGUAGE.sub("", name.strip())
    return demangle(name.removesuffix("()") or name), "" if file == "(unknown)" else file, line


def is_throttled(timer: str) -> bool:
    return timer.endswith(_THROTTLED)


def timer_function(builder: RunBuilder, timer: str, groups: str) -> int:
    name, file, line = split_name(timer)
    module = module_label(file)
    if timer.startswith(SAMPLE):
        return builder.function(name, module, file)
    members = {group.strip() for group in groups.split("|")}
    # Throttling takes a timer out of its group.
    if members & _MPI_GROUPS or (own_code_op(name) and not file and is_throttled(timer)):
        return builder.function(name, "MPI")
    op = own_code_op(name) if groups else None
    if name == _COLLECTIVE_SYNC:
        op = Op.MPI_SYNC
    elif "TAU_IO" in members:
        op = Op.IO
    return builder.function(name, module, file, line, op=op)


def timer_frame(builder: RunBuilder, timer: str, groups: str) -> int:
    _, file, line = split_name(timer)
    place = (file or None, line) if timer.startswith(SAMPLE) else (None, None)
    return builder.frame(timer_function(builder, timer, groups), *place)

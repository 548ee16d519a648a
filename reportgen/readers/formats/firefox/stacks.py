"""From a profile's stack, frame and function tables to the model's stacks."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.numbers import as_whole_number
from reportgen.model.operations import WAITING_OPS, Op, classify
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.readers.common.json_document import as_dict, as_list
from reportgen.readers.formats.firefox.symbols import AddressSpace, Symbols
from reportgen.readers.formats.firefox.tables import (
    Json,
    as_text,
    column_of,
    item_at,
    without_url_secrets,
)

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{1,16}")
_NATIVE = re.compile(r"(.+) \(in ([^()]+)\)(?: \+ \d+| \(.*:\d+\))?")
# The number in brackets is the source's row in a table of the process.
_SCRIPT = re.compile(r"(?:(.*?) \()?(\S+?):(\d{1,9})(?::\d{1,9})?(?(1)\))(?:\[\d+\])?")
_WHOLE_SCRIPT = re.compile(r"([\w+.-]+://\S+?)(?:\[\d+\])?")
_MAX_LOCATION_LENGTH = 2000
_ROOT = "(root)"
_IDLE_CATEGORY, _COLLECTOR_CATEGORY, _JAVA_CATEGORY = "Idle", "GC / CC", "Java"


class Place(NamedTuple):
    """What a row of a frame table says."""

    name: str
    library: Mapping[str, Any] = {}
    address: int | None = None
    file: str = ""
    is_script: bool = False
    first_line: int | None = None
    line: int | None = None
    is_inlined: bool = False


class Stack(NamedTuple):
    """A stack of the model, and what its innermost frames say of the thread."""

    id: int = NONE
    is_idle: bool = False
    is_wait: bool = False
    # The same stack without the bare addresses at its end.
    named: int = NONE


def strings_of(holder: Json) -> list[Any]:
    table = holder.get("stringArray") or holder.get("stringTable")
    return as_list(table) or as_list(as_dict(table).get("_array"))


def _as_line(value: object) -> int | None:
    return as_whole_number(value, 1, 2**31)


def gecko_places(thread: Json, space: AddressSpace) -> Callable[[int], Place | None]:
    strings, locations = strings_of(thread), column_of(thread.get("frameTable"), "location")
    lines = column_of(thread.get("frameTable"), "line")

    def place(frame: int) -> Place | None:
        if not isinstance(text := item_at(strings, item_at(locations, frame)), str):
            return None
        if _ADDRESS.fullmatch(text):
            return Place(text, *space.locate(int(text, 16)))
        if len(text) > _MAX_LOCATION_LENGTH:
            return Place(text)
        if native := _NATIVE.fullmatch(text):
            return Place(native[1], {"name": native[2]})
        line = _as_line(item_at(lines, frame))
        if (script := _SCRIPT.fullmatch(text)) and (script[1] is not None or "/" in text):
            name, file, first = script.groups()
            return Place(name or "", {}, None, file, True, _as_line(first), line)
        if script := _WHOLE_SCRIPT.fullmatch(text):
            return Place("", file=script[1], is_script=True, line=line)
        return Place(text)

    return place


def processed_places(
    holder: Json, strings: list[Any], libraries: list[Any], sources: object
) -> Callable[[int], Place | None]:
    """`holder` has the tables: a thread, or what all threads share."""
    frames = Memo[str, list[Any]](lambda name: column_of(holder.get("frameTable"), name))
    functions = Memo[str, list[Any]](lambda name: column_of(holder.get("funcTable"), name))
    resource_libraries = column_of(holder.get("resourceTable"), "lib")
    source_names = column_of(sources, "filename")

    def place(frame: int) -> Place | None:
        def of_frame(name: str) -> Any:
            return item_at(frames[name], frame)

        def of_function(name: str) -> Any:
            return item_at(functions[name], of_frame("func"))

        if not isinstance(name := item_at(strings, of_function("name")), str):
            return None
        library = of_frame("lib")
        if library is None:
            library = item_at(resource_libraries, of_function("resource"))
        file = of_function("fileName")
        if file is None:
            file = item_at(source_names, of_function("source"))
        return Place(
            name,
            as_dict(item_at(libraries, library)),
            as_whole_number(of_frame("address")),
            as_text(item_at(strings, file)),
            of_function("isJS") is True,
            _as_line(of_function("lineNumber")),
            _as_line(of_frame("line")),
            bool(of_frame("inlineDepth")),
        )

    return place


class FrameMaker:
    def __init__(self, builder: RunBuilder, symbols: Symbols, is_browser: bool) -> None:
        self._builder, self._symbols, self._is_browser = builder, symbols, is_browser
        self._functions = Memo(self._function)
        self.has_unresolved = False

    def frame(self, place: Place, category: str) -> tuple[int, bool]:
        """The model's frame, and whether its function is a known wait."""
        name, library, address = place.name, place.library, place.address
        file = without_url_secrets(place.file)
        file = unquote(file.removeprefix("file://")) if file.startswith("file://") else file
        path = as_text(library.get("path")) or as_text(library.get("name"))
        module = as_text(library.get("name")) or module_label(path)
        op, first = None, None
        if place.is_script:
            # A script's own `read` or `sleep` is not the system call.
            module, path, first, op = (
                module_label(file.rstrip("/")),
                file,
                place.first_line,
                Op.COMPUTE,
            )
            if name in ("", "<anonymous>") or name.startswith("(root scope)"):
                name = f"(anonymous {module}:{first})" if first else f"(anonymous {module})"
        elif _ADDRESS.fullmatch(name):
            address = int(name, 16) if address is None else address
            if not (name := self._symbols.name_at(library, address)):
                self.has_unresolved = True
                name = unknown_symbol(module, address)
                function = self._builder.function(name, module, path, unresolved=True)
                return self._builder.frame(function), False
        else:
            op = Op.MEMORY if category == _COLLECTOR_CATEGORY else None
            if self._is_browser and not (path or file) and category != _JAVA_CATEGORY:
                # A label names the browser's own work, which counts for the script that asked.
                path = "<built-in>"
        function, is_wait = self._functions[name, module, path, first, op]
        line = place.line if file else None
        return self._builder.frame(function, file or None, line, None, place.is_inlined), is_wait

    def _function(self, key: tuple[str, str, str, int | None, Op | None]) -> tuple[int, bool]:
        name, module, path, first, op = key
        name = without_url_secrets(demangle(name)) or "[unnamed]"
        op = op or classify(name, module, path)
        return self._builder.function(name, module, path, first, op=op), op in WAITING_OPS


class StackTable:
    """The model's stack for a row, made when it is first used."""

    def __init__(
        self,
        holder: Json,
        places: Callable[[int], Place | None],
        categories: list[str],
        maker: FrameMaker,
        builder: RunBuilder,
    ) -> None:
        self._places, self._categories = places, categories
        # Firefox puts scripts and labels among native frames that it never names. These would
        # split one path of scripts into many, so only those after the last name are kept.
        self._skips_addresses = "schema" in as_dict(holder.get("stackTable"))
        self._maker, self._builder = maker, builder
        table = holder.get("stackTable")
        self._frame_of = column_of(table, "frame")
        count = len(self._frame_of)
        if "prefixOffset" in as_dict(table):
            offsets = enumerate(column_of(table, "prefixOffset", count))
            self._prefix = [row - n if n and type(n) is int else None for row, n in offsets]
        else:
            self._prefix = column_of(table, "prefix", count)
        self._category_of = column_of(holder.get("frameTable"), "category")
        self._frames = Memo(self._frame)
        self._stacks: dict[int, Stack] = {}

    def stack_at(self, row: object) -> Stack | None:
        """None for a row that the table lacks."""
        if row is None:
            return self.placeholder("[no stack]")
        if not (type(row) is int and 0 <= row < len(self._prefix)):
            return None
        if (stack := self._stacks.get(row)) is None:
            stack = self._add_with_callers(row)
        return self.placeholder(_ROOT, stack.is_idle) if stack.id == NONE else stack

    def allocation_site(self, stack: Stack) -> int:
        """Firefox's stacks of allocations all end in the same unnamed code."""
        return stack.named if self._skips_addresses and stack.named != NONE else stack.id

    def placeholder(self, name: str, is_idle: bool = False, parent: int = NONE) -> Stack:
        builder = self._builder
        return Stack(builder.stack([builder.frame(builder.function(name))], parent), is_idle)

    def _add_with_callers(self, row: int) -> Stack:
        rows, stack = [row], Stack()
        while (prefix := self._prefix[rows[-1]]) is not None and prefix != NONE:
            # A caller comes first, which also rules out cycles.
            if not (type(prefix) is int and 0 <= prefix < rows[-1]):
                self._builder.repaired("Stacks whose caller the file lacks start without it.")
                break
            if prefix in self._stacks:
                stack = self._stacks[prefix]
                break
            rows.append(prefix)
        for row in reversed(rows):
            index = self._frame_of[row]
            frame, category, is_wait, is_named = self._frames[index if type(index) is int else NONE]
            # A frame without a category has its caller's.
            is_idle = category == _IDLE_CATEGORY if category else stack.is_idle
            above = stack.named if is_named and self._skips_addresses else stack.id
            id = stack.id if frame == NONE else self._builder.stack_below[above, frame]
            stack = self._stacks[row] = Stack(id, is_idle, is_wait, id if is_named else stack.named)
        return stack

    def _frame(self, index: int) -> tuple[int, str, bool, bool]:
        builder, place = self._builder, self._places(index)
        if place is None:
            builder.repaired("Frames that the file does not define are shown as unknown.")
            return builder.frame(builder.function("[unknown]", unresolved=True)), "", False, False
        if place.name == _ROOT:
            return NONE, "", False, False
        category = item_at(self._categories, item_at(self._category_of, index)) or ""
        frame, is_wait = self._maker.frame(place, category)
        return frame, category, is_wait, not _ADDRESS.fullmatch(place.name)

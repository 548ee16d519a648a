"""Call chains as stacks of the model."""

import re
from collections.abc import Callable

import numpy as np

from reportgen.model.builder import Memo
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE
from reportgen.model.symbols import demangle, module_label, unknown_symbol
from reportgen.model.trees import distinct_paths
from reportgen.readers.formats.nsys.capture import Capture
from reportgen.readers.formats.nsys.tables import find_rows, map_distinct, take_rows

_MARKERS = ("[Broken backtraces]", "[Max depth]")
_PROFILER = re.compile(r"libToolsInjection|libcupti")
_DEVICE_LIBRARY = re.compile(r"libcuda(?:rt)?[.-]")
_DEVICE_FUNCTION = re.compile(r"(?:cudaError(?:_t)? )?(?:cu(?:da)?[A-Z]|_*cudart|libcudart_static)")
_ADDRESS = re.compile(r"0x[0-9a-f]{1,16}")
_MAX_DEPTH = 1024
_SHOWN_CALLERS = 12


class CallChains:
    """One table of chains. Those of calls end at the caller, those of samples at the leaf."""

    def __init__(self, capture: Capture, table: str, *, sampled: bool = False) -> None:
        self._capture, self._sampled = capture, sampled
        self._labels: dict[int, str] = {}
        rows = capture.tables.integers(table, "id", "stackDepth", "symbol", "module")
        rows = take_rows(rows, np.lexsort((-rows["stackDepth"].clip(0), rows["id"])))
        frame = map_distinct(self._frame, rows["symbol"], rows["module"], rows["stackDepth"] == 0)
        kept = (frame != NONE) & (rows["stackDepth"] < _MAX_DEPTH)
        ident, frame, depth = rows["id"][kept], frame[kept], rows["stackDepth"][kept].clip(0)
        continues = np.append(False, ident[1:] == ident[:-1])[: len(ident)]
        continues[1:] &= depth[1:] < depth[:-1]
        self._paths = distinct_paths(np.where(continues, np.arange(len(ident)) - 1, NONE), frame)
        is_last = np.append(ident[1:] != ident[:-1], True)[: len(ident)]
        self._ids, self._leaves = ident[is_last], self._paths.of_item[is_last]

    def _frame(self, symbol: int, binary: int, is_leaf: bool) -> int:
        tables, builder = self._capture.tables, self._capture.builder
        name, path = tables.text(symbol), tables.text(binary)
        path = "" if path == "[Unknown]" else path
        module = module_label(path)
        if name in _MARKERS or (_PROFILER.match(module) and not (is_leaf and self._sampled)):
            return NONE
        if not self._sampled and (_DEVICE_LIBRARY.match(module) or _DEVICE_FUNCTION.match(name)):
            return NONE
        # Addresses differ from process to process, so a library's unnamed code is one function.
        address = int(name, 16) if _ADDRESS.fullmatch(name) else None
        unresolved = address is not None or not name
        name = unknown_symbol(module, None) if unresolved else demangle(name)
        frame = builder.frame(builder.function(name, module, path, unresolved=unresolved))
        self._labels[frame] = name
        return frame

    def _of_chains(self, ident: Array, compute: Callable[[list[int]], int]) -> Array:
        """A value for each chain from its frames, innermost first; NONE if there is no chain."""
        parent, label = self._paths.parent.tolist(), self._paths.label.tolist()

        def of_leaf(node: int) -> int:
            frames = []
            while node != NONE:
                frames.append(label[node])
                node = parent[node]
            return compute(frames) if frames else NONE

        return map_distinct(of_leaf, follow(find_rows(ident, self._ids), self._leaves))

    def stacks(self, ident: Array) -> Array:
        return self._of_chains(ident, lambda frames: self._capture.builder.stack(frames[::-1]))

    def as_arguments(self, ident: Array) -> Array:
        def describe(names: tuple[str, ...]) -> int:
            return self._capture.arguments({"Called from": " ← ".join(names)})

        rows = Memo(describe)

        def compute(frames: list[int]) -> int:
            return rows[
                tuple(dict.fromkeys(map(self._labels.__getitem__, frames)))[:_SHOWN_CALLERS]
            ]

        return self._of_chains(ident, compute)

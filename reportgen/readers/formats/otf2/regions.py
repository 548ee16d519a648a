"""OTF2's regions as the model's functions."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.operations import Op, classify, classify_kernel
from reportgen.readers.formats.otf2.definitions import Definitions
from reportgen.readers.formats.otf2.records import DEVICE_PARADIGMS, UNDEFINED, Paradigm, RegionRole

EZTRACE_THREAD = "Working"
OMPT_PARALLEL, OMPT_TASK = "OpenMP parallel", "OpenMP implicit task"
_OP_BY_ROLE = {
    RegionRole.FILE_IO.value: Op.IO,
    RegionRole.FILE_METADATA.value: Op.IO,
    RegionRole.ALLOCATE.value: Op.MEMORY,
    RegionRole.DEALLOCATE.value: Op.MEMORY,
    RegionRole.REALLOCATE.value: Op.MEMORY,
}


def map_ids(ids: Array, value_of: Callable[[int], int], dtype: type = np.int64) -> Array:
    """A function's value for each id, computed once for each distinct one."""
    if len(ids) and ids.min() >= 0 and ids.max() < len(ids):
        table: Array = np.zeros(ids.max() + 1, dtype)
        table[ids] = 1
        table[table != 0] = [value_of(ident) for ident in np.flatnonzero(table).tolist()]
        return table.take(ids)
    codes, distinct = pd.factorize(ids, size_hint=1024)
    result: Array = np.array([value_of(ident) for ident in distinct.tolist()], dtype).take(codes)
    return result


class RegionInfo(NamedTuple):
    name: str
    file: str = ""
    line: int | None = None
    role: int = UNDEFINED
    paradigm: int = UNDEFINED


class Regions:
    """Numbers the regions in use. EZTrace defines each once for every rank; those become one."""

    def __init__(self, definitions: Definitions, builder: RunBuilder) -> None:
        self._definitions, self._builder = definitions, builder
        self._numbers = Interner[RegionInfo]()
        self.codes: list[RegionInfo] = []
        self.is_eztrace = definitions.is_eztrace

    def number(self, ident: int) -> int:
        code = self._code(ident)
        if (number := self._numbers[code]) == len(self.codes):
            self.codes.append(code)
        return number

    def named(self, *names: str) -> Array:
        """True for each number with one of these names."""
        return np.array([code.name in names for code in self.codes], bool)

    def _code(self, ident: int) -> RegionInfo:
        region, text = self._definitions.regions.get(ident), self._definitions.text
        if region is None:
            self._builder.repaired("Events name regions that are not defined; they have numbers.")
            return RegionInfo(f"region {ident}")
        name = text(region.name) or f"region {ident}"
        if self.is_eztrace:
            return RegionInfo(name)
        file = "" if text(region.file).startswith("<unknown") else text(region.file)
        line = region.line if region.line > 0 else None
        return RegionInfo(name, file, line, region.role, region.paradigm)

    def function(self, number: int, *, resumed: bool = False, on_device: bool = False) -> int:
        code = self.codes[number]
        name, module, op = code.name, PurePosixPath(code.file).name, None
        if on_device:
            op = Op.TRANSFER if code.role == RegionRole.DATA_TRANSFER else classify_kernel(name)
        elif self.is_eztrace and name == EZTRACE_THREAD:
            name, op = "Working (untraced code)", Op.COMPUTE
        elif classify(name, module) == Op.COMPUTE and code.paradigm != Paradigm.MPI:
            is_device_call = code.paradigm in DEVICE_PARADIGMS
            op = Op.DEVICE_API if is_device_call else _OP_BY_ROLE.get(code.role)
        if resumed:
            name, op = f"{name} (resumed)", op or classify(name, module)
        # Score-P puts a library's name, such as MPI, in place of the file.
        path = code.file if code.line or "." in module else ""
        return self._builder.function(name, module, path, code.line, op=op)

    def frame(self, number: int, *, resumed: bool = False, on_device: bool = False) -> int:
        return self._builder.frame(self.function(number, resumed=resumed, on_device=on_device))

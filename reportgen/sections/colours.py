"""One palette for a whole report, so that a thing keeps its colour everywhere."""

import zlib
from collections.abc import Iterable
from functools import cache

from reportgen.analysis.core.time_parts import Part
from reportgen.model.builder import Interner
from reportgen.model.operations import Op, is_kernel_module

# Matthew Petroff's ten colours for readers with colour-vision deficiency (arXiv:2107.02270),
# with the two greys last.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
BLUE, AMBER, RED, PURPLE, CYAN, BROWN, ORANGE, OLIVE, SLATE, GREY = PALETTE
OTHER = "#c5cad3"


@cache
def mix(colour: str, other: str, share: float) -> str:
    """A colour moved towards another."""
    start, end = bytes.fromhex(colour[1:]), bytes.fromhex(other[1:])
    return "#" + bytes(round(a + (b - a) * share) for a, b in zip(start, end, strict=True)).hex()


def tint(colour: str, share: float) -> str:
    return mix(colour, "#ffffff", share)


OPERATION_COLOURS: dict[str, str] = {
    Op.COMPUTE: BLUE,
    Op.SYSTEM: ORANGE,
    Op.MEMORY: BROWN,
    Op.IO: OLIVE,
    Op.WAIT: GREY,
    Op.IDLE: OTHER,
    Op.LOCK: RED,
    Op.BARRIER: tint(RED, 0.45),
    Op.OPENMP: tint(BROWN, 0.45),
    Op.MPI_POINT_TO_POINT: AMBER,
    Op.MPI_COLLECTIVE: PURPLE,
    Op.MPI_SYNC: mix(RED, "#000000", 0.35),
    Op.MPI_ONE_SIDED: tint(AMBER, 0.5),
    Op.MPI_SINGLE_IO: tint(OLIVE, 0.45),
    Op.MPI_COLLECTIVE_IO: mix(OLIVE, "#000000", 0.35),
    Op.MPI_OTHER: tint(SLATE, 0.3),
    Op.GET: mix(AMBER, "#000000", 0.3),
    Op.PUT: tint(ORANGE, 0.45),
    Op.PGAS_BARRIER: mix(RED, PURPLE, 0.4),
    Op.COMMUNICATION: tint(PURPLE, 0.35),
    Op.DEVICE_API: CYAN,
    Op.DEVICE_WAIT: SLATE,
    Op.KERNEL: mix(CYAN, "#006060", 0.6),
    Op.COMMUNICATION_KERNEL: PURPLE,
    Op.TRANSFER: AMBER,
    Op.ANNOTATION: OTHER,
}
PART_COLOURS = {
    Part.OWN: BLUE,
    Part.LIBRARIES: tint(BLUE, 0.5),
    Part.SYSTEM: mix(BLUE, "#000000", 0.4),
    Part.CODE: BLUE,
    Part.GPU_COMPUTE: OPERATION_COLOURS[Op.KERNEL],
    Part.GPU_COMMUNICATION: PURPLE,
    Part.GPU_COPIES: AMBER,
    Part.IO: OLIVE,
    Part.GC: OPERATION_COLOURS[Op.MEMORY],
    Part.MPI: AMBER,
    Part.COMMUNICATION: OPERATION_COLOURS[Op.COMMUNICATION],
    Part.STARTUP: tint(BROWN, 0.3),
    Part.WAITING: SLATE,
    Part.IDLE_THREADS: OTHER,
    Part.IDLE_GPU: OTHER,
    Part.OFF_CPU: GREY,
    Part.KERNEL_OR_OFF_CPU: GREY,
    Part.NOT_RECORDED: GREY,
}
FRAME_COLOURS = {
    "cpu": tint(BLUE, 0.4),
    "queued": tint(BLUE, 0.8),
    "gpu": tint(OPERATION_COLOURS[Op.KERNEL], 0.25),
    "display": OTHER,
    "late": AMBER,
    "dropped": RED,
    "skipped": tint(RED, 0.7),
}
_FUNCTION_COLOURS = (
    *PALETTE,
    *(tint(c, 0.45) for c in PALETTE[:8]),
    *(mix(c, "#000000", 0.35) for c in PALETTE[:8]),
)
# Orange is the kernel's, as in other flame graphs.
_MODULE_COLOURS = (BLUE, AMBER, CYAN, PURPLE, OLIVE, RED, BROWN, GREY)


class Colours:
    """Hands out colours in the order of asking, so the most important things come first."""

    def __init__(self) -> None:
        self._functions: dict[str, str] = {}
        self._uses = dict.fromkeys(_FUNCTION_COLOURS, 0)
        self._modules = Interner[str]()

    def begin_run(self, costliest: Iterable[str]) -> None:
        """Offer the clearest colours again, except those that these functions already have."""
        taken = {self._functions.get(name) for name in costliest}
        self._uses = {colour: int(colour in taken) for colour in _FUNCTION_COLOURS}

    def function(self, name: str) -> str:
        if name not in self._functions:
            self._functions[name] = colour = min(self._uses, key=self._uses.__getitem__)
            self._uses[colour] += 1
        return self._functions[name]

    def module(self, module: str) -> str:
        """A light colour, for dark text to stand on."""
        if is_kernel_module(module):
            return tint(ORANGE, 0.5)
        number = self._modules[module]
        turn, position = divmod(number, len(_MODULE_COLOURS))
        return tint(_MODULE_COLOURS[position], (0.5, 0.7)[turn % 2])

    def box(self, name: str, module: str) -> str:
        """The module's colour, a shade apart by function so that neighbours differ."""
        return tint(self.module(module), zlib.crc32(name.encode()) % 5 * 0.06)

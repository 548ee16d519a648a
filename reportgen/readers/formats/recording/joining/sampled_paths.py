"""A sample's stack, cut where the trace takes over: at a traced call, and at a parallel region."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from reportgen.model.builder import Interner, RunBuilder
from reportgen.model.columns import Array, column, follow
from reportgen.model.mpi_names import mpi_function
from reportgen.model.openmp_constructs import Construct, construct_of
from reportgen.model.operations import OPENMP_OPS, WAITING_OPS, Op, is_kernel_module
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind

_TRACER = re.compile(r"libeztrace|libotf2|libopen-trace-format")
_SYSTEM = re.compile(r"lib(?:c|m|pthread|dl|stdc\+\+|gcc_s|gfortran)[.-]|ld-|\[vdso")
_MPI_LIBRARY = re.compile(r"libmpi|libopen-|mca_|libuc[mpst]\b|libfabric|libpsm")
# What lies above a program's or a thread's first function.
_START = re.compile(r"__libc_start_|start_thread$")
_OUTSIDE_THE_TRACE = ("mpi_init", "mpi_init_thread", "mpi_finalize")


class Place(IntEnum):
    """Where a thread is. Each traced call has a number of its own, from FIRST_CALL on."""

    # In the OpenMP runtime or the tracer, which lies on both sides of the trace's events.
    UNCLEAR = -1
    BEFORE_OR_AFTER = 0
    SERIAL = 1
    REGION = 2
    FIRST_CALL = 3


def call_name(name: str) -> str:
    """The same for each language's spelling of an MPI function."""
    return f"mpi_{standard}" if (standard := mpi_function(name)) else name


class _Function(NamedTuple):
    number: int
    name: str
    module: str
    op: Op
    is_unresolved: bool


@dataclass(frozen=True)
class _Walk:
    """What is known of a stack, on the way from its root."""

    place: int = Place.SERIAL
    # Inside a region this starts at its function. In a traced call it ends at the caller.
    path: int = NONE
    # The path without the OpenMP runtime's frames at its end.
    program_path: int = NONE
    program_function: str = ""
    # What started the region, and the function that the compiler made of it.
    forked_from: int = NONE
    region: int = NONE
    # Whether GCC's runtime called that function itself, and not through the tracer.
    is_missed: bool = False
    in_gnu_runtime: bool = False
    in_runtime: bool = False
    in_tracer: bool = False
    has_passed_tracer: bool = False
    # A stack that lacks its outer callers may lack a traced call among them.
    is_whole: bool = False
    in_mpi_library: bool = False


@dataclass(frozen=True)
class ProcessSamples:
    """Sorted by thread and time."""

    thread: Array
    time: Array
    place: Array
    path: Array
    forked_from: Array
    region: Array
    is_missed: Array
    main_thread: int
    # The others that ran under the tracer, as they were created.
    other_threads: list[int]
    # Thread, start and end of each stretch in which one had given up its CPU.
    blocked: tuple[Array, Array, Array]

    @property
    def traced_place(self) -> Array:
        """Where the trace would say that each sample is."""
        return np.where(self.is_missed, Place.SERIAL, self.place)


class SampledPaths:
    """The frames and paths of all ranks, each once."""

    def __init__(self, builder: RunBuilder, calls: Mapping[str, int]) -> None:
        self._builder, self._calls = builder, calls
        self._paths = Interner[tuple[int, int]]()
        self.parent: list[int] = []
        self.frame: list[int] = []
        # Whether a path is in I/O or a wait, where a thread may well block.
        self.may_block: list[bool] = []
        self._is_program: list[bool] = []
        # By the function that a compiler made of a region: its name, and that of its caller.
        self.function_names: dict[int, str] = {}
        self.forkers: dict[int, str] = {}
        self.offsets: dict[int, int] = {}

    def _below(self, parent: int, frame: int, op: Op, *, is_program: bool) -> int:
        if (path := self._paths[parent, frame]) == len(self.parent):
            self.parent.append(parent)
            self.frame.append(frame)
            blocks = op == Op.IO or op in WAITING_OPS or op in OPENMP_OPS
            self.may_block.append(blocks or (parent != NONE and self.may_block[parent]))
            self._is_program.append(is_program)
        return path

    def below_named(self, parent: int, name: str, op: Op) -> int:
        """A path that ends in something which is no function."""
        frame = self._builder.frame(self._builder.function(name, op=op))
        return self._below(parent, frame, op, is_program=False)

    def outermost_caller(self, path: int) -> int:
        """The first of the program's functions on a path, or NONE."""
        found = NONE
        while path != NONE:
            found, path = path if self._is_program[path] else found, self.parent[path]
        return found

    def common_caller(self, one: int, other: int) -> int:
        """That both are in `malloc` does not mean that what lies between them is."""
        # A path is numbered after its parent.
        while one != other:
            one, other = min(one, other), self.parent[max(one, other)]
        while one != NONE and not self._is_program[one]:
            one = self.parent[one]
        return one

    def _enter_region(self, walk: _Walk, function: _Function) -> _Walk:
        number = function.number
        if not function.is_unresolved:
            self.function_names[number] = function.name
        elif walk.program_function:
            # In a stripped binary, only the thread that forks a region can tell which it is.
            name = f"OpenMP Parallel in {walk.program_function}"
            self.function_names[number := self._builder.function(name)] = name
        else:
            number = NONE
        if walk.program_function:
            self.forkers[number] = walk.program_function
        return replace(
            walk,
            place=Place.REGION,
            path=NONE,
            forked_from=walk.program_path,
            region=number,
            is_missed=walk.in_gnu_runtime and not walk.in_tracer,
        )

    def _step(self, walk: _Walk, frame: int, function: _Function) -> _Walk:
        name, module = function.name, function.module
        if walk.place not in (Place.SERIAL, Place.REGION):
            return walk
        is_tracer, call = bool(_TRACER.match(module)), call_name(name)
        if call in _OUTSIDE_THE_TRACE:
            return replace(walk, place=Place.BEFORE_OR_AFTER)
        if call in self._calls and (is_tracer or call.startswith("mpi_")):
            return replace(walk, place=self._calls[call], in_runtime=False, in_tracer=False)
        if is_tracer:
            in_runtime = walk.in_runtime or module.startswith("libeztrace-openmp")
            return replace(walk, in_tracer=True, has_passed_tracer=True, in_runtime=in_runtime)
        is_system = bool(_SYSTEM.match(module)) or is_kernel_module(module)
        if is_system and _START.match(name):
            return _Walk(is_whole=True)
        if is_system and (walk.in_tracer or walk.path == NONE):
            return walk
        if _MPI_LIBRARY.match(module):
            walk = replace(walk, in_mpi_library=True)
        construct = construct_of(name, module)
        is_called_back = walk.in_runtime and construct is None and not is_system
        if walk.place == Place.SERIAL and (construct == Construct.OUTLINED or is_called_back):
            walk = self._enter_region(walk, function)
        in_runtime = construct not in (None, Construct.OUTLINED) or (is_system and walk.in_runtime)
        path = self._below(walk.path, frame, function.op, is_program=not (is_system or in_runtime))
        walk = replace(walk, path=path, in_runtime=in_runtime, in_tracer=False)
        if in_runtime:
            return replace(walk, in_gnu_runtime=module.startswith("libgomp"))
        named = walk.program_function if function.is_unresolved else name
        return replace(walk, program_path=path, program_function=named, in_gnu_runtime=False)

    def _add_function(self, row: Mapping[str, Any]) -> _Function:
        name, module, op, unresolved = row["name"], row["module"], Op(row["op"]), row["unresolved"]
        number = self._builder.function(name, module, row["path"], op=op, unresolved=unresolved)
        return _Function(number, name, module, op, unresolved)

    def _walk_stacks(self, run: Run) -> list[_Walk]:
        functions = [*map(self._add_function, run["functions"].to_pylist())]
        frames = run["frames"].to_pylist()
        places = ([one[key] for key in ("file", "line", "address", "inlined")] for one in frames)
        own = [
            self._builder.frame(functions[one["function"]].number, *place)
            for one, place in zip(frames, places, strict=True)
        ]
        self.offsets |= {own[site["frame"]]: site["offset"] for site in run["sites"].to_pylist()}
        walks: list[_Walk] = []
        for parent, frame in zip(*run["stacks"].to_pydict().values(), strict=True):
            above = _Walk() if parent == NONE else walks[parent]
            walks.append(self._step(above, own[frame], functions[frames[frame]["function"]]))
        return walks

    def _leaf(self, walk: _Walk) -> tuple[int, ...]:
        is_open = walk.place in (Place.SERIAL, Place.REGION)
        path = walk.path
        if is_open and walk.in_tracer:
            path = self.below_named(walk.program_path, "[tracing overhead]", Op.SYSTEM)
        is_lost = not walk.is_whole and (walk.in_mpi_library or not walk.program_function)
        is_unclear = walk.place == Place.SERIAL and (walk.in_runtime or walk.in_tracer or is_lost)
        place = Place.UNCLEAR if is_unclear else walk.place
        return place, path, walk.forked_from, walk.region, walk.is_missed, walk.has_passed_tracer

    def read_process(self, run: Run) -> ProcessSamples:
        """Of the process with the most samples. The others are wrappers and helpers."""
        track, time, stack = (column(run["samples"], key) for key in ("track", "time", "stack"))
        owner = run.ancestor(TrackKind.PROCESS)[track]
        process = int(np.bincount(owner).argmax())
        rows = np.flatnonzero(owner == process)
        rows = rows[np.lexsort((time[rows], track[rows]))]
        track, walks = track[rows], self._walk_stacks(run)
        stacks, which = np.unique(stack[rows], return_inverse=True)
        leaves = np.array([self._leaf(walks[one]) for one in stacks.tolist()], np.int64)
        place, path, forked_from, region, is_missed, is_traced = leaves[which].T
        idents = run["tracks"]["ident"].to_pylist()
        threads = np.unique(track).tolist()
        main = next((one for one in threads if idents[one] == idents[process]), NONE)
        others = _in_order_of_creation({*track[is_traced > 0].tolist()} - {main}, idents)
        return ProcessSamples(
            track,
            time[rows],
            place,
            path,
            forked_from,
            region,
            is_missed > 0,
            main,
            others,
            _blocked(run),
        )


def _in_order_of_creation(threads: Iterable[int], idents: list[str | None]) -> list[int]:
    return sorted(threads, key=lambda one: (len(idents[one] or ""), idents[one] or ""))


def _blocked(run: Run) -> tuple[Array, Array, Array]:
    """A thread that was preempted is still in the code of the samples around."""
    switches = run["switches"].sort_by([("track", "ascending"), ("time", "ascending")])
    track, time = column(switches, "track"), column(switches, "time")
    leaves = ~column(switches, "running") & ~column(switches, "preempted", True)
    rows = np.flatnonzero(leaves[:-1] & (track[:-1] == track[1:]))
    return track[rows], time[rows], follow(rows + 1, time)

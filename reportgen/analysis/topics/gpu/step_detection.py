"""Detect which repeated span is the program's step, from its name and its launches.

A wrong step gives a wrong time per step, which a budget then trusts. In doubt there is none.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.run_shards import RunShard, cached_per_shard, run_shards
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, device_work, work_classes
from reportgen.analysis.topics.gpu.numbered_names import name_families
from reportgen.model.applied_options import is_windowed
from reportgen.model.builder import Memo
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import Array, column, group_slices, take_rows
from reportgen.model.interning import cached_by_name
from reportgen.model.kernel_names import name_words
from reportgen.model.operations import Op
from reportgen.model.reduction import span_sums
from reportgen.model.reduction.reading import with_spans_of
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind

_STEP = re.compile(r"[a-z]*step|iter|iterate|iteration|(?:mini|micro)?batch")
_PASS_WORDS = {"forward", "fwd", "prefill"}
_LAYER_WORDS = {"layer", "layers"}
_MODULE_PART_WORDS = _LAYER_WORDS | {"block", "blocks", "cell", "attention"}
# Parts of a model, operators, phases of a step, and code that only passes calls on.
_PART_WORDS = _MODULE_PART_WORDS | {
    *("attn", "mlp", "ffn", "encoder", "decoder", "expert", "head", "stage", "shard"),
    *("gemm", "matmul", "mm", "bmm", "linear", "conv", "convolution", "norm", "batchnorm"),
    *("softmax", "op", "operator", "kernel", "launch"),
    *("backward", "bwd", "optimizer", "optimiser", "optim", "scaler", "scheduler"),
    *("wrapper", "wrapped", "helper", "hook"),
}
_MODULE = "nn.Module: "
_LIBRARY_RANGE = re.compile(r"(?:aten|autograd|torch|c10d?|thrust|cub)::|<|cu(?:blas|dnn|fft)")
_LIBRARY_FILE = re.compile(r"(?:^|[/\\])(?:torch|jax|jaxlib|triton|cupy|tensorflow)[/\\]")
_OPERATOR_MODULES = ("cpu_op", "Operator")

_MIN_STEPS = 3
# Of all launches, and of all kernel time, the share that must be launched inside the steps.
_MIN_SHARE, _MIN_SHARE_IF_NAMED = 0.8, 0.5
# The median step's kernel time, as a share of the mean.
_MIN_MEDIAN = 0.5
_MAX_CANDIDATES = 12
_OPTIMIZER_STEP = "Optimizer.step#"
# This share of the intervals between optimiser steps must launch about as much as the median one.
_MIN_ALIKE, _MAX_DIFFERENCE = 0.75, 0.1


@dataclass(frozen=True)
class RangeName:
    says_step: bool
    # It is a part of a step, however often it repeats.
    is_part: bool
    # It is a model's pass or layer, so that whatever runs inside it is a part.
    holds_parts: bool
    # One particular layer or module, which every step enters again.
    is_numbered_layer: bool


@cached_by_name
def read_range_name(name: str, module: str, path: str) -> RangeName:
    own = name.replace(path, "") if path else name
    words, is_module = set(name_words(own)), name.startswith(_MODULE)
    # `__iter__` and asyncio's `__step` are the language's.
    says_step = not is_module and "__" not in own and any(map(_STEP.fullmatch, words))
    in_library = bool(_LIBRARY_FILE.search(path))
    is_part = bool(
        words & (_MODULE_PART_WORDS if is_module else _PART_WORDS)
        or _LIBRARY_RANGE.match(name)
        or (in_library and "optim" in path)
        # Older PyTorch versions give the user's ranges the category of operators.
        or (not says_step and (in_library or module in _OPERATOR_MODULES))
    )
    is_layer = is_module or bool(words & _LAYER_WORDS)
    return RangeName(
        says_step=says_step and not is_part,
        is_part=is_part,
        holds_parts=is_layer or bool(words & _PASS_WORDS),
        is_numbered_layer=is_layer and not path and any(map(str.isdigit, name)),
    )


class HostRanges(NamedTuple):
    """Spans on the host, in the order of time."""

    start: Array
    end: Array
    function: Array

    def take(self, which: Array) -> "HostRanges":
        return HostRanges(*(values[which] for values in self))

    def around(self, times: Array) -> Array:
        """For each time, the position of the range that holds it, or NONE."""
        latest = np.searchsorted(self.start, times, "right") - 1
        return np.where(times < self.end[latest], latest, NONE)


def _ranges(run: Run, rows: Array) -> HostRanges:
    start, duration = (column(run["spans"], key)[rows] for key in ("start", "duration"))
    return HostRanges(start, start + duration, run.span_functions[rows])


def _outermost_spans_by_process(analysis: RunAnalysis, run: Run, chosen: Array) -> dict[int, Array]:
    """The outermost spans of these functions, on each process's thread that has most."""
    spans = run["spans"]
    rows = np.flatnonzero(chosen[run.span_functions])
    track, duration = column(spans, "track"), column(spans, "duration")
    is_whole = ~column(spans.select(["unfinished"]).take(rows), "unfinished", False).astype(bool)
    rows = rows[run.tracks_of(TrackKind.THREAD)[track[rows]] & is_whole & (duration[rows] > 0)]
    if run.extent and is_windowed(run):
        # A step that the window cuts would pass for a fast one.
        start, end, _ = _ranges(run, rows)
        rows = rows[(start > run.extent[0]) & (end < run.extent[1])]
    process_of, found = analysis.tracks["process"].to_numpy(), dict[int, Array]()
    for thread, part in group_slices(track[rows]):
        own = rows[part]
        # Rounded times make neighbours overlap a little, so only one that lies inside is left out.
        end = column(spans, "start")[own] + duration[own]
        own = own[np.append(True, end[1:] > np.maximum.accumulate(end)[:-1])]
        if len(own) > len(found.get(process_of[thread], ())):
            found[int(process_of[thread])] = own
    return found


@cached_per_shard
def launch_times(shard: RunShard) -> Array:
    """For each piece of work: when it was launched, or else when it began."""
    work = device_work(shard)
    return np.where(work.launch == NONE, work.start, work.called)


@cached_per_shard
def _entries_by_process(shard: RunShard) -> dict[int, Array]:
    process = shard.analysis.tracks["process"].to_numpy(np.int32)[device_work(shard).device]
    order = np.argsort(process, kind="stable")
    return {key: order[own] for key, own in group_slices(process[order])}


def _mostly_recur(function: Array, step: Array, count: int) -> bool:
    """Whether most of what a step holds is in most of the `count` steps."""
    pairs = np.unique(function.astype(np.int64) * count + step)
    steps = np.unique(pairs // count, return_counts=True)[1]
    return bool(2 * steps[2 * steps > count].sum() >= steps.sum())


# From a process's spans and its entries of the device work, if it has any: its steps, and the
# entries that they launch.
_StepTest = Callable[[RunShard, Array, Array | None], tuple[HostRanges, Array] | None]


def _starting_with(analysis: RunAnalysis, text: str) -> Array:
    found: Array = pc.starts_with(analysis.run["functions"]["name"], text).to_numpy()
    return found


class _StepSearch:
    def __init__(self, analysis: RunAnalysis) -> None:
        self._analysed = analysis
        about = [analysis.run["functions"][key].to_pylist() for key in ("name", "module", "path")]
        self._names = Memo[int, RangeName](lambda n: read_range_name(*(a[n] or "" for a in about)))
        # Copies at the start, such as a model's weights, may take longer than all steps.
        sums, self._counts = (
            span_sums(analysis.run, TrackKind.STREAM),
            work_classes(analysis) != WorkClass.MEMORY,
        )
        self._counts |= not self._counts[sums["function"]].any()
        self._launches = int(sums["count"].sum())
        self._cost = int(sums["total"][self._counts[sums["function"]]].sum())

    def _costs(self, shard: RunShard, entries: Array) -> Array:
        work = device_work(shard)
        costs: Array = work.duration[entries] * self._counts[work.function[entries]]
        return costs

    def repeated_range(self) -> tuple[str, dict[int, HostRanges]] | None:
        """The longest repeated span that is like a step, but first one with a telling name."""
        analysis = self._analysed
        stem, names = name_families(analysis).first, name_families(analysis).names
        is_own_code = analysis.run.functions_of(Op.COMPUTE, Op.ANNOTATION)
        sums = span_sums(analysis.run, TrackKind.THREAD)
        sums = take_rows(sums, is_own_code[sums["function"]])
        time, count = (
            np.bincount(stem[sums["function"]], sums[key], len(names)) for key in ("total", "count")
        )
        longest = np.argsort(-time, kind="stable")
        longest = longest[count[longest] >= _MIN_STEPS]
        whole = [n for n in longest.tolist() if not self._names[n].is_part]
        for is_named, share in ((True, _MIN_SHARE_IF_NAMED), (False, _MIN_SHARE)):
            candidates = [n for n in whole if self._names[n].says_step == is_named]
            test = partial(self._launching_ranges, is_named=is_named)
            for candidate in candidates[:_MAX_CANDIDATES]:
                if steps := self._steps_of(is_own_code & (stem == candidate), test, share):
                    return names[candidate], steps
        return None

    def optimizer_intervals(self) -> tuple[str, dict[int, HostRanges]] | None:
        """A training loop without a range of its own still ends each step with the optimiser's."""
        names = self._analysed.run["functions"]["name"]
        for name in names.filter(_starting_with(self._analysed, _OPTIMIZER_STEP)).unique():
            chosen = pc.equal(names, name).to_numpy()
            if steps := self._steps_of(chosen, _alike_intervals, _MIN_SHARE_IF_NAMED):
                return f"interval between calls of {name}", steps
        return None

    def _steps_of(self, chosen: Array, test: _StepTest, share: float) -> dict[int, HostRanges]:
        """The steps that a test finds in these functions, if they hold this share of the work."""
        steps, launches, cost = dict[int, HostRanges](), 0, 0
        for shard in run_shards(self._analysed):
            for process, rows in _outermost_spans_by_process(
                self._analysed, shard.run, chosen
            ).items():
                if found := test(shard, rows, _entries_by_process(shard).get(process)):
                    steps[process], held = found
                    launches, cost = (
                        launches + len(held),
                        cost + int(self._costs(shard, held).sum()),
                    )
        return steps if launches / self._launches >= share and cost >= share * self._cost else {}

    def _launching_ranges(
        self, shard: RunShard, rows: Array, work: Array | None, *, is_named: bool
    ) -> tuple[HostRanges, Array] | None:
        """The ranges that launch work, if they are like steps."""
        run = shard.run
        if work is None:
            return _ranges(run, rows), rows[:0]
        around = _ranges(run, rows).around(launch_times(shard)[work])
        launching, step = np.unique(around[around != NONE], return_inverse=True)
        rows, work = rows[launching], work[around != NONE]
        if len(rows) < _MIN_STEPS:
            return None
        # A first step may try many kernels out.
        cost = np.bincount(step, self._costs(shard, work))[1 if is_named else 0 :]
        if np.median(cost) < _MIN_MEDIAN * cost.mean() or self._are_parts(
            run, rows, is_named=is_named
        ):
            return None
        are_steps = is_named or (
            _mostly_recur(device_work(shard).function[work], step, len(rows))
            and self._layers_recur(run, rows)
        )
        return (_ranges(run, rows), work) if are_steps else None

    def _are_parts(self, run: Run, rows: Array, *, is_named: bool) -> bool:
        """Whether most lie in a model's pass or layer, or in a range more like a step by name."""
        parent, above = column(run["spans"], "parent"), rows
        outermost = 0
        while len(above := parent[above]):
            outermost += int((above == NONE).sum())
            above = above[above != NONE]
            functions, which = np.unique(run.span_functions[above], return_inverse=True)
            names = [self._names[function] for function in functions.tolist()]
            encloses = [name.holds_parts or (name.says_step and not is_named) for name in names]
            above = above[~np.array(encloses, bool)[which]]
        return 2 * outermost < len(rows)

    def _layers_recur(self, run: Run, rows: Array) -> bool:
        """Steps enter the same layers again, whereas a helper gets another one with each call."""
        track = column(run["spans"], "track")
        spans = np.flatnonzero(track == track[rows[0]])
        functions, which = np.unique(run.span_functions[spans], return_inverse=True)
        is_layer = np.array([self._names[n].is_numbered_layer for n in functions.tolist()], bool)
        spans = spans[is_layer[which]]
        step = _ranges(run, rows).around(column(run["spans"], "start")[spans])
        return _mostly_recur(run.span_functions[spans][step != NONE], step[step != NONE], len(rows))


def _alike_intervals(
    shard: RunShard, rows: Array, work: Array | None
) -> tuple[HostRanges, Array] | None:
    """The intervals between the ends of these spans, if most launch about as much."""
    if len(rows) < _MIN_STEPS or work is None:
        return None
    _, end, function = _ranges(shard.run, rows)
    intervals = HostRanges(end[:-1], end[1:], function[1:])
    step = intervals.around(launch_times(shard)[work])
    # Two optimisers of one class cut each step into unlike parts.
    launches = np.bincount(step + 1, minlength=len(rows))[1:]
    are_alike = np.isclose(launches, np.median(launches), _MAX_DIFFERENCE).mean() >= _MIN_ALIKE
    return (intervals, work[step != NONE]) if are_alike else None


def find_steps(analysis: RunAnalysis) -> tuple[str, dict[int, HostRanges]] | None:
    """The step's name, and by process its ranges."""
    is_step = _starting_with(analysis, PYTORCH_STEP)
    if is_step.any():
        run = with_spans_of(analysis.run, is_step)
        spans = _outermost_spans_by_process(analysis, run, is_step)
        steps = {process: _ranges(run, rows) for process, rows in spans.items()}
        return (PYTORCH_STEP.rstrip("#"), steps) if steps else None
    if not analysis.devices:
        return None
    search = _StepSearch(analysis)
    return search.repeated_range() or search.optimizer_intervals()

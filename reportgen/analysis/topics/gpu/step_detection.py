"""Detect which repeated span is the program's step, from its name and its launches.

A wrong step gives a wrong time per step, which a budget then trusts. In doubt there is none.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics.gpu.kernels.device_work import WorkClass, device_work
from reportgen.analysis.topics.gpu.numbered_names import name_families
from reportgen.model.applied_options import is_windowed
from reportgen.model.builder import Memo
from reportgen.model.ccl import PYTORCH_STEP
from reportgen.model.columns import Array, column, group_slices
from reportgen.model.kernel_names import name_words
from reportgen.model.operations import Op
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


def _ranges(analysis: RunAnalysis, rows: Array) -> HostRanges:
    start, duration = (column(analysis.run["spans"], key)[rows] for key in ("start", "duration"))
    return HostRanges(start, start + duration, analysis.run.span_functions[rows])


def _outermost_spans_by_process(analysis: RunAnalysis, chosen: Array) -> dict[int, Array]:
    """The outermost spans of these functions, on each process's thread that has most."""
    run, spans = analysis.run, analysis.run["spans"]
    rows = np.flatnonzero(chosen[run.span_functions])
    track, duration = column(spans, "track"), column(spans, "duration")
    is_whole = ~column(spans.select(["unfinished"]).take(rows), "unfinished", False).astype(bool)
    rows = rows[run.tracks_of(TrackKind.THREAD)[track[rows]] & is_whole & (duration[rows] > 0)]
    if run.extent and is_windowed(run):
        # A step that the window cuts would pass for a fast one.
        start, end, _ = _ranges(analysis, rows)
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


def launch_times(analysis: RunAnalysis) -> tuple[Array, Array]:
    """For each piece of work: its process, and when it was launched or else when it began."""
    work = device_work(analysis)
    called = column(analysis.run["spans"], "start")[work.launch]
    process = analysis.tracks["process"].to_numpy(np.int32)[work.device]
    return process, np.where(work.launch == NONE, work.start, called)


def _mostly_recur(function: Array, step: Array, count: int) -> bool:
    """Whether most of what a step holds is in most of the `count` steps."""
    pairs = np.unique(function.astype(np.int64) * count + step)
    steps = np.unique(pairs // count, return_counts=True)[1]
    return bool(2 * steps[2 * steps > count].sum() >= steps.sum())


class _StepSearch:
    def __init__(self, analysis: RunAnalysis) -> None:
        self._analysed, self._work = analysis, device_work(analysis)
        about = [analysis.functions[key].to_numpy() for key in ("name", "module", "path")]
        self._names = Memo[int, RangeName](lambda n: read_range_name(*(a[n] or "" for a in about)))
        process, self._when = launch_times(analysis)
        order = np.argsort(process, kind="stable")
        self._work_of = {key: order[own] for key, own in group_slices(process[order])}
        # Copies at the start, such as a model's weights, may take longer than all steps.
        is_kernel = self._work.kind != WorkClass.MEMORY
        self._cost = self._work.duration * (is_kernel if is_kernel.any() else 1)

    def repeated_range(self) -> tuple[str, dict[int, Array]] | None:
        """The longest repeated span that is like a step, but first one with a telling name."""
        analysis, run = self._analysed, self._analysed.run
        stem, names = name_families(analysis).first, name_families(analysis).names
        is_own_code = analysis.functions["op"].isin([Op.COMPUTE, Op.ANNOTATION]).to_numpy()
        rows = np.flatnonzero(is_own_code[run.span_functions] & run.spans_on(TrackKind.THREAD))
        of_span = stem[run.span_functions[rows]]
        time = np.bincount(of_span, column(run["spans"], "duration")[rows], len(names))
        longest = np.argsort(-time, kind="stable")
        longest = longest[np.bincount(of_span, minlength=len(names))[longest] >= _MIN_STEPS]
        whole = [n for n in longest.tolist() if not self._names[n].is_part]
        for is_named in (True, False):
            candidates = [n for n in whole if self._names[n].says_step == is_named]
            for candidate in candidates[:_MAX_CANDIDATES]:
                ranges = _outermost_spans_by_process(analysis, is_own_code & (stem == candidate))
                if steps := self._steps_among(ranges, is_named=is_named):
                    return names[candidate], steps
        return None

    def _steps_among(self, ranges: dict[int, Array], *, is_named: bool) -> dict[int, Array]:
        """The ranges that launch work, if they are like steps and hold most of the work."""
        steps, held = dict[int, Array](), np.zeros(len(self._work), bool)
        for process, rows in ranges.items():
            if (work := self._work_of.get(process)) is None:
                steps[process] = rows
                continue
            around = _ranges(self._analysed, rows).around(self._when[work])
            launching, step = np.unique(around[around != NONE], return_inverse=True)
            rows, work = rows[launching], work[around != NONE]
            if len(rows) >= _MIN_STEPS and self._are_steps(rows, work, step, is_named=is_named):
                steps[process], held[work] = rows, True
        return steps if self._is_most(held, _MIN_SHARE_IF_NAMED if is_named else _MIN_SHARE) else {}

    def _is_most(self, held: Array, share: float) -> bool:
        return bool(held.mean() >= share and self._cost[held].sum() >= share * self._cost.sum())

    def optimizer_intervals(self) -> tuple[str, dict[int, HostRanges]] | None:
        """A training loop without a range of its own still ends each step with the optimiser's."""
        analysis, names = self._analysed, self._analysed.functions["name"]
        for name in names[names.str.startswith(_OPTIMIZER_STEP)].unique():
            steps, held = dict[int, HostRanges](), np.zeros(len(self._work), bool)
            for process, rows in _outermost_spans_by_process(
                analysis, (names == name).to_numpy(bool)
            ).items():
                if len(rows) < _MIN_STEPS or (work := self._work_of.get(process)) is None:
                    continue
                _, end, function = _ranges(analysis, rows)
                intervals = HostRanges(end[:-1], end[1:], function[1:])
                step = intervals.around(self._when[work])
                # Two optimisers of one class cut each step into unlike parts.
                launches = np.bincount(step + 1, minlength=len(rows))[1:]
                if np.isclose(launches, np.median(launches), _MAX_DIFFERENCE).mean() >= _MIN_ALIKE:
                    steps[process], held[work[step != NONE]] = intervals, True
            if self._is_most(held, _MIN_SHARE_IF_NAMED):
                return f"interval between calls of {name}", steps
        return None

    def _are_steps(self, rows: Array, work: Array, step: Array, *, is_named: bool) -> bool:
        """`step` tells which of the rows launched each piece of this work."""
        # A first step may try many kernels out.
        cost = np.bincount(step, self._cost[work])[1 if is_named else 0 :]
        if np.median(cost) < _MIN_MEDIAN * cost.mean() or self._are_parts(rows, is_named=is_named):
            return False
        return is_named or (
            _mostly_recur(self._work.function[work], step, len(rows)) and self._layers_recur(rows)
        )

    def _are_parts(self, rows: Array, *, is_named: bool) -> bool:
        """Whether most lie in a model's pass or layer, or in a range more like a step by name."""
        run = self._analysed.run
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

    def _layers_recur(self, rows: Array) -> bool:
        """Steps enter the same layers again, whereas a helper gets another one with each call."""
        run = self._analysed.run
        track = column(run["spans"], "track")
        spans = np.flatnonzero(track == track[rows[0]])
        functions, which = np.unique(run.span_functions[spans], return_inverse=True)
        is_layer = np.array([self._names[n].is_numbered_layer for n in functions.tolist()], bool)
        spans = spans[is_layer[which]]
        step = _ranges(self._analysed, rows).around(column(run["spans"], "start")[spans])
        return _mostly_recur(run.span_functions[spans][step != NONE], step[step != NONE], len(rows))


def find_steps(analysis: RunAnalysis) -> tuple[str, dict[int, HostRanges]] | None:
    """The step's name, and by process its ranges."""
    is_step = analysis.functions["name"].str.startswith(PYTORCH_STEP).to_numpy(bool)
    if is_step.any():
        name, spans = PYTORCH_STEP.rstrip("#"), _outermost_spans_by_process(analysis, is_step)
    elif not len(device_work(analysis)):
        return None
    elif found := (search := _StepSearch(analysis)).repeated_range():
        name, spans = found
    else:
        return search.optimizer_intervals()
    steps = {process: _ranges(analysis, rows) for process, rows in spans.items()}
    return (name, steps) if steps else None

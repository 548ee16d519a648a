"""Each member's part in each collective, as columns."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from reportgen.model.builder import Interner
from reportgen.model.ccl import PYTORCH_STEP, has_library_collectives, runs_on_host
from reportgen.model.ccl.kinds import CollectiveSignature, collective_signature
from reportgen.model.columns import Array, column, follow, group_slices
from reportgen.model.launches import launching_calls
from reportgen.model.operations import Op
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind

# How far above a kernel's launch the spans may lie that describe it.
_MAX_CALLERS = 4
_PARAMETERS = "record_param_comms"
_NAMED_CALL = ("nccl", "rccl", "pccl", "xccl")


@dataclass(frozen=True)
class CollectiveCalls:
    """The members' calls as columns, sorted by member and start."""

    # The track of the device, or of the process for a collective on the host.
    member: Array
    process: Array
    start: Array
    end: Array
    # The number of the profiler's step that launched it, or NONE.
    step: Array
    # A position in `kinds`.
    kind: Array
    kinds: list[CollectiveSignature]

    def __len__(self) -> int:
        return len(self.member)


def _find_caller(run: Run, launch: Array, wanted: Array) -> Array:
    """The nearest span at or above each launch whose function is wanted, or NONE."""
    found, above = np.full(len(launch), NONE), launch.copy()
    parent = column(run["spans"], "parent")
    for _ in range(_MAX_CALLERS + 1):
        active = np.flatnonzero((found == NONE) & (above != NONE))
        hits = active[wanted[run.span_functions[above[active]]]]
        found[hits] = above[hits]
        above[active] = parent[above[active]]
    return found


def _parse_arguments(run: Run, row: int) -> dict[str, Any]:
    try:
        value = None if row == NONE else msgspec.json.decode(run["arguments"]["json"][row].as_py())
    except (msgspec.DecodeError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _only_group_size(run: Run) -> int | None:
    """The job's size, if a collective can have no other."""
    facts = zip(*(run["facts"][name].to_pylist() for name in ("key", "value")), strict=True)
    has_one_group = {value for key, value in facts if key == "pg_count"} == {"1"}
    return run.world_size if has_one_group or run.world_size == 2 else None


def _call_signatures(
    run: Run, span: Array, launch: Array
) -> tuple[Array, list[CollectiveSignature]]:
    """Each call's signature, from the kernel's own arguments or else its launching calls'."""
    names = run["functions"]["name"].to_pylist()
    call = _find_caller(run, launch, np.array([name.startswith(_NAMED_CALL) for name in names]))
    parameters = _find_caller(run, launch, np.array([name == _PARAMETERS for name in names]))

    def of(rows: Array, values: Array) -> Array:
        return np.where(rows == NONE, NONE, values[rows])

    args = column(run["spans"], "args")
    sources = [of(rows, run.span_functions) for rows in (call, span)]
    sources += [of(rows, args) for rows in (call, parameters, span)]
    key = np.zeros(len(span), np.int64)
    for source in sources:
        key = np.unique(key * (int(source.max()) + 2) + source + 1, return_inverse=True)[1]
    kinds, numbers, world_size = Interner[CollectiveSignature](), [], _only_group_size(run)
    for row in np.unique(key, return_index=True)[1]:
        caller, own, *texts = (int(source[row]) for source in sources)
        of_call, of_parameters, of_span = (_parse_arguments(run, text) for text in texts)
        # Its inputs are a list of tensors and options, not the buffer.
        of_parameters = {k: v for k, v in of_parameters.items() if not k.startswith("Input ")}
        known = [names[function] for function in (caller, own) if function != NONE]
        numbers.append(
            kinds[collective_signature(known, of_call | of_parameters | of_span, world_size)]
        )
    return np.array(numbers, np.int32)[key], list(kinds)


def _step_numbers(run: Run, process: Array, time: Array) -> Array:
    names = run["functions"]["name"].to_pylist()
    digits = (name[len(PYTORCH_STEP) :] * name.startswith(PYTORCH_STEP) for name in names)
    numbers = np.array([int(d) if d.isdecimal() and len(d) < 10 else NONE for d in digits])
    spans, found = run["spans"], np.full(len(time), NONE)
    rows = np.flatnonzero((numbers != NONE)[run.span_functions] & run.spans_on(TrackKind.THREAD))
    owner = run.ancestor(TrackKind.PROCESS)[column(spans, "track")[rows]]
    start, order = column(spans, "start")[rows], np.argsort(process, kind="stable")
    by_time = np.lexsort((start, owner))
    steps = {key: by_time[part] for key, part in group_slices(owner[by_time])}
    for key, part in group_slices(process[order]):
        if (own := steps.get(key)) is not None:
            latest = np.searchsorted(start[own], time[order[part]], "right") - 1
            found[order[part]] = follow(latest, numbers[run.span_functions[rows[own]]])
    return found


def find_collective_calls(run: Run) -> CollectiveCalls:
    if not run.parts or not has_library_collectives(run):
        return _calls_in(run)
    from reportgen.model.reduction.shards import Shards

    # Each shard numbers its kinds by itself.
    kinds, found = Interner[CollectiveSignature](), []
    for calls in map(_calls_in, Shards(run)):
        numbers = np.array([kinds[kind] for kind in calls.kinds], np.int32)
        found.append(
            (calls.member, calls.process, calls.start, calls.end, calls.step, numbers[calls.kind])
        )
    member, process, start, end, step, kind = map(np.concatenate, zip(*found, strict=True))
    return CollectiveCalls(member, process, start, end, step, kind, list(kinds))


def _calls_in(run: Run) -> CollectiveCalls:
    spans, on_host = run["spans"], runs_on_host(run)
    is_kernel = column(run["functions"], "op") == Op.COMMUNICATION_KERNEL
    span = np.flatnonzero((is_kernel | on_host)[run.span_functions])
    track = column(spans, "track")[span]
    is_work = np.where(
        on_host[run.span_functions[span]],
        run.tracks_of(TrackKind.THREAD)[track],
        run.tracks_of(TrackKind.STREAM)[track],
    )
    # The length of a span that never ended is a guess.
    is_work &= ~column(spans.select(["unfinished"]).take(span), "unfinished", False).astype(bool)
    span, track = span[is_work], track[is_work]
    process = follow(track, run.ancestor(TrackKind.PROCESS))
    device = follow(track, run.ancestor(TrackKind.DEVICE))
    member, start = np.where(device == NONE, process, device), column(spans, "start")[span]
    if not len(span):
        return CollectiveCalls(member, process, start, start, span, span, [])
    launch = launching_calls(run, span)
    kind, kinds = _call_signatures(run, span, launch)
    step = _step_numbers(
        run, process, np.where(launch == NONE, start, column(spans, "start")[launch])
    )
    order = np.lexsort((start, member))
    end = start + column(spans, "duration")[span]
    member, process, start, end, step, kind = (
        values[order] for values in (member, process, start, end, step, kind)
    )
    # In the order of their first calls, which is the same however the run is cut into shards.
    kind, used = pd.factorize(kind)
    return CollectiveCalls(member, process, start, end, step, kind, [kinds[n] for n in used])

"""A database's profiles, with the times of their samples where it has a trace."""

import math
import re

import numpy as np

from reportgen.errors import InputError
from reportgen.limits import LimitError
from reportgen.model.builder import RunBuilder
from reportgen.model.columns import Array, follow
from reportgen.model.schema import NONE, NS_PER_S, FactGroup
from reportgen.readers.hpctoolkit import meta, profiles
from reportgen.readers.hpctoolkit.binary import Database
from reportgen.readers.hpctoolkit.traces import shared_out, traces
from reportgen.readers.source import Source
from reportgen.readers.summaries import Rows, companion, parsing, state_elapsed

_UNITS = {"s": ("ns", NS_PER_S), "sec": ("ns", NS_PER_S), "us": ("ns", 1e3), "usec": ("ns", 1e3)}
_UNITS |= dict.fromkeys(("B", "b", "bytes"), ("bytes", 1.0))
# The events whose samples hpcrun traces.
_TRACED = re.compile(r"(?:CPU|REAL)TIME|WALLCLOCK|.*(?:cycles|TOT_CYC|-clock)", re.IGNORECASE)


def _unit(name: str) -> tuple[str, float]:
    stated = re.search(r"\((\w+)\)$", name)
    return _UNITS.get(stated[1] if stated else "", ("count", 1.0))


def _traces(source: Source, builder: RunBuilder) -> dict[int, Array]:
    file = companion(source, source.path.with_name("trace.db"))
    if not file.path.is_file():
        return {}
    try:
        with parsing(file, "the file"):
            return traces(Database(file, b"trce"), builder)
    except LimitError:
        raise
    except InputError:
        builder.incomplete("trace.db is damaged and was left out, so there is no timeline.")
        return {}


def read(source: Source, builder: RunBuilder) -> None:
    about = Database(source, b"meta")
    with parsing(source, "the file"):
        kinds, names = meta.identifier_names(about), meta.inclusive_metrics(about)
        contexts = meta.Contexts(about, builder)
        builder.fact(FactGroup.SESSION, "Producer", "HPCToolkit")
        builder.fact(FactGroup.SESSION, "Database", meta.title(about))
    file = companion(source, source.path.with_name("profile.db"))
    if not file.path.is_file():
        raise source.error("profile.db, which holds the values, is not beside it")
    database = Database(file, b"prof")
    with parsing(file, "the list of profiles"):
        threads = profiles.thread_profiles(database, kinds)
    traced_threads = _traces(source, builder)
    scales = {ident: _unit(name)[1] for ident, name in names.items()}
    traced = next((ident for ident, name in names.items() if _TRACED.match(name)), None)
    metrics = {i: builder.metric(name, _unit(name)[0], sampled=True) for i, name in names.items()}

    profile, samples, longest = Rows("profile"), Rows("samples"), 0.0
    for thread in threads:
        try:
            values = profiles.own_values(database, thread, contexts, scales, builder)
        except ValueError:
            builder.incomplete("Threads whose profiles are cut off or damaged were left out.")
            traced_threads.pop(thread.number, None)
            continue
        track = profiles.thread_track(thread, builder)
        for ident, (rows, own) in values.items():
            if names[ident].startswith("REALTIME"):
                longest = max(longest, own.sum())
            stack, untimed = contexts.stack[rows], np.ones(len(rows), bool)
            if ident == traced and thread.number in traced_threads:
                trace = traced_threads[thread.number]
                sampled = contexts.rows_of(trace["context"])
                time, sampled = trace["time"][sampled != NONE], sampled[sampled != NONE]
                path = contexts.call_path
                chosen, weight = shared_out(path[sampled], path[rows], own)
                untimed[chosen[chosen != NONE]] = False
                at = np.where(chosen == NONE, contexts.stack[sampled], follow(chosen, stack))
                samples.add(track, time.astype(np.int64), at, metrics[ident], weight)
            profile.add(track, stack[untimed], metrics[ident], own[untimed], math.nan)
    profile.store(builder)
    samples.store(builder)

    ranks = [thread.identity["RANK"] for thread in threads if "RANK" in thread.identity]
    builder.world_size = max(ranks) + 1 if ranks else None
    times = [trace["time"] for trace in traced_threads.values() if len(trace)]
    if times:
        builder.extent = int(min(t.min() for t in times)), int(max(t.max() for t in times))
        builder.epoch_offset_ns = 0
    else:
        state_elapsed(builder, longest)

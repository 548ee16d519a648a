"""Which runs are comparable: those of one kind that ran the same program.

File names change from build to build, so a program is known by its costliest functions.
"""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from reportgen.analysis.compare.measurements import common_measure
from reportgen.analysis.core.program_identity import group_by_program, naming_words, stem_of
from reportgen.analysis.core.run_identity import layout_of, size_of
from reportgen.analysis.run_analysis import RunAnalysis
from reportgen.analysis.topics import memory
from reportgen.archive.entry import RunKind
from reportgen.errors import InputError
from reportgen.model.labels import PATH_VARIANT, SERIES, is_from_table
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup

_MAX_FUNCTIONS = 20
# Runs of other names are no repetitions if their times lie this far apart. One run may be unlucky.
_MAX_RATIO, _MAX_SINGLE_RATIO = 1.1, 3


@dataclass(frozen=True)
class RunGroup:
    """Repetitions: the runs at some positions of a build."""

    name: str
    series: str | None
    kind: RunKind
    program: dict[str, float]
    runs: list[int]


def _run_kind(analysis: RunAnalysis) -> RunKind:
    run, measure = analysis.run, common_measure([analysis])
    facts = run["facts"].select(["group", "key", "value"]).to_pylist()
    devices = {f["value"] for f in facts if (f["group"], f["key"]) == (FactGroup.DEVICE, "Model")}
    return RunKind(
        run.format,
        measure.name if measure else None,
        analysis.primary.name if analysis.primary else None,
        size_of(analysis),
        ", ".join(sorted(devices)) or None,
    )


def _top_functions(analysis: RunAnalysis) -> tuple[list[str], list[float]]:
    """The top functions' names, and all costs: in bytes if only memory was recorded."""
    if analysis.primary is not None:
        own = analysis.by_function[analysis.primary]["self"].dropna()
        return list(map(analysis.name_of, own.index[:_MAX_FUNCTIONS])), own.tolist()
    if not memory.applies(analysis):
        return [], []
    from reportgen.analysis.topics.memory.tables import largest_lines

    sizes = largest_lines(analysis)
    return sizes.index[:_MAX_FUNCTIONS].tolist(), sizes.tolist()


def _program_fingerprint(analysis: RunAnalysis) -> dict[str, float]:
    names, costs = _top_functions(analysis)
    whole = sum(costs) or 1.0
    shares = defaultdict[str, float](float)
    for name, cost in zip(names, costs, strict=False):
        shares[f"{zlib.crc32(stem_of(name).encode(errors='replace')):08x}"] += cost / whole
    return {key: round(share, 3) for key, share in shares.items()}


def _require_repetitions(runs: Sequence[RunAnalysis]) -> None:
    """A series is known without names, so nothing could keep one program's inputs apart later."""
    if SERIES in runs[0].run.labels or is_from_table(runs[0].run):
        return
    by_name = defaultdict[tuple[str, ...], list[tuple[float, str]]](list)
    for analysis in runs:
        time = analysis.run.elapsed_s or sum(_top_functions(analysis)[1])
        by_name[naming_words(analysis.run.name)].append((time, analysis.run.name))
    quickest, slowest = min(by_name.values(), key=max), max(by_name.values(), key=min)
    (short, one), (long, other) = max(quickest), min(slowest)
    is_repeated = min(len(quickest), len(slowest)) > 1
    if long > short * (_MAX_RATIO if is_repeated else _MAX_SINGLE_RATIO) > 0:
        raise InputError(
            f"{one} and {other} ran the same functions, but by their names and times they are no "
            f"repetitions. Give each kind its own label {SERIES}, as with --pattern "
            f"'{{{SERIES}}}-*', or give all the same one"
        )


def group_comparable_runs(runs: Sequence[RunAnalysis]) -> list[RunGroup]:
    kinds = [_run_kind(analysis) for analysis in runs]

    def key(n: int) -> tuple[object, ...]:
        labels = runs[n].run.labels
        return kinds[n], layout_of(runs[n]), labels.get(SERIES), labels.get(PATH_VARIANT)

    groups = group_by_program(range(len(runs)), runs.__getitem__, key)
    for own in groups:
        _require_repetitions([runs[n] for n in own])
    return [
        RunGroup(
            first.run.name,
            first.run.labels.get(SERIES),
            kinds[own[0]],
            _program_fingerprint(first),
            own,
        )
        for own in groups
        for first in [runs[own[0]]]
    ]


def _json_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _run_digest(run: Run) -> str:
    """A digest that is equal for the same files, whatever their paths and names."""
    files = sorted(filter(None, run["files"]["sha256"].to_pylist()))
    figures = run.tables["figures"].to_pylist() if "figures" in run.tables else []
    content = (
        [] if files else [_table_digest(run[name]) for name in ("spans", "samples", "profile")]
    )
    # One file may hold many runs, and a window keeps a part of it.
    return _json_digest([files, run.extent, run.stated_elapsed_ns, figures, content])


def _table_digest(table: pa.Table) -> str:
    digest = hashlib.sha256()
    for batch in table.combine_chunks().to_batches():
        digest.update(batch.serialize())
    return digest.hexdigest()


def recording_digest(runs: Iterable[Run]) -> str:
    return _json_digest(sorted(map(_run_digest, runs)))


def build_digest(runs: Sequence[Run]) -> str:
    """A digest that is equal for the same recording with the same labels."""
    return _json_digest(sorted(_json_digest([_run_digest(run), dict(run.labels)]) for run in runs))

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

from reportgen.analysis import memory
from reportgen.analysis.analysed import Analysed
from reportgen.analysis.compare.measured import common_measure
from reportgen.analysis.identity import layout_of, size_of
from reportgen.analysis.programs import group_by_program, naming_words, stem_of
from reportgen.archive.entry import Kind
from reportgen.errors import InputError
from reportgen.model.labels import is_from_table
from reportgen.model.run import Run
from reportgen.model.schema import FactGroup
from reportgen.model.series_labels import PATH_VARIANT, SERIES

_MOST_FUNCTIONS = 20
# Runs of other names are no repetitions if their times lie this far apart. One run may be unlucky.
_MAX_RATIO, _MAX_SINGLE_RATIO = 1.1, 3


@dataclass(frozen=True)
class Group:
    """Repetitions: the runs at some positions of a build."""

    name: str
    series: str | None
    kind: Kind
    program: dict[str, float]
    runs: list[int]


def _kind(analysed: Analysed) -> Kind:
    run, measure = analysed.run, common_measure([analysed])
    facts = run["facts"].select(["group", "key", "value"]).to_pylist()
    devices = {f["value"] for f in facts if (f["group"], f["key"]) == (FactGroup.DEVICE, "Model")}
    return Kind(
        run.format,
        measure.name if measure else None,
        analysed.primary.name if analysed.primary else None,
        size_of(analysed),
        ", ".join(sorted(devices)) or None,
    )


def _costliest(analysed: Analysed) -> tuple[list[str], list[float]]:
    """The first functions' names, and all costs. Where only memory was recorded, it is the cost."""
    if analysed.primary is not None:
        own = analysed.by_function[analysed.primary]["self"].dropna()
        return list(map(analysed.name_of, own.index[:_MOST_FUNCTIONS])), own.tolist()
    if not memory.applies(analysed):
        return [], []
    from reportgen.analysis.memory.table import largest_lines

    sizes = largest_lines(analysed)
    return sizes.index[:_MOST_FUNCTIONS].tolist(), sizes.tolist()


def _program(analysed: Analysed) -> dict[str, float]:
    names, costs = _costliest(analysed)
    whole = sum(costs) or 1.0
    shares = defaultdict[str, float](float)
    for name, cost in zip(names, costs, strict=False):
        shares[f"{zlib.crc32(stem_of(name).encode(errors='replace')):08x}"] += cost / whole
    return {key: round(share, 3) for key, share in shares.items()}


def _require_repetitions(runs: Sequence[Analysed]) -> None:
    """A series is known without names, so nothing could keep one program's inputs apart later."""
    if SERIES in runs[0].run.labels or is_from_table(runs[0].run):
        return
    by_name = defaultdict[tuple[str, ...], list[tuple[float, str]]](list)
    for analysed in runs:
        time = analysed.run.elapsed_s or sum(_costliest(analysed)[1])
        by_name[naming_words(analysed.run.name)].append((time, analysed.run.name))
    quickest, slowest = min(by_name.values(), key=max), max(by_name.values(), key=min)
    (short, one), (long, other) = max(quickest), min(slowest)
    is_repeated = min(len(quickest), len(slowest)) > 1
    if long > short * (_MAX_RATIO if is_repeated else _MAX_SINGLE_RATIO) > 0:
        raise InputError(
            f"{one} and {other} ran the same functions, but by their names and times they are no "
            f"repetitions. Give each kind its own label {SERIES}, as with --pattern "
            f"'{{{SERIES}}}-*', or give all the same one"
        )


def groups_of(runs: Sequence[Analysed]) -> list[Group]:
    kinds = [_kind(analysed) for analysed in runs]

    def key(n: int) -> tuple[object, ...]:
        labels = runs[n].run.labels
        return kinds[n], layout_of(runs[n]), labels.get(SERIES), labels.get(PATH_VARIANT)

    groups = group_by_program(range(len(runs)), runs.__getitem__, key)
    for own in groups:
        _require_repetitions([runs[n] for n in own])
    return [
        Group(first.run.name, first.run.labels.get(SERIES), kinds[own[0]], _program(first), own)
        for own in groups
        for first in [runs[own[0]]]
    ]


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _recorded(run: Run) -> str:
    """The same for the same files, wherever they lie and whatever they are called."""
    files = sorted(filter(None, run["files"]["sha256"].to_pylist()))
    figures = run.tables["figures"].to_pylist() if "figures" in run.tables else []
    content = [] if files else [_of_table(run[name]) for name in ("spans", "samples", "profile")]
    # One file may hold many runs, and a window keeps a part of it.
    return _digest([files, run.extent, run.stated_elapsed_ns, figures, content])


def _of_table(table: pa.Table) -> str:
    digest = hashlib.sha256()
    for batch in table.combine_chunks().to_batches():
        digest.update(batch.serialize())
    return digest.hexdigest()


def recording_of(runs: Iterable[Run]) -> str:
    return _digest(sorted(map(_recorded, runs)))


def identity_of(runs: Sequence[Run]) -> str:
    """The same for the same recording with the same labels."""
    return _digest(sorted(_digest([_recorded(run), dict(run.labels)]) for run in runs))

"""The report of one bundle, made as it was stored unless the user asks otherwise."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from reportgen.analysis.checks import GateContext, GateSetting
from reportgen.model.run import Run
from reportgen.model.stored import StoredReport, StoredRun, side_of
from reportgen.shares import share_as_text

_ALIGNMENT = ("align", "align_on", "offsets")


def detached(runs: Iterable[Run]) -> list[Run]:
    """The runs, no longer tied to the report that they were stored with."""
    return [replace(run, report=None) if isinstance(run, StoredRun) else run for run in runs]


def stored_sides(runs: Sequence[Run]) -> tuple[list[Run], list[Run]] | None:
    """The baseline and the candidate, if the bundle holds a comparison."""
    old, new = ([run for run in runs if side_of(run) == side] for side in ("baseline", "candidate"))
    return (old, new) if old and new and len(old) + len(new) == len(runs) else None


def over_stored(stored: StoredReport, given: Mapping[str, Any]) -> dict[str, Any]:
    """The stored arguments and notes, under those that were given."""
    options = dict(stored.options)
    if any(name in given for name in _ALIGNMENT):
        options = {name: value for name, value in options.items() if name not in _ALIGNMENT}
    options["gate"] = _gate(options, given)
    if "threshold" in options:
        options["threshold"] = share_as_text(options["threshold"])
    if stored.notes and "notes" not in given:
        from reportgen.render.notes import cleaned_notes

        options["notes"], _ = cleaned_notes(stored.notes, None)
    return options | {name: value for name, value in given.items() if name != "gate"}


def _gate(options: dict[str, Any], given: Mapping[str, Any]) -> GateContext:
    """Takes the stored context out of `options`. A setting that is given again is replaced."""
    own = given.get("gate") or GateContext()
    names = {name.removesuffix("s").replace("_", "-") for name in given}
    names |= {setting.name for setting in own.settings}
    stored = [GateSetting(*one) for one in options.pop("gate_settings", ()) if one[0] not in names]
    problems = [*options.pop("gate_problems", ()), *own.problems]
    is_gated = options.pop("is_gated", False) or own.is_gated
    return GateContext([*stored, *own.settings], problems, is_gated)

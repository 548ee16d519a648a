"""A bundle's report once more: its title, notes and options, and the sides of its comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

from reportgen.analysis.report import Notes, Report
from reportgen.model.run import Run
from reportgen.model.stored import StoredRun, side_of, stored_report


def restored(runs: Sequence[Run], options: Mapping[str, Any]) -> Report | None:
    """None unless the runs are those of one bundle. `options` are arguments of `analyse`.

    A stored option stands in for each that has its default value.
    """
    if not (stored := stored_report(runs)):
        return None
    from reportgen.api.analysing import analyse, compare
    from reportgen.render.stored_notes import cleaned_notes

    defaults = signature(analyse).parameters
    given = {key: value for key, value in options.items() if _is_set(value, defaults[key].default)}
    settings = {**stored.options, **given}
    plain = [replace(run, report=None) for run in runs if isinstance(run, StoredRun)]
    if any(map(side_of, plain)):
        old, new = ([r for r in plain if side_of(r) == side] for side in ("baseline", "candidate"))
        report = compare(old, new, **settings)
    else:
        settings.pop("threshold", None)
        report = analyse(plain, **settings)
    if stored.notes and "notes" not in given:
        return replace(report, _notes=Notes(cleaned_notes(stored.notes)))
    return report


def _is_set(value: object, default: object) -> bool:
    return value not in (default, [], (), {})

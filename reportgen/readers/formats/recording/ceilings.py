"""The ceilings that `record` measured, as rows of the model."""

from collections.abc import Sequence

import pyarrow as pa

from reportgen.model.columns import table_of_rows
from reportgen.model.run import Run
from reportgen.model.schema import Level
from reportgen.model.schema.roofline import MEMORY, CeilingOrigin, Device
from reportgen.readers.formats.recording.manifest import MeasuredCeilings, RecordingManifest

CeilingRow = tuple[str, str, float, str, int | None, str | None]

_DISTURBED = (
    "Some ceilings were measured while other work ran on the machine, and are not used. Measure "
    "again when it is idle."
)


def usable_ceilings(measured: Sequence[MeasuredCeilings]) -> list[MeasuredCeilings]:
    """A disturbed measurement is too low, and would make points seem bound by it."""
    spoiled = {one.threads for one in measured if one.is_disturbed}
    # Without the largest team's ceilings, a smaller one's would pass for the machine's.
    if max((one.threads for one in measured), default=0) in spoiled:
        return []
    return [one for one in measured if one.threads not in spoiled]


def with_measured_ceilings(run: Run, manifest: RecordingManifest, source: str) -> Run:
    usable, processor = usable_ceilings(manifest.ceilings), manifest.host.processor
    rows = [
        (Device.CPU, name, getattr(one, name), CeilingOrigin.MEASUREMENT, one.threads, processor)
        for one in usable
        for name in (MEMORY, "fp64", "fp32")
    ]
    if len(usable) < len(manifest.ceilings):
        run = run.with_diagnostic(Level.WARNING, source, _DISTURBED)
    return with_ceiling_rows(run, rows)


def with_ceiling_rows(run: Run, rows: Sequence[CeilingRow]) -> Run:
    """They replace the run's own of the same device, resource and origin."""
    replaced = {(row[0], row[1], row[3]) for row in rows}
    old = run["ceilings"].to_pylist()
    kept = [one for one in old if (one["device"], one["resource"], one["origin"]) not in replaced]
    tables = [pa.Table.from_pylist(kept, run["ceilings"].schema), table_of_rows("ceilings", rows)]
    return run.with_tables(ceilings=pa.concat_tables(tables)) if rows else run

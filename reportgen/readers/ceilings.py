"""Ceilings for the roofline that the user states, or that `record` has measured."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reportgen.errors import InputError, did_you_mean
from reportgen.model.run import Run
from reportgen.model.schema.roofline import MEMORY, PRECISIONS, CeilingOrigin, Device
from reportgen.readers.formats.recording.ceilings import (
    CeilingRow,
    with_ceiling_rows,
    with_measured_ceilings,
)
from reportgen.readers.formats.recording.manifest import MANIFEST, RecordingManifest, read_manifest
from reportgen.readers.grouping import printable
from reportgen.readers.run_labels import runs_matching_path
from reportgen.readers.source import Source
from reportgen.units import BYTES_PER_UNIT, split_quantity

_NAMES = {
    prefix + resource: (device, resource)
    for prefix, device in (("", Device.CPU), ("gpu-", Device.GPU))
    for resource in (MEMORY, *PRECISIONS)
}
_BANDWIDTH_UNITS = {f"{unit}/s": factor for unit, factor in BYTES_PER_UNIT.items()}
_FLOP_UNITS = {
    f"{prefix}{word}": 1000**power
    for power, prefix in enumerate(("", *"kmgtp"))
    for word in ("flop/s", "flops", "flops/s")
}


def parse_ceiling(name: str, given: object, source: str = "--ceiling") -> CeilingRow:
    """Raises InputError. A value needs its unit: a bare 200 could be GB/s or MB/s."""
    key = name.strip().lower().replace("_", "-")
    if key not in _NAMES:
        hint = did_you_mean(key, _NAMES) or f" Choose from {', '.join(_NAMES)}."
        raise InputError(f"{source} {name}: there is no such ceiling.{hint}")
    device, resource = _NAMES[key]
    with suppress(ValueError, KeyError):
        number, unit = split_quantity(str(given))
        factor = _BANDWIDTH_UNITS[unit] if resource == MEMORY else _FLOP_UNITS[unit.lower()]
        if number * factor >= 1:
            return device, resource, number * factor, CeilingOrigin.CONFIGURATION, None, None
    example = "200GB/s or 186GiB/s" if resource == MEMORY else "750GFLOP/s or 19.5TFLOP/s"
    raise InputError(f"{source} {name}={given}: write a rate with its unit, such as {example}")


def _manifest_with_ceilings(folder: Path) -> RecordingManifest:
    """Every execution of a series has the same ones."""
    paths = [folder] if folder.is_file() else [folder / MANIFEST, *folder.glob(f"*/{MANIFEST}")]
    for path in filter(Path.is_file, paths):
        if (manifest := read_manifest(Source(path, printable(path)))).ceilings:
            return manifest
    raise InputError(
        f"--ceilings-from {printable(folder)}: is no recording with ceilings; make one with "
        "`reportgen record --measure-ceilings -o DIR`"
    )


def _parse_all(given: object, source: str) -> list[CeilingRow]:
    if not isinstance(given, Mapping):
        raise InputError(f'{source}: write names with rates, such as {{ memory = "200GB/s" }}')
    return [parse_ceiling(str(name), value, source) for name, value in given.items()]


def with_ceilings(
    runs: Sequence[Run],
    given: Mapping[str, str],
    recording: Path | None,
    entries: Iterable[Mapping[str, object]],
) -> list[Run]:
    """A `[[run]]` entry's ceilings win over those for all runs."""
    if recording:
        manifest = _manifest_with_ceilings(recording)
        runs = [with_measured_ceilings(run, manifest, "--ceilings-from") for run in runs]
    common = _parse_all(given, "--ceiling")
    result = [with_ceiling_rows(run, common) for run in runs]
    for entry in entries:
        if "ceilings" in entry:
            own = _parse_all(entry["ceilings"], f"[[run]] {printable(entry['path'])}: ceilings")
            for number in runs_matching_path(runs, str(entry["path"])):
                result[number] = with_ceiling_rows(result[number], own)
    return result

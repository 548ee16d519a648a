"""Converts a closed-format report to SQLite with `nsys export`."""

import shutil
import subprocess
from pathlib import Path

from reportgen.readers.source import Source

# NCCL's sizes are exported only on request, and old versions refuse the request.
_ATTEMPTS = (("--include-json", "true"), ())
_MAX_CAUSE_LENGTH = 400


def export_report(source: Source, folder: Path) -> Path:
    program, name = shutil.which("nsys"), source.path.name
    if program is None:
        raise source.error(
            "Nsight Systems reports are a closed format. "
            f"Export with `nsys export --type sqlite {name}`"
        )
    # Under a plain name, nsys can take no part of it for an option or a pattern.
    report = folder / ("report.qdrep" if name.lower().endswith(".qdrep") else "report.nsys-rep")
    database = folder / "report.sqlite"
    _link_or_copy_report(source, report)
    source.progress(f"Exporting {source.label} with nsys", 0.0)
    for options in _ATTEMPTS:
        database.unlink(missing_ok=True)
        command = [str(Path(program).absolute()), "export", "--type", "sqlite", *options]
        try:
            done = subprocess.run(
                [*command, "--output", database, report],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            raise source.error(f"`nsys export` could not be run: {error.strerror}") from error
        if done.returncode == 0 and database.is_file():
            return database
    said = (done.stderr.strip() or done.stdout).decode(errors="replace").replace(str(report), name)
    cause = " ".join(said.split())[-_MAX_CAUSE_LENGTH:] or "it gave no reason"
    outcome = f"failed with exit code {done.returncode}" if done.returncode else "wrote no file"
    raise source.error(f"`nsys export` {outcome}: {cause}")


def _link_or_copy_report(source: Source, report: Path) -> None:
    try:
        if source.plain_file(report) != report:
            try:
                report.symlink_to(source.path.absolute())
            except OSError:
                shutil.copyfile(source.path, report)
    except OSError as error:
        raise source.error(f"cannot be copied for `nsys export`: {error.strerror}") from error

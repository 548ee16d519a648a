"""perf's binary recording, through `perf script`: only perf can name its symbols."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from reportgen.model.builder import RunBuilder
from reportgen.model.schema import Level
from reportgen.readers.formats import perf_script
from reportgen.readers.source import Source

# --force admits a file of another user, such as one recorded with sudo.
SCRIPT = (
    *("script", "--header", "--ns", "--force", "-F", "+pid"),
    *("--show-switch-events", "--show-lost-events", "--show-mmap-events"),
)


def read(source: Source, builder: RunBuilder) -> None:
    advice = (
        "On the machine that recorded it, run "
        f"`perf script --header -F +pid -i {source.path.name} > perf.txt` and pass that"
    )
    if not (perf := shutil.which("perf")):
        raise source.error(f"this is perf's binary recording, and perf is not on PATH. {advice}")
    with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
        text = Path(scratch, "perf.txt")
        try:
            complaint = _convert(perf, source.plain_file(Path(scratch, "perf.data")), text)
        except OSError as error:
            raise source.error(f"perf could not convert it ({error.strerror}). {advice}") from error
        converted = Source(text, source.label, source.progress)
        if complaint and not perf_script.recognises(converted):
            raise source.error(f"perf cannot read it ({complaint}). {advice}")
        if complaint:
            builder.incomplete(f"perf read only a part of the recording: {complaint}.")
        perf_script.read(converted, builder)
    message = "perf named the functions from the binaries that this machine has now."
    builder.note(Level.INFO, message)


def _convert(perf: str, recording: Path, text: Path) -> str:
    """Returns what went wrong, or ""."""
    # Without debuginfod, the ids of a recording's binaries are sent nowhere.
    environment = os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C", "PERF_PAGER": "cat"}
    with text.open("wb") as output:
        done = subprocess.run(
            [perf, *SCRIPT, "-i", recording],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment,
        )
    if not done.returncode:
        return ""
    said = done.stderr.decode(errors="replace").replace(str(recording), recording.name)
    return " ".join(said.split())[:200].rstrip(".") or f"exit status {done.returncode}"

"""Reading a file in a child process, for parsers that a damaged file can crash or stall."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from reportgen.readers.source import Source

# The child's limits grow with the file, far beyond what a sound one needs.
_MIN_SECONDS, _SECONDS_PER_BYTE = 60, 20e-6
_MIN_MEMORY, _MEMORY_PER_BYTE = 2**30, 400
_START = """
import runpy, sys
limit, worker = int(sys.argv.pop(1)), sys.argv.pop(1)
try:
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
except (ImportError, ValueError, OSError):
    pass
try:
    runpy.run_path(worker, run_name="__main__")
except MemoryError:
    sys.exit("reading it takes more memory than a sound file of its size could need")
except Exception as error:
    sys.exit(str(error) or type(error).__name__)
"""


def run_parser_script(source: Source, worker: Path, what: str) -> Any:
    """Run a parser script on the file and return its JSON. `what` names the format."""
    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        path = source.plain_file(Path(folder, "unpacked"))
        size = path.stat().st_size
        memory = _MIN_MEMORY + size * _MEMORY_PER_BYTE
        # -P keeps modules in the working directory from being imported.
        command = [sys.executable, "-P", "-c", _START, str(memory), str(worker), str(path)]
        seconds = _MIN_SECONDS + size * _SECONDS_PER_BYTE
        try:
            done = subprocess.run(command, capture_output=True, check=False, timeout=seconds)
        except subprocess.TimeoutExpired as error:
            raise source.error(f"is no sound {what}: reading it does not end") from error
    if done.returncode == 0:
        return json.loads(done.stdout)
    said = done.stderr.decode(errors="replace").strip().splitlines()
    cause = said[-1][:300] if said and done.returncode == 1 else "its parser crashed"
    cause = cause.replace(str(path), source.label)
    raise source.error(f"cannot be read as a {what}: {source.damage or cause}")

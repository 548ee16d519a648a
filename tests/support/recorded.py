"""What the tests of `record` share."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from builders import analysed

import reportgen
from reportgen.record.machine import LocalMachine
from reportgen.record.session import RecordSession
from reportgen.record.settings import RecordSettings

# Open MPI stays on this machine, and gives way where ranks share a core.
MPIRUN = (
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"),
    *("--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("REPORTGEN_NEEDS_PROFILERS") else pytest.skip)(
                f"{program} is not installed"
            )
    probe = ["perf", "stat", "-e", "cpu-clock", "true"]
    if "perf" in programs and subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this kernel does not permit perf")


def record_here(folder, *words, overwrite=False, show_secrets=False, **settings):
    """In this process and without a report. Returns the folder that holds the recording."""
    settings = RecordSettings(**{"tool": "cprofile", "quiet": True} | settings)
    session = RecordSession([*map(str, words)], settings, LocalMachine(), folder)
    return session.record(lambda _: None, overwrite=overwrite, show_secrets=show_secrets)[0]


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def manifest_in(folder):
    return json.loads((folder / "recording.json").read_text())


def report_in(folder):
    (run,) = reportgen.load(folder)
    return analysed(run)


def until(condition):
    end = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False

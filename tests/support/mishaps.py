"""Runs commands in real processes to which something happens.

Each line of standard input is a folder, a mishap and the command's words, in JSON. It is answered
by the exit code and the messages. Every process is forked from this one, so that Python and pandas
start only once.
"""

import atexit
import ctypes
import itertools
import json
import os
import resource
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from reportgen.cli import main

# Generous: they stop a runaway, and do not measure.
MEMORY_BYTES, CPU_SECONDS = 2 << 30, 120


def capped(_folder, memory=MEMORY_BYTES):
    pages = int(Path("/proc/self/statm").read_text().split()[5])
    size = pages * resource.getpagesize() + int(memory)
    resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def full(_folder, size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))


def interrupted(folder, event, turn, signal_name="SIGINT"):
    """Ctrl-C, just before so many of these events have happened below the folder."""
    turns = itertools.count(1)

    def hook(name, details):
        is_writing = name != "open" or details[2] & (os.O_WRONLY | os.O_RDWR)
        is_path = name == event and not isinstance(details[0], int)
        is_own = is_path and is_writing and Path(str(details[0])).absolute().is_relative_to(folder)
        if is_own and next(turns) == int(turn):
            signal.raise_signal(signal.Signals[signal_name])

    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.addaudithook(hook)


def read_only(folder):
    """Without its capabilities, root is bound by a folder's mode like any other user."""
    Path(folder, "out").chmod(0o555)
    if os.getuid() == 0:
        version_and_process, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_and_process, none) == 0


def closed(_folder, stream):
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, int(stream))


def no_room(_folder, stream):
    os.dup2(os.open("/dev/full", os.O_WRONLY), int(stream))


def _child(folder, mishap, words, said):
    code = 0
    try:
        os.chdir(folder)
        os.environ["TMPDIR"] = tempfile.tempdir = f"{folder}/tmp"
        os.dup2(os.open("input", os.O_RDONLY), 0)
        sys.stdin = os.fdopen(0, closefd=False)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os.dup2(said, 2)
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        name, *settings = mishap.split()
        globals()[name](folder, *settings)
        # As the interpreter would open them.
        sys.stdout = os.fdopen(1, "w", closefd=False)
        sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
        sys.argv = ["reportgen", *words]
        main()
    except SystemExit as stopped:
        code = stopped.code
    except BaseException:
        code = 99
        sys.excepthook(*sys.exc_info())
    # As the interpreter would end.
    atexit._run_exitfuncs()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        code = 120
    os._exit(code)


def run(folder, mishap, words):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        _child(folder, mishap, words, writing)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        said = pipe.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


if __name__ == "__main__":
    for module in ("api", "cli.commands", "render.bundle"):
        import_module(f"reportgen.{module}")
    for line in sys.stdin:
        print(json.dumps(run(*json.loads(line))), flush=True)

"""Runs `reportgen archive` in real processes that race, are killed or run out of space.

    disturbed.py race|kill|full|limit ARCHIVE RESULTS ARGUMENT...

Each process is forked from this one, so that Python and pandas start only once. "{}" in an
argument is the archive. The result is a JSON list of exit codes on standard output.
"""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from archive_builders import add

from reportgen.cli import main

mode, archive, results, *arguments = sys.argv[1:]
archive, results = Path(archive), Path(results)


def start(folder, words, prepare=lambda: None):
    if child := os.fork():
        return child
    code = 0
    try:
        sys.argv = ["reportgen", "archive", *(word.replace("{}", str(folder)) for word in words)]
        os.dup2(2, 1)
        prepare()
        main()
    except SystemExit as stopped:
        code = stopped.code
    except BaseException:
        code = 99
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stderr.flush()
        os._exit(code)


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def before_each_change(folder, action):
    def hook(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        changes = event in ("os.rename", "os.remove") and os.path.exists(details[0])  # noqa: PTH110
        if (writes or changes) and str(details[0]).startswith(str(folder)):
            action()

    sys.addaudithook(hook)


def race():
    """The arguments are commands, with "|" between their words. All reach the lock at once."""
    (waiting, arrived), (gate, opener) = os.pipe(), os.pipe()

    def wait_once(turn=itertools.count()):  # noqa: B008
        if not next(turn):
            os.write(arrived, b".")
            os.read(gate, 1)

    def prepare():
        before_each_change(archive, wait_once)

    children = [start(archive, command.split("|"), prepare) for command in arguments]
    os.close(arrived)
    for _ in children:
        os.read(waiting, 1)
    os.write(opener, b"." * len(children))
    return list(map(finish, children))


def kill():
    """Before the first change, then before the second, and so on, each time in a fresh copy."""
    codes = []
    while not codes or codes[-1] == -signal.SIGKILL:
        copy, left = shutil.copytree(archive, results / str(len(codes))), [len(codes)]

        def count_down(left=left):
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)
            left[0] -= 1

        codes.append(
            finish(start(copy, arguments, lambda c=copy: before_each_change(c, count_down)))
        )
    return codes


def attempts(run):
    """With more and more bytes of room, until the command succeeds."""
    codes = []
    for room in (0, 8_000, 40_000, 100_000, 2_000_000):
        codes.append(run(results / str(len(codes)), room))
        if not codes[-1]:
            break
    return codes


def full():
    """On a small file system, which needs a mount namespace."""
    disk = results / "disk"
    disk.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", disk], check=True)

    def run(result, room):
        copy = shutil.copytree(archive, disk / "perf")
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        code = finish(start(copy, arguments))
        shutil.move(copy, result)
        (disk / "filler").unlink()
        return code

    return attempts(run)


def limit():
    """The limit starts with the first change, so that it is the archive's files that meet it."""

    def run(result, room):
        copy = shutil.copytree(archive, result)

        def restrict():
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        return finish(start(copy, arguments, lambda: before_each_change(copy, restrict)))

    return attempts(run)


# Loads all that a command needs.
add(results / "warm", 1)
import_module("reportgen.cli.archive_command")
print(json.dumps({"race": race, "kill": kill, "full": full, "limit": limit}[mode]()))

"""Usage: run_cprofile.py OUTPUT GO (SCRIPT | -m MODULE | -c CODE) ARGUMENT...

`python -m cProfile` loses the exit status, and the profile on SIGTERM. Profiling starts once the
file GO exists, which SIGURG announces. This runs in the user's Python, which may be an old one.
"""

import _thread
import builtins
import cProfile
import importlib.util
import marshal
import operator
import os
import signal
import sys
import time
import types
from pathlib import Path

_EVENTS = (
    *("PY_START", "PY_RESUME", "PY_THROW", "PY_RETURN", "PY_YIELD", "PY_UNWIND"),
    *("CALL", "C_RETURN", "C_RAISE"),
)


class OneThread(_thread._local):
    """Calls `target` in the thread that set it, and does nothing in the others.

    Every step of a call is C code. A Python function here would slow the program several times.
    """

    __call__ = property(operator.attrgetter("target"))
    # It takes any arguments.
    target: object = "".format


def program(words: "list[str]", main: types.ModuleType) -> types.CodeType:
    """Also sets what the interpreter would have set."""
    if words[0] == "-c":
        sys.argv, sys.path[0] = ["-c", *words[2:]], ""
        return compile(words[1], "<string>", "exec")
    if words[0] == "-m":
        sys.path[0] = str(Path.cwd())
        spec = importlib.util.find_spec(words[1])
        if spec and spec.submodule_search_locations is not None:
            spec = importlib.util.find_spec(words[1] + ".__main__")
        if not (spec and spec.origin):
            sys.exit("No module named " + words[1])
        main.__spec__, main.__package__, main.__file__ = spec, spec.parent, spec.origin
        sys.argv = [spec.origin, *words[2:]]
    else:
        main.__file__ = str(Path(words[0]).absolute())
        sys.argv, sys.path[0] = words, str(Path(words[0]).resolve().parent)
    return compile(Path(main.__file__).read_bytes(), main.__file__, "exec")


def enable(profile: cProfile.Profile) -> None:
    """For this thread. From Python 3.12 on, cProfile would put all threads on one call stack."""
    monitoring = getattr(sys, "monitoring", None)
    profile.enable()
    if not monitoring:
        return
    tool = monitoring.PROFILER_ID
    events = monitoring.get_events(tool)
    monitoring.set_events(tool, 0)
    for name in _EVENTS:
        event, callback = getattr(monitoring.events, name), OneThread()
        callback.target = monitoring.register_callback(tool, event, callback) or callback.target
    profile.clear()
    monitoring.set_events(tool, events)


def write(profile: cProfile.Profile, output: str, late_start: "float | None") -> None:
    """Without this script's signal handlers, and the call that ends profiling."""
    end = time.perf_counter()
    profile.create_stats()
    stats = vars(profile)["stats"]
    if late_start is not None:
        # cProfile does not time the calls that were running already.
        rest = max(end - late_start - sum(entry[2] for entry in stats.values()), 0)
        stats["~", 0, "[cut off]"] = (1, 1, rest, rest, {})
    own = [key for key in stats if key[0] == __file__ or "'_lsprof.Profiler'" in key[2]]
    for key in own:
        del stats[key]
    Path(output).write_bytes(marshal.dumps(stats))


def hide_own_frames() -> None:
    """From the traceback of the exception that is about to end the program."""
    show = sys.excepthook

    def hook(
        kind: "type[BaseException]", error: BaseException, frames: "types.TracebackType | None"
    ) -> None:
        while frames and frames.tb_frame.f_globals is globals():
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = hook


def run() -> None:
    output, go, *words = sys.argv[1:]
    main, profile, own = types.ModuleType("__main__"), cProfile.Profile(), os.getpid()
    vars(main)["__builtins__"] = builtins
    # Unlike with `exec`, no call of this script's own stands above the program.
    execute = types.FunctionType(program(words, main), vars(main))
    sys.modules["__recorder__"], sys.modules["__main__"] = sys.modules["__main__"], main
    is_enabled, late_start = False, None

    def begin(number: int = 0, _: object = None) -> None:
        nonlocal is_enabled, late_start
        if not is_enabled and Path(go).exists():
            is_enabled, late_start = True, time.perf_counter() if number else None
            enable(profile)

    def end(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, end)
    signal.signal(signal.SIGURG, begin)
    try:
        begin()
        execute()
    finally:
        profile.disable()
        # A forked child that returns here must not overwrite its parent's profile.
        if os.getpid() == own:
            write(profile, output, late_start)


if __name__ == "__main__":
    try:
        run()
    except BaseException:
        hide_own_frames()
        raise

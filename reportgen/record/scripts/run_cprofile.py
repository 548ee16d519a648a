"""Usage: run_cprofile.py OUTPUT GO (SCRIPT | -m MODULE | -c CODE) ARGUMENT...

`python -m cProfile` loses the exit status, and the profile on SIGTERM. Profiling starts once the
file GO exists, which SIGURG announces. This runs in the user's Python, which may be an old one.
"""

import cProfile
import importlib.util
import os
import signal
import sys
import types
from pathlib import Path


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


def run() -> None:
    output, go, *words = sys.argv[1:]
    main, profile, own = types.ModuleType("__main__"), cProfile.Profile(), os.getpid()
    code = program(words, main)
    sys.modules["__recorder__"], sys.modules["__main__"] = sys.modules["__main__"], main
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    signal.signal(signal.SIGURG, lambda *_: profile.enable() if Path(go).exists() else None)
    try:
        if Path(go).exists():
            profile.enable()
        exec(code, vars(main))
    finally:
        profile.disable()
        # A forked child that returns here must not overwrite its parent's profile.
        if os.getpid() == own:
            profile.dump_stats(output)


if __name__ == "__main__":
    run()

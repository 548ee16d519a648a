"""What a profile shows of further threads, which the format itself does not know.

Up to Python 3.11, cProfile sees one thread. From 3.12 on it sees all, and keeps a single call stack
for them: a return in one thread ends the innermost call of any.
"""

import re
from collections.abc import Mapping

from reportgen.readers.pstats.entries import Entry, Key

_BUILT_IN = "~"
_THREADING = re.compile(r"(?:.*[/\\])?threading\.py")
# A new thread runs these first, under calls that a daemon thread never leaves.
_THREAD_SET_UP = ("_set_ident", "_set_native_id")
_STARTS_WORKER = re.compile(
    r"<built-in method (?:_thread\.start_(?:new|joinable)_thread|posix\.(?:fork|posix_spawn)"
    r"|_posixsubprocess\.fork_exec|_winapi\.CreateProcess)>"
)
_SETS_HANDLER = (_BUILT_IN, 0, "<built-in method _signal.signal>")
# These run no Python code but signal handlers.
_BLOCKS = re.compile(
    r"<built-in method (?:time\.sleep|select\.select|posix\.waitpid)>"
    r"|<method '\w+' of '(?:_thread\.(?:lock|RLock)|select\.\w+)' objects>"
)
_MAX_SIGNALS = 10


def _has_foreign_caller(key: Key, entry: Entry, handles_signals: bool) -> bool:
    """Whether a call is recorded that no single thread can have made."""
    for (file, _, name), (calls, time) in entry.callers.items():
        # The call began, and another function's return ended it.
        if (calls, time) == (0, 0) and entry.calls > 0:
            return True
        if file != _BUILT_IN or time is None:
            continue
        # Python reports the calls of a built-in only where Python code makes them.
        if key[0] == _BUILT_IN:
            return True
        if calls > _MAX_SIGNALS and not handles_signals and _BLOCKS.fullmatch(name):
            return True
    return False


def _has_false_recursion(key: Key, entry: Entry) -> bool:
    """Whether it is its own caller, and yet never ran inside itself."""
    # Several lambdas, comprehensions or generated functions can have one key.
    is_ambiguous = key[0].startswith("<") or key[2].startswith("<")
    calls, time = entry.callers.get(key, (0, None))
    return bool(calls and time) and entry.primitive_calls == entry.calls and not is_ambiguous


def _ran_in_new_thread(key: Key, entry: Entry) -> bool:
    if key[2] not in ("_bootstrap", *_THREAD_SET_UP) or not _THREADING.fullmatch(key[0]):
        return False
    if key[2] in _THREAD_SET_UP:
        return entry.calls > sum(calls for calls, _ in entry.callers.values())
    # It is a thread's outermost function.
    return bool(entry.callers)


def mixes_threads(entries: Mapping[Key, Entry]) -> bool:
    handles_signals = _SETS_HANDLER in entries
    return any(
        _has_foreign_caller(key, entry, handles_signals)
        or _has_false_recursion(key, entry)
        or _ran_in_new_thread(key, entry)
        for key, entry in entries.items()
    )


def starts_workers(entries: Mapping[Key, Entry]) -> bool:
    return any(_STARTS_WORKER.fullmatch(name) for _, _, name in entries)


def blocked_share(entries: Mapping[Key, Entry]) -> float:
    """The part of the time that went to sleeps, locks and polls."""
    whole = sum(entry.own for entry in entries.values())
    blocked = sum(entry.own for key, entry in entries.items() if _BLOCKS.fullmatch(key[2]))
    return blocked / whole if whole > 0 else 0

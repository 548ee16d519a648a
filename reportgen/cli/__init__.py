"""The `reportgen` command: process-wide settings, signals, errors and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_KEPT_FREE_BYTES = 256 << 20


__all__ = ["main"]

# A batch system ends a job with SIGTERM, and scratch files must not stay behind then either.
_INTERRUPTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
_NO_MEMORY = (
    "there is not enough memory for this input. Pass fewer files or a shorter recording, "
    "or allow the process more memory"
)


def _set_library_default(name: str, value: str) -> None:
    """Sets a variable for C libraries only: a recorded program inherits `os.environ`."""
    if name not in os.environ:
        os.putenv(name, value)


def _reuse_freed_memory() -> None:
    """glibc would return each large array to the kernel, which must clear it again for the next."""
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _KEPT_FREE_BYTES)


def tune_process() -> None:
    """Makes process-wide settings that suit the command, but are not for a library to make."""
    # Nothing here multiplies matrices, and idle BLAS threads spin at start-up.
    _set_library_default("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would hold on to memory that numpy could use.
    _set_library_default("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing pandas makes many objects and no garbage; collecting that often only costs time.
    gc.set_threshold(200_000)
    if sys.platform == "linux":
        _reuse_freed_memory()


def main() -> None:
    tune_process()
    for name in ("stdout", "stderr"):
        # The caller may have closed it.
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        # A name from a profile may hold letters that the terminal's encoding lacks.
        if isinstance(stream := getattr(sys, name), TextIOWrapper):
            stream.reconfigure(errors="replace")
    received: list[int] = []
    try:
        with _handle_interrupts(received):
            code = _run_and_report_errors()
    except KeyboardInterrupt:
        code = 128 + (received[0] if received else signal.SIGINT)
    finally:
        _drop_unwritable_text()
        # Spares the interpreter a last walk over all objects.
        gc.freeze()
    if code:
        sys.exit(code)


def _run_and_report_errors() -> int:
    # Imported here, where Ctrl-C gives no traceback.
    from reportgen.cli import messages
    from reportgen.cli.building import BAD_INPUT, OUTPUT_FAILED
    from reportgen.cli.commands import run_command
    from reportgen.cli.terminal import print_line
    from reportgen.errors import InputError, OutputError

    failure: Exception
    try:
        code = run_command(sys.argv[1:])
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        return OUTPUT_FAILED
    except (InputError, OutputError) as error:
        failure = error
    except MemoryError:
        failure = InputError(_NO_MEMORY)
    except OSError as error:
        # Standard output or the temporary folder; outputs and inputs have their own messages.
        place = f"{error.filename}: " if error.filename else ""
        failure = OutputError(f"{place}{error.strerror or error}")
    for line in messages.error_lines(failure):
        print_line(line)
    return BAD_INPUT if isinstance(failure, InputError) else OUTPUT_FAILED


@contextmanager
def _handle_interrupts(received: list[int]) -> Iterator[None]:
    """Raises KeyboardInterrupt after a signal, even if an extension raised another error."""

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    unset = [number for number, usual in _INTERRUPTS.items() if signal.getsignal(number) is usual]
    before = {number: signal.signal(number, interrupt) for number in unset}
    try:
        yield
    except Exception as error:
        if received:
            raise KeyboardInterrupt from error
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _drop_unwritable_text() -> None:
    """Without this, Python would complain again when it flushes at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

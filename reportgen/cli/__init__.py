"""The `reportgen` command."""

import gc
import os
import sys

from reportgen.cli import messages
from reportgen.cli.building import BAD_INPUT, OUTPUT_FAILED
from reportgen.cli.commands import run_command
from reportgen.cli.terminal import say
from reportgen.errors import InputError, OutputError

__all__ = ["main"]

INTERRUPTED = 130


def _default_for_libraries(name: str, value: str) -> None:
    """It stays out of `os.environ`, which a recorded program inherits."""
    if name not in os.environ:
        os.putenv(name, value)


def main() -> None:
    # Nothing here multiplies matrices, and idle BLAS threads spin at start-up.
    _default_for_libraries("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would hold on to memory that numpy could use.
    _default_for_libraries("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing pandas makes many objects and no garbage; collecting that often only costs time.
    gc.set_threshold(200_000)
    try:
        if code := run_command(sys.argv[1:]):
            sys.exit(code)
    except (InputError, OutputError) as error:
        for line in messages.errors(error):
            say(line)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else OUTPUT_FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        # The reader has gone; without this, Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(OUTPUT_FAILED)
    finally:
        # Spares the interpreter a last walk over all objects.
        gc.freeze()

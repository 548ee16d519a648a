"""Settings of the whole process, which suit the command but are not for a library to make."""

import gc
import os
import sys
from contextlib import suppress

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_KEPT_FREE_BYTES = 256 << 20


def _default_for_libraries(name: str, value: str) -> None:
    """It stays out of `os.environ`, which a recorded program inherits."""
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
    # Nothing here multiplies matrices, and idle BLAS threads spin at start-up.
    _default_for_libraries("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator would hold on to memory that numpy could use.
    _default_for_libraries("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Importing pandas makes many objects and no garbage; collecting that often only costs time.
    gc.set_threshold(200_000)
    if sys.platform == "linux":
        _reuse_freed_memory()

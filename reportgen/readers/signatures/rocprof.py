from pathlib import Path

from reportgen.readers.source import Source


def is_rocprof(source: Source) -> bool:
    return False


def companions(source: Source) -> list[Path]:
    return []

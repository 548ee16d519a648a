from reportgen.readers.source import Source


def is_heaptrack(source: Source) -> bool:
    return False


def is_massif(source: Source) -> bool:
    return False


def is_memray(source: Source) -> bool:
    return False


def is_torch_memory(source: Source) -> bool:
    return False

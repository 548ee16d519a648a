from reportgen.readers.source import Source


def is_nsys(source: Source) -> bool:
    return False


def is_asight(source: Source) -> bool:
    return False

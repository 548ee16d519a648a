from reportgen.readers.source import Source


def is_perfetto(source: Source) -> bool:
    return False


def is_presentmon(source: Source) -> bool:
    return False

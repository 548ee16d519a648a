from reportgen.readers.source import Source


def recognises(source: Source) -> bool:
    return False

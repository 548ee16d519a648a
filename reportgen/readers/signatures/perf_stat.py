from reportgen.readers.source import Source


def is_perf_stat(source: Source) -> bool:
    return False

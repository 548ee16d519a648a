from reportgen.readers.source import Source


def is_pprof(source: Source) -> bool:
    return False


def is_speedscope(source: Source) -> bool:
    return False


def is_cpuprofile(source: Source) -> bool:
    return False


def is_callgrind(source: Source) -> bool:
    return False


def is_perf_data(source: Source) -> bool:
    return False

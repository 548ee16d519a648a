"""A quick measurement of the recording machine's memory bandwidth and peak of arithmetic."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import msgspec

from reportgen._version import __version__
from reportgen.errors import InputError, OutputError
from reportgen.files import write_atomically
from reportgen.readers.formats.recording.ceilings import usable_ceilings
from reportgen.readers.formats.recording.manifest import (
    MANIFEST,
    Cpu,
    Host,
    MeasuredCeilings,
    RecordingManifest,
)
from reportgen.readers.formats.recording.placement import cpus_in_list
from reportgen.record.folders import OutputFolder
from reportgen.record.host import describe_host
from reportgen.record.job import CommandContext
from reportgen.record.machine import SCRIPTS
from reportgen.units import format_count, format_flops, format_value

_SOURCE = "measure_ceilings.c"
_CACHES = "sys/devices/system/cpu/cpu[0-9]*/cache/index[0-9]*/"
# The data is this many times the caches, so that hardly any of it is found there.
_CACHE_FACTOR, _MIN_BYTES, _MAX_MEMORY_SHARE = 8, 512 << 20, 0.25
_MIN_RUNNING_SHARE = 0.9
# Other work may take this many CPUs, or this share of them all.
_MAX_OTHER_CPUS, _MAX_OTHER_SHARE = 0.25, 0.03
_FLAGS = ("-O3", "-ffp-contract=fast", "-pthread")
# Compilers for POWER, and older ones for Arm, know only the second.
_NATIVE = ("-march=native", "-mcpu=native")


def _team_sizes(*largest: int) -> list[int]:
    """Powers of two, and these sizes."""
    return sorted({*largest, *(1 << power for power in range(max(largest).bit_length()))})


def plan_teams(cpus: Sequence[Cpu]) -> Iterator[tuple[int, ...]]:
    """For several sizes, the CPUs of a team that sits close together and of one that is spread."""
    siblings = Counter[object]()
    cores, others = list[Cpu](), list[Cpu]()
    for one in sorted(cpus, key=lambda one: (one.socket or 0, one.node or 0, one.cpu)):
        core = one.cpu if one.core is None else (one.socket, one.die, one.core)
        (others if siblings[core] else cores).append(one)
        siblings[core] += 1
    close = [one.cpu for one in (*cores, *others)]
    per_socket = max(Counter(one.socket for one in cores).values())
    for size in _team_sizes(per_socket, len(cores)):
        # Cores that lie apart share no cache, die or socket, and so reach more of the memory.
        spread = tuple(close[step * len(cores) // size] for step in range(size))
        yield from dict.fromkeys((tuple(close[:size]), spread))
    if others:
        yield tuple(close)


def cache_bytes(files: Mapping[str, str]) -> int:
    """The size of all caches, each counted once however many CPUs share it."""
    caches = {
        (path.split("/")[-2], files.get(path.replace("size", "shared_cpu_list"))): int(size[1])
        for path, text in files.items()
        if path.endswith("size") and (size := re.match(r"(\d+)K", text))
    }
    return 1024 * sum(caches.values())


def parse_result(output: str, threads: int, cpu_count: int) -> MeasuredCeilings:
    memory, fp64, fp32, running, others = map(float, output.split()[-5:])
    is_shared = others > max(_MAX_OTHER_CPUS, _MAX_OTHER_SHARE * cpu_count)
    return MeasuredCeilings(threads, memory, fp64, fp32, is_shared or running < _MIN_RUNNING_SHARE)


def _failure(cause: str) -> InputError:
    return InputError(f"--measure-ceilings: {' '.join(cause.split())[:400]}")


def _compile(context: CommandContext, folder: str) -> str:
    if not (compiler := next(filter(context.which, ("cc", "gcc", "clang")), None)):
        raise _failure("needs a C compiler. To install one: sudo apt-get install gcc")
    source, program = f"{folder}/{_SOURCE}", f"{folder}/measure_ceilings"
    context.machine.write(source, (SCRIPTS / _SOURCE).read_text())
    for native in _NATIVE:
        status, output = context.run(compiler, *_FLAGS, native, source, "-o", program)
        if not status:
            return program
    raise _failure(f"{compiler} failed: {output}")


def run_benchmark(context: CommandContext, host: Host) -> list[MeasuredCeilings]:
    """On the CPUs that a program would get. Raises InputError where that is not possible."""
    allowed = context.run("grep", "Cpus_allowed_list", "/proc/self/status")[1].partition(":")[2]
    usable = cpus_in_list(allowed.strip())
    if not (cpus := [one for one in host.cpus if one.cpu in usable]):
        raise _failure("this system does not tell its CPUs")
    files = context.machine.read([f"{_CACHES}size", f"{_CACHES}shared_cpu_list"])
    size = max(_MIN_BYTES, _CACHE_FACTOR * cache_bytes(files))
    size = min(size, round(_MAX_MEMORY_SHARE * (host.memory_bytes or 4 * size)))
    status, folder = context.run("mktemp", "-d")
    if status:
        raise _failure(folder)
    try:
        program, results = _compile(context, folder.strip()), []
        for team in plan_teams(cpus):
            # A small team reaches only a part of the caches, and would take long over all the data.
            own = max(min(size, _MIN_BYTES), min(size, 4 * size * len(team) // len(cpus)))
            status, output = context.run(program, str(own), *map(str, team))
            if status:
                raise _failure(f"the benchmark ended with status {status}. {output}")
            results.append(parse_result(output, len(team), len(host.cpus)))
        return results
    finally:
        context.run("rm", "-rf", "--", folder.strip())


def measure_ceilings(
    context: CommandContext, notify: Callable[[str], None]
) -> list[MeasuredCeilings]:
    notify("Measuring the machine's ceilings.")
    results = run_benchmark(context, describe_host(context.machine))
    for one in results:
        notify(
            f"  {format_count(one.threads, 'thread')}: "
            f"memory {format_value(one.memory, 'bytes/s')}, "
            f"fp64 {format_flops(one.fp64)}, fp32 {format_flops(one.fp32)}"
            f"{'; disturbed by other work, and not used' if one.is_disturbed else ''}"
        )
    return results


def record_ceilings(
    context: CommandContext, folder: Path, notify: Callable[[str], None], *, overwrite: bool
) -> None:
    """Writes a recording without a program, for --ceilings-from."""
    names = [PurePosixPath()]
    output, start = OutputFolder(folder, names, overwrite=overwrite), context.machine.now_ns()
    ceilings = measure_ceilings(context, notify)
    if not usable_ceilings(ceilings):
        raise _failure("the machine is busy, so nothing was stored. Measure again when it is idle")
    manifest = RecordingManifest(
        generator=f"reportgen {__version__}",
        command=[],
        tool="",
        host=describe_host(context.machine),
        ceilings=ceilings,
        start_ns=start,
        end_ns=context.machine.now_ns(),
        ended="finished",
    )
    target = output.prepare()
    try:
        target.mkdir(parents=True, exist_ok=True)
        write_atomically(target / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    except OSError as error:
        raise OutputError(f"{target}: cannot be written: {error.strerror}") from error
    notify(f"To use them: --ceilings-from {output.finish(names, manifest)}")

"""EZTrace, heaptrack and Nsight Systems."""

import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from signal import Signals

from reportgen.errors import InputError
from reportgen.model.schema import NS_PER_S
from reportgen.record.host import read_rank_notes
from reportgen.record.job import Job
from reportgen.record.launchers import Words
from reportgen.record.processes import ProcessTree
from reportgen.record.tools.base import Tool

_CLOSED = "closed"
_NSYS_RATES = range(100, 8001)
_SPLITS_IN_A_SHELL = re.compile(r"[\s*?\[]")


def _uses_mpich(job: Job) -> bool:
    libraries = job.context.libraries(job.command.program[0])
    if linked := {name for name in libraries if name.startswith("libmpi")}:
        # Version 12 is the interface that MPICH, Intel MPI and MVAPICH share.
        return any(name.startswith(("libmpich", "libmpi.so.12")) for name in linked)
    launcher = job.command.launcher
    return bool(launcher and re.search("HYDRA|Intel", job.context.run(launcher, "--version")[1]))


class EZTrace(Tool):
    name = "eztrace"
    install = "sudo apt-get install eztrace"
    traces = ("mpi", "openmp", "pthread", "io", "memory")
    settings = ("starts_late",)
    outputs = ("*_trace/eztrace_log.otf2",)
    hint = "EZTrace writes its trace when the program ends, and not after a crash or Ctrl-C."

    def wrap_process(self, job: Job, program: Words) -> Words:
        libraries = job.context.libraries(program[0])
        llvm = any(name.startswith(("libomp", "libiomp")) for name in libraries)
        openmp = llvm or any(name.startswith("libgomp") for name in libraries)
        mpi = bool(job.command.launcher) or any(name.startswith("libmpi") for name in libraries)
        used = [kind for kind, is_used in (("mpi", mpi), ("openmp", openmp)) if is_used]
        trace = job.settings.trace or used or ["pthread", "io"]
        modules = {"openmp": "ompt" if llvm else "openmp", "io": "posixio"}
        if "mpi" in trace:
            modules["mpi"] = "mpich" if _uses_mpich(job) else "openmpi"
        chosen = " ".join(modules.get(kind, kind) for kind in trace)
        return ["eztrace", "-t", chosen, "-o", job.data, *program]

    def environment(self, job: Job) -> Mapping[str, str]:
        # With this it writes its trace on a signal, but then hangs, and so also after a crash.
        return {"EZTRACE_SIGNAL_HANDLER": "1"} if job.settings.stops_early else {}

    def _has_written(self, job: Job) -> bool:
        return not job.context.run("sh", "-c", f'ls "$0"/{self.outputs[0]}', job.data)[0]

    def end(self, job: Job, tree: ProcessTree) -> None:
        machine = job.context.machine
        if self._has_written(job):
            machine.write(f"{job.scratch}/{_CLOSED}", "yes")
        # Asked itself, a launcher would kill its ranks before they have written.
        ranks = {one.pid for one in read_rank_notes(machine, job.scratch)}
        if job.settings.stops_early and ranks and ranks <= {*tree.program}:
            machine.send(ranks, Signals.SIGINT)
        else:
            super().end(job, tree)

    def finish(self, job: Job) -> Sequence[str]:
        if not job.context.machine.read([_CLOSED], job.scratch):
            return ()
        return ["The trace was closed before the program was stopped: it may have crashed."]


class Heaptrack(Tool):
    name = "heaptrack"
    install = "sudo apt-get install heaptrack"
    traces = ("memory",)
    settings = ("starts_late",)
    processes = ("heaptrack", "heaptrack_inter", "zstd", "gzip")
    outputs = ("*heaptrack.zst", "*heaptrack.gz")
    hint = "heaptrack cannot trace a program that is linked statically."

    def wrap_process(self, job: Job, program: Words) -> Words:
        output = job.output("heaptrack")
        if _SPLITS_IN_A_SHELL.search(output) and not job.command.launcher:
            output = posixpath.relpath(output, job.context.cwd)
        if _SPLITS_IN_A_SHELL.search(output):
            raise InputError(
                f"heaptrack cannot write to {job.data}: choose a folder without spaces"
            )
        # Without this option, newer versions open their viewer and wait for it.
        usage = job.context.run("heaptrack", "--help")[1]
        quiet = ["--record-only"] if "--record-only" in usage else []
        return [
            "heaptrack",
            *quiet,
            "-o",
            output,
            *(job.context.python_command(program) or program),
        ]


def _discard_environment_option(job: Job, command: str) -> list[str]:
    """Older versions of nsys lack the option, and store every variable."""
    option = "--discard-environment"
    return [f"{option}=true"] if option in job.context.run("nsys", command, "--help")[1] else []


class Nsys(Tool):
    name = "nsys"
    install = "get Nsight Systems from NVIDIA, or with the CUDA toolkit, and put nsys on PATH"
    traces = ("gpu", "nvtx", "os", "mpi", "openmp", "samples", "memory")
    settings = ("rate", "starts_late")
    processes = ("nsys", "nsys-launcher", "nsys-tee", "nsys-agent", "NSys", "QdstrmImporter")
    outputs = ("nsys.sqlite",)

    def _session(self, job: Job) -> str:
        return f"reportgen{hashlib.sha256(ascii(job.data).encode()).hexdigest()[:12]}"

    def _rate(self, job: Job, rate: int) -> str:
        """Its option depends on the processor, and on what the kernel lets it count."""
        if rate not in _NSYS_RATES:
            raise InputError(f"--rate {rate}: nsys samples at 100 to 8000 Hz")
        usage = job.context.run("nsys", "profile", "--help")[1]
        if "--sampling-frequency" in usage:
            return f"--sampling-frequency={rate}"
        if re.search(r"number of CPU Clock \(sw\) events", usage):
            return f"--sampling-period={round(NS_PER_S / rate)}"
        raise InputError("--rate: nsys samples by cycles here, not by time; --tool perf has a rate")

    def wrap_command(self, job: Job, command: Words) -> Words:
        usual = ["gpu", "nvtx", "os", "samples", *(["mpi"] if job.command.launcher else [])]
        trace = job.settings.trace or usual
        names = {"gpu": "cuda", "memory": "cuda", "os": "osrt"}
        apis = dict.fromkeys(names.get(kind, kind) for kind in trace if kind != "samples")
        own = ["-o", f"{job.data.replace('%', '%%')}/nsys", "--export=sqlite", "--wait=primary"]
        own += _discard_environment_option(job, "profile")
        own.append(f"--trace={','.join(apis) or 'none'}")
        own.append("--samples-per-backtrace=1" if "samples" in trace else "--sample=none")
        if job.settings.rate:
            own.append(self._rate(job, job.settings.rate))
        if "memory" in trace:
            own.append("--cuda-memory-usage=true")
        if "mpi" in trace and _uses_mpich(job):
            own.append("--mpi-impl=mpich")
        if job.settings.starts_late:
            own += ["--start-later=true", f"--session-new={self._session(job)}"]
        return ["nsys", "profile", *own, *command]

    def begin(self, job: Job, tree: ProcessTree) -> bool:
        own = [f"--session={self._session(job)}", *_discard_environment_option(job, "start")]
        return not job.context.run("nsys", "start", *own)[0]

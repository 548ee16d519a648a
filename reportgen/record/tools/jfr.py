"""Java Flight Recorder, which is a part of the JVM."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from reportgen.errors import InputError
from reportgen.record.job import Job
from reportgen.record.launchers import Words
from reportgen.record.tools.base import Tool

# These start a JVM of their own, and wait for it. Gradle hands its work to a daemon.
JVM_PROGRAMS = ("java", "javac", "javadoc", "mvn", "mvnw", "ant", "kotlin", "kotlinc", "scala")
_VARIABLE = "JAVA_TOOL_OPTIONS"
_SETTINGS_FILE, _REPOSITORY = "reportgen.jfc", "chunks"
_RATE_HZ, _DEPTH, _MAX_DEPTH = 100, 512, 2048
# Since Java 17 the JVM announces a recording on the program's own output.
_QUIET = "-Xlog:jfr+startup=off"

_WITH_STACK = {"stackTrace": "true"}
_ONCE = {"period": "beginChunk"}
# The JDK's own settings would also write the environment, the system properties and every
# process's command line into a folder that gets uploaded and archived.
_EVENTS: Mapping[str, Mapping[str, str]] = {
    **{name: {} for name in ("GarbageCollection", "GCPhasePause", "GCHeapSummary")},
    **{name: {} for name in ("ThreadStart", "ActiveSetting", "DataLoss")},
    **dict.fromkeys(("GCHeapConfiguration", "CPUInformation", "ContainerConfiguration"), _ONCE),
    "ZAllocationStall": _WITH_STACK,
    "NativeMethodSample": {"period": "20 ms"},
    # The throttled ObjectAllocationSample misses up to half of a short run's bytes.
    **dict.fromkeys(("ObjectAllocationInNewTLAB", "ObjectAllocationOutsideTLAB"), _WITH_STACK),
    "CPULoad": {"period": "1 s"},
    **{name: _WITH_STACK | {"threshold": "1 ms"} for name in ("JavaMonitorEnter", "ThreadPark")},
    **{name: _WITH_STACK | {"threshold": "10 ms"} for name in ("JavaMonitorWait", "ThreadSleep")},
}


def runs_jvm(program: Words) -> bool:
    return PurePosixPath(program[0]).name in JVM_PROGRAMS


def _is_java(program: Words) -> bool:
    return PurePosixPath(program[0]).name == "java"


def _settings_text(job: Job) -> str:
    period_ms = max(1, round(1000 / (job.settings.rate or _RATE_HZ)))
    events = {**_EVENTS, "ExecutionSample": {"period": f"{period_ms} ms"}}
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<configuration version="2.0">']
    for name, own in events.items():
        settings = {"enabled": "true", **own}.items()
        inner = "".join(f'<setting name="{key}">{value}</setting>' for key, value in settings)
        lines.append(f'<event name="jdk.{name}">{inner}</event>')
    return "\n".join([*lines, "</configuration>\n"])


def _jvm_options(job: Job) -> list[str]:
    if {*"'\""} & {*job.data}:
        raise InputError(f"the JVM cannot write to {job.data}: choose a folder without quotes")
    depth = min(job.settings.depth or _DEPTH, _MAX_DEPTH)
    return [
        # Without these, the samples of inlined code fall on the nearest safepoint's line.
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DebugNonSafepoints",
        f'-XX:FlightRecorderOptions=stackdepth={depth},repository="{job.data}/{_REPOSITORY}"',
        # Given a folder, each JVM names its file after its process id.
        f'-XX:StartFlightRecording=settings="{job.scratch}/{_SETTINGS_FILE}",'
        f'filename="{job.data}",dumponexit=true,maxsize=0',
    ]


class FlightRecorder(Tool):
    name = "jfr"
    install = "sudo apt-get install default-jre-headless"
    traces = ("samples", "memory")
    settings = ("rate", "depth", "starts_late")
    # A JVM that is killed leaves its chunks, and else removes them.
    outputs = ("*.jfr", f"{_REPOSITORY}/*/*.jfr")
    hint = "The command must start a JVM of Java 11 or later, and let it finish starting."

    def problem(self, job: Job) -> str | None:
        program = job.command.program
        if not _is_java(program):
            return None
        usage = job.context.run(program[0], "-XX:+PrintFlagsFinal", "-version")[1]
        if "StartFlightRecording" in usage:
            return None
        return f"{program[0]} has no Flight Recorder. To install a JVM with it: {self.install}"

    def prepare(self, job: Job) -> None:
        job.context.machine.write(f"{job.scratch}/{_SETTINGS_FILE}", _settings_text(job))

    def wrap_process(self, job: Job, program: Words) -> Words:
        if not _is_java(program):
            return program
        quiet = [] if job.context.run(program[0], _QUIET, "-version")[0] else [_QUIET]
        return [program[0], *_jvm_options(job), *quiet, *program[1:]]

    def environment(self, job: Job) -> Mapping[str, str]:
        """For every JVM that another program starts, whose version is not known."""
        if _is_java(job.command.program):
            return {}
        given = job.context.run("printenv", _VARIABLE)[1].strip()
        return {_VARIABLE: " ".join([*(f"'{one}'" for one in _jvm_options(job)), given]).strip()}

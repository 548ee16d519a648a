"""The options of `reportgen record`."""

import re
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from reportgen.cli.options import add_options_without_inputs, parse_key_value, parse_positive_number

TOOLS = ("perf", "cprofile", "py-spy", "eztrace", "heaptrack", "memray", "nsys")
_SIGNALS = ("SIGUSR1", "SIGUSR2", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}


def _parse_tool(text: str) -> str:
    if text.lower() not in TOOLS:
        raise ArgumentTypeError(f"{text}: choose from {', '.join(TOOLS)}")
    return text.lower()


def _parse_time(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?|\.\d+) ?(ms|s|min|h)?", text)
    if not match or not float(match[1]):
        raise ArgumentTypeError(f"{text}: write a time above 0, such as 500ms, 30s or 2min")
    return float(match[1]) * _SECONDS[match[2] or "s"]


def _parse_counts(text: str) -> list[int]:
    return [parse_positive_number(part) for part in text.split(",")]


def _parse_trigger(text: str) -> str:
    name = f"SIG{text.upper().removeprefix('SIG')}"
    if text != "key" and not (name in _SIGNALS and hasattr(signal, name)):
        raise ArgumentTypeError(f"{text}: write key, or one of {', '.join(_SIGNALS)}")
    return text if text == "key" else name


def _parse_variable(text: str) -> tuple[str, str]:
    name, value = parse_key_value(text, "NAME=VALUE")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ArgumentTypeError(f"{name}: is no name for a variable")
    return name, value


def _parse_ssh_target(text: str) -> tuple[str, str]:
    return parse_key_value(text, "NAME=HOST, as in cluster=me@login1:/scratch/me")


def _add_collection(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("Recording").add_argument
    add(
        "-o",
        "--folder",
        type=Path,
        metavar="DIR",
        help="for the data and the report (default: recording-DATE-TIME)",
    )
    add(
        "--overwrite",
        action="store_true",
        help="replace an earlier recording in that folder, on success",
    )
    add("--tool", type=_parse_tool, metavar="NAME", help=f"{', '.join(TOOLS)} (default: what fits)")
    add("--dry-run", action="store_true", help="print the command, and record nothing")
    add("--cwd", metavar="DIR", help="the program's working folder")
    add(
        "--env",
        type=_parse_variable,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set a variable for the program",
    )
    add(
        "--trace",
        action="append",
        default=[],
        metavar="KIND,...",
        help="what to record, such as samples, counters, memory, mpi, openmp or gpu",
    )
    add("--event", action="append", default=[], metavar="NAME", help="an event of perf's")
    add("--rate", type=parse_positive_number, metavar="HZ", help="samples a second")
    add("--depth", type=parse_positive_number, metavar="N", help="the most frames of a stack")
    add("--unwind", choices=("fp", "dwarf", "lbr"), help="how perf finds callers (default: fp)")
    add("--delay", type=_parse_time, metavar="TIME", help="start collecting this late, as in 5s")
    add(
        "--duration",
        type=_parse_time,
        metavar="TIME",
        help="stop the program after collecting so long",
    )
    add("--size-limit", type=str, metavar="SIZE", help="stop it at this much data, as in 500MB")
    for name in ("start", "stop"):
        add(
            f"--{name}-on",
            type=_parse_trigger,
            metavar="key|SIGNAL",
            help=f"{name} on Enter, or on a signal such as USR1",
        )


def add_options(parser: ArgumentParser) -> None:
    _add_collection(parser)
    add = parser.add_argument_group("Several runs").add_argument
    add(
        "--repeat",
        type=parse_positive_number,
        default=1,
        metavar="N",
        help="record each run this often",
    )
    for name, explanation in (
        ("ranks", "a run for each count of MPI ranks, which also replaces {ranks}"),
        ("threads", "the same for OMP_NUM_THREADS and {threads}"),
    ):
        add(
            f"--{name}",
            type=_parse_counts,
            action="append",
            default=[],
            metavar="N,...",
            help=explanation,
        )
    add = parser.add_argument_group("Another machine").add_argument
    add("--ssh", metavar="HOST[:/DIR]", help="record there, and build the report here")
    add("--ssh-config", type=Path, metavar="FILE", help="in place of ~/.ssh/config")
    add(
        "--ssh-target",
        type=_parse_ssh_target,
        action="append",
        default=[],
        metavar="NAME=HOST[:/DIR]",
        help="a name for --ssh, meant for the file of --config",
    )
    add_options_without_inputs(parser)


def run(options: Namespace) -> int:
    from reportgen.cli.record_command import record_and_report

    return record_and_report(options)

"""A command as an MPI launcher's words and the programs among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from reportgen.errors import InputError

_LAUNCHERS = ("mpirun", "mpiexec", "orterun", "prterun", "oshrun", "srun", "aprun", "jsrun")
_RANK_COUNTS = ("n", "np", "ntasks", "nrs")
# Options whose values could pass for a program. Any other value is known by not being one.
_ONE_VALUE = (
    *("x", "H", "host", "hosts", "hostfile", "machinefile", "f", "rankfile", "wdir", "wd", "path"),
    *("prefix", "map-by", "bind-to", "rank-by", "launcher", "bootstrap", "genvlist", "envlist"),
    *("p", "partition", "J", "job-name", "A", "account", "w", "nodelist", "o", "output", "e"),
    *("error", "D", "chdir", "q", "qos", "C", "constraint", "reservation", "mpi", "export"),
    *_RANK_COUNTS,
)
_TWO_VALUES = ("mca", "gmca", "omca", "pmixmca", "prtemca", "genv", "env")

Words = Sequence[str]


@dataclass(frozen=True)
class LaunchCommand:
    # For each program, the launcher's words before it and its own.
    parts: Sequence[tuple[Words, Words]]

    @property
    def launcher(self) -> str | None:
        return next(iter(self.parts[0][0]), None)

    @property
    def program(self) -> Words:
        return self.parts[0][1]

    def words(self, wrap: Callable[[Words], Words] = list) -> list[str]:
        return [word for before, own in self.parts for word in (*before, *wrap(own))]


def _is_launcher(word: str) -> bool:
    """Debian has mpirun.openmpi and mpiexec.hydra."""
    return PurePosixPath(word).name.partition(".")[0] in _LAUNCHERS


def _value_count(option: str) -> int:
    name = option.lstrip("-")
    return 2 if name in _TWO_VALUES else int(name in _ONE_VALUE)


def _program_index(words: Words, at: int, is_program: Callable[[str], bool]) -> int:
    may_be_value = False
    while at < len(words):
        word = words[at]
        if word == "--":
            return at + 1
        if word.startswith("-"):
            may_be_value = "=" not in word and not _value_count(word)
            at += 1 + _value_count(word)
        elif may_be_value and not is_program(word):
            at, may_be_value = at + 1, False
        else:
            break
    return at


def parse_command(words: Words, is_program: Callable[[str], bool]) -> LaunchCommand:
    if not _is_launcher(words[0]):
        return LaunchCommand([((), words)])
    parts, start = [], 0
    while start < len(words):
        at = _program_index(words, start + 1, is_program)
        if at >= len(words):
            raise InputError(f"{words[0]}: no program was found after its options")
        # A colon starts the options of a further program.
        end = words.index(":", at) if ":" in words[at:] else len(words)
        parts.append((words[start:at], words[at:end]))
        start = end
    return LaunchCommand(parts)


def with_ranks(command: LaunchCommand, count: int) -> LaunchCommand:
    if len(command.parts) > 1:
        raise InputError("--ranks: with several programs, write {ranks} where the count belongs")
    launcher, *options = command.parts[0][0] or ["mpirun"]
    kept, at = [], 0
    while at < len(options):
        length = 1 + _value_count(options[at]) if options[at].startswith("-") else 1
        name = options[at].lstrip("-").partition("=")[0].rstrip("0123456789")
        if not (options[at].startswith("-") and name in _RANK_COUNTS):
            kept += options[at : at + length]
        at += length
    return LaunchCommand([([launcher, "-n", str(count), *kept], command.program)])

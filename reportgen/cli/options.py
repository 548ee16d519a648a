"""Every option, declared once. The parsers, reportgen.toml's keys and the manual come from here."""

from collections.abc import Callable
from datetime import timedelta
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.cli import option_values as values
from reportgen.cli.option_values import InputName


class Trust(Enum):
    """Which configuration may set an option. In CI, a found file comes with a pull request."""

    # Any: presentation and analysis, without a path.
    ANY_FILE = auto()
    # The same, but in a found file its paths lead to no hidden file and not out of the folder.
    INSIDE_FOLDER = auto()
    # Only a file named with --config. These run code, decide who gets the report or a password
    # and what it gives away, overrule the gate, or choose what is deleted.
    NAMED_FILE = auto()
    # None, because it deletes.
    DESTRUCTIVE = auto()
    # None, because it chooses the configuration or the action.
    COMMAND_LINE = auto()


class Arity(Enum):
    """How many values an option takes."""

    FLAG = auto()
    ONE = auto()
    # An operand that may be missing.
    OPTIONAL = auto()
    # One value each time it is given, or any number of operands. A list in a configuration.
    REPEATED = auto()
    # Like REPEATED, with several values after one flag.
    SEVERAL = auto()
    # Repeated KEY=VALUE. A configuration has it as a table, which flags add to.
    TABLE = auto()


class GateDisplay(NamedTuple):
    """How the summaries of a gate state an option that bears on its outcome."""

    position: int
    # It chooses the measurements, which is worth stating only if a file did so.
    only_from_config: bool = False


class Option(NamedTuple):
    # Its flags, parted by spaces, or an operand's name.
    spelling: str
    trust: Trust
    # None hides it from --help and the manual.
    help: str | None
    metavar: str | None = None
    # None keeps the text, and a configuration may then give no number.
    parse: Callable[[str], Any] | None = None
    arity: Arity = Arity.ONE
    choices: tuple[str, ...] | None = None
    default: object = None
    # If these are not all the commands of its group.
    commands: tuple[str, ...] | None = None
    # Its name, if the last flag does not give it.
    dest: str | None = None
    gate: GateDisplay | None = None
    # The endings of an output file. With one of them it cannot become a script or a configuration.
    endings: tuple[str, ...] = ()
    # Of the options of a group that have this, only one may be given.
    is_exclusive: bool = False
    # An empty list is a mistake, so it cannot stand for an absent option.
    refuses_empty: bool = False

    @property
    def flags(self) -> list[str]:
        """Empty for an operand."""
        return self.spelling.split() if self.spelling.startswith("-") else []

    @property
    def name(self) -> str:
        """Its attribute in the parsed options."""
        return self.dest or self.spelling.split()[-1].lstrip("-").replace("-", "_")

    @property
    def key(self) -> str:
        """Its key in reportgen.toml."""
        return self.name.replace("_", "-")

    @property
    def is_list(self) -> bool:
        return self.arity in (Arity.REPEATED, Arity.SEVERAL, Arity.TABLE)

    def value_if_absent(self) -> object:
        if self.arity is Arity.FLAG:
            return False
        return [] if self.is_list and not self.refuses_empty else self.default


class OptionGroup(NamedTuple):
    # None for the operands that open a command's help.
    title: str | None
    commands: tuple[str, ...]
    options: tuple[Option, ...]
    description: str | None = None


def _flag(spelling: str, trust: Trust, help: str, **more: Any) -> Option:
    return Option(spelling, trust, help, arity=Arity.FLAG, **more)


def _repeated(
    spelling: str,
    trust: Trust,
    help: str,
    metavar: str,
    parse: Callable[[str], Any] | None = None,
    **more: Any,
) -> Option:
    return Option(spelling, trust, help, metavar, parse, Arity.REPEATED, **more)


def _table(
    spelling: str, trust: Trust, help: str, metavar: str, parse: Callable[[str], Any]
) -> Option:
    return Option(spelling, trust, help, metavar, parse, Arity.TABLE)


_ANY, _INSIDE, _NAMED = Trust.ANY_FILE, Trust.INSIDE_FOLDER, Trust.NAMED_FILE
# A command of its own, since its options have little in common with those of the other actions.
DIGEST = "archive digest"
# An archive decides where its files lie, and takes its baseline from itself.
_WRITING = ("build", "record", "compare", "ab", "mail")
_REPORTING = (*_WRITING, "archive")
# `ab` makes its own runs, so options that choose, describe or place inputs mean nothing to it.
_NOT_OF_AB = {"format", "merge", "keep_going", "jobs", "scheduler", "pattern", "branch", "last"}

_PAIRED_RUNS = OptionGroup(
    "Paired runs",
    ("ab",),
    (
        Option("--base", _NAMED, "the commit to compare the working tree with", "REV"),
        Option(
            "--setup",
            _NAMED,
            "a shell command that builds or installs, run once in each side's checkout",
            "COMMAND",
        ),
        Option(
            "--tool",
            _NAMED,
            "make every run under this profiler, as record does (default: time the command)",
            "NAME",
            values.parse_tool,
        ),
        Option(
            "--max-time",
            _NAMED,
            "stop measuring after this time, even if undecided (default: 10min)",
            "TIME",
            values.parse_time,
            default=600.0,
        ),
        _flag("--bisect", _NAMED, "after a regression, find the first slow commit"),
        _flag("--no-profile", _NAMED, "after a regression, do not profile to find its cause"),
    ),
)

_RECORDING = OptionGroup(
    "Recording",
    ("record",),
    (
        Option(
            "-o --folder",
            _NAMED,
            "the folder for the data and the report (default: recording-DATE-TIME)",
            "DIR",
            Path,
        ),
        _flag(
            "--overwrite",
            Trust.DESTRUCTIVE,
            "replace an earlier recording in the folder, once the new one has succeeded",
        ),
        Option(
            "--tool",
            _NAMED,
            f"the profiler: {', '.join(values.TOOLS)} (default: the first that fits)",
            "NAME",
            values.parse_tool,
        ),
        _flag("--dry-run", _NAMED, "print the command, and record nothing"),
        Option("--cwd", _NAMED, "the program's working folder", "DIR"),
        _table(
            "--env", _NAMED, "set a variable for the program", "NAME=VALUE", values.parse_variable
        ),
        _repeated(
            "--trace",
            _NAMED,
            "what to record, such as samples, counters, instructions, memory, mpi, openmp or gpu",
            "KIND,...",
        ),
        _repeated(
            "--event",
            _NAMED,
            "an event for perf to sample, or to count with --trace counters",
            "NAME",
        ),
        _flag(
            "--measure-ceilings",
            _NAMED,
            "first measure the CPUs' peak and the memory's bandwidth; the command may be left out",
        ),
        Option("--rate", _NAMED, "the samples per second", "HZ", values.parse_positive_number),
        Option(
            "--depth",
            _NAMED,
            "the largest number of frames to keep of a stack",
            "N",
            values.parse_positive_number,
        ),
        Option(
            "--unwind",
            _NAMED,
            "how perf finds callers (default: dwarf, and fp for Go and virtual machines)",
            choices=("fp", "dwarf", "lbr"),
        ),
        Option(
            "--delay",
            _NAMED,
            "start collecting this long after the launch, as in 5s",
            "TIME",
            values.parse_time,
        ),
        Option(
            "--duration",
            _NAMED,
            "stop the program after collecting for this long",
            "TIME",
            values.parse_time,
        ),
        Option(
            "--size-limit",
            _NAMED,
            "stop the program once the data and logs are this large, as in 500MB",
            "SIZE",
            str,
        ),
        Option(
            "--start-on",
            _NAMED,
            "start collecting on Enter, or on a signal such as USR1",
            "key|SIGNAL",
            values.parse_trigger,
        ),
        Option(
            "--stop-on",
            _NAMED,
            "stop the program on Enter, or on a signal such as USR1",
            "key|SIGNAL",
            values.parse_trigger,
        ),
    ),
)

_SEVERAL_RUNS = OptionGroup(
    "Several runs",
    ("record",),
    (
        Option(
            "--repeat",
            _NAMED,
            "record each run this many times (default: 1)",
            "N",
            values.parse_positive_number,
            default=1,
        ),
        _repeated(
            "--ranks",
            _NAMED,
            "record a run for each number of MPI ranks, which also replaces {ranks} in the command",
            "N,...",
            values.parse_counts,
        ),
        _repeated(
            "--threads",
            _NAMED,
            "record a run for each value of OMP_NUM_THREADS, which also replaces {threads}",
            "N,...",
            values.parse_counts,
        ),
    ),
)

_REMOTE = OptionGroup(
    "Another machine",
    ("record",),
    (
        Option("--ssh", _NAMED, "record on this host, and build the report here", "HOST[:/DIR]"),
        Option(
            "--ssh-config", _NAMED, "the SSH configuration, in place of ~/.ssh/config", "FILE", Path
        ),
        _table(
            "--ssh-target",
            _NAMED,
            "define a name that --ssh can use; meant for the file of --config",
            "NAME=HOST[:/DIR]",
            values.parse_ssh_target,
        ),
    ),
)

_MESSAGE = OptionGroup(
    "Message",
    ("mail", DIGEST),
    (
        Option("--from", _NAMED, "the sender, as in 'Nightly <ci@example.com>'", "ADDRESS"),
        Option("--to", _NAMED, "the recipients", "ADDRESS", arity=Arity.SEVERAL),
        Option("--cc", _NAMED, "the recipients of a copy", "ADDRESS", arity=Arity.SEVERAL),
        Option("--subject", _ANY, "the subject (default: the verdict and the title)", "TEXT"),
        Option(
            "--subject-prefix",
            _ANY,
            "text to put before the subject, as in '[perf]'",
            "TEXT",
            default="",
        ),
        Option("--link", _NAMED, "where the report is published; the message links to it", "URL"),
        Option(
            "--attach",
            _ANY,
            "the reports to attach; some gateways refuse HTML (default: both)",
            choices=("pdf", "html", "both", "none"),
            default="both",
        ),
        Option(
            "--max-message-size",
            _ANY,
            "the encoded message's largest size, which attachments shrink to (default: --max-size)",
            "SIZE",
            str,
        ),
        Option(
            "--baseline",
            _INSIDE,
            "compare the inputs with this file, folder, quoted glob or archive",
            "BASELINE",
            InputName,
            commands=("mail",),
            gate=GateDisplay(21, only_from_config=True),
        ),
        Option(
            "--since",
            _ANY,
            "the period of an archive's digest, as in 24h or 4w (default: 7d)",
            "AGE",
            values.parse_age,
            default=timedelta(days=7),
        ),
        _flag(
            "--only-on-regression",
            _NAMED,
            "send only if there is a regression, a broken budget or invalid evidence",
        ),
    ),
)

_DELIVERY = OptionGroup(
    "Delivery",
    ("mail", DIGEST),
    (
        Option(
            "--smtp",
            _NAMED,
            "the server: smtp://, smtp+starttls:// or smtps://, then HOST[:PORT]",
            "URL",
            is_exclusive=True,
        ),
        _flag("--sendmail", _NAMED, "hand the message to the local sendmail", is_exclusive=True),
        Option(
            "--eml",
            _NAMED,
            "write the message to this file, and send nothing",
            "FILE",
            Path,
            endings=(".eml",),
            is_exclusive=True,
        ),
        Option(
            "--sendmail-program",
            _NAMED,
            "the program for --sendmail (default: sendmail on the PATH, in /usr/sbin or /usr/lib)",
            "FILE",
            Path,
        ),
        Option(
            "--smtp-user",
            _NAMED,
            "the login name (default: the one in the URL, REPORTGEN_SMTP_USER, or the sender)",
            "NAME",
        ),
        Option("--smtp-password", _NAMED, None, parse=values.refuse_password),
        Option("--smtp-token", _NAMED, None, parse=values.refuse_token),
        Option(
            "--smtp-ca-file",
            _NAMED,
            "trust only the certificate authorities in this PEM file",
            "FILE",
            Path,
        ),
        Option(
            "--smtp-timeout",
            _NAMED,
            "the longest wait for each answer (default: 60s)",
            "TIME",
            values.parse_timeout,
            default=60.0,
        ),
        Option(
            "--smtp-retries",
            _NAMED,
            "further attempts after a temporary failure (default: 2)",
            "N",
            values.parse_whole_number,
            default=2,
        ),
        Option(
            "--smtp-retry-wait",
            _NAMED,
            "the wait before the first retry, which doubles with each one (default: 2s)",
            "TIME",
            values.parse_wait,
            default=2.0,
        ),
    ),
    "The password is in REPORTGEN_SMTP_PASSWORD, or an OAuth token in REPORTGEN_SMTP_TOKEN.",
)

_ACTIONS = ("add", "import", "index", "list", "verify", "prune", "export", "accept", "reject")
_ARCHIVE_OPERANDS = OptionGroup(
    None,
    ("archive",),
    (
        Option("action", Trust.COMMAND_LINE, ", ".join(_ACTIONS), "ACTION", choices=_ACTIONS),
        Option(
            "archive_folder",
            Trust.COMMAND_LINE,
            "the archive's folder, or a URL such as s3://bucket/perf",
            "DIR",
        ),
    ),
)

_CI_OPERANDS = OptionGroup(
    None,
    ("ci",),
    (
        Option(
            "ci_input",
            Trust.COMMAND_LINE,
            "the recording: a file, a folder or a quoted glob (default: REPORTGEN_INPUT)",
            "INPUT",
            arity=Arity.OPTIONAL,
        ),
    ),
)

_ADDING = OptionGroup(
    "Adding",
    ("archive",),
    (
        Option(
            "--status",
            _NAMED,
            "store the build with this status, whatever its checks say",
            choices=("passed", "failed"),
            gate=GateDisplay(11),
        ),
        _flag("--gate", _ANY, "exit with 1 if the build fails; it is still stored"),
        _flag("--pdf", _ANY, "also store a PDF", dest="archive_pdf"),
    ),
)

_LISTING = OptionGroup(
    "Listing and pruning",
    ("archive",),
    (
        _flag("--json", _ANY, "print the list as JSON", dest="list_json"),
        Option(
            "--keep",
            _NAMED,
            "keep the newest N builds of each trend",
            "N",
            values.parse_whole_number,
        ),
        Option(
            "--older-than",
            _NAMED,
            "keep the builds that are younger than this, as in 12h, 90d, 8w or 1y",
            "AGE",
            values.parse_age,
        ),
        Option(
            "--keep-details",
            _NAMED,
            "in add and prune, keep runs and reports only of each trend's newest N builds, or of "
            "those younger than an age such as 90d; every trend point stays",
            "LIMIT",
            values.parse_count_or_age,
        ),
        _flag("--delete", Trust.DESTRUCTIVE, "delete what prune would only show"),
    ),
)

_EXPORTING = OptionGroup(
    "Exporting",
    ("archive",),
    (
        Option(
            "-o --output",
            Trust.COMMAND_LINE,
            "the file to write: .html, .pdf or .zip for a bundle (default: report.html)",
            "FILE",
            Path,
            dest="archive_output",
        ),
        _flag("--comparison", Trust.COMMAND_LINE, "export the comparison that the build failed"),
    ),
)

_INPUT = OptionGroup(
    "Input",
    (*_REPORTING, "inspect"),
    (
        _repeated(
            "inputs",
            _INSIDE,
            "a file (plain, gzip or zstd), folder, quoted glob or bundle, or - for standard input",
            "INPUT",
            InputName,
            commands=("build", "archive", "mail", "inspect"),
            gate=GateDisplay(20, only_from_config=True),
        ),
        Option(
            "baseline",
            _INSIDE,
            "a file, a folder, a quoted glob or an archive; several runs are repetitions",
            "BASELINE",
            InputName,
            Arity.OPTIONAL,
            commands=("compare",),
            gate=GateDisplay(21, only_from_config=True),
        ),
        Option(
            "candidate",
            _INSIDE,
            "a file, a folder or a quoted glob with the runs that are judged",
            "CANDIDATE",
            InputName,
            Arity.OPTIONAL,
            commands=("compare",),
            gate=GateDisplay(22, only_from_config=True),
        ),
        Option(
            "--format",
            _ANY,
            "skip detection and read this format; in a folder, read only the files that have it",
            "NAME",
            gate=GateDisplay(14),
        ),
        _flag(
            "--merge", _ANY, "join all inputs, and their logs, into one run", gate=GateDisplay(13)
        ),
        _flag("--keep-going", _ANY, "skip a named input that is unusable", gate=GateDisplay(12)),
        _table(
            "--owner",
            _ANY,
            "count the functions, modules or files that match a glob as own, library, runtime or "
            "kernel code",
            "PATTERN=OWNER",
            values.parse_owner,
        ),
        _flag("--strict", _ANY, "refuse an input that needs a repair, and a plug-in that fails"),
        Option(
            "--jobs",
            _ANY,
            "read in this many processes (default: the available cores)",
            "N",
            values.parse_positive_number,
        ),
        Option("--scheduler", _NAMED, "read on the workers of this Dask scheduler", "ADDRESS"),
        _table(
            "--limit",
            _ANY,
            "change a limit on inputs, as in depth=200000",
            "NAME=VALUE",
            values.parse_limit,
        ),
        Option(
            "--pattern",
            _ANY,
            "take labels from each run's path, as in '{revision}/np{size}'",
            "PATTERN",
            gate=GateDisplay(27, only_from_config=True),
        ),
        Option(
            "--config",
            Trust.COMMAND_LINE,
            "take options from this file (default: reportgen.toml, if there is one)",
            "FILE",
            Path,
        ),
        _flag("--no-config", Trust.COMMAND_LINE, "do not read reportgen.toml"),
        _flag(
            "--untrusted-folder",
            Trust.COMMAND_LINE,
            "trust the --config file, but not the files beside it, as in a pull request",
        ),
    ),
)

_COMPARISON = OptionGroup(
    "Comparison",
    ("compare", "ab", "archive", "mail"),
    (
        Option(
            "--threshold",
            _ANY,
            "the change above which something is a regression (default: 10%)",
            "PERCENT",
            values.parse_share_option,
            default=0.1,
            gate=GateDisplay(1),
        ),
        Option(
            "--revisions",
            _ANY,
            "each side's revision: the one to keep of several, or the commit of runs without one",
            "OLD,NEW",
            values.parse_revisions,
            commands=("compare", "mail"),
            gate=GateDisplay(9),
        ),
        _repeated(
            "--baseline-figure",
            _ANY,
            "like --figure, for the baseline",
            "NAME=VALUES",
            commands=("compare", "mail"),
            gate=GateDisplay(25, only_from_config=True),
        ),
        _repeated(
            "--label",
            _ANY,
            "a label of the build, such as series=gpu; an archive takes commit and branch from CI",
            "KEY=VALUE",
            gate=GateDisplay(26, only_from_config=True),
        ),
        _flag(
            "--fail-inconclusive",
            _ANY,
            "fail where a slowdown was measured but the evidence cannot decide",
            gate=GateDisplay(10),
        ),
        _flag(
            "--accept",
            _NAMED,
            "the candidate is meant to differ in what it runs; an archive starts a new baseline",
            gate=GateDisplay(10),
        ),
        Option(
            "--branch",
            _ANY,
            "the branch of an archive to compare with",
            "NAME",
            gate=GateDisplay(8),
        ),
        Option(
            "--last",
            _ANY,
            "how many comparable builds of an archive form the baseline (default: 10)",
            "N",
            values.parse_whole_number,
            default=10,
            gate=GateDisplay(7),
        ),
    ),
)


def _output_file(spelling: str, help: str, *endings: str, metavar: str = "FILE") -> Option:
    return Option(spelling, _INSIDE, help, metavar, Path, commands=_WRITING, endings=endings)


_HTML = _output_file("-o --output", "the HTML report (default: report.html)", ".html", ".htm")
_OUTPUT = OptionGroup(
    "Output",
    _REPORTING,
    (
        _HTML._replace(commands=("build", "compare", "ab"), default=Path("report.html")),
        _HTML._replace(commands=("mail",), help="also write the HTML report"),
        _HTML._replace(
            commands=("record",),
            spelling="--output",
            help="the HTML report (default: DIR/report.html)",
        ),
        _output_file("--pdf", "also write a PDF", ".pdf"),
        _output_file("--json", "also write all tables as JSON", ".json"),
        Option(
            "--tables",
            _INSIDE,
            "also write each table as DIR/NAME.csv",
            "DIR",
            Path,
            commands=_WRITING,
        ),
        _output_file("--markdown", "also write a summary for a pull request", ".md", ".markdown"),
        _output_file("--junit", "also write the checks as JUnit XML", ".xml"),
        _output_file(
            "--bundle", "also write the report with all its data", ".zip", metavar="FILE.zip"
        ),
        _output_file(
            "--stylesheet",
            "also write the styles and images beside the HTML, as Jenkins needs",
            ".css",
            metavar="FILE.css",
        ),
        Option(
            "--paper", _ANY, "the PDF's paper (default: A4)", choices=("A4", "Letter"), default="A4"
        ),
        Option(
            "--max-size",
            _ANY,
            "the HTML report's largest size, as in 800kB or 2MiB (default: 10MB)",
            "SIZE",
            str,
            default="10MB",
        ),
        _flag("-q --quiet", _ANY, "print only warnings, failed checks and errors"),
    ),
)

_CHECKS = OptionGroup(
    "Checks",
    _REPORTING,
    (
        _repeated(
            "--budget",
            _ANY,
            "exit with 1 unless this holds, as in 'elapsed_s<12' or 'functions[solve].self<2s'",
            "EXPR",
            gate=GateDisplay(2),
        ),
        _repeated(
            "--figure",
            _ANY,
            "a figure of your own, with a value for each run, as in 'latency=4.1,4.3:lower'",
            "NAME=VALUES",
            gate=GateDisplay(24, only_from_config=True),
        ),
        Option(
            "--per",
            _ANY,
            "take time per instance of this span, or per 'run' (default: PyTorch's steps, if any)",
            "NAME",
            gate=GateDisplay(3),
        ),
        Option(
            "--warm-up",
            _ANY,
            "how many instances to leave out (default: the first, and slow ones right after it)",
            "N",
            values.parse_whole_number,
            gate=GateDisplay(4),
        ),
    ),
)

_CONTENT = OptionGroup(
    "Content",
    _REPORTING,
    (
        Option("--title", _ANY, "the report's title", "TEXT"),
        Option("--notes", _INSIDE, "notes in Markdown; local images are embedded", "FILE.md", Path),
        Option(
            "--window",
            _ANY,
            "keep a part of each run, as in 30%:60% or 1.5s:2s",
            "START:END",
            gate=GateDisplay(5),
        ),
        _repeated(
            "--include",
            _ANY,
            "keep only some of: host, device, mpi, openmp, samples, memory, counters, marks",
            "KIND,...",
            gate=GateDisplay(6),
        ),
        Option(
            "--ceiling",
            _ANY,
            "a roofline's ceiling, as in memory=200GB/s, fp64=1.5TFLOP/s or gpu-fp32=19TFLOP/s",
            "NAME=RATE",
            values.parse_ceiling,
            Arity.TABLE,
            gate=GateDisplay(28, only_from_config=True),
        ),
        Option(
            "--ceilings-from",
            _INSIDE,
            "take the roofline's ceilings from a folder of record --measure-ceilings",
            "DIR",
            Path,
            gate=GateDisplay(29, only_from_config=True),
        ),
        Option(
            "--aggregate",
            _ANY,
            "how charts combine threads or ranks (default: sum)",
            choices=("sum", "mean", "min", "max"),
        ),
        Option(
            "--scaling",
            _ANY,
            "strong: the problem stays the same; weak: it grows with the size",
            choices=("strong", "weak"),
        ),
        _repeated(
            "--source-root",
            _INSIDE,
            "show hot source and assembly from the files under this folder, and from no others",
            "DIR",
            Path,
        ),
        _table(
            "--source-map",
            _INSIDE,
            "look for recorded paths that start with OLD under NEW",
            "OLD=NEW",
            values.parse_source_map,
        ),
        _repeated("--log", _INSIDE, "show this text file in the Files section", "FILE", Path),
        _flag("--show-secrets", _NAMED, "do not mask values that may be secrets"),
        _flag(
            "--redact",
            _ANY,
            "remove host and user names, paths, sources, logs and arguments from every output",
        ),
    ),
)

_STYLE = OptionGroup(
    "House style",
    _REPORTING,
    (
        Option(
            "--audience",
            _ANY,
            "a brief of one or two pages, or the full report (default: full)",
            choices=("brief", "full"),
            default="full",
        ),
        _repeated(
            "--sections",
            _ANY,
            "show only these sections, in this order",
            "ID,...",
            refuses_empty=True,
        ),
        Option("--logo", _INSIDE, "a PNG, JPEG or SVG image for the header", "FILE", Path),
        Option("--accent", _ANY, "the colour of links and rules, such as '#0b7a5f'", "COLOUR"),
        Option("--footer", _ANY, "a line at the foot of each page", "TEXT"),
        _table(
            "--section-note",
            _ANY,
            "Markdown at the top of a section",
            "SECTION=TEXT",
            values.parse_section_note,
        ),
        _table(
            "--section-note-file",
            _INSIDE,
            "Markdown from a file at the top of a section",
            "SECTION=FILE.md",
            values.parse_section_note_file,
        ),
        _table(
            "--finding",
            _ANY,
            "set a finding's threshold, or switch the finding off",
            "ID=PERCENT|off",
            values.parse_finding_threshold,
        ),
        Option(
            "--templates",
            _INSIDE,
            "a folder of templates that replace the built-in ones",
            "DIR",
            Path,
        ),
    ),
)

_ALIGNMENT = OptionGroup(
    "Several runs on one time axis",
    _REPORTING,
    (
        Option(
            "--align",
            _ANY,
            "how runs are lined up (default: auto, which is wall if they overlap, or else start)",
            choices=("auto", "start", "end", "wall"),
        ),
        Option(
            "--align-on", _ANY, "line up each run's first event of this name", "NAME[:start|:end]"
        ),
        _repeated(
            "--offset",
            _ANY,
            "shift a run, given by its name or its position from 1, to the right",
            "RUN=NS",
            values.parse_offset,
        ),
    ),
)


def _for_digest(group: OptionGroup, name: str, help: str | None = None) -> Option:
    option = next(one for one in group.options if one.name == name)
    return option._replace(commands=None, help=help or option.help)


_DIGEST_OPERANDS = OptionGroup(None, (DIGEST,), (_for_digest(_ARCHIVE_OPERANDS, "archive_folder"),))
_DIGEST = OptionGroup(
    "Digest",
    (DIGEST,),
    (
        _HTML._replace(commands=None, help="write the digest as HTML"),
        _for_digest(_OUTPUT, "pdf", "write it as a PDF of one or two pages"),
        _for_digest(_OUTPUT, "markdown", "write it as Markdown"),
        _for_digest(_COMPARISON, "branch", "the branch to report on (default: the main one)"),
        _for_digest(_CONTENT, "title", "its title"),
        _for_digest(_CONTENT, "redact", "leave out commit subjects, links, paths and input names"),
        *(_for_digest(_STYLE, name) for name in ("accent", "footer")),
        *(_for_digest(_OUTPUT, name) for name in ("paper", "quiet")),
    ),
)

# In the order of --help.
GROUPS = (
    *(_PAIRED_RUNS, _RECORDING, _SEVERAL_RUNS, _REMOTE),
    *(_DIGEST_OPERANDS, _DIGEST, _MESSAGE, _DELIVERY),
    *(_CI_OPERANDS, _ARCHIVE_OPERANDS, _ADDING, _LISTING, _EXPORTING),
    *(_INPUT, _COMPARISON, _OUTPUT, _CHECKS, _CONTENT, _STYLE, _ALIGNMENT),
)

# Only a configuration has these entries. Their paths and labels follow the rules of the options.
RUN_ENTRIES = _repeated(
    "run",
    _INSIDE,
    "a run, with its name and labels",
    "[[run]]",
    gate=GateDisplay(23, only_from_config=True),
)
RUN_KEYS = ("path", "name", "revision", "size", "labels", "figures", "ceilings")

# By name. One configuration serves all commands, so it may hold the options of any of them.
OPTIONS = {
    option.name: option
    for option in (*(one for group in GROUPS for one in group.options), RUN_ENTRIES)
}
CONFIG_OPTIONS = {
    name: option
    for name, option in OPTIONS.items()
    if option.trust not in (Trust.DESTRUCTIVE, Trust.COMMAND_LINE)
}
OUTPUT_FILES = tuple(name for name, option in OPTIONS.items() if option.endings)


def groups_of(command: str) -> list[OptionGroup]:
    """Returns a command's groups, each with only the options that the command takes."""
    return [
        group._replace(
            options=tuple(
                one
                for one in group.options
                if command in (one.commands or group.commands)
                and not (command == "ab" and one.name in _NOT_OF_AB)
            )
        )
        for group in GROUPS
        if command in group.commands
    ]


def options_of(command: str) -> list[Option]:
    return [option for group in groups_of(command) for option in group.options]

"""`reportgen record`: from options to a recording and its report."""

import os
import sys
import time
from argparse import Namespace
from functools import partial
from itertools import chain
from pathlib import Path

from reportgen import Report
from reportgen.analysis.outcome import failures_in
from reportgen.cli.building import (
    RECORDING_FAILED,
    SUCCESS,
    build_report,
    check_choices,
    deliver,
)
from reportgen.cli.terminal import say
from reportgen.errors import InputError
from reportgen.limits import parse_size
from reportgen.record.connection import target_of
from reportgen.record.session import Session, machine_at
from reportgen.record.settings import Settings
from reportgen.render.files import refuse_links

_AS_GIVEN = (
    "tool",
    "rate",
    "depth",
    "unwind",
    "delay",
    "duration",
    "start_on",
    "stop_on",
    "repeat",
)


def _settings(options: Namespace, cwd: str | None) -> Settings:
    kinds = (kind.strip().lower() for kind in ",".join(options.trace).split(","))
    return Settings(
        **{name: getattr(options, name) for name in _AS_GIVEN},
        cwd=options.cwd or cwd,
        env=dict(options.env),
        trace=list(dict.fromkeys(filter(None, kinds))),
        events=options.event,
        size_limit=parse_size(options.size_limit, "--size-limit") if options.size_limit else None,
        ranks=sorted(set(chain(*options.ranks))),
        threads=sorted(set(chain(*options.threads))),
        quiet=options.quiet,
    )


def record_and_report(options: Namespace) -> int:
    if not options.command:
        raise InputError("name the command after --, as in `reportgen record -- ./app`")
    host, cwd = target_of(options.ssh, dict(options.ssh_target)) if options.ssh else (None, None)
    settings = _settings(options, cwd)
    check_choices(options)
    parse_size(options.max_size)
    folder = options.folder or Path(time.strftime("recording-%Y%m%d-%H%M%S"))
    if not options.folder:
        refuse_links([folder])
    with machine_at(host, options.ssh_config) as machine:
        session = Session(options.command, settings, machine, folder)
        if options.dry_run:
            lines = session.commands(show_secrets=options.show_secrets)
            sys.stdout.buffer.writelines(os.fsencode(f"{line}\n") for line in lines)
            if session.problem:
                say(f"Warning: {session.problem}")
            return SUCCESS
        tell = (lambda _: None) if options.quiet else say
        home, done = session.record(
            tell, overwrite=options.overwrite, show_secrets=options.show_secrets
        )
    if home != folder:
        say(f"The recording failed, so the earlier one stays in {folder}. This one is in {home}.")
    options.inputs, options.output = [*map(str, done)], options.output or home / "report.html"
    # These may stand in reportgen.toml for the inputs of `build`.
    options.merge, options.format, options.pattern = False, None, None
    reports: list[Report] = []
    code = deliver(options, partial(build_report, options), reports.append)
    return RECORDING_FAILED if failures_in(reports[0].runs) else code

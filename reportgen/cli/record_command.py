"""`reportgen record`: from options to a recording and its report."""

import os
import sys
import time
from argparse import Namespace
from functools import partial
from itertools import chain
from pathlib import Path

from reportgen import Report
from reportgen.analysis.compare.evidence import failures_in
from reportgen.cli.building import (
    RECORDING_FAILED,
    SUCCESS,
    build_report,
    check_style_and_budgets,
    make_and_write_report,
)
from reportgen.cli.terminal import print_line
from reportgen.errors import InputError
from reportgen.files import refuse_links
from reportgen.record.ceilings import record_ceilings
from reportgen.record.planning import command_context_on
from reportgen.record.session import RecordSession, open_machine
from reportgen.record.settings import RecordSettings
from reportgen.record.ssh import parse_ssh_target
from reportgen.units import parse_size

_PASSED_THROUGH = (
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


def _record_settings(options: Namespace, cwd: str | None) -> RecordSettings:
    kinds = (kind.strip().lower() for kind in ",".join(options.trace).split(","))
    return RecordSettings(
        **{name: getattr(options, name) for name in _PASSED_THROUGH},
        cwd=options.cwd or cwd,
        env=dict(options.env),
        trace=list(dict.fromkeys(filter(None, kinds))),
        events=options.event,
        size_limit=parse_size(options.size_limit, "--size-limit") if options.size_limit else None,
        ranks=sorted(set(chain(*options.ranks))),
        threads=sorted(set(chain(*options.threads))),
        quiet=options.quiet,
    )


def make_recording(options: Namespace) -> Path | None:
    """Returns its folder, or None if no program ran. The options then have it as their input."""
    if not (options.command or options.measure_ceilings):
        raise InputError("name the command after --, as in `reportgen record -- ./app`")
    host, cwd = (
        parse_ssh_target(options.ssh, dict(options.ssh_target)) if options.ssh else (None, None)
    )
    settings = _record_settings(options, cwd)
    check_style_and_budgets(options)
    parse_size(options.max_size, "--max-size")
    folder = options.folder or Path(time.strftime("recording-%Y%m%d-%H%M%S"))
    if not options.folder:
        refuse_links([folder])
    with open_machine(host, options.ssh_config) as machine:
        tell = (lambda _: None) if options.quiet else print_line
        if not options.command:
            if not options.dry_run:
                context = command_context_on(machine, settings)
                record_ceilings(context, folder, tell, overwrite=options.overwrite)
            return None
        session = RecordSession(options.command, settings, machine, folder)
        if options.dry_run:
            lines = session.commands(show_secrets=options.show_secrets)
            sys.stdout.buffer.writelines(os.fsencode(f"{line}\n") for line in lines)
            if warning := session.problem or session.tool.notice:
                print_line(f"Warning: {warning}")
            return None
        home, done = session.record(
            tell,
            overwrite=options.overwrite,
            show_secrets=options.show_secrets,
            measures_ceilings=options.measure_ceilings,
        )
    if home != folder:
        print_line(
            f"The recording failed, so the earlier one stays in {folder}. This one is in {home}."
        )
    options.inputs = [*map(str, done)]
    # These may stand in reportgen.toml for the inputs of `build`.
    options.merge, options.format, options.pattern = False, None, None
    return home


def record_and_report(options: Namespace) -> int:
    if not (home := make_recording(options)):
        return SUCCESS
    options.output = options.output or home / "report.html"
    reports: list[Report] = []
    code = make_and_write_report(options, partial(build_report, options), reports.append)
    return RECORDING_FAILED if failures_in(reports[0].runs) else code

"""A message's body as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from reportgen.analysis.prose import Name, plain
from reportgen.delivery.headers import one_line
from reportgen.delivery.parts import Bars, Cautions, Changes, Entries, Grid, Heading, Part
from reportgen.sections.blocks import Figures, Findings, Text
from reportgen.units import compact, keep_units, seconds, shorten

LONGEST_TEXT = 600
_WIDTH, _BAR_WIDTH, _LONGEST_NAME = 76, 20, 32
_RESULTS = {
    "passed": "[passed] ",
    "inconclusive": "[inconclusive] ",
    "failed": "[FAILED] ",
    "invalid": "[INVALID] ",
    None: "",
}


def wrapped(text: str, first: str = "") -> str:
    """Later lines are indented as far as `first` reaches."""
    lines = textwrap.fill(
        keep_units(one_line(shorten(text, 2 * LONGEST_TEXT))),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\N{NO-BREAK SPACE}", " ")


def _columns(rows: Sequence[Sequence[str]], numbers: Sequence[bool]) -> Iterator[str]:
    cells = [
        [one_line(compact(one, _LONGEST_NAME) if isinstance(one, Name) else one) for one in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "".join(
            "  " + (cell.rjust(width) if is_number else cell.ljust(width))
            for cell, width, is_number in zip(row, widths, numbers, strict=True)
        ).rstrip()


def _findings(findings: Findings) -> Iterator[str]:
    for number, finding in enumerate(findings.items, 1):
        stake = f", about {seconds(finding.gain_s)} at stake" if finding.gain_s else ""
        title = wrapped(f"{plain(finding.title)} ({finding.severity}{stake})", f"{number}. ")
        yield title if number == 1 else f"\n{title}"
        yield wrapped(plain(finding.measured), "   ")
        yield wrapped(f"Next step: {plain(finding.next_step)}", "   ")


def _lines(part: Part) -> Iterator[str]:
    match part:
        case Heading():
            yield (words := wrapped(part.words))
            yield "-" * min(len(words), _WIDTH)
        case Text():
            yield wrapped(plain(part.prose))
        case Figures():
            rows = [(one.label, one.value or "", one.detail) for one in part.items]
            yield from _columns(rows, (False, True, False))
        case Bars():
            rows = [
                (Name(bar.label), bar.value, "#" * round(bar.length * _BAR_WIDTH))
                for bar in part.items
            ]
            yield from _columns(rows, (False, True, False))
        case Grid():
            texts = [[Name(cell.text) for cell in row] for row in part.rows]
            yield from _columns([part.labels, *texts], part.numbers)
        case Changes():
            changes = [
                (Name(one.name), one.baseline, one.candidate, one.change, one.outcome)
                for one in part.items
            ]
            labels = ("", "Baseline", "Candidate", "Change", "")
            yield from _columns([labels, *changes], (False, True, True, True, False))
        case Entries():
            for one in part.items:
                yield wrapped(f"{one.name}: {plain(one.text)}", _RESULTS[one.outcome] or "* ")
        case Cautions():
            yield from (wrapped(caution, "! ") for caution in part.items)
        case Findings():
            yield from _findings(part)


def paragraphs(parts: Sequence[Part]) -> Iterator[str]:
    return filter(None, ("\n".join(_lines(part)) for part in parts))

"""From the user's choices to a house style."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from reportgen.analysis.core.style import Audience, Style
from reportgen.analysis.findings.rule import validate_thresholds
from reportgen.api.arguments import checked_arguments
from reportgen.api.loading import PathLike
from reportgen.entry_points import PluginKind, installed_plugins
from reportgen.errors import InputError, did_you_mean
from reportgen.readers.grouping import printable
from reportgen.sections.catalogue import SECTION_IDS

_MAX_FOOTER_LENGTH = 240
_MAX_LOGO_BYTES = 1 << 20


@checked_arguments()
def house_style(
    *,
    audience: Audience = "full",
    sections: Iterable[str] | None = None,
    logo: PathLike | None = None,
    accent: str | None = None,
    footer: str | None = None,
    section_notes: Mapping[str, str | os.PathLike[str]] | None = None,
    findings: Mapping[str, float | None] | None = None,
    templates: PathLike | None = None,
) -> Style:
    """What a report shows and how it looks, for `analyse` and `compare`.

    `section_notes` holds Markdown, or the `Path` of a file, by section. `findings` holds a
    threshold by the id of a finding: a share, or None to switch it off.
    Raises InputError for a choice that cannot be followed.
    """
    if audience not in get_args(Audience):
        raise InputError(f"--audience {audience}: choose from {', '.join(get_args(Audience))}")
    footer = printable(footer or "").strip()
    if len(footer) > _MAX_FOOTER_LENGTH:
        raise InputError(f"--footer: a page has room for {_MAX_FOOTER_LENGTH} characters")
    style = Style(
        audience=audience,
        sections=None if sections is None else _parse_section_ids(sections),
        accent=None if accent is None else _parse_colour(accent),
        footer=footer,
    )
    if findings:
        from reportgen.analysis.rule_catalogue import all_rules

        thresholds = validate_thresholds(findings, all_rules(), _plugin_names("rules"))
        style = replace(style, thresholds=thresholds)
    if logo is not None:
        style = replace(style, logo=_logo_data_url(Path(logo)), paths=(Path(logo),))
    if templates is not None:
        style = _with_templates(style, Path(templates))
    for id, given in (section_notes or {}).items():
        style = _with_note(style, _check_section_id(id, "--section-note"), given)
    return style


def _plugin_names(kind: PluginKind) -> list[str]:
    return [plugin.name for plugin in installed_plugins(kind)]


def _check_section_id(name: str, option: str) -> str:
    if name in SECTION_IDS or name in (added := _plugin_names("sections")):
        return name
    known = [*SECTION_IDS, *added]
    hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}."
    raise InputError(f"{option} {name}: there is no such section.{hint}")


def _parse_section_ids(given: Iterable[str]) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given
    names = [name.strip() for text in texts for name in text.split(",") if name.strip()]
    if not names:
        raise InputError("--sections: name at least one section")
    return tuple(dict.fromkeys(_check_section_id(name, "--sections") for name in names))


def _parse_colour(text: str) -> str:
    if not (match := re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6})", text.strip().lower())):
        raise InputError(f"--accent {text}: write a colour in hexadecimal, such as '#0b7a5f'")
    return "#" + "".join(digit * (6 // len(match[1])) for digit in match[1])


def _logo_data_url(path: Path) -> str:
    from reportgen.render.notes import image_data_url

    try:
        if path.is_file() and path.stat().st_size > _MAX_LOGO_BYTES:
            raise ValueError("it is over 1 MiB, and every report would carry it")
        return image_data_url(path, ("PNG", "JPEG", "SVG"))
    except (ValueError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be the logo: {cause}") from error


def _with_templates(style: Style, folder: Path) -> Style:
    from reportgen.render.templating import overriding_environment
    from reportgen.render.user_templates import check_templates

    files = check_templates(overriding_environment(folder), folder)
    return replace(style, templates=folder, paths=(*style.paths, *files))


def _with_note(style: Style, id: str, given: str | os.PathLike[str]) -> Style:
    from reportgen.render.notes import markdown_notes, read_notes

    if isinstance(given, str):
        (notes, problems), source = markdown_notes(printable(given), Path()), f"note on {id}"
    else:
        (notes, problems), source = read_notes(Path(given)), printable(Path(given).name)
    return replace(
        style,
        notes={**style.notes, id: notes.html},
        paths=(*style.paths, *notes.paths),
        problems=(*style.problems, *((source, problem) for problem in problems)),
    )

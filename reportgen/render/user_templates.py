"""The user's own templates. A configuration is picked up unasked, so they run in a sandbox."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2
from jinja2.loaders import split_template_path
from jinja2.sandbox import ImmutableSandboxedEnvironment

from reportgen.errors import InputError, ReportgenError, did_you_mean
from reportgen.render.assets import TEMPLATES

_BUILT_IN = "reportgen/"
_PLAIN = (str, Number, list, tuple, dict, range, datetime)
_OWN_MODULES = (
    *("jinja2.", "reportgen.sections.", "reportgen.analysis."),
    *("reportgen.render.tables", "reportgen.api.report"),
)


class _VisibleFileLoader(jinja2.FileSystemLoader):
    """Hidden files hold secrets, and the folder may be a whole checkout."""

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        if any(part.startswith(".") for part in split_template_path(template)):
            raise jinja2.TemplateNotFound(template)
        return super().get_source(environment, template)


class TemplateSandbox(ImmutableSandboxedEnvironment):
    def __init__(self, folder: Path, **options: Any) -> None:
        built_in = jinja2.FileSystemLoader(TEMPLATES)
        loaders = [
            jinja2.PrefixLoader({_BUILT_IN.rstrip("/"): built_in}),
            _VisibleFileLoader(folder, encoding="utf-8-sig"),
            built_in,
        ]
        super().__init__(loader=jinja2.ChoiceLoader(loaders), **options)

    def join_path(self, template: str, parent: str) -> str:
        """A template that names itself means the built-in one that it replaces."""
        return _BUILT_IN + template if template == parent else template

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Jinja's own test would allow the methods by which tables and paths write files."""
        if isinstance(obj, ModuleType):
            is_allowed = getattr(value, "__module__", None) == obj.__name__
        else:
            is_allowed = isinstance(obj, _PLAIN) or type(obj).__module__.startswith(_OWN_MODULES)
        return is_allowed and super().is_safe_attribute(obj, attr, value)


def _error_location(error: Exception, folder: Path) -> str:
    """The innermost line of the user's templates that led to the error."""
    places = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, jinja2.TemplateSyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [place for place in places if Path(place[0]).absolute().is_relative_to(folder.absolute())]
    found = [place for place in own or places if not place[0].endswith(".py")]
    return "{}: line {}".format(*found[-1]) if found else str(folder)


@contextmanager
def report_template_errors(folder: Path, kind: type[ReportgenError]) -> Iterator[None]:
    try:
        yield
    except ReportgenError:
        raise
    except Exception as error:
        cause = getattr(error, "message", None) or f"{type(error).__name__}: {error}"
        if isinstance(error, jinja2.TemplateNotFound):
            cause = f"there is no template {error.name}"
        raise kind(f"{_error_location(error, folder)}: {cause}") from error


def check_templates(jinja: jinja2.Environment, folder: Path) -> list[Path]:
    """The folder's templates, once each has compiled and one replaces a built-in one."""
    if not folder.is_dir():
        raise InputError(f"--templates {folder}: there is no such folder")
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*.j2"))
    names = sorted(name for name in found if "/." not in f"/{name}")
    known = [
        path.relative_to(TEMPLATES).as_posix()
        for pattern in ("*.j2", "partials/*.j2")
        for path in sorted(TEMPLATES.glob(pattern))
    ]
    if not set(names) & set(known):
        hint = did_you_mean(names[0], known) if names else ""
        raise InputError(
            f"--templates {folder}: no file has the name of a built-in template."
            + (hint or f" These are {', '.join(known)}.")
        )
    for name in names:
        with report_template_errors(folder, InputError):
            try:
                jinja.get_template(name)
            except (UnicodeDecodeError, OSError) as error:
                raise InputError(f"{folder / name}: cannot be read as UTF-8 text") from error
    return [folder / name for name in names]

"""Finding the plug-ins of other packages, and keeping their failures apart from the report."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

from reportgen.errors import InputError

PluginKind = Literal["readers", "sections", "rules"]
# The version rises with a change that earlier plug-ins would not survive.
_GROUP = "reportgen.{}.v1"
_MAX_CAUSE_LENGTH = 300
_failures: ContextVar[list[str]] = ContextVar("plugin_failures")


class Plugin(NamedTuple):
    kind: PluginKind
    name: str
    package: str
    load: Callable[[], Any]

    def failure(self, error: BaseException) -> str:
        """Describes the error in a sentence that names the plug-in."""
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_CAUSE_LENGTH].rstrip(
            ".: "
        )
        return f"The {self.kind[:-1]} plug-in {self.name} of {self.package} failed: {cause}."

    @contextmanager
    def catch_failures(self) -> Iterator[None]:
        """Catches any error and records it in the enclosing `collect_plugin_failures`."""
        try:
            yield
        except (Exception, SystemExit) as error:
            failures = _failures.get([])
            if (sentence := self.failure(error)) not in failures:
                failures.append(sentence)


@contextmanager
def collect_plugin_failures(*, strict: bool) -> Iterator[list[str]]:
    failures: list[str] = []
    token = _failures.set(failures)
    try:
        yield failures
    except InputError as error:
        # The plug-in that failed may be the one for this input.
        if failures:
            raise InputError("\n".join([str(error), *failures])) from error
        raise
    finally:
        _failures.reset(token)
    if strict and failures:
        raise InputError("\n".join([*failures, "--strict refuses a plug-in that fails."]))


def installed_plugins(*kinds: PluginKind) -> list[Plugin]:
    """Returns the plug-ins of these kinds, sorted by name, without loading them."""
    return [plugin for plugin in _scan_entry_points(tuple(sys.path)) if plugin.kind in kinds]


@lru_cache(maxsize=1)
def _scan_entry_points(search_path: tuple[str, ...]) -> list[Plugin]:
    """`search_path` is only the key of the cache."""
    from importlib.metadata import distributions

    by_group = {_GROUP.format(kind): kind for kind in get_args(PluginKind)}
    found: dict[tuple[str, str, str], Plugin] = {}
    for package in distributions():
        # The damaged metadata of one package must not hide the others.
        with suppress(ValueError, TypeError, OSError):
            for point in package.entry_points:
                if point.group in by_group:
                    plugin = Plugin(by_group[point.group], point.name, package.name, point.load)
                    found.setdefault((point.name, point.group, str(package.name)), plugin)
    return [found[key] for key in sorted(found)]


def load_plugins(
    plugins: list[Plugin], is_valid: Callable[[Any], bool], wanted: str, taken: Collection[str]
) -> dict[Plugin, Any]:
    """Loads each entry point, leaving out those that fail or whose name is in use."""
    found: dict[Plugin, Any] = {}
    for plugin in plugins:
        with plugin.catch_failures():
            if plugin.name in taken or any(plugin.name == other.name for other in found):
                raise ValueError("its name is already in use")
            if not plugin.name.replace("_", "a").isalnum() or not plugin.name.isascii():
                raise ValueError("its name may hold only letters, digits and underscores")
            if not is_valid(target := plugin.load()):
                raise TypeError(f"its entry point must name {wanted}")
            found[plugin] = target
    return found

"""Checks the public functions' arguments against their annotations, so that a mistake is named."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from reportgen.errors import InputError, did_you_mean
from reportgen.units import shorten

_P = ParamSpec("_P")
_R = TypeVar("_R")
_NAMES: dict[object, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a dict",
}
_CLASS_NAMES = {"Style": "a result of house_style"}


def describe_type(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def _fits(value: object, kind: Any) -> bool:
    if len(alternatives := _alternatives(kind)) > 1:
        return any(_fits(value, one) for one in alternatives)
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is Literal:
        # The function itself lists the choices.
        return isinstance(value, str)
    if origin is bool:
        return value is None or isinstance(value, int | np.bool_)
    if origin in (int, float):
        return isinstance(value, Real) and (origin is float or value % 1 == 0)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(
            _fits(key, parts[0]) and _fits(one, parts[1]) for key, one in value.items()
        )
    if parts and issubclass(origin, Iterable):
        # An iterator cannot be looked into without using it up.
        items = value if isinstance(value, Collection) else ()
        return isinstance(value, origin) and all(_fits(one, parts[0]) for one in items)
    return isinstance(value, origin)


def _describe(kind: Any) -> str:
    def describe_one(one: Any) -> str:
        origin, parts = get_origin(one) or one, get_args(one)
        if origin is Literal:
            return " or ".join(map(repr, parts))
        if origin is Mapping:
            return f"a dict from {_describe(parts[0])} to {_describe(parts[1])}"
        if origin in _NAMES:
            return _NAMES[origin]
        if parts:
            return f"a list whose items are {_describe(parts[0])}"
        return "anything" if origin is object else _CLASS_NAMES.get(origin.__name__, "")

    names = [describe_one(one) for one in _alternatives(kind) if one is not NoneType]
    return " or ".join(dict.fromkeys(filter(None, names))) or "None"


def checked_arguments(
    passed_to: Callable[..., object] | None = None,
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Raises InputError for an unknown keyword or a value of the wrong type.

    `passed_to` is the function whose keywords stand for the `**options` of this one.
    """

    def keywords_of(function: Callable[..., object]) -> dict[str, Any]:
        parameters = inspect.signature(function).parameters.values()
        return {one.name: one for one in parameters if one.kind == one.KEYWORD_ONLY}

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        name, positional = function.__name__, inspect.signature(function).parameters
        keywords = (keywords_of(passed_to) if passed_to else {}) | keywords_of(function)

        @wraps(function)
        def checked(*arguments: _P.args, **options: _P.kwargs) -> _R:
            for option, value in options.items():
                if option in keywords:
                    if not _fits(value, kind := keywords[option].annotation):
                        given = shorten(repr(value), 60)
                        raise InputError(f"{name}: {option}={given}: give {_describe(kind)}")
                elif option not in positional:
                    hint = did_you_mean(option, keywords)
                    raise InputError(f"{name} has no option {option}.{hint}")
            return function(*arguments, **options)

        return checked

    return decorate

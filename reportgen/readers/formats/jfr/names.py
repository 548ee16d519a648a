"""Classes, methods and stacks, as the model names them."""

import re
from functools import lru_cache
from itertools import filterfalse
from typing import Any

import numpy as np

from reportgen.model.builder import Memo, RunBuilder
from reportgen.model.columns import Array
from reportgen.model.operations import Op, classify_by_role
from reportgen.model.symbols import demangle, module_label
from reportgen.readers.formats.jfr.events import Chunk, Coded, Frame, Stack

# The address and the hash of a lambda's class, which are new in every run.
_HIDDEN_SUFFIX = re.compile(r"(?:[+/.]0x[0-9a-f]+)?[./]\d+$|[+/.]0x[0-9a-f]+$")
_PRIMITIVES = {"Z": "boolean", "B": "byte", "C": "char", "S": "short"}
_PRIMITIVES |= {"I": "int", "J": "long", "F": "float", "D": "double"}
_OTHER_LANGUAGES = ("kotlin/", "scala/", "clojure/", "groovy/")
_JDK = ("java/", "javax/", "jdk/", "sun/", "com/sun/")
# async-profiler gives these to the functions of C, C++ and the kernel, with a library as the class.
_NO_SIGNATURES = ("()L;", "(Lk;)L;")
_LAMBDA_CLASS = "$$Lambda"
_MAX_LINE = 2**31 - 1


@lru_cache(1 << 14)
def class_label(name: str | None) -> str | None:
    """As Java source spells it: `java.lang.String[]` for `[Ljava/lang/String;`."""
    if not name:
        return None
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    if dimensions:
        element = _PRIMITIVES.get(element) or element.removeprefix("L").removesuffix(";")
    return _HIDDEN_SUFFIX.sub("", element).replace("/", ".") + "[]" * dimensions


class StackResolver:
    """The model's stacks for those of the chunks."""

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._model_frames = Memo(self._model_frame)
        self._is_all_java = True
        # Frames of the classes that only pass a call on to a lambda. Java's traces hide them too.
        self._adapters: set[int] = set()

    def enter(self, chunk: Chunk) -> None:
        self._frames = Memo[Any, int](lambda key: self._model_frames[chunk.frames[key]])
        self._is_all_java &= not any(
            name.startswith(_OTHER_LANGUAGES) for name in chunk.class_names
        )

    def resolve(self, stacks: Coded) -> Array:
        return stacks.map(self._model_stack, np.int32)

    def _model_stack(self, stack: Stack | None) -> int:
        builder = self._builder
        frames = list(map(self._frames.__getitem__, reversed(stack.frames))) if stack else []
        if not self._adapters.isdisjoint(frames):
            frames[:-1] = filterfalse(self._adapters.__contains__, frames[:-1])
        return builder.stack(frames or [builder.frame(builder.function("[no stack]"))])

    def _source_file(self, class_name: str) -> str | None:
        """A recording names no files, but a Java class is usually in that of its outermost one."""
        if _HIDDEN_SUFFIX.search(class_name) or _LAMBDA_CLASS in class_name:
            return None
        outer = class_name.replace(".", "/").partition("$")[0]
        return f"{outer}.java" if self._is_all_java or outer.startswith(_JDK) else outer

    def _model_frame(self, frame: Frame) -> int:
        builder = self._builder
        if not frame.method:
            return builder.frame(builder.function("[unknown]", unresolved=True))
        if frame.descriptor in _NO_SIGNATURES or not frame.class_name:
            module = "[kernel]" if frame.type == "Kernel" else module_label(frame.class_name)
            return builder.frame(builder.function(demangle(frame.method), module))
        owner = class_label(frame.class_name) or ""
        name, package = f"{owner}.{frame.method}", owner.rpartition(".")[0] or owner.split("$")[0]
        function = builder.function(name, package, op=classify_by_role(name) or Op.COMPUTE)
        file = self._source_file(frame.class_name)
        line = frame.line if file and 0 < frame.line <= _MAX_LINE else None
        number = builder.frame(function, file if line else None, line)
        if _LAMBDA_CLASS in owner:
            self._adapters.add(number)
        return number

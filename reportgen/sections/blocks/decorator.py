"""How blocks are declared."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def block_dataclass(cls: type[T]) -> type[T]:
    """A frozen dataclass without comparison: every generated method adds to start-up time."""
    return dataclass(frozen=True, eq=False, repr=False)(cls)

"""Gives all functions of a run their operation class at once."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reportgen.model.columns import Array
from reportgen.model.distinct_texts import ask_rule, holds_for
from reportgen.model.operations import classify, makes_names_tell, telling_names


def with_classes(**columns: Any) -> dict[str, Any]:
    """The columns of `functions`, where each null `op` is the class that name and place tell."""
    texts = {key: pa.array(columns[key], pa.string()) for key in ("name", "module", "path", "op")}
    names, modules, paths, stated = texts.values()
    if stated.null_count:

        def is_telling() -> Array:
            found = telling_names().candidates(names)
            found |= holds_for(makes_names_tell, modules, paths)
            return found

        ops, position = ask_rule(classify, is_telling, names, modules, paths)
        texts["op"] = pc.coalesce(stated, pa.array(ops, pa.string()).take(position))
    return columns | texts

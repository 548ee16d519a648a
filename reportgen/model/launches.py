"""Which call on the host started a piece of device work."""

import numpy as np
import pyarrow.compute as pc

from reportgen.model.columns import Array, column
from reportgen.model.run import Run
from reportgen.model.schema import NONE


def launching_calls(run: Run, span: Array) -> Array:
    """For each of these spans, which are in ascending order: the span of its call, or NONE."""
    flows = run["flows"]
    launch = np.full(len(span), NONE, np.int32)
    if not len(flows) or not len(span):
        return launch
    launches = pc.equal(flows["kind"], "launch").fill_null(False).to_numpy()
    source, target = column(flows, "source")[launches], column(flows, "target")[launches]
    entry = np.minimum(np.searchsorted(span, target), len(span) - 1)
    is_work = span[entry] == target
    launch[entry[is_work]] = source[is_work]
    return launch

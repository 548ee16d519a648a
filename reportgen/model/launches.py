"""Which call on the host started a piece of device work."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.model.columns import Array, column, first_rows, follow, joint_key, not_null
from reportgen.model.run import Run
from reportgen.model.schema import NONE, TrackKind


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


def calls_by_correlation(run: Run, work: Array) -> Array:
    """For each of these spans: its process's first call with the same correlation, or NONE."""
    spans = run["spans"]
    is_known = not_null(spans, "correlation")
    calls = np.flatnonzero(is_known & run.spans_on(TrackKind.THREAD))
    both = np.append(calls, work)
    process = run.ancestor(TrackKind.PROCESS)[column(spans, "track")[both]]
    key = pd.factorize(joint_key(process, column(spans, "correlation", 0)[both]))[0]
    # Keys are numbered as they first appear, so those of calls come first.
    firsts = calls[first_rows(key[: len(calls)])]
    key = key[len(calls) :]
    return follow(np.where(is_known[work] & (key < len(firsts)), key, NONE), firsts)

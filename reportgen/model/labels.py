"""The labels of a run that have a meaning of their own."""

from reportgen.model.run import Run

REVISION, SIZE, REPETITION = "revision", "size", "repetition"
# The fact that says where in a table of many runs a run stands.
TABLE_ROWS = "Place in the table"


def parse_size(text: str) -> int | None:
    """None for anything but a whole number above 0."""
    return (int(text) or None) if text.isdecimal() and len(text) < 19 else None


def is_from_table(run: Run) -> bool:
    """Whether the run is only some rows of a table, with a time or a few."""
    return TABLE_ROWS in run["facts"]["key"].to_pylist()


def is_bare_time(run: Run) -> bool:
    """Whether such a run has neither regions nor ranks."""
    return is_from_table(run) and not len(run["profile"])

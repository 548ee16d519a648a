"""Prints CPU seconds of masking, for lines of SIZE characters and for a run of SIZE names."""

import sys
import time
from functools import partial

from reportgen.model.columns import make_table
from reportgen.model.run import Run
from reportgen.model.schema import SCHEMAS
from reportgen.model.secrets import Masker
from reportgen.model.secrets.runs import mask_runs

URLS = "https://host:8080/a,"
# Each starts a match again and again that a careless pattern would follow to the line's end.
AWKWARD = (
    URLS,
    "://a:",
    "eyJ-",
    "password='",
    '"token",',
    "{name=token value=",
    "Cookie: a ",
    "\\",
)


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def line_seconds(unit, size):
    masker, line = Masker(), "token " + unit * (size // len(unit))
    ways = (masker.mask_text, masker.mask_name, masker.mask_source)
    return min(sum(cpu_seconds(partial(mask, line)) for mask in ways) for _ in range(3))


def names_seconds(size):
    names = [f"app::Token<Key, {number}>::check_password(Session const&)" for number in range(size)]
    tables = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
    tables["functions"] = make_table("functions", {"name": names})
    facts = {"group": ["launch"], "key": ["Command"], "value": ["app --password made-up-1"]}
    tables["facts"] = make_table("facts", facts)
    return cpu_seconds(partial(mask_runs, [Run("run", "chrome", tables)]))


if __name__ == "__main__":
    size = int(sys.argv[1])
    growth = max(line_seconds(unit, size) / line_seconds(unit, size // 10) for unit in AWKWARD)
    print(line_seconds(URLS, size), growth, names_seconds(size))

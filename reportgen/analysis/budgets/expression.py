"""Reading a budget. It is matched against a pattern and never evaluated."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.errors import InputError, did_you_mean
from reportgen.units import BYTES_PER_UNIT, NS_PER_OPTION_UNIT, Unit

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# The last sign is the comparison, since a C++ name may hold others.
_BUDGET = re.compile(
    r"(?P<subject>.*[^\s<>=!])\s*(?P<sign>[<>]=?)\s*"
    r"(?P<number>[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*(?P<unit>[^\s\d<>=.,]*)",
    re.DOTALL,
)
_TABLE_SELECTOR = re.compile(
    r"(?P<table>\w+)\[(?P<key>.+)\](?:\.(?P<column>\w+))?(?::(?P<metric>.+))?", re.DOTALL
)
_FACTORS: dict[Unit, Mapping[str, float]] = {
    "s": {name: length / 1e9 for name, length in NS_PER_OPTION_UNIT.items()},
    "share": {"%": 0.01},
    "bytes": BYTES_PER_UNIT,
    "bytes/s": {f"{name}/s": factor for name, factor in BYTES_PER_UNIT.items()},
    "J": {"J": 1.0, "kJ": 1e3, "MJ": 1e6, "Wh": 3600.0, "kWh": 3.6e6},
    "W": {"W": 1.0, "kW": 1e3},
    "count": {
        prefix + unit: 1000.0**power
        for power, prefix in enumerate("kMGT", 1)
        for unit in ("", "FLOP/s")
    },
}
_UNITS = {name: (unit, f) for unit, factors in _FACTORS.items() for name, f in factors.items()}


@dataclass(frozen=True)
class TableSelector:
    """`table[key].column:metric`. Without a key it is all rows."""

    table: str
    key: str | None
    column: str | None
    metric: str | None = None


@dataclass(frozen=True)
class Budget:
    text: str
    subject: str
    sign: str
    # In the base unit: seconds, bytes, or a share from 0 to 1.
    limit: float
    # None for a bare number.
    unit: Unit | None

    def holds_for(self, value: float) -> bool:
        # 0.1 + 0.2 is within a limit of `<= 0.3`.
        equal = math.isclose(value, self.limit, rel_tol=1e-12)
        return bool(_COMPARISONS[self.sign](self.limit if equal else value, self.limit))

    @property
    def is_ceiling(self) -> bool:
        return self.sign.startswith("<")

    @property
    def rows(self) -> TableSelector | None:
        """What the subject names if it is read as a part of a table."""
        if match := _TABLE_SELECTOR.fullmatch(self.subject):
            return TableSelector(
                match["table"], match["key"].strip(), match["column"], match["metric"]
            )
        table, dot, column = self.subject.partition(".")
        return TableSelector(table, None, column) if dot else None


def wildcard_pattern(key: str) -> re.Pattern[str]:
    """A star stands for any text, and everything else for itself."""
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", key))), re.DOTALL)


def parse_budget(text: str) -> Budget:
    match = _BUDGET.fullmatch(text := text.strip())
    # Outside brackets a second sign would be a second condition.
    if not match or re.search("[<>]", re.sub(r"(?s)\[.*\]", "", match["subject"])):
        raise InputError(
            f"--budget {text}: write a name, one of < <= > >=, and a number, as in 'elapsed_s<12', "
            "'parallel_efficiency>80%' or 'functions[solve].self<2s'"
        )
    unit, factor = None, 1.0
    if match["unit"]:
        if match["unit"] not in _UNITS:
            hint = did_you_mean(match["unit"], _UNITS) or " Use s, ms, min, %, MB, GiB or the like."
            raise InputError(f"--budget {text}: there is no unit {match['unit']}.{hint}")
        unit, factor = _UNITS[match["unit"]]
    limit = float(match["number"]) * factor
    if not math.isfinite(limit):
        raise InputError(f"--budget {text}: the number is out of range")
    return Budget(text, match["subject"], match["sign"], limit, unit)

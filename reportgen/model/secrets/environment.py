"""Which variables may be shown, and the values of the others wherever they turn up again."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from reportgen.model.secrets.texts import MASK, is_secret_name, looks_random

_FAMILIES = (
    # Threads and memory.
    "OMP|GOMP|KMP|MKL|OPENBLAS|BLIS|NUMEXPR|TBB|MALLOC|HWLOC"
    # Devices and their libraries.
    "|CUDA|CUBLAS|CUDNN|NVTX|NVSHMEM|HIP|HSA|ROCM|ROCR|HGGC|PPU|ZE|XLA|ACC"
    # Communication and launchers.
    "|NCCL|RCCL|PCCL|GLOO|TORCH_NCCL|UCX|UCC|FI|MPICH|I_MPI|MV2|SLURM|OMPI_COMM_WORLD"
    "|OMPI_MCA_(?:btl|pml|mtl|coll|osc|mpi|rmaps|hwloc)"
    # Profilers and the locale.
    "|SCOREP|SCAN|TAU|EZTRACE|CALI|HPCRUN|DLB|PAPI|LC"
)
_NAMES = (
    "(?:LD_LIBRARY_|LIBRARY_|PYTHON|MAN|C|MODULE)?PATH|LD_PRELOAD|HOME|(?:OLD)?PWD|TMPDIR|SHELL"
    "|SHLVL|TERM|LANG(?:UAGE)?|TZ|USER|LOGNAME|HOST(?:NAME)?|LOADEDMODULES|VIRTUAL_ENV"
    "|CONDA_(?:PREFIX|DEFAULT_ENV)|PYTHON(?:UNBUFFERED|HASHSEED)|(?:LOCAL_|NODE_|GROUP_)?RANK"
    "|(?:LOCAL_)?WORLD_SIZE|MASTER_(?:ADDR|PORT)|PMIX?_(?:RANK|SIZE)|MPIP|CC|CXX|FC"
    "|NVIDIA_(?:VISIBLE_DEVICES|DRIVER_CAPABILITIES)|PYTORCH_(?:CUDA_|HIP_)?ALLOC_CONF"
    "|OMPI_MCA_(?:btl|pml|mtl|coll|osc)|(?:PBS_JOB|LSB_JOB)(?:ID|NAME)"
)
# Slurm can be told to pass on other variables, with their values.
_HARMLESS = re.compile(rf"(?!SLURM_EXPORT_ENV)(?:(?:{_FAMILIES})_\w+|{_NAMES})")
_IDENTITIES = ("USER", "LOGNAME", "HOSTNAME", "HOST")
_PATHS = re.compile(r"(?:(?:~|\.{0,2})(?:/[\w.@+-]+){2,}/?:*)+|/[a-z]+/?")
_SWITCHES = re.compile(r"(?i)true|false|none|null|enabled?|disabled?|default|localhost|[\d.]{,5}")
_SHORTEST_SECRET, _SHORTEST_MIXED, _SHORTEST_PLAIN = 4, 6, 8
_THREAD_NAME = 15
_SEPARATORS = re.compile(r"""[\s,;:=&@"'{}\[\]]+""")


@lru_cache(maxsize=4096)
def is_harmless_variable(name: str) -> bool:
    return bool(_HARMLESS.fullmatch(name)) and not is_secret_name(name)


def _is_telling(value: str, is_secret: bool) -> bool:
    """Whether a text that holds this value is likely to have it from the variable."""
    if _SWITCHES.fullmatch(value) or not value.strip("*"):
        return False
    if is_secret:
        return len(value) >= _SHORTEST_SECRET
    if _PATHS.fullmatch(value) and not looks_random(value):
        return False
    return len(value) >= (_SHORTEST_MIXED if _is_mixed(value) else _SHORTEST_PLAIN)


def _is_mixed(text: str) -> bool:
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _spellings(value: str) -> set[str]:
    """As a shell, JSON or an address would have it, and as one line."""
    escaped = (json.dumps(value, ensure_ascii=plain)[1:-1] for plain in (True, False))
    in_address = (encode(value, safe="", errors="replace") for encode in (quote, quote_plus))
    in_shell = value.replace("'", "'\"'\"'")
    return {value, in_shell, " ".join(value.split()), *escaped, *in_address}


class Echoes:
    """The values of the variables that are not shown."""

    def __init__(self, variables: Iterable[tuple[str, str]], hosts: Iterable[str]) -> None:
        pairs = set(variables)
        public = {*hosts, *(value for name, value in pairs if name in _IDENTITIES)}
        values: set[str] = set()
        self._assignments: set[tuple[str, str]] = set()
        for name, whole in pairs:
            if is_harmless_variable(name) or whole in ("", MASK):
                continue
            is_secret, whole = is_secret_name(name), whole.strip()
            self._assignments.add((name, whole))
            # A program may print one line of a key, or one field of a connection string.
            fields = [part for part in _SEPARATORS.split(whole) if _is_mixed(part)]
            found = {part for part in (*whole.splitlines(), *fields) if _is_telling(part, False)}
            if _is_telling(whole, is_secret):
                found.add(whole)
            for value in found if is_secret else found - public:
                values |= _spellings(value)
        self._values = sorted(values, key=lambda value: (-len(value), value))

    def __bool__(self) -> bool:
        return bool(self._values or self._assignments)

    def found_in(self, text: str) -> "Echoes":
        """Only those that a text holds, which makes masking its parts quick."""
        some = Echoes((), ())
        some._values = [value for value in self._values if value in text]
        some._assignments = {pair for pair in self._assignments if "=".join(pair) in text}
        return some

    def occur_in(self, text: str) -> bool:
        return any(value in text for value in self._values) or any(
            "=".join(pair) in text for pair in self._assignments
        )

    def mask(self, text: str) -> str:
        for value in self._values:
            if value in text:
                # A plain word or number inside a longer one is chance.
                is_plain = value.isalpha() or value.isdigit()
                kind = r"[^\W\d_]" if value.isalpha() else r"\d"
                if is_plain and len(value) < 2 * _SHORTEST_MIXED:
                    text = re.sub(rf"(?<!{kind}){value}(?!{kind})", MASK, text)
                else:
                    text = text.replace(value, MASK)
        for name, value in sorted(self._assignments):
            if value and f"{name}={value}" in text:
                pattern = rf"(?<![\w-])({re.escape(name)}=){re.escape(value)}(?!\w)"
                text = re.sub(pattern, rf"\1{MASK}", text)
        return text

    def mask_cut_name(self, name: str) -> str:
        """Linux cuts the name of a thread short, and with it a value at its end."""
        for start in range(len(name) - _SHORTEST_PLAIN + 1) if len(name) == _THREAD_NAME else ():
            if any(value.startswith(name[start:]) for value in self._values):
                return name[:start] + MASK
        return name

    def mask_json(self, text: str) -> str:
        if not self.occur_in(text):
            return text
        try:
            return json.dumps(self._in_value(json.loads(text)), ensure_ascii=False)
        except RecursionError:
            return json.dumps({"arguments": MASK})

    def _in_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self._in_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._in_value(item) for item in value]
        if isinstance(value, str):
            return self.mask(value)
        return MASK if type(value) is int and str(value) in self._values else value

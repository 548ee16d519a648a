"""Which variables may be shown, and the values of secrets wherever they turn up again."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus

from reportgen.model.secrets.names import is_secret_name
from reportgen.model.secrets.patterns import TextRange, looks_random

MASK = "***"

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
_PATH = re.compile(r"(?:~|\.{0,2})(?:/[\w.@+-]+){2,}/?|/[a-z]+/?|")
_SWITCHES = re.compile(r"(?i)true|false|none|null|enabled?|disabled?|default|localhost|[\d.]{,5}")
_MIN_SECRET, _MIN_MIXED, _MIN_PLAIN = 4, 6, 8
_MAX_THREAD_NAME = 15
_WORD_START, _WORD_END = re.compile(r"(?<![\w-])"), re.compile(r"(?!\w)")
_SEPARATORS = re.compile(r"""[\s,;:=&@"'{}\[\]]+""")


@lru_cache(maxsize=4096)
def is_harmless_variable(name: str) -> bool:
    return bool(_HARMLESS.fullmatch(name)) and not is_secret_name(name)


def _is_distinctive(value: str, is_secret: bool) -> bool:
    """Whether a text that holds this value is likely to have it from the variable."""
    if _SWITCHES.fullmatch(value) or not value.strip("*"):
        return False
    if is_secret:
        return len(value) >= _MIN_SECRET
    if all(map(_PATH.fullmatch, value.split(":"))) and not looks_random(value):
        return False
    return len(value) >= (_MIN_MIXED if _has_letters_and_digits(value) else _MIN_PLAIN)


def _has_letters_and_digits(text: str) -> bool:
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _encoded_spellings(value: str) -> set[str]:
    """Returns the value as a shell, JSON or a URL would write it, and as one line."""
    escaped = (json.dumps(value, ensure_ascii=plain)[1:-1] for plain in (True, False))
    in_address = (encode(value, safe="", errors="replace") for encode in (quote, quote_plus))
    in_shell = value.replace("'", "'\"'\"'")
    return {value, in_shell, " ".join(value.split()), *escaped, *in_address}


def _searchable_parts(value: str, is_secret: bool) -> set[str]:
    """A program may print one line of a key, or one field of a connection string."""
    fields = [part for part in _SEPARATORS.split(value) if _has_letters_and_digits(part)]
    parts = {part for part in (*value.splitlines(), *fields) if _is_distinctive(part, False)}
    return parts | {value} if _is_distinctive(value, is_secret) else parts


def _is_plain(value: str) -> bool:
    """Whether it is a word or a number, which a text may hold by chance."""
    return (value.isalpha() or value.isdigit()) and len(value) < 2 * _MIN_MIXED


def _occurrences(value: str, text: str) -> Iterator[TextRange]:
    start = text.find(value)
    while start >= 0:
        yield start, start + len(value)
        start = text.find(value, start + len(value))


class KnownSecrets:
    """The values of hidden variables, and `given` ones, each with whether it is surely secret."""

    def __init__(
        self,
        variables: Iterable[tuple[str, str]],
        hosts: Iterable[str],
        given: Iterable[tuple[str, bool]] = (),
    ) -> None:
        pairs = {(name, value.strip()) for name, value in variables}
        public = {*hosts, *(value for name, value in pairs if name in _IDENTITIES)}
        hidden = [(n, v) for n, v in pairs if not is_harmless_variable(n) and v not in ("", MASK)]
        self._assignments = {f"{name}={value}": len(name) + 1 for name, value in hidden}
        # The value of an option such as `--key` is searched for only if it is no plain word.
        secrets = [
            (value, is_sure)
            for value, is_sure in set(given)
            if is_sure or _has_letters_and_digits(value)
        ]
        self._values: set[str] = set()
        self._sure: set[str] = set()
        for whole, is_secret in (*((v, is_secret_name(n)) for n, v in hidden), *secrets):
            parts = _searchable_parts(whole, is_secret)
            for value in parts if is_secret else parts - public:
                self._values |= (spellings := _encoded_spellings(value))
                self._sure |= spellings if is_secret and not _is_plain(value) else set()

    @property
    def prefixes(self) -> list[str]:
        """A text holds one of these wherever `find` or `mask_cut_name` would change it."""
        values = {value[:_MIN_PLAIN] for value in self._values}
        return sorted(values | {text[: end + 1] for text, end in self._assignments.items()})

    def holds(self, value: str) -> bool:
        return value in self._values

    def find(self, text: str, *, only_sure: bool = False) -> Iterator[TextRange]:
        """`only_sure` leaves out plain words, and the values of variables with ordinary names."""
        for value in [one for one in (self._sure if only_sure else self._values) if one in text]:
            is_alike = str.isalpha if value.isalpha() else str.isdigit
            for start, end in _occurrences(value, text):
                # A plain word or number inside a longer one is chance.
                around = text[max(0, start - 1) : start], text[end : end + 1]
                if not (_is_plain(value) and any(map(is_alike, around))):
                    yield start, end
        for assignment in () if only_sure else [one for one in self._assignments if one in text]:
            for start, end in _occurrences(assignment, text):
                if _WORD_START.match(text, start) and _WORD_END.match(text, end):
                    yield start + self._assignments[assignment], end

    def mask_cut_name(self, name: str) -> str:
        """Linux cuts the name of a thread short, and with it a value at its end."""
        for start in range(len(name) - _MIN_PLAIN + 1) if len(name) == _MAX_THREAD_NAME else ():
            if any(value.startswith(name[start:]) for value in self._values):
                return name[:start] + MASK
        return name

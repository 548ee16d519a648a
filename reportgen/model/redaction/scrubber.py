"""Texts without what is private in them. Equal texts stay equal, and different ones different."""

import hashlib
import re
from collections import defaultdict

import pyarrow.compute as pc

from reportgen.model.openmp_constructs import construct_of
from reportgen.model.operations import classify
from reportgen.model.redaction.identities import host_names, page_hosts, user_names
from reportgen.model.run import Run
from reportgen.model.symbols import module_label

_LETTER = r"""[^/\\\s:;,"'`“”(){}<>\[\]|=]"""
# A folder's name may hold spaces.
_FOLDER = rf"{_LETTER}+(?: {_LETTER}+){{0,3}}[/\\]+"
_START = r"(?<![\w./\\~+$)>\]-])"
_CODE_SUFFIX = (
    r"\.(?:py[cxi]?|ipynb|[ch](?:pp|xx|c|h|\+\+)?|cuh?|hip|cl|f(?:77|9[05]|0[38]|or|pp)?|in[cl]|tcc"
    r"|s|rs|go|jl|r|m|rb|java|jar|kt|scala|[cm]?[jt]sx?|php|lua|sh|so(?:\.\d+)*|dll|dylib|exe|ko)"
)
_DATA_SUFFIX = (
    r"\.(?:class|o|a|txt|json|csv|dat|bin|h5|hdf5|nc|log|out|ya?ml|toml|cfg|ini|xml|html|png|jpe?g"
    r"|np[yz]|pth?|pkl|parquet|db|tar|gz|zip)"
)
_IS_CODE = re.compile(rf"(?i){_CODE_SUFFIX}$")
_PATH_OR_ADDRESS = re.compile(
    r"(?P<address>(?<![a-z0-9+])(?!file:)[a-z0-9+]{2,}+:\\?/\\?/"
    r"(?:[^\s\"/@]*+@)?(?:\[[0-9a-f:.]++\]|[^\s\"'<>)\]}])+"
    r"|(?<![\w.+-])[\w.-]++(?<=\.com|\.org|\.net|\.edu|\.gov|ocal|rnal):\d{2,5}\b"
    r"|(?<![\w.+-])[\w.+-]+@[\w.-]+\.(?:com|org|net|edu|gov)\b"
    r"|(?<![\w.-])(?:\d{1,3}\.){3}\d{1,3}(?![\w.]))"
    rf"|{_START}(?:(?:[A-Z]:|~[\w.-]*|\.\.?)?[/\\]+(?:{_FOLDER})+{_LETTER}*"
    rf"|(?:[A-Z]:|~[\w.-]*|\.\.?)[/\\]+{_LETTER}+|/{_LETTER}+\.\w+"
    rf"|(?:[\w.~+-]+[/\\])+[\w.+-]+(?:{_CODE_SUFFIX}|{_DATA_SUFFIX})(?![\w.]))",
    re.IGNORECASE,
)
_HAS_OPTIONS = re.compile(r"\s--?[A-Za-z]|^[A-Z_]+=\S* ")
# Track and communicator names that tools and runtimes give, which say nothing of the user.
_GENERIC = re.compile(
    r"(?i)(?:0x[0-9a-f]+(?![0-9a-f])|[\d\s_#:.,()\[\]/-]|(?<![a-z])(?:mpi|omp|openmp|rank|process"
    r"|master|main|thread|mainthread|worker|pthread|python|cpu|gpu|cuda|hip|device|stream|queue"
    r"|context|core|comm|communicator|world|self|null|dup|split|spans|traces|swapper|id|p|t)"
    r"(?![a-z]))*"
)
_ADDRESS = re.compile(r"(?:\d{1,3}\.){3}\d")
# To remove these from function names would hide nothing and spoil much.
_COMMON_NAMES = frozenset(
    "root user users admin runner ubuntu guest shared public default main test work build "  # noqa: SIM905
    "host localhost node machine cluster unknown linux time".split()
)
_MAX_MARK_WORDS = 4


def hashed_placeholder(noun: str, text: str) -> str:
    """A placeholder that is equal across commands, for texts by which runs are matched."""
    return f"{noun}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


class Scrubber:
    def __init__(self, run: Run) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)
        self._same_label: dict[str, dict[str, int]] = defaultdict(dict)
        words = {name: self.numbered_placeholder("user", name) for name in user_names(run)}
        for name in host_names(run):
            # Score-P calls a host "node NAME", and others know it without its domain.
            bare = name.removeprefix("node ").removeprefix("machine ")
            words |= dict.fromkeys((bare.partition(".")[0], bare, name), self.host(name))
        words |= {host: hashed_placeholder("address", host) for host in page_hosts(run)}
        self._words = {
            word.lower(): stand_in
            for word, stand_in in words.items()
            if len(word) > 2 and not word.isdecimal() and word.lower() not in _COMMON_NAMES
        }
        longest_first = sorted(self._words, key=len, reverse=True)
        choices = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._word = re.compile(rf"(?<![a-z0-9])(?:{choices})(?![a-z0-9])", re.I | re.A)
        self.inputs: list[str] = [path for path in run["files"]["path"].to_pylist() if path]
        self.input_names = {run.name, *(path.name for path in run.paths), *self.inputs}
        # In sorted order, files of one name get the same numbers in every run of the program.
        for path in sorted(filter(None, run["functions"]["path"].unique().to_pylist())):
            self.code_file(path)
        names = run["functions"]["name"]
        for name in sorted(names.filter(pc.match_substring_regex(names, r"[/\\]")).to_pylist()):
            self._without_places(name)

    def numbered_placeholder(self, noun: str, text: str) -> str:
        numbers = self._numbers[noun]
        return f"{noun}-{numbers.setdefault(text, len(numbers) + 1)}"

    def replace_unless_generic(self, noun: str, text: str) -> str:
        is_generic = not text or (
            _GENERIC.fullmatch(text) and not _ADDRESS.search(text) and not self._word.search(text)
        )
        return text if is_generic else self.numbered_placeholder(noun, text)

    def host(self, name: str) -> str:
        return name and self.numbered_placeholder("node", name)

    def ident(self, text: str) -> str:
        return self.replace_unless_generic("id", text)

    def communicator(self, name: str) -> str:
        return self.replace_unless_generic("communicator", name)

    def data_file(self, path: str) -> str:
        return self.numbered_placeholder("file", path)

    def input_file(self, path: str) -> str:
        return self.numbered_placeholder("input", path)

    def code_file(self, path: str) -> str:
        if path.startswith(("[", "<")):
            return self.text(path)
        label = module_label(path.partition("?")[0].rstrip("/\\"))
        if "://" in path and not path.startswith("file:"):
            # What a URL ends in may be its host, a user's page or a key. A category can be one.
            label = label.partition("#")[0]
            is_host = path.partition(label)[0].endswith("://")
            if is_host or not _IS_CODE.search(label):
                return hashed_placeholder("address", path)
        if label == path:
            return _PATH_OR_ADDRESS.sub(self._address, self._without_names(path))
        paths = self._same_label[label]
        number = paths.setdefault(path, len(paths) + 1)
        return self._without_names(label if number == 1 else f"folder-{number}/{label}")

    def text(self, text: str) -> str:
        return self._without_names(self._without_places(text))

    def name(self, name: str) -> str:
        if _HAS_OPTIONS.search(name):
            program = next((word for word in name.split() if "=" not in word), "")
            return f"{self.text(program)} ({hashed_placeholder('arguments', name)})"
        placeless = self._without_places(name)
        nameless = self._without_names(placeless)
        # A user called "barrier" must not turn a barrier into work.
        is_spoilt = nameless != placeless and _classification(nameless) != _classification(
            placeless
        )
        return placeless if is_spoilt else nameless

    def mark(self, name: str) -> str:
        is_sentence = len(name.split()) > _MAX_MARK_WORDS or "=" in name
        return hashed_placeholder("mark", name) if is_sentence else self.name(name)

    def _without_places(self, text: str) -> str:
        return _PATH_OR_ADDRESS.sub(self._place, text)

    def _address(self, match: re.Match[str]) -> str:
        return self._place(match) if match["address"] else match[0]

    def _place(self, match: re.Match[str]) -> str:
        if match["address"]:
            return hashed_placeholder("address", match[0])
        path = match[0].rstrip(".")
        short = self.code_file(path) if _IS_CODE.search(path) else hashed_placeholder("file", path)
        return short + match[0][len(path) :]

    def _without_names(self, text: str) -> str:
        return self._word.sub(lambda match: self._words.get(match[0].lower(), "name"), text)


def _classification(name: str) -> object:
    return classify(name), construct_of(name)

"""What stays of a name when the program is built or run again."""

import re
from functools import lru_cache

# Copies and pieces that a compiler makes of one source function.
_CLONE = (
    r"\.(?:constprop|isra|cold|lto_priv|localalias|__uniq|(?:part|llvm|specialized|clone)(?=\.\d))"
)
_GENERATED = re.compile(
    rf" ?\[clone (?:{_CLONE}(?:\.\w+)*)+\]| ?\((?:{_CLONE}(?:\.\w+)*)+\)"
    rf"|(?<=[\w)>])(?:{_CLONE}(?:\.[0-9A-Fa-f]+)*)+(?=$|[ @]|\._omp)"
    # Rust's hashes of symbols and crates, and versions of symbols.
    r"|::h[0-9a-f]{16}\b|(?<=\w)\[[0-9a-f]{8,16}\](?=::)|@@?[A-Z]+_[\d.]+$"
    # Addresses: of an offset, a Python object, a Ruby or Java class; not in template arguments.
    r"|(?:(?<=#<Class)|(?<=#<Module)):0x[0-9a-f]+"
    r"|(?:\+| at | ?@ ?|/|(?<=\$\$Lambda)\.|(?<=\d)\.)0x[0-9a-fA-F]+\b| \[0x[0-9a-fA-F]+\]"
    r"|(?<=^ProfilerStep)#\d+$"
)
# Classes that the JVM and its libraries generate, with a counter or a hash of each start.
_JAVA_GENERATED = re.compile(
    r"(\$\$Lambda\$lambda\$\w+\$\d+)\$\d+"
    r"|(\bGenerated\w*Accessor|\$Proxy|\$\$SpringCGLIB\$\$|\bjdk[./]proxy)\d+"
    r"|(\$\$(?:Enhancer|FastClass)By\w+\$\$|\$(?:ByteBuddy|HibernateProxy|MockitoMock)\$)\w+"
    r"|(LambdaForm\$[A-Z]+|\$\$InjectedInvoker|\$\$Lambda(?:\$\d+)?)[./+_](?:0x[0-9a-f]+|\d+)\b"
)
_ONLY_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")
# Numbers that tell functions apart within a build, but shift between builds.
_POSITIONS = re.compile(
    r"(\.[A-Za-z][\w+]{0,4}>?(?::|\(|, line |\}? ?\{))(\d+(?:[:,-]\d+)?)(?:\}-\{\d+,\d+)?"
    r"|(\._omp_fn\.|\.omp_outlined(?:_debug__)?\.+|\$\$Lambda\$|\blambda\$\w+\$|"
    r"\$omp\$\w+[^ ]*?@)(\d+)"
)
_MODULE_VERSION = re.compile(
    r"(?<=\.so)(?:\.\d+)+$|-[\d.]+(?=\.so)|-[0-9a-f]{8,16}(?=$|\.so)|\.cpython-[\w-]+(?=\.so)"
    r"|(?<=^perf)-\d+(?=\.map)|(?<=^jitted)[-\d]+(?=\.so)|(?<=^\[JIT\]) tid \d+"
)


@lru_cache(1 << 16)
def source_name(name: str) -> str:
    """Without addresses and generated suffixes. Equal results are one function."""
    if _ONLY_ADDRESS.fullmatch(name):
        return "[unknown]"
    return _GENERATED.sub("", _JAVA_GENERATED.sub(r"\1\2\3\4", name)) or name


@lru_cache(1 << 16)
def split_position(name: str) -> tuple[str, tuple[int, ...]]:
    """A source name without its line or running number, and those numbers."""
    numbers = [m[2] or m[4] for m in _POSITIONS.finditer(name)]
    stem = _POSITIONS.sub(lambda m: m[1] or m[3], name)
    return stem, tuple(int(part) for text in numbers for part in re.findall(r"\d{1,18}", text))


@lru_cache(1 << 12)
def module_stem(module: str) -> str:
    return _MODULE_VERSION.sub("", module)

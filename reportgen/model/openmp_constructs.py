"""What a name means to OpenMP: the constructs of tracing tools and the symbols of runtimes."""

import re
from enum import StrEnum
from functools import cache

from reportgen.model.name_search import NameFilter


class Construct(StrEnum):
    # The program's own code.
    REGION = "parallel region"
    # A function that the compiler made of the body of a region or task.
    OUTLINED = "outlined function"
    LOOP = "loop"
    TASK = "task"
    # Recorded as one span, the wait to enter and the body.
    WHOLE_CRITICAL = "critical"
    BODY = "body"
    # The runtime.
    BARRIER = "barrier"
    LOCK = "lock"
    CREATION = "creation"
    SCHEDULING = "scheduling"
    TASKING = "tasking"
    REDUCTION = "reduction"
    ATOMIC = "atomic"
    IDLE = "idle"
    RUNTIME = "runtime"
    # Code without a symbol, in the library of a runtime.
    UNNAMED = "unnamed"


BODY_CONSTRUCTS = frozenset(
    {
        Construct.REGION,
        Construct.OUTLINED,
        Construct.LOOP,
        Construct.TASK,
        Construct.WHOLE_CRITICAL,
        Construct.BODY,
    }
)

ConstructPatterns = dict[Construct, str]

# In each set of rules the first that matches at the start wins.
_SCORE_P: ConstructPatterns = {
    Construct.BODY: r"\w+ sblock",
    Construct.REGION: r"parallel",
    Construct.LOOP: r"(?:for|do|loop|workshare)\b",
    Construct.BARRIER: r"(?:implicit |i)?barrier",
    Construct.LOCK: r"critical|ordered|(?:set )?(?:nest(?:ed)? )?lock",
    Construct.TASKING: r"create|task(?:wait|group|yield)",
    Construct.TASK: r"(?:untied )?task",
    Construct.ATOMIC: r"atomic",
    Construct.REDUCTION: r"reduction",
    Construct.RUNTIME: r"flush|(?:init|destroy|test|unset) ",
}
_EZTRACE: ConstructPatterns = {
    Construct.REGION: r"parallel|implicit task",
    Construct.LOOP: r"for|loop|workshare",
    Construct.BARRIER: r"(?:implicit )?barrier",
    Construct.WHOLE_CRITICAL: r"critical|ordered",
    Construct.LOCK: r"set (?:nest )?lock|acquire mutex",
    Construct.RUNTIME: r"(?:unset|test) ",
    Construct.TASKING: r"(?:untied +)?task (?:create|wait)",
    Construct.TASK: r"(?:untied +)?task",
    Construct.ATOMIC: r"atomic",
}
_TAU_OPARI: ConstructPatterns = {
    Construct.CREATION: r"parallel fork/join",
    Construct.REGION: r"parallel begin/end",
    Construct.LOOP: r"loop body|for |do |workshare",
    Construct.BARRIER: r"barrier",
    Construct.LOCK: r"(?:critical|ordered) enter/exit",
    Construct.ATOMIC: r"atomic",
    Construct.TASKING: r"task ?(?:create|wait)",
    Construct.TASK: r"task",
    Construct.RUNTIME: r"flush",
}
_TAU_OMPT: ConstructPatterns = {
    Construct.REGION: r"parallel_region|implicit_task",
    Construct.LOOP: r"(?:work_)?loop",
    Construct.TASKING: r"\w*task_?(?:wait|group|create)",
    Construct.REDUCTION: r"\w*reduction",
    Construct.BARRIER: r"\w*barrier",
    Construct.ATOMIC: r"\w*atomic",
    Construct.LOCK: r"mutex_(?:waiting|acquire(?!d))|\w*(?:lock|critical|ordered)\w*_wait|wait_",
    Construct.IDLE: r"idle|thread_type_ompt_thread_worker",
    Construct.TASK: r"task",
}
_GNU: ConstructPatterns = {
    Construct.ATOMIC: r"atomic",
    Construct.REDUCTION: r"\w*reduction_",
    Construct.TASKING: r"task|barrier_handle_tasks",
    Construct.BARRIER: r"\w*barrier|(?:loop|sections)_end(?!_nowait)|single_copy_start",
    Construct.LOCK: (
        r"critical_\w*start|mutex_lock|set_(?:nest_)?lock|ordered_(?:start|sync)|doacross_\w*wait"
    ),
    Construct.CREATION: r"parallel|team_(?:start|end)|thread_start|new_team|free_team|resolve_num",
    Construct.SCHEDULING: r"loop_|iter_|sections|work_share|init_work_share|single_start",
}
_LLVM: ConstructPatterns = {
    Construct.ATOMIC: r"atomic",
    Construct.REDUCTION: r"(?:end_)?reduce",
    Construct.CREATION: (
        r"(?:fork|join)_(?:call|teams)|launch_|invoke_(?:microtask|task_func)|internal_(?:fork|join)"
        r"|(?:allocate|free)_(?:team|thread)|create_worker|(?:end_)?serialized_parallel"
    ),
    Construct.BARRIER: r"\w*barrier|wait_(?:template|sleep|64)|flag\w*(?:<.*>)?::wait",
    Construct.LOCK: (
        r"critical|ordered|set_(?:nest_)?lock|acquire_\w*lock|doacross_wait|wait_(?:yield_)?4"
    ),
    Construct.SCHEDULING: r"(?:dist_)?(?:dispatch|for_static)|single",
    Construct.TASKING: r"\w*task|omp_wait_deps",
}
_ROUTINES: ConstructPatterns = {Construct.LOCK: r"set_(?:nest_)?lock"}
_HPCTOOLKIT: ConstructPatterns = {
    Construct.IDLE: r"idle",
    Construct.BARRIER: r".*barrier",
    Construct.LOCK: r"mutex",
    Construct.TASKING: r"task wait",
    Construct.BODY: r"work|expl",
}
# The part of a name that tells the construct, its rules, and what it is if none of them matches.
_PRODUCERS: tuple[tuple[str, ConstructPatterns, Construct], ...] = (
    (r"!\$omp (.*)", _SCORE_P, Construct.BODY),
    (r"OpenMP (.*)", _EZTRACE, Construct.BODY),
    (r"(?:[\w ]+ \()?([\w /]+)\)? +\[OpenMP\b", _TAU_OPARI, Construct.BODY),
    (r"OpenMP_(.*)", _TAU_OMPT, Construct.BODY),
    (r"(?:_+kmp_api_)?(?:GOMP|gomp)_(.*)", _GNU, Construct.RUNTIME),
    (r"(?:\w+ )?(?:_INTERNAL\w+::)?(?:_+kmpc?|kmp(?=_flag))_(.*)", _LLVM, Construct.RUNTIME),
    (r"omp_((?:init|destroy|set|unset|test)_(?:nest_)?lock.*)", _ROUTINES, Construct.RUNTIME),
    (r"<omp (.*)>", _HPCTOOLKIT, Construct.RUNTIME),
)
_HINT = re.compile(r"omp[_ ]|kmp|OpenMP|OMP_|_par_(?:loop|region)|\.OMP\.")
# By GCC, Clang and Flang, and Intel's old and new compilers.
_OUTLINED = r"\._omp_fn\.\d|\.omp_(?:outlined|par\b)|_par_(?:loop|region)\d|\.DIR\.OMP\.PARALLEL"
_LIBRARY = re.compile(r"lib(?:gomp|i?omp5?|nvomp)\b")
_SOURCE_LOCATION = r"@(\S+):(\d+)()|file:(\S+) <(\d+), *(\d+)>"
# Outside the runtime's library, no other name is a construct.
POSSIBLE_CONSTRUCTS = NameFilter(search=(_HINT,))


def is_openmp_library(module: str) -> bool:
    return bool(_LIBRARY.match(module))


def construct_of(name: str, module: str = "") -> Construct | None:
    """None for a function that is neither a construct nor part of an OpenMP runtime."""
    if _HINT.search(name) and (found := _construct_by_name(name)):
        return found
    if not is_openmp_library(module):
        return None
    return Construct.RUNTIME if re.match(r"(?!0x|lib)\w", name) else Construct.UNNAMED


@cache
def _construct_by_name(name: str) -> Construct | None:
    for pattern, rules, otherwise in _PRODUCERS:
        if match := re.match(pattern, name):
            words = match[1].lower()
            return next((c for c, rule in rules.items() if re.match(rule, words)), otherwise)
    if ".omp_task_entry." in name:
        return Construct.TASK
    return Construct.OUTLINED if re.search(_OUTLINED, name) else None


def source_function(name: str) -> str:
    """The function in the source, of a region or of the function that a compiler made of one."""
    return re.sub(r"(?<=.)(?: @\S+:\d+|(?: \[clone )?\.(?:_omp_fn|omp_outlined).*)$", "", name)


def region_name(outlined: str, caller: str | None, place: str | None) -> str:
    """As in `solve @heat.c:12`. Older Clangs do not put the source's function into `outlined`."""
    is_nameless = outlined.startswith(".")
    if place:
        function = "OpenMP Parallel" if is_nameless else source_function(outlined)
        return f"{function} @{place.replace(' ', '_')}"
    return caller + outlined if is_nameless and caller else outlined


def source_lines(name: str) -> tuple[str, int, int] | None:
    """The file, first and last line that a construct's name holds."""
    if not (match := re.search(_SOURCE_LOCATION, name)):
        return None
    file, first, last = match.groups()[:3] if match[1] else match.groups()[3:]
    return file, int(first), int(last or first)

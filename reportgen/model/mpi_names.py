"""The names of the MPI standard's functions, in the spellings of bindings and tools."""

import re

from reportgen.model.name_search import NameFilter

_SPELLING = re.compile(r"(p?)mpi_(\w+?)(?:_c)?(?:_f08(?:ts)?|_cptr)?_*(?:\(\))?", re.IGNORECASE)
_LIBRARY = re.compile(r"MPI$|libmpi")
SPELLED = NameFilter(fullmatch=(_SPELLING,))

POINT_TO_POINT = (
    r"i?([bsr]?send|m?recv|sendrecv(_replace)?|m?probe)(_init)?|start(all)?"
    r"|(wait|test)(all|any|some)?|test_cancelled"
)
COLLECTIVE = (
    r"i?(bcast|reduce(_local|_scatter(_block)?)?|allreduce|(all)?gatherv?|scatterv?|alltoall[vw]?"
    r"|(ex)?scan|neighbor_(allgatherv?|alltoall[vw]?))"
)
SYNC = (
    r"i?barrier|win_(fence|(un)?lock(_all)?|flush(_local)?(_all)?|sync|post|start|complete|wait"
    r"|test)"
)
ONE_SIDED = r"r?(put|get|accumulate|get_accumulate)|fetch_and_op|compare_and_swap"
SINGLE_IO = r"file_i?(read|write)(_at|_shared)?"
COLLECTIVE_IO = r"file_i?(read|write)(_at)?_(all|ordered)(_begin|_end)?"
_OTHER = (
    r"init(_thread|ialized)?|finalized?|abort|query_thread|is_thread_main|wtime|wtick|pcontrol"
    r"|cancel|(alloc|free)_mem|(un)?pack(_external)?(_size)?|buffer_(attach|detach|i?flush)"
    r"|address|aint_(add|diff)|sizeof|(open|close)_port|((un)?publish|lookup)_name|dims_create"
    r"|(cart|graph)dims?_get|topo_test|attr_(get|put|delete)|keyval_(create|free)|register_datarep"
    r"|error_(class|string)|(add|remove)_error_(class|code|string)|grequest_(start|complete)"
    r"|get_(address|count|elements(_x)?|(library_)?version|processor_name|hw_resource_info)"
    rf"|p(send|recv)_init|pready(_range|_list)?|parrived|({COLLECTIVE}|barrier)_init"
    r"|t_\w+|\w+_(c2f|f2c|c2f08|f082c|f2f08|f082f)"
    # What can be done with each kind of handle.
    r"|(comm|intercomm|group|type|win|file|info|op|cart|graph|dist_graph|errhandler|request"
    r"|session|status)_(accept|allocate|attach|call|close|commit|commutative|compare|connect"
    r"|contiguous|coords|create|delete|detach|difference|disconnect|i?dup|excl|extent|finalize"
    r"|i?flush|free|from|get|group|h?indexed|h?vector|incl|init|intersection|join|[lu]b|map|match"
    r"|merge|neighbors|open|preallocate|range|rank|remote|seek|set|shared|shift|size|spawn|split"
    r"|struct|sub|sync|test|translate|union)(_\w+)?"
)
_STANDARD = "|".join(
    (POINT_TO_POINT, COLLECTIVE, SYNC, ONE_SIDED, SINGLE_IO, COLLECTIVE_IO, _OTHER)
)


def spelling_pattern(rule: str, libraries: str = "mpi") -> re.Pattern[str]:
    """Matches the functions whose name, without `MPI_`, fits a rule in any spelling."""
    return re.compile(rf"(?i)p?(?:{libraries})_(?:{rule})(?:_c)?(?:_f08(?:ts)?)?_*(?:\(\))?")


def mpi_function(name: str, module: str = "") -> str | None:
    """As in `send`. None for a program's own routine, such as `mpi_setup`."""
    if not (match := _SPELLING.fullmatch(name)):
        return None
    function = match[2].lower()
    is_standard = match[1] or _LIBRARY.match(module) or re.fullmatch(_STANDARD, function)
    return function if is_standard else None

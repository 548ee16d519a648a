"""pprof, speedscope, V8, Firefox, callgrind, JFR and perf.data."""

import re
from collections import Counter

from reportgen.readers.common.protobuf import varint_at
from reportgen.readers.signatures import is_json_object
from reportgen.readers.source import HEAD_BYTES, Source

_SPEEDSCOPE = re.compile(
    rb'speedscope\.app|"shared"\s*:\s*\{\s*"frames"|"type"\s*:\s*"(?:sampled|evented)"'
)
_V8_NODES = re.compile(rb'"nodes"\s*:\s*\[\s*\{[^\]]{0,200}"(?:callFrame|children)"|"timeDeltas"')
_V8_HEAD = re.compile(rb'"head"\s*:\s*\{(?s:.{0,400})"(?:hitCount|callUID)"')
# A long list of libraries may come before all else.
_FIREFOX = re.compile(
    rb'"preprocessedProfileVersion"\s*:|"(?:stack|frame)Table"\s*:\s*\{|"markerSchema"\s*:\s*\['
    rb'|"libs"\s*:\s*\[\s*\{[^{}]{0,4000}"breakpadId"|"meta"\s*:\s*\{[^{}]{0,4000}"stackwalk"'
)
_PRINTED_JFR = re.compile(rb'\s*\{\s*"recording"\s*:\s*\{\s*"events"\s*:')
_EVENTS = re.compile(rb"(?m)^events: *\S")
_FUNCTION = re.compile(rb"(?m)^fn=")
# The fields of a pprof profile that hold a message or a text, and those that may hold a number.
_PPROF_SIZED, _PPROF_NUMBERS = {1, 2, 3, 4, 5, 6, 11, 13}, {7, 8, 9, 10, 12, 13, 14, 15}
_PPROF_FIELDS_TRIED = 200
# A sample type holds two numbers: its name, and perhaps its unit.
_PPROF_SAMPLE_TYPE = re.compile(
    rb"(?:\x10[\x80-\xff]*+.)?\x08[\x80-\xff]*+.(?:\x10[\x80-\xff]*+.)?", re.DOTALL
)


def is_speedscope(source: Source) -> bool:
    return is_json_object(source) and bool(_SPEEDSCOPE.search(source.text_head))


def is_cpuprofile(source: Source) -> bool:
    head = source.text_head
    if not is_json_object(source):
        return False
    is_v8 = b'"callFrame"' in head or b'"timeDeltas"' in head
    return bool((is_v8 and _V8_NODES.search(head)) or _V8_HEAD.search(head))


def is_firefox(source: Source) -> bool:
    return is_json_object(source) and bool(_FIREFOX.search(source.text_head))


def is_callgrind(source: Source) -> bool:
    head = source.text_head
    if head.startswith(b"# callgrind format"):
        return True
    return b"events:" in head and bool(_EVENTS.search(head) and _FUNCTION.search(head))


def is_jfr(source: Source) -> bool:
    return source.head.startswith(b"FLR\0") or bool(_PRINTED_JFR.match(source.text_head))


def is_perf_data(source: Source) -> bool:
    return source.head.startswith((b"PERFILE2", b"2ELIFREP"))


def is_pprof(source: Source) -> bool:
    """There is no magic number, so its first fields must be those of a profile.

    They are walked here, since the protobuf runtime cannot parse only the start of a message.
    """
    head, position, seen = source.head, 0, Counter[int]()
    try:
        while position < len(head):
            tag, position = varint_at(head, position)
            key, wire = divmod(tag, 8)
            if key not in {0: _PPROF_NUMBERS, 2: _PPROF_SIZED}.get(wire, ()):
                return False
            value, start = varint_at(head, position)
            position = start + value if wire else start
            if position > len(head):
                raise IndexError
            # The string table starts with an empty string.
            if key == 6 and not seen[6] and value:
                return False
            if key == 1 and not _PPROF_SAMPLE_TYPE.fullmatch(head, start, position):
                return False
            seen[key] += 1
            if seen.total() == _PPROF_FIELDS_TRIED:
                return len(seen) > 1 or 1 not in seen
    except IndexError:
        return len(seen) > 1 and (len(head) == HEAD_BYTES or 1 in seen)
    except ValueError:
        return False
    return 1 in seen and 6 in seen

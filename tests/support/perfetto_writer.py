"""Perfetto traces written by field number, without the protobuf runtime."""

import struct

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
MS = 1_000_000


class Fixed(int):
    """A fixed64 field."""


def varint(number):
    number &= 2**64 - 1
    head = bytes([number & 0x7F | (0x80 if number > 0x7F else 0)])
    return head + (varint(number >> 7) if number > 0x7F else b"")


def encode(message):
    """A message is a dict by field number. A list is a repeated field, and a tuple a packed one."""
    out = b""
    for number, given in message.items():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, Fixed | float):
                form = "<d" if isinstance(value, float) else "<Q"
                out += varint(number << 3 | 1) + struct.pack(form, value)
            elif isinstance(value, int):
                out += varint(number << 3) + varint(value)
            elif value is not None:
                data = _content(value)
                out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def _content(value):
    if isinstance(value, tuple):
        return b"".join(map(varint, value))
    if isinstance(value, dict):
        return encode(value)
    return value.encode() if isinstance(value, str) else value


def trace(*packets):
    return encode({1: [{10: 1} | packet for packet in packets]})


def process(uuid, pid, name):
    return {60: {1: uuid, 3: {1: pid, 6: name}}}


def thread(uuid, pid, tid, name=None):
    return {60: {1: uuid, 4: {1: pid, 2: tid, 5: name}}}


def track(uuid, name, parent=None):
    return {60: {1: uuid, 2: name, 5: parent}}


def event(time, kind, uuid=None, name=None, more=None):
    return {8: time, 11: {9: kind, 11: uuid, 23: name} | (more or {})}


def slice_of(start, end, uuid, name, more=None):
    return event(start, BEGIN, uuid, name, more), event(end, END, uuid)


def annotations(**values):
    return {4: [{10: key, 6 if isinstance(v, str) else 3: v} for key, v in values.items()]}


def printed(core, *lines):
    """Each line is a time, a thread and a text."""
    return {1: {1: core, 2: [{1: time, 2: tid, 3: {2: f"{text}\n"}} for time, tid, text in lines]}}


def android_frame(token, start, end, shown, present=1, jank=1):
    """An app's frame, and SurfaceFlinger's expected and actual frame that shows it."""
    cookie, display = 3 * token, 1000 + token
    layer = "TX - org.demo/org.demo.Main#12"
    return (
        {
            8: start,
            76: {4: {1: cookie, 2: token, 3: display, 4: 50, 5: layer, 6: present, 9: jank}},
        },
        {8: end, 76: {5: {1: cookie}}},
        {8: shown - 5 * MS, 76: {1: {1: cookie + 1, 2: display, 3: 9}}},
        {8: shown - 5 * MS, 76: {2: {1: cookie + 2, 2: display, 3: 9, 4: 1, 7: 1}}},
        {8: shown, 76: {5: {1: cookie + 1}}},
        {8: shown, 76: {5: {1: cookie + 2}}},
    )

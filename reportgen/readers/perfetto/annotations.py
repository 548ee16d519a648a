"""A track event's arguments, under the keys that Chromium's JSON traces give them."""

from typing import Any

import msgspec

from reportgen.readers.perfetto.clocks import Sequence
from reportgen.readers.perfetto.schema import Message, text

_STATES = ("NO_UPDATE_DESIRED", "PRESENTED_ALL", "PRESENTED_PARTIAL", "DROPPED")
_REASONS = ("UNSPECIFIED", "DISPLAY_COMPOSITOR", "MAIN_THREAD", "CLIENT_COMPOSITOR")


def entries(annotations: Message, sequence: Sequence) -> dict[str, Any]:
    """The protobuf runtime refuses messages nested over 100 deep, which bounds the recursion."""
    keys = sequence.interned["keys"]
    return {keys.get(one.name_iid) or text(one.name): _value(one, sequence) for one in annotations}


def _value(annotation: Message, sequence: Sequence) -> Any:
    for field, value in annotation.ListFields():
        match field.name:
            case "flag" | "unsigned" | "signed" | "real":
                return value
            case "text":
                return text(value)
            case "text_iid":
                return sequence.interned["texts"].get(value)
            case "pointer":
                return hex(value)
            case "json":
                return _json(value)
            case "nested":
                return _value(value, sequence)
            case "entries":
                return entries(value, sequence)
            case "items":
                return [_value(item, sequence) for item in value]
            case "keys":
                pairs = zip(value, annotation.values, strict=False)
                return {text(key): _value(item, sequence) for key, item in pairs}
    return None


def _json(data: bytes) -> Any:
    try:
        return (
            msgspec.json.decode(data) if data.count(b"[") + data.count(b"{") < 200 else text(data)
        )
    except ValueError:
        return text(data)


def frame_reporter(reporter: Message) -> dict[str, Any]:
    args: dict[str, Any] = {"affects_smoothness": bool(reporter.affects_smoothness)}
    if reporter.state < len(_STATES):
        args["state"] = f"STATE_{_STATES[reporter.state]}"
    if 0 < reporter.reason < len(_REASONS):
        args["reason"] = f"REASON_{_REASONS[reporter.reason]}"
    if reporter.HasField("layer_tree_host_id"):
        args["layer_tree_host_id"] = reporter.layer_tree_host_id
    return args

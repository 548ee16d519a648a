"""Classes for protocol buffers from a short schema, and the numbers that frame messages."""

from collections.abc import Mapping
from typing import Any

# A decoded message. Its class is made at run time.
Message = Any


def message_classes(messages: Mapping[str, str]) -> dict[str, Any]:
    """A class for each message. The runtime skips the fields that are not listed.

    A field is name=number, then its type unless that is uint64. A star marks a repeated one.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="input.proto", package="input")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for declaration in fields.split():
            key, _, rest = declaration.partition("=")
            number, _, kind = rest.partition(":")
            label = field_type.LABEL_REPEATED if "*" in kind else field_type.LABEL_OPTIONAL
            field = message.field.add(name=key, number=int(number), label=label)
            kind = kind.removeprefix("*") or "uint64"
            if kind in messages:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".input.{kind}"
            else:
                field.type = getattr(field_type, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"input.{name}"))
        for name in messages
    }


def varint_at(data: bytes, position: int) -> tuple[int, int]:
    """A number and the position after it. IndexError if it is cut off, ValueError if endless."""
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("a number of over ten bytes")

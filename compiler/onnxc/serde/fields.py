"""Copies and sets the fields of protos, keeping unknown fields and text that is not UTF-8."""

from __future__ import annotations

import copy
from collections.abc import Container
from typing import Any

from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from onnxc.serde import wire


def copy_fields(source: Any, target: Any, rebuilt: Container[str]) -> None:
    """Copy every field but the `rebuilt` ones, so that fields newer than onnxc, or than onnx, survive."""
    for field, value in source.ListFields():
        if field.name in rebuilt:
            continue
        if isinstance(value, Message):
            getattr(target, field.name).CopyFrom(value)
        elif field.type == field.TYPE_STRING and isinstance(value, bytes):
            _merge_text(target, field.name, [text(value)])
        elif isinstance(value, int | float | str | bytes):
            setattr(target, field.name, value)
        elif field.type == field.TYPE_STRING:
            set_texts(target, field.name, list(map(text, value)))
        else:
            getattr(target, field.name).extend(value)
    if UnknownFieldSet(source):  # protobuf can copy these only along with their message
        unknown = copy.deepcopy(source)
        for field, _ in source.ListFields():
            unknown.ClearField(field.name)
        target.MergeFrom(unknown)


def text(value: str | bytes) -> str:
    """protobuf hands over bytes where a string is not UTF-8. Escaping them keeps every byte."""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def raw(value: str) -> bytes:
    return value.encode(errors="surrogateescape")


def set_text(target: Any, field: str, value: str) -> None:
    """Leaves an equal value alone, so that an unset field stays unset."""
    if getattr(target, field) != value:
        try:
            setattr(target, field, value)
        except UnicodeEncodeError:
            _merge_text(target, field, [value])


def set_texts(target: Any, field: str, values: list[str]) -> None:
    if getattr(target, field)[:] == values:
        return
    target.ClearField(field)
    try:
        getattr(target, field).extend(values)
    except (UnicodeEncodeError, SystemError):  # the second is protobuf 4's way to say the first
        target.ClearField(field)
        _merge_text(target, field, values)


def _merge_text(target: Any, field: str, values: list[str]) -> None:
    number = target.DESCRIPTOR.fields_by_name[field].number
    target.MergeFromString(b"".join(wire.delimited(number, raw(value)) for value in values))

"""Just enough of protobuf's wire format to cut weights out of a model and splice them back in."""

from __future__ import annotations

import mmap
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

VARINT, FIXED64, DELIMITED, START_GROUP, END_GROUP, FIXED32 = range(6)
_MAX_DEPTH = 100  # protobuf's own limit
_LONG_LIST = 1 << 18  # in bytes

Buffer: TypeAlias = bytes | mmap.mmap
SpanTest: TypeAlias = Callable[[int, int], bool]
"""It gets the start and the end of a field's content."""

# For each message, the fields through which a tensor's raw_data is reached.
_ROUTES: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
    "tensor": {9: "raw_data"},
}


class WireError(Exception):
    """The bytes are not a protobuf message."""


class TruncatedError(WireError):
    """A field reaches past the end of its message."""


class NestingError(WireError):
    """Messages are nested more deeply than protobuf allows."""


class Sized(Protocol):
    def __len__(self) -> int: ...


Piece = TypeVar("Piece", bound=Sized)


class Field(NamedTuple):
    """A length-delimited field: its tag starts at `start`, and its content spans `body` to `end`."""

    number: int
    start: int
    body: int
    end: int


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


def delimited(number: int, content: bytes) -> bytes:
    return tag(number, DELIMITED) + varint(len(content)) + content


def splice(
    buffer: Buffer,
    worth_entering: SpanTest,
    replace: Callable[[Field], Piece],
    replace_list: Callable[[int, int], bytes] | None = None,
) -> list[bytes | Piece]:
    """A serialized model in pieces, with each chosen raw_data replaced and the lengths around it mended.

    `replace_list` gets the span of each attribute that has a long list of numbers or strings.
    """

    def rebuild(message: str, start: int, end: int, depth: int) -> list[bytes | Piece]:
        if depth > _MAX_DEPTH:
            raise NestingError
        if message == "attribute" and end - start >= _LONG_LIST and _starts_a_list(buffer, start, end):
            return [replace_list(start, end) if replace_list else buffer[start:end]]
        pieces: list[bytes | Piece] = []
        routes, copied = _ROUTES[message], start
        for field in _delimited_fields(buffer, start, end, worth_entering):
            if inner := routes.get(field.number):
                content: list[bytes | Piece] = (
                    [replace(field)] if inner == "raw_data" else rebuild(inner, field.body, field.end, depth + 1)
                )
                header = tag(field.number, DELIMITED) + varint(sum(map(len, content)))
                pieces += [buffer[copied : field.start] + header, *content]
                copied = field.end
        return [*pieces, buffer[copied:end]]

    return rebuild("model", 0, len(buffer), 0)


def _starts_a_list(buffer: Buffer, start: int, end: int) -> bool:
    """Whether an attribute's name is followed by floats, ints or strings, as protobuf writes them."""
    if buffer[start] != 1 << 3 | DELIMITED:
        return False
    length, name = _read_varint(buffer, start + 1, end, 32)
    return name + length < end and buffer[name + length] >> 3 in (7, 8, 9)


def _delimited_fields(buffer: Buffer, position: int, end: int, is_wanted: SpanTest) -> Iterator[Field]:
    open_groups = 0
    while position < end:
        start = position
        key, position = buffer[start], start + 1
        if key >= 0x80:
            key, position = _read_varint(buffer, start, end, 32)
        wire_type = key & 7
        if wire_type == DELIMITED:
            if position < end and (length := buffer[position]) < 0x80:
                body = position + 1
            else:
                length, body = _read_varint(buffer, position, end, 32)
            position = body + length
            if position <= end and not open_groups and is_wanted(body, position):
                yield Field(key >> 3, start, body, position)
        elif wire_type == VARINT:
            _, position = _read_varint(buffer, position, end, 64)
        elif wire_type in (FIXED32, FIXED64):
            position += 4 if wire_type == FIXED32 else 8
        elif wire_type in (START_GROUP, END_GROUP):
            open_groups += 1 if wire_type == START_GROUP else -1
        else:
            raise WireError(f"byte {start} starts no field")
    if position > end:
        raise TruncatedError(f"at least {position - end:,} bytes are missing")


def _read_varint(buffer: Buffer, position: int, end: int, bits: int) -> tuple[int, int]:
    value = shift = 0
    while position < end:
        byte = buffer[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
        if shift >= bits:
            raise WireError(f"the number at byte {position} is too long")
    raise TruncatedError("a number is cut short")

"""The formats of model files: protobuf, ONNX's text syntax, JSON and textproto."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePath
from typing import Any

import onnx
import onnx.parser
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto, TensorProto

from onnxc.ir import Diagnostic, OnnxcError, Severity, limits
from onnxc.schema.text_files import decode_text, encoding_of
from onnxc.serde.elements import from_proto

BINARY = "protobuf"
_BY_SUFFIX = {
    ".onnxtxt": "onnxtxt",
    ".onnxtext": "onnxtxt",
    ".json": "json",
    ".onnxjson": "json",
    ".textproto": "textproto",
    ".txtpb": "textproto",
    ".pbtxt": "textproto",
    ".prototxt": "textproto",
}
_OPENINGS = {
    "onnxtxt": re.compile(r"<\s*\w+\s*:"),
    "json": re.compile(r'\{\s*"'),
    "textproto": re.compile(r"ir_version\s*:"),
}
_COMMENTS = re.compile(r"\A(?:\s|#[^\n]*+)*+")
_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*+"|#[^\n]*|([{(])|([})])')
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\xa0\u2000-\u200f\ufeff]")
_MOST_BRACKETS = 8 * limits.GRAPH_NESTING
_PARSE_ERRORS = (json_format.ParseError, text_format.ParseError, onnx.parser.ParseError, DecodeError)
_DESCRIPTIVE = frozenset(
    {"doc_string", "metadata_props", "denotation", "quantization_annotation", "configuration", "device_configurations"}
)


def format_by_name(path: PurePath) -> str:
    return _BY_SUFFIX.get(path.suffix.lower(), BINARY)


def begins_as_binary(head: bytes) -> bool:
    """Serializers write ir_version, which is field 1, first."""
    return head.startswith(b"\x08")


def detect(head: bytes, path: PurePath) -> str:
    """The content decides where it can, since pipes have no name and names can be wrong."""
    if begins_as_binary(head):
        return BINARY
    opening = _COMMENTS.sub("", head.decode(encoding_of(head), errors="replace").replace("\r", "\n"))
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), format_by_name(path))


def parse_text(data: bytes, format_: str, path: str) -> ModelProto:
    source = decode_text(data, path)
    depths = accumulate(bool(found[1]) - bool(found[2]) for found in _BRACKETS.finditer(source))
    if max(depths, default=0) > _MOST_BRACKETS:  # the parsers recurse, and onnx's would crash
        raise limits.past_limit("the nesting of subgraphs or types", limits.GRAPH_NESTING, path)
    try:
        if format_ == "json":
            return json_format.Parse(source, ModelProto())
        if format_ == "textproto":
            return text_format.Parse(source, ModelProto())
        return onnx.parser.parse_model(source)
    except (*_PARSE_ERRORS, ValueError, IndexError, RuntimeError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        message = f"the {format_} model does not parse"
        raise OnnxcError(Diagnostic("bad-text-model", message, path, _advice(source), excerpt=reason[:800])) from None


def _advice(source: str) -> str:
    """The parsers do not name a character that cannot be seen."""
    if found := _INVISIBLE.search(source):
        line = source.count("\n", 0, found.start()) + 1
        return f"correct the text; line {line} holds the invisible character U+{ord(found[0]):04X}"
    return "correct the text"


def format_text(proto: ModelProto, format_: str, path: str) -> tuple[bytes, list[Diagnostic]]:
    """Text formats cannot say everything, so the text is read back, and refused if it is another model."""
    remedy = "write a .onnx file instead"
    try:
        data = bytes(onnx.serialization.registry.get(format_).serialize_proto(proto))
        reread = parse_text(data, format_, path)
    except (OnnxcError, json_format.Error, ValueError, TypeError):
        data, reread = b"", ModelProto()
    lost = sorted(set(_differences(proto, reread)))
    if essential := [field for field in lost if field not in _DESCRIPTIVE]:
        message = f"{format_} cannot hold this model" + (f": it would lose {', '.join(essential)}" if data else "")
        raise OnnxcError(Diagnostic("format-too-weak", message, path, remedy))
    if len(_known_only(proto)) != proto.ByteSize():
        lost.append("unknown fields")
    message = f"{format_} cannot hold the model's {', '.join(lost)}"
    return data, [Diagnostic("metadata-lost", message, path, remedy, Severity.WARNING)] if lost else []


def _known_only(proto: ModelProto) -> bytes:
    copy = ModelProto()
    copy.CopyFrom(proto)
    copy.DiscardUnknownFields()
    return copy.SerializeToString()


def _differences(one: Any, other: Any) -> Iterator[str]:
    """The fields of `one` whose content `other` does not have. How a tensor is stored does not count."""
    is_tensor = isinstance(one, TensorProto) and one.data_type != TensorProto.STRING
    if is_tensor and (one.data_type != other.data_type or _elements(one) != _elements(other)):
        yield "tensor data"
    for field, mine in one.ListFields():
        theirs = getattr(other, field.name)
        if field.name in _DESCRIPTIVE:
            yield from [field.name] * (mine != theirs)
        elif isinstance(mine, Message):
            yield from _differences(mine, theirs)
        elif field.message_type and len(mine) == len(theirs):
            for pair in zip(mine, theirs):
                yield from _differences(*pair)
        elif not (is_tensor and field.name.endswith("_data")) and repr(mine) != repr(theirs):  # repr: NaN
            yield field.name


def _elements(tensor: TensorProto) -> bytes | None:
    try:
        return from_proto(tensor).tobytes()
    except (ValueError, TypeError, KeyError):
        return None

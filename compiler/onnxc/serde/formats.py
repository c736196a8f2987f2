"""The formats of model files: protobuf, ONNX's text syntax, JSON and textproto."""

from __future__ import annotations

import re
from pathlib import PurePath

import onnx
import onnx.parser
from google.protobuf import json_format, text_format
from onnx import ModelProto

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.schema.text_files import decode_text, encoding_of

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
    "onnxtxt": re.compile(r"(\s*#.*\n)*\s*<\s*\w+\s*:"),
    "json": re.compile(r'\s*\{\s*"'),
    "textproto": re.compile(r"(\s*#.*\n)*\s*ir_version\s*:"),
}


def format_by_name(path: PurePath) -> str:
    return _BY_SUFFIX.get(path.suffix.lower(), BINARY)


def format_by_content(head: bytes) -> str | None:
    opening = head.decode(encoding_of(head), errors="replace").replace("\r", "\n")
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)


def parse_text(data: bytes, format_: str, path: str) -> ModelProto:
    source = decode_text(data, path)
    try:
        if format_ == "json":
            return json_format.Parse(source, ModelProto())
        if format_ == "textproto":
            return text_format.Parse(source, ModelProto())
        return onnx.parser.parse_model(source)
    except (json_format.ParseError, text_format.ParseError, onnx.parser.ParseError, ValueError) as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        remedy = "correct the text at that place"
        problem = Diagnostic("bad-text-model", f"the {format_} model does not parse", path, remedy, excerpt=reason)
        raise OnnxcError(problem) from None


def format_text(proto: ModelProto, format_: str) -> bytes:
    return bytes(onnx.serialization.registry.get(format_).serialize_proto(proto))

"""Writes a model to a file or a pipe, streaming its weights."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from onnx import TensorProto

from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.serde import formats, wire
from onnxc.serde.atomic import reporting_failure, staged, write_atomically
from onnxc.serde.carry import set_text
from onnxc.serde.lower import lower
from onnxc.serde.storage import LAZY_BYTES, FileRange, Placeholders

PROTOBUF_LIMIT = 2**31 - 1
_ALIGNMENT = 4096  # lets a runtime map a tensor instead of copying it

Pieces = list[bytes | FileRange]


def write_model(model: Model, target: Path | IO[bytes]) -> None:
    """A file gets external data if the input had some or protobuf cannot hold it. A pipe gets one stream."""
    if isinstance(target, Path) and (format_ := formats.format_by_name(target)) != formats.BINARY:
        write_atomically(target, [formats.format_text(lower(model), format_)])
        return
    to_file = isinstance(target, Path) and (target.is_file() or not target.exists())
    pieces = None if to_file and model.origin and model.origin.data_files else _inline(model)
    if pieces is None or sum(map(len, pieces)) > PROTOBUF_LIMIT:
        if not to_file:
            message = "the model is over 2 GB, so it needs a data file beside it"
            raise OnnxcError(Diagnostic("too-large", message, remedy="write it to a file with -o"))
        assert isinstance(target, Path)
        with reporting_failure(target):
            _write_pair(model, target)
    elif isinstance(target, Path):
        write_atomically(target, _chunks(pieces))
    else:
        target.writelines(_chunks(pieces))
        target.flush()


def _chunks(pieces: Iterable[bytes | FileRange]) -> Iterator[bytes]:
    for piece in pieces:
        yield from piece.chunks() if isinstance(piece, FileRange) else (piece,)


def _inline(model: Model) -> Pieces:
    """Serialize with tokens for the weights, then swap each token for what it stands for."""
    placeholders = Placeholders()

    def store(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        small = isinstance(payload, bytes) and len(payload) < LAZY_BYTES
        proto.raw_data = payload if small and isinstance(payload, bytes) else placeholders.hold(payload)

    skeleton = lower(model, store).SerializeToString()
    if not placeholders:
        return [skeleton]
    marks = [found.start() for found in re.finditer(re.escape(placeholders.mark), skeleton)]

    def holds_token(field: wire.Field) -> bool:
        return bisect.bisect_left(marks, field.body) < bisect.bisect_left(marks, field.end)

    def payload(field: wire.Field) -> FileRange | bytes:
        found = placeholders.lookup(skeleton[field.body : field.end])
        assert found is not None
        return found

    return wire.splice(skeleton, holds_token, payload)


def _external(model: Model, location: str) -> tuple[bytes, Pieces]:
    """The serialized model, and the content of its data file."""
    data: Pieces = []
    size = 0

    def store(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        nonlocal size
        if not was_external and len(payload) < LAZY_BYTES:
            proto.raw_data = payload if isinstance(payload, bytes) else payload.read()
            return
        padding = -size % _ALIGNMENT if len(payload) >= 256 * _ALIGNMENT else -size % 16
        data.extend([bytes(padding), payload])
        proto.data_location = TensorProto.EXTERNAL
        for key, value in (("location", location), ("offset", size + padding), ("length", len(payload))):
            set_text(proto.external_data.add(key=key), "value", str(value))
        size += padding + len(payload)

    return lower(model, store).SerializeToString(), data


def _write_pair(model: Model, path: Path) -> None:
    """At every moment, the model on disk and the data that it names belong together."""
    data_path = path.with_name(f"{path.name}.data")
    serialized, data = _external(model, data_path.name)
    if not data:
        write_atomically(path, [serialized])
        return
    with staged(data_path, _chunks(data)) as new_data, staged(path, [serialized]) as new_model:
        if not (path.exists() and data_path.exists()):
            new_data.replace(data_path)
            new_model.replace(path)
            return
        # Two renames are not one step, so a model that names a second copy stands in between them.
        bridge_path = path.with_name(f"{new_data.stem}.data")
        with staged(bridge_path, _chunks(data)) as bridge_data:
            with staged(path, [_external(model, bridge_path.name)[0]]) as bridge_model:
                bridge_data.replace(bridge_path)
                bridge_model.replace(path)
            new_data.replace(data_path)
            new_model.replace(path)
            bridge_path.unlink()

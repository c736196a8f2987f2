"""Writes a model to a file or a pipe, streaming its weights."""

from __future__ import annotations

import bisect
import itertools
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeAlias

from onnx import TensorProto

from onnxc.diagnostics import raise_errors
from onnxc.ir import ArrayTensor, Diagnostic, DType, Model, OnnxcError, Severity, Tensor, limits
from onnxc.serde import formats, wire
from onnxc.serde.atomic import is_stream, reporting_failure, write_atomically, write_chunks, write_pair
from onnxc.serde.carry import carry, set_text
from onnxc.serde.lower import Lowerer, lower
from onnxc.serde.origins import TENSOR_CONTENT, ModelOrigin
from onnxc.serde.storage import LAZY_BYTES, FileRange, Placeholders
from onnxc.serde.tensor_protos import ProtoTensor, lower_tensor

_PAGE = 4096
_MAPPED_BYTES = 1 << 20
"""Tensors of this size start on a page, so that a runtime can map them instead of copying."""

Pieces: TypeAlias = list[bytes | FileRange]


@dataclass
class Written:
    size: int
    """In bytes, with the data file."""
    diagnostics: list[Diagnostic] = field(default_factory=list)


def write_model(
    model: Model, target: Path | IO[bytes], external: bool | None = None, *, strict: bool = False
) -> Written:
    """By default a file gets external data if the input had some, or if protobuf cannot hold it.

    With `strict`, a warning stops the write.
    """
    if isinstance(target, Path) and (format_ := formats.format_by_name(target)) != formats.BINARY:
        if external:
            raise _refusal("a text model has no external data", "write a .onnx file instead")
        text, warnings = formats.format_text(lower(model), format_, str(target))
        raise_errors(warnings, warnings_too=strict)
        write_atomically(target, [text])
        return Written(len(text), warnings)
    with reporting_failure(target if isinstance(target, Path) else Path("standard output")):
        path = target if isinstance(target, Path) and not is_stream(target) else None
        origin: ModelOrigin | None = model.origin
        if external or (external is None and path and origin and origin.data_files):
            return _write_external(model, path)
        pieces = _inline(model)
        if (size := sum(map(len, pieces))) > limits.PROTOBUF_BYTES:
            if external is False:
                raise _refusal("the model is over 2 GB, which one protobuf file cannot hold", "drop --inline-data")
            return _write_external(model, path)
        if isinstance(target, Path):
            write_atomically(target, pieces)
        else:
            write_chunks(target, pieces)
            target.flush()
        return Written(size)


def _refusal(message: str, remedy: str) -> OnnxcError:
    return OnnxcError(Diagnostic("cannot-store-data", message, remedy=remedy))


def _inline(model: Model) -> Pieces:
    """Serialize with tokens for the weights, then swap each token for what it stands for."""
    placeholders = Placeholders()

    def store(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        is_small = isinstance(payload, bytes) and len(payload) < LAZY_BYTES
        proto.raw_data = payload if is_small and isinstance(payload, bytes) else placeholders.hold(payload)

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


class _ExternalLowerer(Lowerer):
    """Lowers a model whose large tensors lie in `location`, and collects that file's content."""

    def __init__(self, location: str) -> None:
        super().__init__(self._append)
        self.location = location
        self.data: Pieces = []
        self.size = 0

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        is_in_proto = isinstance(tensor, ProtoTensor) and tensor.payload is None
        if isinstance(tensor, ProtoTensor) and is_in_proto and tensor.nbytes >= LAZY_BYTES:
            carry(tensor.proto, proto, TENSOR_CONTENT)
            tensor = ArrayTensor(tensor.numpy())
        return lower_tensor(tensor, proto, self.store)

    def _append(self, proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if not _belongs_outside(proto, payload, was_external):
            proto.raw_data = payload if isinstance(payload, bytes) else payload.read()
            return
        padding = -self.size % (_PAGE if len(payload) >= _MAPPED_BYTES else 16)
        _refer(proto, self.location, self.size + padding, len(payload))
        self.data += [bytes(padding), payload]
        self.size += padding + len(payload)


def _belongs_outside(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> bool:
    """Small int64 tensors are shapes and axes, which onnx's inference cannot read from another file."""
    return len(payload) >= LAZY_BYTES or (was_external and len(payload) > 0 and proto.data_type != DType.i64)


def _refer(proto: TensorProto, location: str, offset: int, length: int) -> None:
    proto.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        set_text(proto.external_data.add(key=key), "value", str(value))


def _write_external(model: Model, path: Path | None) -> Written:
    if path is None:
        raise _refusal("the model needs a data file beside it, and a pipe has none", "write to a file with -o")
    origin: ModelOrigin | None = model.origin
    in_place = origin is not None and origin.path is not None and _is_same_name(origin.path, path)
    old_files = origin.data_files if origin else []
    if in_place and (serialized := _reusing(model, path.parent, old_files)):
        write_atomically(path, [serialized])
        return Written(len(serialized) + sum(file.stat().st_size for file in old_files))
    # Another model's data may have the name that ours would take: the input's, after a rename.
    names = (path.with_name(f"{path.name}{f'.{n}' if n else ''}.data") for n in itertools.count())
    data_path = next(name for name in names if in_place or Path(os.path.realpath(name)) not in old_files)
    lowerer = _ExternalLowerer(data_path.name)
    serialized = lowerer.model(model).SerializeToString()
    if not lowerer.data:
        write_atomically(path, [serialized])
    else:

        def naming(name: str) -> bytes:
            return serialized if name == data_path.name else _ExternalLowerer(name).model(model).SerializeToString()

        write_pair(path, data_path, naming, lambda: lowerer.data)
    unused = [file for file in old_files if in_place and file != data_path.resolve()]
    message, remedy = "the model no longer uses this data file", "delete it, unless another model does"
    notes = [Diagnostic("data-file-left", message, str(file), remedy, Severity.NOTE) for file in unused]
    return Written(len(serialized) + lowerer.size, notes)


def _is_same_name(one: Path, other: Path) -> bool:
    """Unlike samefile, a link and what it leads to differ, since replacing the one leaves the other."""
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()


def _reusing(model: Model, folder: Path, files: list[Path]) -> bytes | None:
    """The model, still naming its old data files, if they hold all of its weights and little else."""
    folder = folder.resolve()
    if not files or not all(file.is_relative_to(folder) for file in files):
        return None
    used: dict[FileRange, int] = {}
    strays: list[int] = []

    def store(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if not _belongs_outside(proto, payload, was_external):
            proto.raw_data = payload if isinstance(payload, bytes) else payload.read()
        elif was_external and isinstance(payload, FileRange):
            _refer(proto, payload.file.path.relative_to(folder).as_posix(), payload.offset, payload.length)
            used[payload] = payload.length
        else:
            strays.append(len(payload))

    proto = lower(model, store)
    waste = sum(file.stat().st_size for file in files) - sum(used.values())
    return None if strays or waste > max(sum(used.values()) // 10, _PAGE) else proto.SerializeToString()

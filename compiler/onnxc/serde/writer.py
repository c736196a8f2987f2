"""Writes a model to a file or a pipe, streaming its weights."""

from __future__ import annotations

import bisect
import itertools
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from onnx import ModelProto, TensorProto

from onnxc.diagnostics import raise_errors
from onnxc.ir import Diagnostic, Model, OnnxcError, Severity, limits
from onnxc.serde import formats, wire
from onnxc.serde.atomic import is_stream, locked, reporting_failure, write_atomically, write_chunks, write_pair
from onnxc.serde.data_layout import ExternalLowerer, Pieces, reusing_data
from onnxc.serde.lower import lower
from onnxc.serde.origins import ModelOrigin
from onnxc.serde.sharing import is_shared
from onnxc.serde.storage import LAZY_BYTES, FileRange, Placeholders, sha1_of


@dataclass
class Written:
    size: int
    """In bytes, with the data file."""
    diagnostics: list[Diagnostic] = field(default_factory=list)


def write_model(
    model: Model,
    target: Path | IO[bytes],
    external: bool | None = None,
    *,
    strict: bool = False,
    reserved: Collection[Path] = (),
) -> Written:
    """By default a file gets external data if the input had some, or if protobuf cannot hold it.

    With `strict`, a warning stops the write. The data file takes no name in `reserved`.
    """
    if isinstance(target, Path) and (format_ := formats.format_by_name(target)) != formats.BINARY:
        if external:
            raise _refusal("a text model has no external data", "write a .onnx file instead")
        if sum(map(len, _inline(model))) > limits.PROTOBUF_BYTES:
            raise _refusal("the model is over 2 GB, which a text file cannot hold", "write a .onnx file instead")
        text, warnings = formats.format_text(lower(model), format_, str(target))
        raise_errors(warnings, warnings_too=strict)
        write_atomically(target, [text])
        return Written(len(text), warnings)
    with reporting_failure(target if isinstance(target, Path) else Path("standard output")):
        path = target if isinstance(target, Path) and not is_stream(target) else None
        origin: ModelOrigin | None = model.origin
        if external or (external is None and path and origin and origin.data_files):
            return _write_external(model, path, reserved)
        pieces = _inline(model)
        if (size := sum(map(len, pieces))) > limits.PROTOBUF_BYTES:
            if external is False:
                raise _refusal("the model is over 2 GB, which one protobuf file cannot hold", "drop --inline-data")
            return _write_external(model, path, reserved)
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
    marks = [found.start() for found in re.finditer(re.escape(placeholders.mark), skeleton)] if placeholders else []
    if not marks:
        return [skeleton]

    def holds_token(start: int, end: int) -> bool:
        return start <= marks[-1] and marks[bisect.bisect_left(marks, start)] < end

    def payload(field: wire.Field) -> FileRange | bytes:
        found = placeholders.lookup(skeleton[field.body : field.end])
        assert found is not None
        return found

    return wire.splice(skeleton, holds_token, payload)


def _write_external(model: Model, path: Path | None, reserved: Collection[Path]) -> Written:
    if path is None:
        raise _refusal("the model needs a data file beside it, and a pipe has none", "write to a file with -o")
    origin: ModelOrigin = model.origin or ModelOrigin(ModelProto(), [])
    in_place = origin.path is not None and _is_same_name(origin.path, path)
    if in_place and (reused := reusing_data(model, path.parent)):
        serialized, files = reused
        with locked(path.parent):
            for file in files:
                file.check_unchanged()
            write_atomically(path, [serialized])
        return Written(len(serialized) + sum(file.stat().st_size for file in origin.data_files))
    inputs = [] if in_place else [*origin.data_files, *filter(None, [origin.path])]
    data_path = _free_data_path(path, [*inputs, *reserved])
    lowerer = ExternalLowerer(data_path.name)
    serialized = lowerer.model(model).SerializeToString()
    checksum = sha1_of(lowerer.data) if origin.has_checksums else ""

    def naming(name: str) -> bytes:
        return ExternalLowerer(name, checksum).model(model).SerializeToString()

    serialized = naming(data_path.name) if checksum else serialized
    if lowerer.data:
        write_pair(path, data_path, serialized, naming, lowerer.data)
    else:
        write_atomically(path, [serialized])
    unused = [file for file in origin.data_files if in_place and file != data_path.resolve()]
    message, remedy = "the model no longer uses this data file", "delete it, unless another model does"
    notes = [Diagnostic("data-file-left", message, str(file), remedy, Severity.NOTE) for file in unused]
    return Written(len(serialized) + lowerer.size, notes)


def _free_data_path(path: Path, taken: Collection[Path]) -> Path:
    """OUT.data, or OUT.1.data and so on if something else needs that file."""
    real = set(map(os.path.realpath, taken))
    names = (path.with_name(f"{path.name}{f'.{n}' if n else ''}.data") for n in itertools.count())
    return next(name for name in names if os.path.realpath(name) not in real and not is_shared(name, path))


def _is_same_name(one: Path, other: Path) -> bool:
    """Unlike samefile, a symbolic link differs from its target, since writing replaces only the link."""
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()

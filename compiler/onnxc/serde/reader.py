"""Reads a model from a file or a pipe, and leaves its weights on disk."""

from __future__ import annotations

import mmap
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import IO

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnxc.ir import Diagnostic, Model, OnnxcError
from onnxc.schema import Registry
from onnxc.schema.text_files import unreadable
from onnxc.serde import formats, wire
from onnxc.serde.lift import lift
from onnxc.serde.storage import CHUNK, LAZY_BYTES, DataFile, FileRange, Placeholders
from onnxc.serde.tensor_protos import TensorLifter


def read_model(source: Path | IO[bytes], registry: Registry) -> Model:
    """A stream's external data is looked for in the current folder."""
    name = str(source) if isinstance(source, Path) else "standard input"
    try:
        if not isinstance(source, Path):
            file, folder = _spool(source), Path()
        elif source.is_file():
            file, folder = DataFile(source), source.parent
        else:
            with source.open("rb") as pipe:
                file, folder = _spool(pipe), Path()
        placeholders = Placeholders()
        proto = _parse(file, name, placeholders)
    except OSError as error:
        raise unreadable(name, error) from None
    if not proto.HasField("graph"):
        raise _not_a_model(name, "it holds no graph")
    return lift(proto, registry, TensorLifter(folder, placeholders))


def _spool(stream: IO[bytes]) -> DataFile:
    """A pipe can be read only once, so keep its bytes in a file for as long as tensors refer to them."""
    folder = tempfile.TemporaryDirectory(prefix="onnxc-")
    path = Path(folder.name, "model")
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, CHUNK)
    file = DataFile(path)
    weakref.finalize(file, folder.cleanup)
    return file


def _parse(file: DataFile, name: str, placeholders: Placeholders) -> ModelProto:
    if not file.size:
        raise _not_a_model(name, "it is empty")
    with file.opened() as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        format_ = formats.format_by_content(mapped[:4096]) or formats.format_by_name(Path(name))
        if format_ != formats.BINARY:
            return formats.parse_text(mapped[:], format_, name)

        def leave_on_disk(field: wire.Field) -> bytes:
            if hasattr(mmap, "MADV_DONTNEED"):  # or the pages around each header would add up
                mapped.madvise(mmap.MADV_DONTNEED)
            return placeholders.hold(FileRange(file, field.body, field.end - field.body))

        try:
            pieces = wire.splice(mapped, lambda field: field.end - field.body >= LAZY_BYTES, leave_on_disk)
            return ModelProto.FromString(b"".join(pieces))
        except (wire.WireError, DecodeError) as error:
            raise _not_a_model(name, f"it is not valid protobuf ({error})") from None


def _not_a_model(name: str, why: str) -> OnnxcError:
    remedy = "check the path, or download or export the model again"
    return OnnxcError(Diagnostic("not-a-model", f"this is not an ONNX model: {why}", name, remedy))

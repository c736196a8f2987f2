"""Reads a model from a file or a pipe, and leaves its weights on disk."""

from __future__ import annotations

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from google.protobuf.message import DecodeError
from onnx import ModelProto

from onnxc.ir import Diagnostic, Model, OnnxcError, limits
from onnxc.schema import Registry
from onnxc.schema.text_files import unreadable
from onnxc.serde import formats, sniff, wire
from onnxc.serde.lift import lift
from onnxc.serde.long_lists import take_list
from onnxc.serde.storage import CHUNK, LAZY_BYTES, DataFile, FileRange, Placeholders, temporary_file
from onnxc.serde.tensor_protos import TensorLifter

_AGAIN = "download or export the model again"
_HEAD_BYTES = 4096
_MOST_MAPPED = 1 << 22


def read_model(source: Path | IO[bytes], registry: Registry, data_dirs: Sequence[Path] = ()) -> Model:
    """A piped model has no folder, so its external data must be in `data_dirs`."""
    name = str(source) if isinstance(source, Path) else "standard input"
    path = None
    try:
        if not isinstance(source, Path):
            file = _spool(source)
        elif source.is_file():
            file, path = DataFile(source), source
        else:
            with source.open("rb") as pipe:
                file = _spool(pipe)
        placeholders = Placeholders()
        proto = parse_file(file, name, placeholders)
    except OSError as error:
        raise unreadable(name, error) from None
    if not proto.HasField("graph"):
        raise _not_a_model(name, "a file with no graph in it", "check the path; if it is right, " + _AGAIN)
    if path and path.is_symlink():  # a build's sandbox links the model and its data, each on its own
        data_dirs = [*data_dirs, path.resolve().parent]
    model = lift(proto, registry, TensorLifter(path.parent if path else None, placeholders, data_dirs))
    if model.origin.data_files:
        file.check_unchanged()  # or the data files just found may belong to a newer model
    model.origin.path, model.origin.file_size = path, file.size
    return model


def parse_file(file: DataFile, name: str, placeholders: Placeholders) -> ModelProto:
    """Each large raw_data stays in the file. A token from `placeholders` stands for it, or for a long list."""
    if not file.size:
        raise _not_a_model(name, "an empty file", _AGAIN)
    with file.opened() as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        head = mapped[:_HEAD_BYTES]
        if impostor := sniff.identify(head):
            raise _not_a_model(name, *impostor)
        if (format_ := formats.detect(head, Path(name))) != formats.BINARY:
            return formats.parse_text(mapped[:], format_, name)

        released = 0

        def release_pages(reached: int) -> None:
            nonlocal released
            if reached - released > _MOST_MAPPED and hasattr(mmap, "MADV_DONTNEED"):
                mapped.madvise(mmap.MADV_DONTNEED)  # or the pages that were read would add up
                released = reached

        def hold_list(start: int, end: int) -> bytes:
            release_pages(end)
            return take_list(mapped[start:end], placeholders)

        def leave_on_disk(field: wire.Field) -> bytes:
            release_pages(field.end)
            return placeholders.hold(FileRange(file, field.body, field.end - field.body))

        try:
            pieces = wire.splice(mapped, lambda start, end: end - start >= LAZY_BYTES, leave_on_disk, hold_list)
            return ModelProto.FromString(b"".join(pieces))
        except (wire.WireError, DecodeError) as error:
            raise _unparsable(name, head, error) from None


def _unparsable(name: str, head: bytes, error: Exception) -> OnnxcError:
    if isinstance(error, wire.NestingError) or "depth" in str(error).lower():
        return limits.past_limit("the nesting of subgraphs or types", limits.GRAPH_NESTING, name)
    if isinstance(error, wire.TruncatedError) and formats.begins_as_binary(head):
        message = f"the file is truncated: {error}"
        return OnnxcError(Diagnostic("truncated-file", message, name, "the download or copy was cut short; repeat it"))
    return _not_a_model(name, "a damaged file, or one in another format", "check the path; if it is right, " + _AGAIN)


def _spool(stream: IO[bytes]) -> DataFile:
    """A pipe can be read only once, so keep its bytes in a file for as long as tensors refer to them."""
    return temporary_file(iter(lambda: stream.read(CHUNK), b""))


def _not_a_model(name: str, what: str, remedy: str) -> OnnxcError:
    return OnnxcError(Diagnostic("not-a-model", f"this is not an ONNX model, but {what}", name, remedy))

"""Lowers a model whose weights go in a data file: a new one, or those that it already has."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TypeAlias

from onnx import TensorProto

from onnxc.ir import DType, Model, Tensor
from onnxc.serde.fields import set_text
from onnxc.serde.lower import Lowerer, lower
from onnxc.serde.storage import LAZY_BYTES, DataFile, FileRange
from onnxc.serde.tensor_protos import lower_apart, store_inline

_PAGE = 4096
"""The standard asks that each tensor start on a page, so that a runtime can map it instead of copying."""

Pieces: TypeAlias = list[bytes | FileRange]


class ExternalLowerer(Lowerer):
    """Lowers a model whose large tensors lie in `location`, and collects that file's content."""

    def __init__(self, location: str, checksum: str = "") -> None:
        super().__init__(self._append)
        self.location = location
        self.checksum = checksum
        self.data: Pieces = []
        self.size = 0

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        return lower_apart(tensor, proto, self.store)

    def _append(self, proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if not _belongs_outside(proto, payload, was_external):
            store_inline(proto, payload, was_external)
            return
        padding = -self.size % _PAGE
        _refer(proto, self.location, self.size + padding, len(payload), self.checksum)
        self.data += [bytes(padding), payload]
        self.size += padding + len(payload)


class SharedData(Lowerer):
    """Lowers models whose large tensors lie in one file, where equal bytes have one place. Call `place` last."""

    def __init__(self) -> None:
        super().__init__(self._append)
        self.pieces: Pieces = []
        self.size = 0
        self.offsets: dict[bytes, int] = {}
        """By the digest of what lies there."""
        self._tensors: list[tuple[TensorProto, int, int]] = []

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        return lower_apart(tensor, proto, self.store)

    def place(self, location: str, checksum: str) -> None:
        for proto, offset, length in self._tensors:
            _refer(proto, location, offset, length, checksum)

    def _append(self, proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if not _belongs_outside(proto, payload, was_external):
            store_inline(proto, payload, was_external)
            return
        digest = hashlib.sha256()
        for chunk in payload.chunks() if isinstance(payload, FileRange) else [payload]:
            digest.update(chunk)
        if (key := digest.digest()) not in self.offsets:
            padding = -self.size % _PAGE
            self.offsets[key] = self.size + padding
            self.pieces += [bytes(padding), payload]
            self.size += padding + len(payload)
        self._tensors.append((proto, self.offsets[key], len(payload)))


def _belongs_outside(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> bool:
    """Small int64 tensors are shapes and axes, which onnx's inference cannot read from another file."""
    return len(payload) >= LAZY_BYTES or (was_external and len(payload) > 0 and proto.data_type != DType.i64)


def _refer(proto: TensorProto, location: str, offset: int, length: int, checksum: str) -> None:
    proto.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        set_text(proto.external_data.add(key=key), "value", str(value))
    if checksum:
        proto.external_data.add(key="checksum", value=checksum)


def reusing_data(model: Model, folder: Path) -> tuple[bytes, set[DataFile]] | None:
    """The model, still naming its old data files, if they hold all of its weights and little else."""
    folder, files = folder.resolve(), model.origin.data_files
    if not files or not all(file.is_relative_to(folder) for file in files):
        return None
    used: dict[FileRange, int] = {}
    strays: list[int] = []

    def store(proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if not _belongs_outside(proto, payload, was_external):
            store_inline(proto, payload, was_external)
        elif was_external and isinstance(payload, FileRange):
            location = payload.file.path.relative_to(folder).as_posix()
            checksum = payload.file.sha1 if model.origin.has_checksums else ""
            _refer(proto, location, payload.offset, payload.length, checksum)
            used[payload] = payload.length + -payload.length % _PAGE
        else:
            strays.append(len(payload))

    proto = lower(model, store)
    waste = sum(file.stat().st_size for file in files) - sum(used.values())
    if strays or waste > max(sum(used.values()) // 10, _PAGE):
        return None
    return proto.SerializeToString(), {payload.file for payload in used}

"""A model as it stood at one moment, in a form that a backend loads without a copy of its weights."""

from __future__ import annotations

import tempfile
import weakref
from pathlib import Path

from onnx import TensorProto

from onnxc.analysis.fold.constants import literal_of
from onnxc.ir import Model, Tensor
from onnxc.janitor import scratch_folder
from onnxc.runtime.backends.base import Backend, Session, memory_errors
from onnxc.schema import Registry
from onnxc.serde import lift
from onnxc.serde.atomic import reporting_failure
from onnxc.serde.lower import Lowerer
from onnxc.serde.storage import LAZY_BYTES, DataFile, FileRange
from onnxc.serde.tensor_protos import StoreBytes, TensorLifter, lower_apart, lower_tensor, store_inline

_ALIGNMENT = 64


class Snapshot:
    """`proto` names each large weight as external data: in the file that it came from, else in a scratch file.

    Locations are relative to the root of the file system, the one folder that holds both.
    """

    def __init__(self, model: Model) -> None:
        self.root = Path(Path(tempfile.gettempdir()).resolve().anchor)
        self._locations: dict[DataFile, str | None] = {}  # also keeps a spooled pipe on disk
        self._scratch: Path | None = None
        self.proto = _Lowerer(model, self._store).model(model)

    def load(self, backend: Backend) -> Session:
        with memory_errors():
            return backend.load(self.proto, self.root)

    def lift(self, registry: Registry) -> Model:
        """A new copy, which is good for as long as this snapshot lives."""
        return lift(self.proto, registry, TensorLifter(self.root))

    def _store(self, proto: TensorProto, payload: FileRange | bytes, was_external: bool) -> None:
        if len(payload) < LAZY_BYTES:
            store_inline(proto, payload, was_external)
            return
        if isinstance(payload, FileRange) and (location := self._location(payload.file)):
            offset = payload.offset
        else:
            location, offset = self._spill(payload)
        proto.data_location = TensorProto.EXTERNAL
        for key, value in (("location", location), ("offset", offset), ("length", len(payload))):
            proto.external_data.add(key=key, value=str(value))

    def _location(self, file: DataFile) -> str | None:
        """None for a file on another drive, or with a name that a location cannot hold."""
        if file not in self._locations:
            with file.opened():  # which fails if it has changed
                path = file.path.resolve()
            location = path.relative_to(path.anchor).as_posix()
            usable = path.is_relative_to(self.root) and location.isprintable() and "\\" not in location
            self._locations[file] = location if usable else None
        return self._locations[file]

    def _spill(self, payload: FileRange | bytes) -> tuple[str, int]:
        if self._scratch is None:
            folder = scratch_folder()
            weakref.finalize(self, folder.cleanup)
            self._scratch = Path(folder.name, "weights").resolve()
        with reporting_failure(self._scratch), self._scratch.open("ab") as stream:
            stream.write(bytes(-stream.tell() % _ALIGNMENT))
            offset = stream.tell()
            stream.writelines(payload.chunks() if isinstance(payload, FileRange) else [payload])
        return self._scratch.relative_to(self.root).as_posix(), offset


class _Lowerer(Lowerer):
    """Kernels cannot read an attribute from a file, so those stay inline."""

    def __init__(self, model: Model, store: StoreBytes) -> None:
        super().__init__(store)
        attributes = (entry.value for node in model.walk() if not literal_of(node) for entry in node.attrs.values())
        self._inline = {value for value in attributes if isinstance(value, Tensor)}

    def tensor(self, tensor: Tensor, proto: TensorProto) -> TensorProto:
        return lower_tensor(tensor, proto) if tensor in self._inline else lower_apart(tensor, proto, self.store)

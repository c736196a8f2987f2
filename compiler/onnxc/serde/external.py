"""Finds a tensor's external data, and keeps a model from reaching outside its folder."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath

from onnx import TensorProto

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.serde.carry import text
from onnxc.serde.storage import DataFile, FileRange


class ExternalData:
    """The data files of one model. `folder` is None for a model that came from no file."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.files: dict[str, DataFile] = {}

    def locate(self, proto: TensorProto, size: int) -> FileRange:
        entries = {text(entry.key): text(entry.value) for entry in proto.external_data}
        location, name = entries.get("location", ""), text(proto.name)
        if location not in self.files:
            self.files[location] = self._open(location)
        file = self.files[location]
        offset, length = entries.get("offset") or "0", entries.get("length") or str(size)
        if not (offset.isdecimal() and length.isdecimal()):
            message = f"tensor '{name}' has offset '{offset}' and length '{length}'"
            raise _refusal("bad-external-data", message, location, "export the model again")
        if (needed := int(offset) + int(length)) > file.size:
            message = f"the data file has {file.size} bytes, but tensor '{name}' ends at byte {needed}"
            raise _refusal("short-data-file", message, str(file.path), "copy or download the file again")
        return FileRange(file, int(offset), int(length))

    def _open(self, location: str) -> DataFile:
        if self.folder is None:
            message = "the model has external data, but no folder to look for it in"
            remedy = "give onnxc the model's path, or load the data into the model first"
            raise _refusal("missing-data-file", message, location, remedy)
        portable = PureWindowsPath(location)  # takes both kinds of slash
        path = self.folder.joinpath(*portable.parts)
        if "\0" in location or portable.anchor or not path.resolve().is_relative_to(self.folder.resolve()):
            message = "the data file is outside the model's folder"
            raise _refusal("data-outside-folder", message, location, "put the data beside the model")
        if not path.is_file():
            remedy = "copy the data file along with the model"
            raise _refusal("missing-data-file", "the model's data file is missing", str(path), remedy)
        return DataFile(path.resolve())


def _refusal(code: str, message: str, path: str, remedy: str) -> OnnxcError:
    return OnnxcError(Diagnostic(code, message, path, remedy))

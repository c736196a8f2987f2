"""Finds a tensor's external data, and keeps a model from reaching the user's other files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from onnx import TensorProto

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.schema.text_files import unreadable
from onnxc.serde import sniff
from onnxc.serde.fields import text
from onnxc.serde.storage import DataFile, FileRange, sha1_of

_LFS_POINTER_BYTES = 1024


class ExternalData:
    """The data files of one model. `folder` is None for a model that came from no file.

    `data_dirs` are further folders that the user allows, and that are searched after the model's own.
    """

    def __init__(self, folder: Path | None, data_dirs: Sequence[Path] = ()) -> None:
        self.folders = [*([] if folder is None else [folder]), *data_dirs]
        self.files: dict[str, DataFile] = {}
        self.has_checksums = False

    def locate(self, proto: TensorProto, size: int) -> FileRange:
        entries = {text(entry.key): text(entry.value) for entry in proto.external_data}
        location, name = entries.get("location", ""), text(proto.name)
        if location not in self.files:
            self.files[location] = self._open(location)
        file = self.files[location]
        numbers = entries.get("offset") or "0", entries.get("length") or "0"
        if not all(number.isdecimal() and len(number) < 20 for number in numbers):
            message = f"tensor '{name}' has offset '{numbers[0]}' and length '{numbers[1]}'"
            raise _refusal("bad-external-data", message, location, "export the model again")
        offset, length = int(numbers[0]), int(numbers[1]) or size
        if offset + length > file.size:
            message = f"the data file is too short: it has {file.size} bytes, and '{name}' ends at {offset + length}"
            raise _refusal("short-data-file", message, self._shown(location), "copy or download the file again")
        payload = FileRange(file, offset, length)
        if checksum := entries.get("checksum", "").strip().lower():
            self.has_checksums = True
            # The standard means the whole file's. One of the tensor's own bytes proves as much.
            if checksum != file.sha1 and checksum != sha1_of([payload]):
                message = f"the data file's SHA-1 is {file.sha1}, but '{name}' records {checksum}"
                remedy = "copy or download the file again; if you changed it on purpose, remove the model's checksums"
                raise _refusal("bad-checksum", message, self._shown(location), remedy)
        return payload

    def _shown(self, location: str) -> str:
        return str(self.folders[0] / location)

    def _open(self, location: str) -> DataFile:
        if not self.folders:
            message = "the model has external data, but no folder to look for it in"
            raise _refusal("missing-data-file", message, location, "use compile_file, or pass data_dirs")
        if not location or "\0" in location:
            raise _refusal("bad-external-data", "a tensor names no data file", "", "export the model again")
        allowed = [*map(_real, self.folders), *_hub_blobs(self.folders[0])]
        paths = [_real(folder / spelling) for folder in self.folders for spelling in _spellings(location)]
        inside = [path for path in paths if any(path.is_relative_to(folder) for folder in allowed)]
        if found := next((path for path in inside if os.path.isfile(path)), None):  # noqa: PTH113 (never raises)
            return self._checked(found, location)
        if len(inside) < len(paths) or PureWindowsPath(location).anchor:
            message = "the data file is outside the model's folder"
            remedy = "put it beside the model or, if you trust the model, allow its folder with --data-dir"
            raise _refusal("data-outside-folder", message, location, remedy)
        remedy = "copy it along with the model, or name its folder with --data-dir"
        raise _refusal("missing-data-file", "the model's data file is missing", self._shown(location), remedy)

    def _checked(self, path: Path, location: str) -> DataFile:
        try:
            file = DataFile(path)
        except OSError as error:
            raise unreadable(self._shown(location), error) from None
        if file.size < _LFS_POINTER_BYTES and sniff.identify(FileRange(file, 0, file.size).read()) is sniff.LFS_POINTER:
            what, remedy = sniff.LFS_POINTER
            raise _refusal("lfs-data-file", f"the data file is {what}", self._shown(location), remedy)
        return file


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _spellings(location: str) -> list[str]:
    """A backslash is usually a Windows separator, but may be part of a name."""
    return list(dict.fromkeys([location.replace("\\", "/"), location]))


def _hub_blobs(folder: Path) -> list[Path]:
    """In a Hugging Face cache, the files under snapshots/ are links into the blobs/ folder beside it."""
    folder = _real(folder)
    return [parent.with_name("blobs") for parent in folder.parents if parent.name == "snapshots"][:1]


def _refusal(code: str, message: str, path: str, remedy: str) -> OnnxcError:
    return OnnxcError(Diagnostic(code, message, path, remedy))

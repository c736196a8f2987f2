"""Writes several models into one folder, with one data file that holds each distinct weight once."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from onnxc.ir import Diagnostic, Model, Severity
from onnxc.serde.atomic import locked, reporting_failure
from onnxc.serde.atomic_set import replace_set
from onnxc.serde.data_layout import SharedData
from onnxc.serde.sharing import is_named, names_file
from onnxc.serde.storage import sha1_of
from onnxc.serde.writer import Written

_DATA_NAME = re.compile(r"weights-[0-9a-f]{16}\.data")


def write_models(models: Mapping[str, Model], folder: Path, reserved: Collection[Path] = ()) -> Written:
    """`models` are by file name. The data file is named after its content, so it never replaces other weights."""
    with reporting_failure(folder):
        data = SharedData()
        protos = {name: data.model(model) for name, model in models.items()}
        data_name = f"weights-{hashlib.sha256(b''.join(data.offsets)).hexdigest()[:16]}.data"
        has_checksums = any(model.origin.has_checksums for model in models.values())
        data.place(data_name, sha1_of(data.pieces) if has_checksums else "")
        contents = {name: proto.SerializeToString() for name, proto in protos.items()}
        inputs = {file for model in models.values() for file in model.origin.data_files}
        folder.parent.stat()  # a missing parent is more likely a typing error than a wish
        with locked(folder if folder.is_dir() else folder.parent):
            before = _data_files([folder / name for name in models], inputs)
            replace_set(folder, contents, {data_name: data.pieces} if data.pieces else {})
            unused = [file for file in before if not is_named(file)]
            for file in unused:
                if _DATA_NAME.fullmatch(file.name) and file not in reserved:
                    with suppress(OSError):  # the new set is in place
                        file.unlink()
    message, remedy = "the models no longer use this data file", "delete it, unless another model does"
    left = filter(Path.exists, unused)
    notes = [Diagnostic("data-file-left", message, str(file), remedy, Severity.NOTE) for file in left]
    return Written(data.size + sum(map(len, contents.values())), notes)


def _data_files(paths: Collection[Path], inputs: Collection[Path]) -> list[Path]:
    """Those of the models that are about to be replaced."""
    folder = next(iter(paths)).parent
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    candidates = [file for file in files if file.suffix == ".data" or file.resolve() in inputs]
    return [file for file in candidates if any(names_file(path, file) for path in paths)]

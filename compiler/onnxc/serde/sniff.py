"""Recognizes the files that are most often mistaken for a model."""

from __future__ import annotations

import re
from typing import NamedTuple

_EXPORT = "export it to ONNX first, for example with torch.onnx.export"
_UNPACK = "unpack it first"


class Impostor(NamedTuple):
    what: str
    remedy: str


LFS_POINTER = Impostor("a Git LFS pointer", "fetch the real file with `git lfs pull`")
_SIGNATURES = {
    rb"(\xef\xbb\xbf)?version https://git-lfs": LFS_POINTER,
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|!--|\?xml)": Impostor(
        "an HTML page", "download the file itself, not the page that shows it"
    ),
    rb".{4}ORTM": Impostor("an onnxruntime .ort file", "use the .onnx file that it was made from"),
    rb".{4}TFL3": Impostor("a TensorFlow Lite file", "convert it to ONNX first"),
    rb"PK\x03\x04.*(data\.pkl|/version|/archive_format|constants\.pkl)": Impostor("a PyTorch file", _EXPORT),
    rb"\x80[\x02-\x05]": Impostor("a PyTorch file or another pickle", _EXPORT),
    rb"PK\x03\x04": Impostor("a zip archive, such as a PyTorch, Keras or .npz file", f"{_UNPACK}, or {_EXPORT}"),
    rb".{4}\0{4}\{": Impostor("a safetensors file, which holds weights and no graph", _EXPORT),
    rb"GGUF": Impostor("a GGUF file", "use an ONNX export of the original model"),
    rb"\x89HDF": Impostor("an HDF5 file", "convert it to ONNX first"),
    rb"\x1f\x8b": Impostor("a gzip archive", _UNPACK),
}


def identify(head: bytes) -> Impostor | None:
    return next((found for pattern, found in _SIGNATURES.items() if re.match(pattern, head, re.DOTALL)), None)

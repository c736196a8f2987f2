"""Reads inputs as people save them."""

from __future__ import annotations

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import TensorProto

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.schema.text_files import unreadable
from onnxc.serde.elements import from_proto

SAVE_THEM = 'write one array for each input with numpy.savez("data.npz", name=array, ...)'

_NUMBERED = re.compile(r"arr_(\d+)")
_TEST_INPUT = re.compile(r"input_(\d+)\.pb")


def read_sets(path: Path, names: Sequence[str]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The sets in a file or a folder, and where each is from. Arrays without names take `names`, in order."""
    with _reading(path):
        entries = sorted(path.iterdir(), key=_natural_order) if path.is_dir() else None
    if entries is None:
        yield path, _by_name(_read_numpy(path), names)
    elif tensors := [entry for entry in entries if _TEST_INPUT.fullmatch(entry.name)]:
        yield path, _by_name(_read_tensors(tensors, names), names)
    elif samples := [entry for entry in entries if _is_sample(entry)]:
        arrays = {entry.stem: entry for entry in samples if entry.suffix == ".npy"}
        if len(names) > 1 and arrays.keys() >= set(names):
            yield path, {name: _read_numpy(entry)["arr_0"] for name, entry in arrays.items()}
        else:
            for sample in samples:
                yield from read_sets(sample, names)
    else:
        message = "the folder holds no .npz or .npy file, no input_0.pb and no test_data_set folder"
        raise OnnxcError(Diagnostic("bad-inputs", message, str(path), SAVE_THEM))


def _is_sample(path: Path) -> bool:
    if path.is_dir():
        return path.name.startswith("test_data_set")
    return path.suffix in (".npz", ".npy") and not path.name.startswith(".")


def _natural_order(path: Path) -> tuple[list[str], list[int]]:
    return re.split(r"[0-9]+", path.name), [int(number) for number in re.findall(r"[0-9]+", path.name)]


def _by_name(arrays: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """NumPy calls the arrays that it is given without names arr_0, arr_1 and so on."""
    renamed = {}
    for key, array in arrays.items():
        number = None if key in names else _NUMBERED.fullmatch(key)
        is_free = number and int(number[1]) < len(names) and names[int(number[1])] not in arrays
        renamed[names[int(number[1])] if number and is_free else key] = array
    return renamed


def _read_numpy(path: Path) -> dict[str, Any]:
    with _reading(path), path.open("rb") as stream:
        is_array = stream.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX
        if not (is_array or zipfile.is_zipfile(stream)):
            raise ValueError("it is not an .npz or .npy file")
        stream.seek(0)
        loaded = np.load(stream, allow_pickle=False)
        return {"arr_0": loaded} if is_array else dict(loaded)


def _read_tensors(paths: Sequence[Path], names: Sequence[str]) -> dict[str, Any]:
    """A tensor goes by its own name if the model has such an input, and otherwise by its file's number."""
    arrays = {}
    for path in paths:
        with _reading(path):
            tensor = TensorProto.FromString(path.read_bytes())
            if tensor.data_location == TensorProto.EXTERNAL:
                raise ValueError("its data is in another file")
            key = tensor.name if tensor.name in names else f"arr_{int(path.stem.removeprefix('input_'))}"
            arrays[key] = from_proto(tensor)
    return arrays


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreadable(str(path), error) from None
    except (ValueError, TypeError, KeyError, EOFError, DecodeError, zipfile.BadZipFile, zlib.error) as error:
        why = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else error
        raise OnnxcError(Diagnostic("bad-inputs", f"the inputs cannot be read: {why}", str(path), SAVE_THEM)) from None

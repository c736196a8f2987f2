"""What is not a model is refused by name."""

import gzip
import io
import json
import pickle
import zipfile

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.schema import Registry
from onnxc.serde import read_model
from tests.support import codes, model
from tools.fuzz_wire import fuzz, sample


def torch_file():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model/data.pkl", b"")
    return buffer.getvalue()


HEADER = json.dumps({"w": {"dtype": "F32"}}).encode()
IMPOSTORS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML page": b"\n<!DOCTYPE html><html></html>",
    "empty file": b"",
    "truncated": sample()[:5000],
    ".ort": b"\x14\0\0\0ORTM" + bytes(20),
    "PyTorch file": torch_file(),
    "pickle": pickle.dumps({}),
    "safetensors": len(HEADER).to_bytes(8, "little") + HEADER,
    "GGUF": b"GGUF\x03\0\0\0",
    "gzip": gzip.compress(b"model"),
    "no graph": b"\x08\x08",
    "another format": b"words, words",
    "does not parse": b'<ir_version: 8, opset_import: ["" : 18]> g (float x) => {',
    "U+00A0": "<ir_version:\xa08> g (float x) => (float x) {}".encode(),
    "limit of 33": b"<ir_version: 8> g (" + b"seq(" * 100_000,
}


@pytest.mark.parametrize(("cause", "content"), IMPOSTORS.items(), ids=IMPOSTORS)
def test_refusal_names_the_cause(tmp_path, cause, content):
    (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(tmp_path / "model.onnx", tmp_path / "out.onnx")
    assert cause in str(error.value).replace(str(tmp_path), "")
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


@pytest.mark.parametrize("name", ["missing.onnx", "."])
def test_a_path_that_is_no_file(tmp_path, name):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(tmp_path / name, tmp_path / "out.onnx")
    assert codes(error) == ["unreadable-file"]


def with_weight(array, dims):
    proto = model("g (float[1] x) => (float[n] y) { y = Add(x, w) }")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(array, "w"))
    proto.graph.initializer[0].dims[:] = dims
    return proto


@pytest.mark.parametrize(("size", "dims"), [(4096, [4097]), (4096, [-4096]), (4, [5]), (4, [3])])
def test_dims_that_disagree_with_the_bytes(tmp_path, size, dims):
    onnx.save(with_weight(np.ones(size, np.float32), dims), tmp_path / "model.onnx")
    with pytest.raises(onnxc.OnnxcError, match="'w'"):
        onnxc.compile_file(tmp_path / "model.onnx", tmp_path / "out.onnx", [])


def test_weights_are_read_only_on_demand_and_never_from_a_changed_file(tmp_path):
    weight = np.arange(4096, dtype=np.float32)
    onnx.save(with_weight(weight, [4096]), tmp_path / "model.onnx")
    lifted = read_model(tmp_path / "model.onnx", Registry())
    (value,) = lifted.graph.initializers
    assert lifted.origin.proto.ByteSize() < 500
    np.testing.assert_array_equal(value.tensor.numpy(), weight)

    (tmp_path / "model.onnx").write_bytes(bytes(20_000))
    with pytest.raises(onnxc.OnnxcError) as error:
        value.tensor.numpy()
    assert codes(error) == ["file-changed"]


def test_the_reader_agrees_with_protobuf_on_damaged_files(tmp_path):
    tally = fuzz(1500, tmp_path)
    assert set(tally) == {"both read", "both refuse"}
    assert min(tally.values()) > 100

"""No write pairs a model with another's weights, or destroys weights that something still needs."""

import hashlib
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import onnx
import onnx_ir
import pytest

import onnxc
from onnxc.ir import DType, limits
from onnxc.schema import Registry
from onnxc.serde import read_model, write_model
from tests.serde import test_atomic as versions
from tests.serde.test_external import assert_right, save, tensors
from tests.support import codes, model


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("exists", [False, True])
def test_a_second_writer_waits_for_the_first(tmp_path, monkeypatch, exists):
    """The first writer is held between its data and its model, which is where the second could slip in."""
    target = tmp_path / "out" / "out.onnx"
    target.parent.mkdir()
    for fill, path in enumerate([tmp_path / "a.onnx", tmp_path / "b.onnx", *[target] * exists], 1):
        versions.save(path, fill, external=True)
    first, second = (read_model(tmp_path / name, Registry()) for name in ("a.onnx", "b.onnx"))
    rename, rivals = os.replace, []

    def replace(old, new):
        rename(old, new)
        if os.fspath(new) == f"{target}.data" and threading.current_thread() is threading.main_thread():
            rivals.append(pool.submit(write_model, second, target))
            wait(rivals, timeout=0.3)

    monkeypatch.setattr(os, "replace", replace)
    with ThreadPoolExecutor() as pool:
        write_model(first, target)
        rivals[0].result()
    assert versions.version_on_disk(target) == 2
    assert set(contents(target.parent)) == {"out.onnx", "out.onnx.data"}


def test_data_that_another_writer_replaced_is_not_reused(tmp_path):
    versions.save(path := tmp_path / "m.onnx", 1, external=True)
    versions.save(other := tmp_path / "other.onnx", 2, external=True)
    slow = read_model(path, Registry())
    onnxc.compile_file(other, path, [])
    with pytest.raises(onnxc.OnnxcError, match="file-changed"):
        write_model(slow, path)
    assert versions.version_on_disk(path) == 2


def test_the_output_may_not_be_the_inputs_data_file(tmp_path, onnxc_command):
    source, before = save(tmp_path), contents(tmp_path)
    status, _, said = onnxc_command("opt", source, "-o", "weights.bin")
    assert (status, contents(tmp_path)) == (2, before)
    assert "holds the input's weights" in said


def test_the_data_file_may_not_be_the_input(tmp_path):
    source = save(tmp_path).rename(tmp_path / "out.onnx.data")
    before = source.read_bytes()
    onnxc.compile_file(source, tmp_path / "out.onnx", [])
    assert source.read_bytes() == before
    assert_right(tmp_path / "out.onnx")


@pytest.mark.parametrize("copy", ["copy.onnx", "m.onnx.bak", "copy.json", "copy.txtpb"])
def test_a_copy_keeps_its_weights_through_runs_in_place(tmp_path, copy):
    versions.save(path := tmp_path / "m.onnx", 1, external=True)
    onnx.save(onnx.load(path, load_external_data=False), tmp_path / copy)
    for passes in (["convert-fp16"], ["simplify"]):
        onnxc.compile_file(path, path, passes, fp16_io=passes == ["convert-fp16"])
    assert onnx.load(path).graph.initializer[0].data_type == DType.f16
    assert versions.version_on_disk(tmp_path / copy) == 1


def test_a_renamed_output_keeps_its_weights(tmp_path):
    for fill in (1, 2):
        versions.save(tmp_path / f"in{fill}.onnx", fill, external=True)
        onnxc.compile_file(tmp_path / f"in{fill}.onnx", tmp_path / "out.onnx", [])
        shutil.move(tmp_path / "out.onnx", tmp_path / f"v{fill}.onnx")
    assert [versions.version_on_disk(tmp_path / f"v{fill}.onnx") for fill in (1, 2)] == [1, 2]


def test_a_link_to_the_output_does_not_count_as_a_copy(tmp_path):
    versions.save(path := tmp_path / "m.onnx", 1, external=True)
    (tmp_path / "latest.onnx").symlink_to(path)
    onnxc.compile_file(path, path, ["convert-fp16"], fp16_io=True)
    assert set(contents(tmp_path)) == {"m.onnx", "m.onnx.data", "latest.onnx"}


def checksums(path):
    """The digests that the model records, and those of the files that it names."""
    entries = [{e.key: e.value for e in t.external_data} for t in tensors(onnx.load(path, load_external_data=False))]
    actual = [hashlib.sha1((path.parent / entry["location"]).read_bytes()).hexdigest() for entry in entries]
    return [entry.get("checksum") for entry in entries], actual


@pytest.fixture
def checksummed(tmp_path):
    path = save(tmp_path, ("a.bin", "b.bin", "a.bin"))
    proto = onnx.load(path, load_external_data=False)
    for tensor, digest in zip(tensors(proto), checksums(path)[1]):
        tensor.external_data.add(key="checksum", value=digest)
    path.write_bytes(proto.SerializeToString())
    return path


@pytest.mark.parametrize("name", ["model.onnx", "out.onnx"])
def test_checksums_are_kept_true(checksummed, name):
    onnxc.compile_file(checksummed, target := checksummed.with_name(name), [])
    recorded, actual = checksums(target)
    assert recorded == actual
    assert_right(target)


def test_a_wrong_checksum_is_refused(checksummed):
    data = checksummed.with_name("b.bin")
    data.write_bytes(data.read_bytes()[::-1])
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(checksummed, checksummed.with_name("out.onnx"), [])
    assert codes(error) == ["bad-checksum"]


@pytest.mark.parametrize("name", ["out.json", "out.txtpb", "out.onnxtxt"])
def test_text_past_protobufs_limit_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "PROTOBUF_BYTES", 20_000)
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(save(tmp_path), tmp_path / name, [])
    assert codes(error) == ["cannot-store-data"]
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("dtype", [DType.f6e2m3, DType.f6e3m2, DType.i4, DType.u2, DType.f4e2m1], ids=str)
def test_packed_weights_cross_the_onnx_ir_bridge(dtype):
    weight = (np.arange(20_000) % 4).astype(np.float32).astype(dtype.numpy)
    proto = model("g () => (float[20000] y) { y = Cast<to = 1>(w) }", onnx.defs.onnx_opset_version(), onnx.IR_VERSION)
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    (kept,) = onnx_ir.to_proto(onnxc.optimize(onnx_ir.from_proto(proto), ["infer-shapes"])).graph.initializer
    assert kept == proto.graph.initializer[0]


@pytest.mark.parametrize(("flag", "data"), [("--depfile", "weights.bin"), ("--report", "weights.json")])
def test_a_side_file_may_not_be_the_inputs_data_file(tmp_path, onnxc_command, flag, data):
    source, before = save(tmp_path, [data] * 3), contents(tmp_path)
    assert onnxc_command("opt", source, "-o", "out.onnx", flag, data)[0] == 2
    assert contents(tmp_path) == before


def test_the_outputs_data_avoids_a_side_file(tmp_path, onnxc_command):
    assert onnxc_command("opt", save(tmp_path), "-o", "out.onnx", "--depfile", "out.onnx.data")[0] == 0
    assert_right(tmp_path / "out.onnx")


def test_the_output_may_not_be_a_dialect_file(tmp_path, onnxc_command, write):
    source, _, before = save(tmp_path), write("mine.toml", 'domain = "com.example"'), contents(tmp_path)
    assert onnxc_command("opt", source, "-o", "mine.toml", "--dialect", "mine.toml")[0] == 2
    assert contents(tmp_path) == before

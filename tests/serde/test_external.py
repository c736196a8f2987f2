"""External data is found, confined to the model's folder, and written so that the output stands alone."""

import io
import shutil

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.ir import limits
from onnxc.schema import Registry
from onnxc.serde import read_model, write_model
from tests.support import codes, model, normal, run

WEIGHTS = [normal(2048, seed=seed) for seed in range(3)]
FEEDS = {"x": normal(2048, seed=9), "c": np.array(True)}
EXPECTED = FEEDS["x"] + sum(WEIGHTS)


def weighted():
    """A weight as an initializer, in a Constant node, and in a subgraph."""
    proto = model("""g (float[2048] x, bool c) => (float[2048] y) {
        k = Constant <value = float {0}> ()
        s = Sum(x, w, k)
        y = If(c) <then_branch = t () => (float[2048] a) { a = Add(s, v) },
                   else_branch = e () => (float[2048] b) { b = Neg(s) }>
    }""")
    proto.graph.initializer.add()
    proto.graph.node[2].attribute[0].g.initializer.add()
    for tensor, name, weight in zip(tensors(proto), "wkv", WEIGHTS):
        tensor.CopyFrom(onnx.numpy_helper.from_array(weight, name))
    return proto


def tensors(proto):
    graph = proto.graph
    return graph.initializer[0], graph.node[0].attribute[0].t, graph.node[2].attribute[0].g.initializer[0]


def save(folder, locations=("weights.bin",) * 3, data_folder=None):
    proto = weighted()
    folder.mkdir(parents=True, exist_ok=True)
    for tensor, location in zip(tensors(proto), locations):
        path = (data_folder or folder) / location.replace("\\", "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            entries = {"location": location, "offset": stream.tell(), "length": stream.write(tensor.raw_data)}
        tensor.external_data.extend(onnx.StringStringEntryProto(key=k, value=str(v)) for k, v in entries.items())
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.ClearField("raw_data")
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def assert_right(path):
    onnx.checker.check_model(path, full_check=True)
    np.testing.assert_allclose(run(path, FEEDS)[0], EXPECTED, atol=1e-5)


def sizes(folder):
    return {path.name: path.stat().st_size for path in folder.iterdir()}


@pytest.mark.parametrize("passes", [[], None])
@pytest.mark.parametrize("locations", [["w.bin"] * 3, ["a", "b", "sub/c"], ["data\\w.bin"] * 3])
def test_the_output_stands_alone(tmp_path, locations, passes):
    (tmp_path / "out").mkdir()
    onnxc.compile_file(save(tmp_path / "in", locations), tmp_path / "out/new.onnx", passes)
    shutil.rmtree(tmp_path / "in")
    assert set(sizes(tmp_path / "out")) == {"new.onnx", "new.onnx.data"}
    assert_right(tmp_path / "out/new.onnx")


def test_in_place_does_not_grow(tmp_path):
    path = save(tmp_path)
    before = sizes(tmp_path)
    for _ in range(3):
        onnxc.compile_file(path, path, [])
        assert sizes(tmp_path) == before
    assert_right(path)


def test_in_place_leaves_a_data_file_that_others_may_share(tmp_path):
    path = save(tmp_path)
    shutil.copy(path, tmp_path / "twin.onnx")
    with (tmp_path / "weights.bin").open("ab") as stream:
        stream.write(bytes(100_000))
    assert [d.code for d in onnxc.compile_file(path, path, []).diagnostics] == ["data-file-left"]
    assert_right(path)
    assert_right(tmp_path / "twin.onnx")


def test_the_inputs_data_is_not_overwritten_by_a_namesake(tmp_path):
    source = save(tmp_path, ["new.onnx.data"] * 3)
    before = (tmp_path / "new.onnx.data").read_bytes()
    onnxc.compile_file(source, tmp_path / "new.onnx")
    assert (tmp_path / "new.onnx.data").read_bytes() == before
    assert_right(tmp_path / "new.onnx")


def test_overwriting_gives_the_same_bytes(tmp_path):
    source, out = save(tmp_path / "in"), tmp_path / "out.onnx"
    onnxc.compile_file(source, out)
    first = {path.name: path.read_bytes() for path in tmp_path.glob("*.*")}
    onnxc.compile_file(source, out)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.*")} == first


def test_choosing_inline_or_external(tmp_path):
    onnxc.compile_file(save(tmp_path / "in"), tmp_path / "one.onnx", [], inline_data=True)
    assert onnx.load(tmp_path / "one.onnx", load_external_data=False) == weighted()

    listed = weighted()
    tensors(listed)[0].CopyFrom(onnx.helper.make_tensor("w", 1, [2048], WEIGHTS[0]))  # as float_data
    onnx.save(listed, tmp_path / "listed.onnx")
    onnxc.compile_file(tmp_path / "listed.onnx", tmp_path / "two.onnx", [], external_data=True)
    assert sizes(tmp_path)["two.onnx"] < 1000
    assert_right(tmp_path / "two.onnx")


def test_an_output_past_protobufs_limit_gets_a_data_file(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROTOBUF_BYTES", 10_000)
    onnx.save(weighted(), tmp_path / "in.onnx")
    onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", [])
    assert sizes(tmp_path)["out.onnx"] < 1000
    assert_right(tmp_path / "out.onnx")
    with pytest.raises(onnxc.OnnxcError, match="over 2 GB"):
        onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "other.onnx", [], inline_data=True)
    with pytest.raises(onnxc.OnnxcError, match="a pipe has none"):
        write_model(read_model(tmp_path / "in.onnx", Registry()), io.BytesIO())


def test_a_sandbox_of_links(tmp_path):
    sandbox, source = tmp_path / "sandbox", save(tmp_path / "workspace")
    sandbox.mkdir()
    for path in source.parent.iterdir():
        (sandbox / path.name).symlink_to(path)
    onnxc.compile_file(sandbox / source.name, sandbox / "out.onnx", [])
    assert_right(sandbox / "out.onnx")


def test_every_tensor_starts_on_a_page(tmp_path):
    proto = model("g (float[1100] x) => (float[1100] y) { y = Sum(x, u, v) }")
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(normal(1100), name) for name in "uv")
    onnx.save(proto, tmp_path / "in.onnx")
    onnxc.compile_file(tmp_path / "in.onnx", tmp_path / "out.onnx", [], external_data=True)
    stored = onnx.load(tmp_path / "out.onnx", load_external_data=False).graph.initializer
    assert [e.value for tensor in stored for e in tensor.external_data if e.key == "offset"] == [
        "0",
        "8192",
    ]


def test_a_hugging_face_cache(tmp_path):
    snapshot, blobs = tmp_path / "models--a--b/snapshots/0123/onnx", tmp_path / "models--a--b/blobs"
    save(snapshot)
    blobs.mkdir()
    for number, path in enumerate(sorted(snapshot.iterdir())):
        path.rename(blobs / f"hash{number}")
        path.symlink_to(f"../../../blobs/hash{number}")
    cached = {path: path.read_bytes() for path in blobs.iterdir()}
    for out in (tmp_path / "out.onnx", snapshot / "model.onnx"):
        onnxc.compile_file(snapshot / "model.onnx", out, [])
        assert_right(out)
    assert {path: path.read_bytes() for path in blobs.iterdir()} == cached


@pytest.mark.parametrize(
    ("content", "code"),
    [(None, "missing-data-file"), (bytes(9000), "short-data-file"), (b"version https://git-lfs.", "lfs-data-file")],
    ids=["missing", "short", "lfs"],
)
def test_a_bad_data_file_is_named(tmp_path, content, code):
    source = save(tmp_path)
    (tmp_path / "weights.bin").unlink()
    if content:
        (tmp_path / "weights.bin").write_bytes(content)
    with pytest.raises(onnxc.OnnxcError, match=r"weights\.bin") as error:
        onnxc.compile_file(source, tmp_path / "out.onnx")
    assert codes(error) == [code]
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("way", ["climbing", "backslashes", "absolute", "file link", "folder link"])
def test_data_outside_the_folder_needs_permission(tmp_path, way):
    private, folder = tmp_path / "private", tmp_path / "model"
    location = {
        "climbing": "../private/w",
        "backslashes": "..\\private\\w",
        "absolute": str(private / "w"),
        "file link": "w",
        "folder link": "link/w",
    }[way]
    private.mkdir()
    folder.mkdir()
    (folder / "w").symlink_to(private / "w")
    (folder / "link").symlink_to(private)
    source = save(folder, [location] * 3)
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(source, tmp_path / "out.onnx")
    assert codes(error) == ["data-outside-folder"]
    onnxc.compile_file(source, tmp_path / "out.onnx", data_dirs=[private])
    assert_right(tmp_path / "out.onnx")


def test_a_proto_whose_data_is_not_loaded(tmp_path):
    proto = onnx.load(save(tmp_path), load_external_data=False)
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(proto, [])
    assert codes(error) == ["missing-data-file"]
    assert onnxc.optimize(proto, [], data_dirs=[tmp_path]) == weighted()

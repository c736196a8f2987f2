"""Lifting and then lowering loses nothing."""

import io

import onnx
import pytest
from google.protobuf.message import Message

import onnxc
from onnxc.schema import Registry
from onnxc.serde import lift, lower, read_model, write_model
from tests.serde.protos import Generator
from tests.support import codes, model

MODELS = [Generator(seed).model() for seed in range(150)]
REGISTRY = Registry()


def fields_in(message):
    for field, content in message.ListFields():
        yield field.full_name
        for item in ([content] if isinstance(content, Message) else content) if field.message_type else ():
            yield from fields_in(item)


def all_fields(descriptor, found):
    for field in descriptor.fields:
        if field.full_name not in found:
            found.add(field.full_name)
            if field.message_type:
                all_fields(field.message_type, found)
    return found


def test_protos_come_back_byte_for_byte():
    for proto in MODELS:
        before = proto.SerializeToString()
        assert lower(lift(proto, REGISTRY)).SerializeToString() == before
        assert proto.SerializeToString() == before


def test_files_come_back_byte_for_byte(tmp_path):
    for proto in MODELS:
        (tmp_path / "in.onnx").write_bytes(proto.SerializeToString())
        out = io.BytesIO()
        write_model(read_model(tmp_path / "in.onnx", REGISTRY), out)
        assert out.getvalue() == proto.SerializeToString()


def test_every_field_is_modelled_or_carried():
    """A field that onnx adds fails here until the round trips above show that it survives."""
    exercised = {name for proto in MODELS for name in fields_in(proto)}
    rewritten_on_purpose = {"onnx.TensorProto.external_data", "onnx.TensorProto.data_location"}  # test_external.py
    assert all_fields(onnx.ModelProto.DESCRIPTOR, set()) - exercised == rewritten_on_purpose


def test_names_that_are_not_utf8_survive_a_rewrite():
    text = "g (float[2,3] x) => (float[2,1] QQ) { [NN] QQ = ReduceMean <axes = [1]> (x) }"
    data = model(text, 17).SerializeToString().replace(b"QQ", b"\xff\xfe").replace(b"NN", b"\xc3\x28")
    result = onnxc.optimize(onnx.ModelProto.FromString(data), ["adapt-opset"], opset=18)
    assert (result.graph.node[0].name, result.graph.node[0].output[0]) == (b"\xc3\x28", b"\xff\xfe")
    assert result.graph.output[0].name == b"\xff\xfe"


@pytest.mark.parametrize("suffix", [".onnxtxt", ".json", ".txtpb"])
def test_text_formats_hold_the_same_model(tmp_path, suffix):
    proto = model("g (float[n] x) => (float[n] y) <float c = {0.1}> { y = LeakyRelu <alpha = 0.123456789> (x) }")
    onnx.save(proto, tmp_path / "a.onnx")
    onnxc.compile_file(tmp_path / "a.onnx", tmp_path / f"b{suffix}", [])
    onnxc.compile_file(tmp_path / f"b{suffix}", tmp_path / "c.onnx", [])
    assert onnx.load(tmp_path / "c.onnx") == proto


def test_a_text_format_says_what_it_cannot_hold(tmp_path):
    proto = model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    proto.graph.node[0].doc_string = "kept nowhere"
    onnx.save(proto, tmp_path / "a.onnx")
    (warning,) = onnxc.compile_file(tmp_path / "a.onnx", tmp_path / "b.onnxtxt", []).diagnostics
    assert warning.code == "metadata-lost" and "doc_string" in warning.message

    values, indices = onnx.helper.make_tensor("s", 1, [1], [2.0]), onnx.helper.make_tensor("i", 7, [1], [0])
    proto.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2]))
    onnx.save(proto, tmp_path / "a.onnx")
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compile_file(tmp_path / "a.onnx", tmp_path / "c.onnxtxt", [])
    assert codes(error) == ["format-too-weak"]
    assert not (tmp_path / "c.onnxtxt").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_text_models_saved_on_windows(tmp_path, encoding):
    proto = model("g (float[2] x) => (float[2] y) {\n y = Relu(x)\n }")
    text = "# a comment\n" + onnx.printer.to_text(proto)
    (tmp_path / "model").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert lower(read_model(tmp_path / "model", REGISTRY)) == proto

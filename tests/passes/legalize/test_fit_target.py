"""Compiling and checking for a toolchain that a target file describes."""

import json

import numpy as np
import pytest

import onnxc
from tests.support import assert_same_results, codes, model, normal, op_types, run

NPU = """format = 1
opset = [11, 13]
ir_version = 7
static_shapes = true
[ops]
Softsign = false
RandomUniformLike = false
Sin = false
Loop = false
"""
SOFT = "g (float[n,?] x) => (float[n,?] y) { t = Softsign(x) y = Gelu(t) }"


@pytest.fixture
def npu(write):
    return write("npu.toml", NPU)


def test_picks_the_opset_and_ir_version_and_rewrites_what_is_lacking(npu):
    source = model(SOFT, 20, 10, com_example=1)
    result = onnxc.optimize(source, target=npu, input_shapes={"x": [2, 3]})
    assert ([(entry.domain, entry.version) for entry in result.opset_import], result.ir_version) == ([("", 13)], 7)
    assert {"Softsign", "Gelu"}.isdisjoint(op_types(result))
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [2, 3]
    assert_same_results(source, result, {"x": normal(2, 3)})


def test_says_which_dims_to_pin_and_takes_its_own_advice(npu):
    with pytest.raises(onnxc.OnnxcError, match="--input-shape=x:n,x_dim1") as error:
        onnxc.optimize(model(SOFT, 20, 9), target=npu)
    assert codes(error) == ["needs-static-shapes"]
    assert onnxc.optimize(model(SOFT, 20, 9), target=npu, pins="n=2,x_dim1=3")


BLOCKED = "g (float[9,9] x) => (float[9,9] y, float[9,9] z) { t = Softsign(x) y = RandomUniformLike(t) z = Sin(x) }"


def test_refuses_with_every_blocker(npu):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(model(BLOCKED), target=npu, without_ops="Cos")
    assert [(found.code, found.message.split("@")[0]) for found in error.value.diagnostics] == [
        ("target-blocker", "RandomUniformLike"),
        ("target-blocker", "Sin"),
    ]


def test_check_says_which_nodes_opt_mends(npu, write, onnxc_command):
    write("m.onnx", model(BLOCKED, 13, 7))
    status, listed, _ = onnxc_command("check", "m.onnx", "--target=npu.toml", "--format=json")
    rejected = {entry["message"]: entry["pass"] for entry in json.loads(listed) if entry["code"] == "target-rejects"}
    assert status == 1
    assert (rejected["npu does not run Softsign"], rejected["npu does not run RandomUniformLike"]) == (
        "fit-target",
        None,
    )


def test_check_passes_what_opt_wrote(npu):
    result = onnxc.optimize(model(SOFT, 20, 10), target=npu, input_shapes="x:2,3")
    assert onnxc.check(result, target=npu) == []


def test_an_opset_that_the_toolchain_lacks_is_a_usage_error(npu):
    with pytest.raises(onnxc.UsageError, match="the nearest that it takes is 13"):
        onnxc.optimize(model(SOFT, 20, 9), target=npu, opset=17)


def test_a_pipeline_finds_its_target_beside_it_and_the_depfile_lists_it(write, onnxc_command, tmp_path):
    write("m.onnx", model(SOFT, 20, 9))
    write("build/npu.toml", NPU)
    write("build/onnxc.toml", '[pipelines.npu]\ntarget = "npu.toml"\ninput-shapes = { x = [2, 3] }')
    flags = ["--pipeline=npu", "--config=build/onnxc.toml", "--depfile=out.d"]
    assert onnxc_command("opt", "m.onnx", "-o", "out.onnx", "--verify", *flags)[0] == 0
    assert "build/npu.toml" in (tmp_path / "out.d").read_text()


@pytest.mark.parametrize(
    ("shape", "words"),
    [("y:1,2", "no input 'y'"), ("x:1", "cannot have 1 dims"), ("x:1,-2", "whole number"), ("1,2", "a colon")],
)
def test_mistakes_in_an_input_shape(shape, words):
    with pytest.raises(onnxc.UsageError, match=words):
        onnxc.optimize(model(SOFT, 20, 9), input_shapes=shape)


def test_sizes_that_the_model_cannot_take_are_refused():
    source = model("g (float[n,k] x, float[3,2] w) => (float[n,2] y) { y = MatMul(x, w) }")
    with pytest.raises(onnxc.OnnxcError, match="with these shapes"):
        onnxc.optimize(source, input_shapes="x:1,4")


def test_simplify_notes_the_ops_that_it_brings_in(write, onnxc_command):
    write("m.onnx", onnxc.optimize(model(SOFT, 20, 9), without_ops="Gelu"))
    assert "--without-ops=Gelu" in onnxc_command("opt", "m.onnx", "-o", "out.onnx")[2]
    assert "new-ops" not in onnxc_command("opt", "m.onnx", "-o", "out.onnx", "--opset=17")[2]


def test_like_nodes_are_all_listed_as_blockers(npu):
    chain = " ".join(f"x{i + 1} = Sin(x{i})" for i in range(6))
    with pytest.raises(onnxc.OnnxcError, match=r"Sin@7 cannot be written for npu \(6 nodes\)"):
        onnxc.optimize(model(f"g (float[2] x0) => (float[2] x6) {{ {chain} }}"), target=npu, without_ops="Cos")


def test_a_scalar_input_gets_an_axis_and_is_still_verified():
    original = model("g (float[1,2] x, int64 n) => (float[1,2] y) { s = Cast<to=1>(n)  y = Mul(x, s) }")
    result = onnxc.optimize(original, target="rknn", verify=True)
    assert run(result, {"x": np.float32([[1, 2]]), "n": np.array([3])})[0].tolist() == [[3, 6]]


def test_what_is_computed_from_a_scalar_input_stays_a_scalar():
    result = onnxc.optimize(model("g (float x) => (float y) { y = Softsign(x) }"), target="rknn")
    (y,) = run(result, {"x": np.float32([3])})
    assert (y.shape, y.item()) == ((), 0.75)


@pytest.mark.parametrize(("opset", "attributes"), [(13, ""), (21, "<saturate=1>"), (25, "")])
def test_a_fault_that_lies_in_a_nodes_users_outlasts_its_restatement(opset, attributes):
    head = "g (float[4] x) => (uint8[4] y) <float s = {2}, uint8 z = {1}>"
    text = f"{head} {{ y = QuantizeLinear{attributes}(x, s, z) }}"
    result = onnxc.optimize(model(text, opset, 10), target="openvino@2023.3", no_run=True)
    assert "QuantizeLinear" not in op_types(result)
    np.testing.assert_array_equal(run(result, {"x": np.float32([1, 3, 5, -9])})[0], [1, 3, 3, 0])

"""Two joined models compute what the second computes from the outputs of the first."""

import numpy as np
import onnx
import onnx_ir
import pytest

import onnxc
from tests.passes.interface.reshaping import dims
from tests.support import assert_computes, codes, model, normal, run

X = normal(2, 3, 4)
FIRST = "a (float[n,3,4] x) => (float[n,3,4] y) <float[1] w = {2}> { t = Mul(x, w)  y = Softmax <axis = 1> (t) }"
SECOND = "b (float[n,3,4] x) => (float[n,3,4] y) <float[1] w = {5}> { t = Add(x, w)  y = Softmax <axis = 1> (t) }"


def names(infos):
    return [info.name for info in infos]


def with_weight(proto, name, array):
    proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return proto


@pytest.mark.parametrize("passes", [None, []])
@pytest.mark.parametrize(("one", "other"), [(18, 18), (11, 18), (18, 9), (7, 12)])
def test_each_model_keeps_the_meaning_of_its_opset(one, other, passes):
    first, second = model(FIRST, one), model(SECOND, other)
    for proto in (first, second):
        for node in proto.graph.node:
            node.name = node.output[0]
    before = first.SerializeToString()
    result = onnxc.compose(first, second, {"y": "x"}, passes)
    assert (names(result.graph.input), names(result.graph.output)) == (["x"], ["y"])
    assert [entry.version for entry in result.opset_import] == [max(one, other)]
    assert_computes(result, {"x": X}, run(second, {"x": run(first, {"x": X})[0]}))
    assert first.SerializeToString() == before


def test_settings_are_for_the_joined_model():
    first, second = model(FIRST, 11), model(SECOND.replace(" y", " z"), 18)
    result = onnxc.compose(first, second, "y=x", opset=12, expose="y", pins="n=2", verify=True)
    assert (result.opset_import[0].version, dims(result.graph.output[0])) == (12, [2, 3, 4])
    (middle,) = run(first, {"x": X})
    assert_computes(result, {"x": X}, [*run(second, {"x": middle}), middle])


def test_the_weights_of_ir_version_3_are_no_inputs():
    first = model("a (float[2] x, float[2] w) => (float[2] y) { y = Mul(x, w) }", 8, 3)
    second = model("b (float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }")
    first, second = with_weight(first, "w", np.float32([2, 3])), with_weight(second, "w", np.float32([1, 1]))
    result = onnxc.compose(first, second, "y=x")
    assert names(result.graph.input) == ["x", "w"]
    assert_computes(result, {"x": np.float32([1, 1]), "w": np.float32([5, 5])}, [[7, 8]])


def test_other_inputs_and_outputs_stay_and_dims_stay_apart():
    first = model("a (float[n,k] x, float[m] u) => (float[n,k] y, float[m] v) { y = Relu(x)  v = Neg(u) }")
    second = model("""b (float[b,n] h, float[b,1] s, float[m] u, float["m + n"] c) => (float[b,n] z, float[m] v,
                      float["m + n"] d) { z = Mul(h, s)  v = Abs(u)  d = Exp(c) }""")
    result = onnxc.compose(first, second, "y=h")
    assert {info.name: dims(info) for info in result.graph.input} == {
        "x": ["n", "k"], "u": ["m"], "s": ["n", 1], "u_1": ["m_1"], "c": ["m_1 + k"],
    }  # fmt: skip
    assert names(result.graph.output) == ["v", "z", "v_1", "d"]
    feeds = {"x": normal(2, 3), "u": normal(4), "s": normal(2, 1), "u_1": normal(5), "c": normal(8)}
    z = np.maximum(feeds["x"], 0) * feeds["s"]
    assert_computes(result, feeds, [-feeds["u"], z, abs(feeds["u_1"]), np.exp(feeds["c"])])


def test_one_value_feeds_several_inputs_and_an_input_feeds_both_models():
    first = model("a (float[2] x, float[2] mask) => (float[2] y) { y = Mul(x, mask) }")
    second = model("b (float[2] p, float[2] q, float[2] mask) => (float[2] z, float[2] q) { z = Sum(p, q, mask) }")
    result = onnxc.compose(first, second, ["y=p,y=q", ("mask", "mask")])
    assert names(result.graph.output) == ["z", "q"]
    assert_computes(result, {"x": np.float32([1, 2]), "mask": np.float32([3, 0])}, [[9, 0], [3, 0]])


def test_functions_and_the_values_of_subgraphs_stay_apart():
    def part(op, output, inner, opset):
        text = f"""g (float[2] x, bool c) => (float[2] {output}) {{
            {output} = If <then_branch = t () => (float[2] {inner}) {{ {inner} = local.F(x) }},
                           else_branch = e () => (float[2] r) {{ r = Identity(x) }}> (c) }}
            <domain: "local", opset_import: ["" : {opset}]> F (a) => (b) {{ b = local.G(a) }}
            <domain: "local", opset_import: ["" : {opset}]> G (a) => (b) {{ b = {op}(a) }}"""
        return model(text.replace(f'["" : {opset}]> F', f'["" : {opset}, "local" : 1]> F'), opset, local=1)

    result = onnxc.compose(part("Neg", "y", "z", 13), part("Exp", "z", "y", 18), "y=x,c=c", passes=[])
    assert len(result.functions) == 4
    assert_computes(result, {"x": np.float32([1, 2]), "c": np.array(True)}, [np.exp([-1, -2])])


def test_a_function_does_not_capture_a_custom_op():
    text = "g (float[2] x) => (float[2] y) { y = acme.F(x) }"
    first = model(text + '<domain: "acme", opset_import: ["" : 18]> F (a) => (b) { b = Neg(a) }', acme=1)
    second = model(text, acme=2)
    result = onnxc.compose(first, second, "y=x", passes=[])
    assert ([node.op_type for node in result.graph.node], names(result.functions)) == (["F_1", "F"], ["F_1"])
    assert {entry.domain: entry.version for entry in result.opset_import}["acme"] == 2


@pytest.mark.parametrize(
    ("wanted", "shown"),
    [
        ("int64[n,3,4]", "i64[n,3,4]"),
        ("float[n,3,5]", "f32[n,3,5]"),
        ("float[n,3]", "f32[n,3]"),
        ("seq(float[n])", "seq"),
    ],
)
def test_a_misfit_is_refused_with_both_types(wanted, shown):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.compose(model(FIRST), model(f"b ({wanted} x) => ({wanted} y) {{ y = Identity(x) }}"), "y=x")
    assert codes(error) == ["cannot-compose"]
    assert "is f32[n,3,4]" in str(error.value) and f"takes {shown}" in str(error.value)


def test_a_size_that_the_second_model_is_built_for_holds_for_the_first():
    result = onnxc.compose(model(FIRST), model(SECOND.replace("[n,", "[2,")), "y=x")
    assert dims(result.graph.input[0]) == [2, 3, 4]


@pytest.mark.parametrize(
    ("connect", "code"),
    [("z=x", "unknown-value"), ("y=w", "unknown-value"), ("y", "bad-option"), ("y=x,x=x", "bad-option")],
)
def test_mistakes(connect, code):
    with pytest.raises(onnxc.UsageError) as error:
        onnxc.compose(model(FIRST), model(SECOND), connect)
    assert codes(error) == [code]


def test_custom_ops_of_two_versions_are_refused():
    first, second = (model("a (float[2] x) => (float[2] y) { y = acme.F(x) }", acme=version) for version in (1, 2))
    with pytest.raises(onnxc.OnnxcError, match="'acme' at 1 and at 2"):
        onnxc.compose(first, second, "y=x")


def test_metadata_of_both_and_models_of_onnx_ir():
    first, second = model(FIRST), model(SECOND)
    onnx.helper.set_model_props(first, {"author": "a", "rate": "16000"})
    onnx.helper.set_model_props(second, {"author": "b", "labels": "x,y"})
    result = onnxc.compose(onnx_ir.from_proto(first), onnx_ir.from_proto(second), "y=x")
    assert result.metadata_props == {"author": "a", "rate": "16000", "labels": "x,y"}


@pytest.mark.parametrize("output", ["out.onnx", "a.onnx", "b.onnx"])
def test_the_command_with_external_data(onnxc_command, tmp_path, output):
    weights = [normal(40, 40, seed=seed) for seed in (1, 2)]
    for name, weight in zip("ab", weights):
        proto = with_weight(model("g (float[1,40] x) => (float[1,40] y) { y = MatMul(x, w) }"), "w", weight)
        onnx.save(proto, tmp_path / f"{name}.onnx", save_as_external_data=True, location=f"{name}.onnx.data")
    before = [(tmp_path / f"{name}.onnx.data").read_bytes() for name in "ab"]
    status, _, err = onnxc_command("compose", "a.onnx", "b.onnx", "-o", output, "--connect", "y=x", "--depfile=deps")
    assert status == 0, err
    assert [(tmp_path / f"{name}.onnx.data").read_bytes() for name in "ab"] == before
    assert "b.onnx.data" in (tmp_path / "deps").read_text()
    assert_computes(onnx.load(tmp_path / output), {"x": normal(1, 40)}, [normal(1, 40) @ weights[0] @ weights[1]], 1e-3)

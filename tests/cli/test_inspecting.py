"""`onnxc summary` and `onnxc diff`."""

import json

import numpy as np
import onnx
import pytest

from onnxc.inspection import flops
from onnxc.schema import Registry
from onnxc.serde.storage import FileRange
from tests.support import model, normal


def network(w=None, name="w", activation="a = Relu(c)", batch="n"):
    proto = model(
        f"""g (float[{batch},3,8,8] x) => (float[{batch},32,6,6] y) {{
            c = Conv(x, {name})  {activation}  y = Neg({activation.split()[0]}) }}"""
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(normal(64, 3, 3, 3) if w is None else w, name))
    return proto


def summary(command, path, *flags):
    status, out, _ = command("summary", path, "--format=json", *flags)
    assert status == 0
    return json.loads(out)


def test_summary_counts_without_reading_weights(onnxc_command, write, monkeypatch):
    path = write("m.onnx", network())
    for reader in ("read", "chunks", "read_pieces"):
        monkeypatch.delattr(FileRange, reader)
    found = summary(onnxc_command, path)
    assert found["inputs"] == [{"name": "x", "type": "f32[n,3,8,8]"}]
    assert (found["ops"], found["parameters"]) == ({"Conv": 1, "Neg": 1, "Relu": 1}, 1728)
    assert found["largest_tensors"] == [{"name": "w", "type": "f32[64,3,3,3]", "bytes": 6912}]
    assert (found["size"], found["flops"]) == (path.stat().st_size, f"{2 * 1728 * 36}*n")
    assert summary(onnxc_command, path, "--pin=n=3")["flops"] == 2 * 1728 * 36 * 3
    assert "124416*n" in onnxc_command("summary", path)[1]
    assert onnxc_command("summary", path, "--pin=m=3")[0] == 2


@pytest.mark.parametrize(
    ("inputs", "node", "count"),
    [
        ("float[5,2,3] a, float[3,4] b", "MatMul(a, b)", 2 * 5 * 2 * 3 * 4),
        ("float[3,2] a, float[3,4] b", "Gemm <transA = 1> (a, b)", 2 * 2 * 3 * 4),
        ("float[5,2,3] a, float[3,4] b", 'Einsum <equation = "...ij,jk"> (a, b)', 2 * 5 * 2 * 3 * 4),
        ("float[1,4,5] a, float[6,2,3] b", "Conv <group = 2> (a, b)", 2 * 6 * 3 * 2 * 3),
        ("float[1,4,5] a, float[4,2,3] b", "ConvTranspose <strides = [2]> (a, b)", 2 * 4 * 5 * 2 * 3),
        ("float[1,2,3,4] q, float[1,2,5,4] k, float[1,2,5,6] v", "Attention(q, k, v)", 2 * 2 * 3 * 5 * (4 + 6)),
        ("float[7,2,3] x, float[1,4,3] w, float[1,4,4] r", "RNN <hidden_size = 4> (x, w, r)", 2 * 14 * 4 * (3 + 4)),
    ],
)
def test_flops(onnxc_command, write, inputs, node, count):
    assert summary(onnxc_command, write("m.onnx", model(f"g ({inputs}) => (y) {{ y = {node} }}", 23)))["flops"] == count


def test_flops_count_each_call_and_admit_what_they_leave_out(onnxc_command, write):
    text = """g (float[2,2] x) => (y) { a = f.Square(x)  b = f.Square(a)  y = com.example.Odd(b) }
        <domain: "f", opset_import: ["" : 18]> Square (p) => (q) { q = MatMul(p, p) }"""
    found = summary(onnxc_command, write("m.onnx", model(text, f=1, com_example=1)))
    assert (found["flops"], found["flops_uncounted"]) == (32, {"com.example.Odd": 1})


def test_every_flops_formula_compiles():
    registry = Registry()
    listed = [(d, name) for d, dialect in registry.dialects.items() for name, f in dialect.ops.items() if f.flops]
    assert len(listed) > 20
    assert all(flops._formula(registry.version(*op, registry.versions(*op)[-1]), registry) for op in listed)


def diff(command, write, old, new):
    status, out, _ = command("diff", write("a.onnx", old), write("b.onnx", new), "--format=json")
    found = [tuple(entry.values()) for entry in json.loads(out)]
    assert status == bool(found)
    return found


def test_equal_models_do_not_differ_however_they_are_stored(onnxc_command, write, tmp_path):
    weights = np.full((64, 3, 3, 3), np.nan, "f")
    onnx.save(network(weights), tmp_path / "external.onnx", save_as_external_data=True)
    assert onnxc_command("diff", write("a.onnx", network(weights)), "external.onnx") == (0, "", "")
    assert onnxc_command("diff", "a.onnx", "missing.onnx")[0] == 2


def test_diff_measures_a_weight_in_pieces(onnxc_command, write, monkeypatch):
    old = np.zeros((5000, 3, 3, 3), "f")
    new = old.copy()
    new.flat[[5, -1]] = 0.25, -0.5
    monkeypatch.delattr(FileRange, "read")
    found = diff(onnxc_command, write, network(old), network(new))
    assert found == [("weights", "changed", "w", "2 of 135,000 elements differ, by up to 0.5")]


def test_diff_tells_renaming_from_change(onnxc_command, write):
    assert diff(onnxc_command, write, network(), network(name="v", activation="b = Relu(c)")) == [
        ("nodes", "renamed", "a", "Relu, now b"),
        ("weights", "renamed", "w", "f32[64,3,3,3], now v"),
    ]
    assert diff(onnxc_command, write, network(), network(activation="a = Elu <alpha = 2.0> (c)", batch=1)) == [
        ("inputs", "changed", "x", "f32[n,3,8,8] -> f32[1,3,8,8]"),
        ("outputs", "changed", "y", "f32[n,32,6,6] -> f32[1,32,6,6]"),
        ("nodes", "changed", "a", "Relu: op Relu -> Elu; attribute alpha = 2.0 is added"),
    ]


def test_diff_names_the_operand_that_has_changed(onnxc_command, write):
    found = diff(onnxc_command, write, network(), network(activation="a = Relu(x)"))
    assert found == [("nodes", "changed", "a", "Relu: input 0 c -> x")]


def test_diff_looks_into_subgraphs(onnxc_command, write):
    text = """g (float[2] x, bool c) => (float[2] y) { y = If(c) <then_branch = t () => (float[2] p) { p = Abs(x) },
        else_branch = e () => (float[2] q) { q = OP(x) }> }"""
    found = diff(onnxc_command, write, *(model(text.replace("OP", op)) for op in ("Neg", "Exp")))
    assert found == [("nodes", "changed", "y/else_branch/q", "Neg: op Neg -> Exp")]


def test_names_stay_text(onnxc_command, write):
    hostile = network()
    hostile.graph.input[0].name = hostile.graph.node[0].input[0] = "x\x1b[2J\nforged"
    hostile.graph.node[1].op_type = "\x1b]0;title\x07"
    paths = write("a.onnx", network()), write("b.onnx", hostile)
    for _, out, _ in (onnxc_command("summary", paths[1]), onnxc_command("diff", *paths)):
        assert "x\\x1b[2J\\nforged" in out
        assert "\x1b" not in out


def test_a_long_formula_of_flops_gives_way_to_advice(onnxc_command, write):
    text = """g (float[samples,3,image_height,image_width] x, float[4,3,3,3] w) => (y) {
        y = Conv<strides=[2,2]>(x, w) }"""
    _, shown, _ = onnxc_command("summary", write("m.onnx", model(text)))
    assert "give their sizes with --pin" in shown
    assert "//" not in shown.partition("\n\n")[0]

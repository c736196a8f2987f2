"""A custom op's shape comes from its decomposition, where the dialect gives none."""

import onnx
import pytest

import onnxc
from tests.support import model

DIALECT = """domain = "com.acme"
[ops.Op.1]
inputs = ["X: T", "Y: U"]
outputs = ["Z: V"]
types = { T = ["f32"], U = ["f32", "i64"], V = ["f32", "i64"] }
"""
GRAPH = """g (float[n,6] x, float[6,5] w) => (float[] y, float[] z) <int64[2] a = {-1, 3}, int64[2] b = {-1, 2}> {
    y = com.acme.Op(x, %s)  z = com.acme.Op(x, %s)
}"""


def shapes(write, result, operands=("w", "w"), dialect=DIALECT):
    rules = write("a.pat", f"adapt meaning {{ match com.acme.Op(x, y) {result} }}")
    source = model(GRAPH % operands, com_acme=1)
    for output in source.graph.output:
        output.ClearField("type")
    done = onnxc.optimize(source, ["infer-shapes"], dialects=write("a.toml", dialect), patterns=rules)
    return onnx.printer.to_text(done.graph).partition("=>")[2].partition(")")[0].strip(" (")


@pytest.mark.parametrize(
    ("result", "operands", "expected"),
    [
        ("=> MatMul(x, y)", ("w", "w"), "float[n,5] y, float[n,5] z"),
        ("=> ArgMax(MatMul(x, y), axis=1, keepdims=0)", ("w", "w"), "int64[n] y, int64[n] z"),
        ("=> Reshape(x, y)", ("a", "b"), 'float["2*n",3] y, float["3*n",2] z'),
        ("=> NonZero(x)", ("w", "w"), "int64[2,y_dim1] y, int64[2,z_dim1] z"),
    ],
)
def test_the_shape_is_the_decompositions(write, result, operands, expected):
    found = shapes(write, result, operands)
    assert found.replace('"', "") == expected.replace('"', "")


def test_the_dialects_own_rule_comes_first(write):
    dialect = DIALECT.replace('"Z: V"', '"Z: T"').replace(', V = ["f32", "i64"]', "") + '[shapes]\nOp = "same"'
    assert shapes(write, "=> MatMul(x, y)", dialect=dialect) == "float[n,6] y, float[n,6] z"


@pytest.mark.parametrize("result", ["require rank(x) == 3 => MatMul(x, y)", "=> Neg(com.acme.Op(x, y))"])
def test_a_rule_that_declines_or_recurses_claims_nothing(write, result):
    dialect = DIALECT.replace('"Z: V"', '"Z: T"').replace(', V = ["f32", "i64"]', "")
    found = shapes(write, result, dialect=dialect)
    assert "n," not in found

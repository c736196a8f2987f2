"""Shape rules that a user's dialect file gives."""

import pytest

import onnxc
from tests.support import model

DEFINITION = """
domain = "com.example"
[ops.Fold.1]
inputs = ["x: T", "w: T", "sizes?: i64"]
outputs = ["y: T", "extra?: i64"]
types = { T = ["f32", "f16"], U = ["f32", "f16"] }
attributes.groups = { type = "int", default = 2 }
attributes.mode = { type = "string", default = "a" }
attributes.to = { type = "int" }
[shapes]
"""


def context(tmp_path, entry):
    definition = DEFINITION.replace("y: T", "y: U") if "type =" in entry else DEFINITION
    (path := tmp_path / "example.toml").write_text(f"{definition}Fold = {entry}")
    return onnxc.Context(dialects=[path])


def recorded(tmp_path, entry, call="Fold(x, w)"):
    text = f"""g (float16[n,m,8] x, float16[8,6] w) => (int64[?] s) <int64[2] k = {{4, 5}}> {{
        y = com.example.{call}  s = Shape(y) }}"""
    result = context(tmp_path, entry).optimize(model(text, com_example=1), passes=["infer-shapes"])
    (tensor,) = [info.type.tensor_type for info in result.graph.value_info if info.name == "y"]
    return tensor.elem_type, [dim.dim_param or dim.dim_value for dim in tensor.shape.dim]


@pytest.mark.parametrize(
    ("entry", "call", "dims"),
    [
        ('"same"', "Fold(x, w)", ["n", "m", 8]),
        ('"matmul"', "Fold(x, w)", ["n", "m", 6]),
        ('"w"', "Fold(x, w)", [8, 6]),
        ('"[*x[:-1], w[1] // groups]"', "Fold <groups = 3> (x, w)", ["n", "m", 2]),
        ('"[prod(x[:2]), ceil_div(x[1], groups), min(x[0], rank(w))]"', "Fold(x, w)", ["m*n", "(m+1)//2", "min(n,2)"]),
        ('["[unknown, 1 + unknown]", "[]"]', "Fold(x, w)", ["y_dim0", "y_dim1"]),
        ('"values(sizes) if has(sizes) else x"', "Fold(x, w, k)", [4, 5]),
        ('"values(sizes) if has(sizes) else x"', "Fold(x, w)", ["n", "m", 8]),
        ("\"[1 if mode == 'a' else 2]\"", 'Fold <mode = "b"> (x, w)', [2]),
    ],
)
def test_rules_and_formulas(tmp_path, entry, call, dims):
    assert recorded(tmp_path, entry, call) == (10, dims)


def test_an_element_type_from_an_attribute(tmp_path):
    entry = '{ shape = "w", type = ["to", "x"] }'
    assert recorded(tmp_path, entry) == (10, [8, 6])
    assert recorded(tmp_path, entry, "Fold <to = 1> (x, w)") == (1, [8, 6])


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ('"matmull"', "did you mean 'matmul'"),
        ('"[x[0], group]"', "did you mean 'groups'"),
        ('"[x]"', "is a shape, not a dim"),
        ('"[x[0] / 2]"', "use // or ceil_div"),
        ('"[x[0]"', "cannot read"),
        ('"[maxx(x[0], 1)]"', "did you mean 'max'"),
        ('"[x.size]"', "is not a dim"),
        ('"x[0]"', "is not a shape"),
        ('"[mode]"', "is not an integer"),
        ('"groups"', "is not a list of integers"),
        ('["x", "x", "x"]', "3 shapes are given for 2 outputs"),
        ("3", "expected a string"),
        ('{ shap = "x" }', "unknown key"),
        ('{ shape = "x", type = "f33" }', "unknown source of a type"),
    ],
)
def test_a_bad_entry_is_refused_when_the_context_is_made(tmp_path, entry, said):
    with pytest.raises(onnxc.OnnxcError) as error:
        context(tmp_path, entry)
    assert said in str(error.value) and "com.example.Fold" in str(error.value)

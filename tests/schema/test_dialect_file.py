"""Dialect files: what they declare, and what the user is told when they are wrong."""

from pathlib import Path

import pytest

import onnxc
from onnxc.ir import Arity, AttrKind
from onnxc.schema import Axis, Registry, Step
from onnxc.schema.registry import load_dialects
from tests import support

HEAD = 'domain = "com.example"\n'
SCALE = (
    HEAD
    + """
[ops.Scale.1]
inputs = ["x: T"]
outputs = ["y: T"]
types = { T = ["f32"] }
attributes = { factor = { type = "float", default = 0.1 }, hint = { type = "int" } }

[ops.Scale.2]
inputs = ["x: T", "bias?: T", "more*: seq<i64>"]
outputs = ["y: T"]
types = { T = ["f32", "f16"] }

[ops.Scale.2.attributes]
factor = { type = "float", default = 0.1 }
mode = { type = "string", required = true }
axes = { type = "ints", default = [1] }
"""
)


@pytest.fixture
def load(tmp_path):
    def load(*texts):
        for index, text in enumerate(texts):
            (tmp_path / f"{index}.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Registry(load_dialects([tmp_path]))

    return load


def test_an_op_is_declared(load):
    op = load(SCALE).select("com.example", "Scale", 5)
    assert str(op) == "com.example.Scale@2"
    assert [(p.name, p.arity) for p in op.inputs] == [
        ("x", Arity.SINGLE),
        ("bias", Arity.OPTIONAL),
        ("more", Arity.VARIADIC),
    ]
    assert op.inputs[0].kinds == {"tensor(float)", "tensor(float16)"}
    assert op.inputs[2].kinds == {"seq(tensor(int64))"}
    assert op.attrs["mode"].required
    assert (op.attrs["axes"].kind, op.attrs["axes"].default) == (AttrKind.INTS, [1])
    assert op.attrs["factor"].default == 0.10000000149011612


def test_files_add_to_each_other_in_any_order(load):
    facts = (
        HEAD
        + """
        steps.Scale.2 = "guarded"
        traits.random = ["Scale"]
        droppable.hint = ["Scale"]
        values.Scale.mode = { fast = 2, old = [1, 1] }
        minimum.Scale.axes = -4
        one_of.Scale.2 = ["bias", "more"]
        axes.Scale.axes = { of = "output", negative = 2 }
        """
    )
    registry = load(facts, SCALE)
    found = registry.facts("com.example", "Scale")
    assert found.steps == {2: Step.GUARDED}
    assert registry.version("com.example", "Scale", 1).traits == {"random"}
    assert found.droppable == {"hint"}
    assert [word for word, span in found.values["mode"].items() if 2 in span] == ["fast"]
    assert (found.minimum, found.one_of) == ({"axes": -4}, {2: ("bias", "more")})
    assert found.axes == {"axes": Axis(of_output=True, negative_since=2)}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_any_unicode_encoding_and_line_end_is_read(load, encoding):
    assert load(SCALE.replace("\n", "\r\n").encode(encoding)).versions("com.example", "Scale") == [1, 2]


def op(entries):
    return f'{HEAD}[ops.A.1]\noutputs = ["y: f32"]\n{entries}'


@pytest.mark.parametrize(
    ("text", "place", "message", "remedy"),
    [
        ("domain = ", "", "Invalid value", "docs/dialects.md"),
        ("[steps]", "", "names no domain", 'domain = "com.example"'),
        ("format = 2\n" + HEAD, "", "newer than 1", "upgrade onnxc"),
        ("format = true\n" + HEAD, "", "expected an integer, found True", ""),
        (HEAD + "[step]", ": step", "unknown section 'step'", "steps"),
        (HEAD + "steps = 1", ": steps", "expected a table, found 1", ""),
        (HEAD + 'schemas = "onnx"', ": schemas", "onnx has no schemas for com.example", "[ops]"),
        (HEAD + "[ops.A]\ninputs = []", ": ops.A", "version number as the key, found 'inputs'", "from 1"),
        (HEAD + "[ops.A.1]", ": ops.A", "no outputs", "outputs ="),
        (op("input = []"), ": ops.A", "unknown key 'input'", "inputs"),
        (op('inputs = ["x"]'), ": ops.A", "expected 'name: type', found 'x'", "x?: T"),
        (op('inputs = ["x: float"]'), ": ops.A", "unknown type 'float'", "write 'f32'"),
        (op('inputs = ["x: Tt"]\ntypes = { T = ["f32"] }'), ": ops.A", "unknown type 'Tt'", "'T'"),
        (op("types = { T = [] }"), ": ops.A", "'T' allows no type", "list some"),
        (op('inputs = ["x*: f32", "z: f32"]'), ": ops.A", "'x*' is not the last", ""),
        (op('inputs = ["k: f32"]\nattributes.k.type = "int"'), ": ops.A", "two parameters are named 'k'", ""),
        (op("attributes.k.default = 1"), ": ops.A", "'k' has no type", "type ="),
        (op('attributes.k.type = "integer"'), ": ops.A", "unknown attribute type 'integer'", "int"),
        (op('attributes.k = { type = "int", default = 0.5 }'), ": ops.A", "expected an integer, found 0.5", ""),
        (op('attributes.k = { type = "floats", default = ["a"] }'), ": ops.A", "expected a number", ""),
        (op('attributes.k = { type = "graph", default = 1 }'), ": ops.A", "can have no default", ""),
        (op('attributes.k = { type = "int", default = 1, required = true }'), ": ops.A", "required, yet", ""),
        (SCALE + '[steps]\nScale.2 = "type"', ": steps.Scale", "unknown class of step 'type'", "types"),
        (SCALE + '[steps]\nScale.1 = "types"', ": steps.Scale", "no step to version 1", "versions are 1, 2"),
        (SCALE + '[traits]\nrandom = ["Scal"]', ": traits.random", "com.example.Scal is not a known op", "Scale"),
        (HEAD + '[shapes]\nFoo = "same"', ": shapes.Foo", "not a known op", "[ops.Foo.1]"),
        (SCALE + "[minimum]\nScale.axis = 0", ": minimum.Scale", "unknown Scale parameter 'axis'", "axes"),
        (SCALE + '[axes]\nScale.axes.of = "result"', ": axes.Scale", "unknown owner of axes", "output"),
        ('domain = "ai.onnx"\ntraits.random = ["relu"]', ": traits.random", "relu is not a known op", "Relu"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_a_remedy(load, tmp_path, text, place, message, remedy):
    with pytest.raises(onnxc.OnnxcError) as error:
        load(text)
    (problem,) = error.value.diagnostics
    assert problem.code == "bad-dialect"
    assert f"{tmp_path / '0.toml'}{place}" in str(problem)
    assert message in problem.message
    assert problem.remedy
    assert remedy in problem.remedy


def test_a_file_that_is_not_text_or_not_there_is_reported(load, tmp_path):
    with pytest.raises(onnxc.OnnxcError, match=r"0\.toml:2") as error:
        load(b"# fine\n# caf\xe9\n")
    assert support.codes(error) == ["bad-encoding"]
    with pytest.raises(onnxc.OnnxcError) as error:
        load_dialects([tmp_path / "missing.toml"])
    assert support.codes(error) == ["unreadable-file"]


def test_the_example_in_the_manual_works_as_told(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "dialects.md").read_text()
    dialect = tmp_path / "example.toml"
    dialect.write_text(manual.split("```toml")[1].split("```")[0])

    def at_version_1(call):
        text = f"g (float[2,3] x) => (float[2,3] y) {{ y = com.example.Normalize {call} }}"
        model = support.model(text, com_example=3)
        return onnxc.optimize(model, ["adapt-opset"], dialects=[dialect], domain_opsets={"com.example": 1})

    adapted = at_version_1("<axis = -1> (x)")
    assert [(a.name, a.i) for a in adapted.graph.node[0].attribute] == [("axis", 1)]
    assert adapted.opset_import[1].version == 1
    for call, why in [("(x, x)", "at most 1 input"), ('<norm = "l1"> (x)', "no attribute 'norm'")]:
        with pytest.raises(onnxc.OnnxcError, match=why):
            at_version_1(call)

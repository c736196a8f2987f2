import ast
from importlib.resources import files
from pathlib import Path

import pytest

import onnxc
from onnxc.analysis.ranges import transfer
from onnxc.analysis.verifier.ops import OPAQUE
from onnxc.schema import Registry
from onnxc.schema.registry import load_dialects
from onnxc.schema.traits import listed_traits
from tests.support import model

DECLARED = listed_traits(load_dialects().values()) | {OPAQUE}
SOURCES = [*Path(onnxc.__file__).parent.rglob("*.py"), *Path(str(files("onnxc.patterns"))).rglob("*.py")]
OP = 'domain = "com.example"\n{}\n[ops.Mix.1]\ninputs = ["x*: f32"]\noutputs = ["y: f32"]\n[traits]\n{} = ["Mix"]'


def is_traits(node):
    return getattr(node, "attr", getattr(node, "id", None)) == "traits"


def asked_for(source):
    """The strings that are tested against some `traits`, whether written in place or in a constant of the module."""
    tree = ast.parse(source)
    constants = {getattr(node.targets[0], "id", None): node.value for node in tree.body if isinstance(node, ast.Assign)}

    def strings(node):
        for inner in ast.walk(constants.get(node.id, node) if isinstance(node, ast.Name) else node):
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
                yield inner.value

    for node in ast.walk(tree):
        match node:
            case ast.Compare(one, _, [other]) | ast.BinOp(one, _, other) | ast.Call(ast.Attribute(one), [other]):
                yield from strings(other) if is_traits(one) else strings(one) if is_traits(other) else ()


def test_the_scan_sees_each_way_of_asking():
    source = 'K = {"d"}\n"a" in op.traits, traits & {"b"}, op.traits.isdisjoint(["c"]), K & traits, "e" in names'
    assert sorted(asked_for(source)) == ["a", "b", "c", "d"]


def test_every_trait_that_the_source_asks_for_is_declared():
    asked = {trait: path.name for path in SOURCES for trait in asked_for(path.read_text())}
    assert {trait: file for trait, file in asked.items() if trait not in DECLARED} == {}
    assert set(transfer._TRANSFERS) <= DECLARED


def test_every_declared_trait_is_named_in_the_source():
    """This catches a misspelling in a built-in dialect file."""
    text = "".join(path.read_text() for path in SOURCES)
    assert [trait for trait in DECLARED if f'"{trait}"' not in text] == []


def test_a_misspelt_trait_gets_a_suggestion(write):
    (note,) = Registry(load_dialects([path := write("mix.toml", OP.format("", "comutative"))])).notes
    assert (note.code, note.severity, note.path) == ("unknown-trait", "note", f"{path}: traits.comutative")
    assert note.remedy == "did you mean 'commutative'?"


def test_an_undeclared_trait_still_reaches_its_ops(write):
    registry = Registry(load_dialects([write("mix.toml", OP.format("", "on_dsp"))]))
    assert registry.version("com.example", "Mix", 1).traits == {"on_dsp"}
    assert 'own_traits = ["on_dsp"]' in registry.notes[0].remedy


def test_a_declared_trait_gets_no_note(write):
    assert Registry(load_dialects([write("a.toml", OP.format('own_traits = ["on_dsp"]', "on_dsp"))])).notes == []
    assert Registry(load_dialects([write("b.toml", OP.format("", "commutative"))])).notes == []


@pytest.mark.parametrize("command", [("opt", "-o", "out.onnx", "--werror"), ("check",)])
def test_the_commands_show_the_note_and_succeed(onnxc_command, write, command):
    source = write("m.onnx", model("g (float[1] x) => (float[1] y) { y = Relu(x) }"))
    status, *said = onnxc_command(*command, source, "--dialect", write("mix.toml", OP.format("", "comutative")))
    assert status == 0
    assert "did you mean 'commutative'?" in "".join(said)

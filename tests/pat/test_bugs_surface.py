"""Mistakes in rules and helpers are reported, and name the rule."""

import re
import sys

import pytest

import onnxc
from onnxc.extend import rule
from tests.support import assert_computes, codes, model, normal, op_types

NEG = "g (float[2,3] x) => (float[2,3] y) { n = Neg(x) y = Abs(n) }"
X = normal(2, 3)


def with_rule(function, root="Neg", text=NEG):
    return onnxc.optimize(model(text), ["apply-patterns"], patterns=[rule(root)(function)])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("Cast(x, to=f16)", r"from f32\[2,3\] to f16\[2,3\]"),
        ("Transpose(x)", r"to f32\[3,2\]"),
        ("0", r"to f32\[\]"),
        ("SequenceConstruct(x)", "to seq"),
        ("x, x", "2 results in place of 1"),
    ],
)
@pytest.mark.parametrize("kind", ["rewrite", "adapt"])
def test_results_keep_their_number_types_and_shapes(write, kind, result, message):
    rules = write("rules.pat", f"{kind} careless {{ match Neg(x) => {result} }}")
    options = {"passes": ["decompose"], "without_ops": ["Neg"]} if kind == "adapt" else {"passes": ["apply-patterns"]}
    with pytest.raises(onnxc.OnnxcError, match=rf"careless \(.*rules\.pat:1:.*{message}"):
        onnxc.optimize(model(NEG), patterns=[rules], **options)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda x, build: build.op("Transpose", x), "careless changes 'n'"),
        (lambda x, build: [x, x], "careless gives 2 results"),
        (lambda x, build: build.op("Ad", x, x), "(?s)careless: there is no op 'Ad'.*did you mean 'Add'"),
        (lambda x, build: build.op("Softmax", x, axsi=0), "did you mean 'axis'"),
    ],
)
def test_mistakes_in_a_python_rule(body, message):
    def careless(node, build):
        return body(node.inputs[0], build)

    with pytest.raises(onnxc.OnnxcError, match=message):
        with_rule(careless)


def test_a_misspelt_root():
    with pytest.raises(onnxc.OnnxcError, match="did you mean 'Relu'"):
        with_rule(lambda node, build: None, "Rleu")
    assert op_types(with_rule(lambda node, build: None, "SimplifiedLayerNormalization")) == ["Neg", "Abs"]


def test_a_misspelt_op_suggests_the_op(write):
    rules = "define softplus(x) { => x } rewrite Softplsu_rule { match Neg(x) => Softplsu(x) }"
    with pytest.raises(onnxc.OnnxcError, match="did you mean 'Softplus'"):
        onnxc.Context(patterns=[write("rules.pat", rules)])


@pytest.mark.parametrize("expression", ["[][n]", "n // 0"])
def test_an_exception_in_a_helper_is_an_error(rewrite, write, expression):
    write("helpers.py", f"def factor(n):\n    return {expression}\n")
    with pytest.raises(onnxc.OnnxcError) as error:
        rewrite("from helpers import factor rewrite r { match Neg(x) when factor(1) => x }", NEG)
    assert codes(error) == ["rule-failed"]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import util", "util.K"),
        ("from util import K", "K"),
        ("from . import util", "util.K"),
        ("from .util import K", "K"),
        ("import deep.inner", "deep.inner.K"),
        ("from deep import inner", "inner.K"),
    ],
)
def test_a_helper_imports_its_sibling(write, onnxc_command, statement, name):
    before = set(sys.modules)
    for factor in (2, 3):
        write(f"f{factor}/util.py", f"import math\nK = math.floor({factor})\n")
        write(f"f{factor}/deep/inner.py", "from ..util import K\n")
        write(f"f{factor}/helpers.py", f"def factor():\n    {statement}\n    return {name}\n")
        rules = write(f"f{factor}/r.pat", "from helpers import factor repair r { match Neg(x) => Mul(x, factor()) }")
        assert_computes(onnxc.optimize(model(NEG), ["apply-patterns"], patterns=[rules]), {"x": X}, [abs(factor * X)])
    assert not {"util", "helpers", "deep"} & (set(sys.modules) - before)
    source, depfile = write("m.onnx", model(NEG).SerializeToString()), write("m.d", "")
    options = ["--passes=apply-patterns", "--patterns", rules, "--depfile", depfile]
    assert onnxc_command("opt", source, "-o", write("out.onnx", ""), *options)[0] == 0
    assert "f3/util.py" in depfile.read_text()


@pytest.mark.parametrize(
    ("body", "notes"),
    [
        ("match Neg(x, **rest) => Mul(x, -1)", ["unused-rest"]),
        ("match Neg(x, **_) => Mul(x, -1)", []),
        ("match Neg(x, **rest) => Mul(x, -1, **rest)", []),
        ("match Neg(x) require rank(x) == 5 => x", ["never-fired"]),
        ("match Pad(x, p, mode=edge) => x", ["unused-name", "never-fired"]),
        ("match Cast(x, to=FLOAT) => x", ["unused-name", "never-fired"]),
    ],
)
def test_doubtful_rules_get_notes_that_pass_werror(onnxc_command, write, body, notes):
    source, rules = write("m.onnx", model(NEG).SerializeToString()), write("r.pat", f"rewrite r {{ {body} }}")
    options = ["--passes=apply-patterns", "--patterns", rules, "--werror"]
    status, _, err = onnxc_command("opt", source, "-o", write("out.onnx", ""), *options)
    assert (status, re.findall(r"note\[(.*?)\]", err)) == (0, notes)


@pytest.mark.parametrize(
    "body",
    [
        "t = Transpose <perm = [2, 0, 1]> (x) u = Abs(t) p = Transpose <perm = [1, 2, 0]> (u)",
        "t = Transpose <perm = [2, 0, 1]> (x) p = Reshape(t, s)",
    ],
)
def test_a_model_that_does_not_fit_its_inputs_is_blamed_and_not_a_built_in_rule(body):
    text = f"g (float[2,3] x) => (float[?,?] p) <int64[2] s = {{2, 3}}> {{ {body} }}"
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.optimize(model(text), ["simplify"])
    assert "shape-mismatch" in codes(error)

"""Rules with several roots, and rules that replace several values."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxc
from onnxc.pat.matcher import _Op
from onnxc.pat.roots import MOST_TRIES
from tests.support import assert_computes, model, normal, op_types, run

EXAMPLE = Path(__file__).parents[2] / "docs/examples/transformer/rules.pat"
PAIR = """
    rewrite pair {
      match a = MatMul(x, u)
      match b = MatMul(x, v)
      replace a, b
      require rank(u) == 2 and rank(v) == 2
      => Split(MatMul(x, Concat(u, v, axis=1)), [dim(u, 1), dim(v, 1)], axis=-1)
      check x: f32[2,3], u: f32[3,2], v: f32[3,4]
    }
"""
TRIPLE = """
    pattern projected(x, w, b) {
      match Add(MatMul(x, const w), const b)
      require rank(w) == 2 and dim(w, 1) == 2 and shape(b) == [2]
    }
    rewrite qkv {
      match q = projected(x, wq, bq)
      match k = projected(x, wk, bk)
      match v = projected(x, wv, bv)
      replace q, k, v
      => Split(Add(MatMul(x, Concat(wq, wk, wv, axis=1)), Concat(bq, bk, bv, axis=0)), num_outputs=3, axis=-1)
      check x: f32[2,3], wq: f32[3,2], wk: f32[3,2], wv: f32[3,2], bq: f32[2], bk: f32[2], bv: f32[2]
    }
"""
FEEDS = {name: normal(2, 2, seed=seed) for seed, name in enumerate("xuv")}
WEIGHTS = ", ".join(f"float[2,2] w{i} = {{{i}, 1, -1, 0.5}}, float[2] b{i} = {{{i}, 2}}" for i in range(4))


def graph(body, outputs="a, b"):
    results = ", ".join(f"float[2,2] {name}" for name in outputs.split(", "))
    return f"g (float[2,2] x, float[2,2] u, float[2,2] v) => ({results}) <{WEIGHTS}, bool yes = {{1}}> {{ {body} }}"


@pytest.fixture
def rewritten(rewrite):
    """The op types of the result, which must be sorted and compute the same under the same names."""

    def apply(rules, text, opset=18):
        original, result = model(text, opset), rewrite(rules, text, opset)
        assert [value.name for value in result.graph.output] == [value.name for value in original.graph.output]
        assert_computes(result, FEEDS, run(original, FEEDS), 1e-4)
        return op_types(result)

    return apply


def test_the_rules_pass_their_checks(onnxc_command, write):
    status, out, err = onnxc_command("pat", "test", "--tries=100", EXAMPLE, write("more.pat", PAIR + TRIPLE))
    assert (status, out.splitlines()[-1]) == (0, "rules: 5 passed, 0 failed"), err


def test_a_check_compares_every_replaced_value(onnxc_command, write):
    rules = "rewrite r { match a = Neg(x) match b = Abs(x) replace a, b => Mul(x, -1), x check x: f32[8] }"
    status, _, err = onnxc_command("pat", "test", write("wrong.pat", rules))
    assert status == 1
    assert "wrong-rule" in err


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_late_operands_move_above_early_readers(rewritten, opset):
    text = graph("a = MatMul(x, u) r = Relu(a) n = Neg(v) m = Abs(n) b = MatMul(x, m)", "r, b")
    assert rewritten(PAIR, text, opset) == ["Neg", "Abs", "Concat", "MatMul", "Split", "Relu"]


BRANCHES = "If <then_branch = t () => (float[2,2] p) {{ p = Neg({0}) }}, else_branch = e () => (float[2,2] q) {{ q = Abs(v) }}>"  # noqa: E501


@pytest.mark.parametrize("weight", ["Relu(a)", "Identity(a)", BRANCHES.format("a") + "(yes)"])
def test_a_root_that_depends_on_another_is_left(rewritten, weight):
    assert rewritten(PAIR, graph(f"a = MatMul(x, u) m = {weight} b = MatMul(x, m)")).count("MatMul") == 2


def test_a_dependent_sibling_does_not_hide_an_independent_one(rewritten):
    assert rewritten(PAIR, graph("a = MatMul(x, u) b = MatMul(x, a) c = MatMul(x, v)", "b, c")).count("MatMul") == 2


def test_what_a_moved_subgraph_captures_moves_too(rewritten):
    text = graph(f"a = MatMul(x, u) n = Relu(v) m = {BRANCHES.format('n')}(yes) b = MatMul(x, m)")
    assert rewritten(PAIR, text) == ["Relu", "If", "Concat", "MatMul", "Split"]


def test_roots_in_different_graphs_are_not_siblings(rewritten):
    inner = BRANCHES.format("a").replace("Neg(a)", "MatMul(x, v)")
    assert rewritten(PAIR, graph(f"a = MatMul(x, u) b = {inner}(yes)")) == ["MatMul", "If"]


def test_three_roots_through_a_named_pattern(rewritten):
    body = " ".join(f"m{i} = MatMul(x, w{i}) y{i} = Add(b{i}, m{i})" for i in range(3))
    assert rewritten(TRIPLE, graph(body, "y0, y1, y2")) == ["Concat", "MatMul", "Concat", "Add", "Split"]
    assert "Split" not in rewritten(TRIPLE, graph(body, "y0, y1, y2, m1"))


def test_a_list_of_roots_takes_those_that_match(rewritten):
    body = "a = MatMul(x, w0) b = MatMul(x, u) c = MatMul(x, w1) d = MatMul(w3, x) e = MatMul(x, w2)"
    assert rewritten(EXAMPLE.read_text(), graph(body, "a, b, c, d, e")).count("MatMul") == 3


def test_an_inner_value_with_other_readers_is_replaced_too(rewritten):
    text = graph("s = Add(x, u) a = Neg(s) g = Abs(b1) b = LayerNormalization(s, g, b2)", "a, b, s")
    assert rewritten(EXAMPLE.read_text(), text) == ["Abs", "SkipLayerNormalization", "Neg"]


def test_a_root_that_is_not_replaced_stays(rewritten):
    rules = "rewrite r { match s = Sigmoid(x) match n = Sigmoid(Neg(x)) replace n => Sub(1, s) }"
    assert rewritten(rules, graph("n = Neg(x) a = Sigmoid(n) b = Sigmoid(x)")) == ["Sigmoid", "Sub"]


@pytest.mark.parametrize(("second", "count"), [("", 1), ("<axis = -1>", 1), ("<axis = 0>", 2)])
def test_a_repeated_rest_must_agree(rewritten, second, count):
    rules = "rewrite r { match a = Softmax(x, **rest) match b = Softmax(x, **rest) replace b => a }"
    assert rewritten(rules, graph(f"a = Softmax(x) b = Softmax {second} (x)")).count("Softmax") == count


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_stay_sorted_and_equal(rewritten, rewrite, seed):
    rng, names, lines = random.Random(seed), ["x", "u", "v"], []
    for index in range(14):
        left, right = rng.choice(names[:2] + names[-1:]), rng.choice(names)
        lines.append(f"m{index} = {rng.choice(['MatMul', 'MatMul', 'Sub'])}({left}, {right}) t{index} = Tanh(m{index})")
        names.append(f"t{index}")
    text = graph(" ".join(lines), ", ".join([*names[3:], "m5"]))
    assert "Split" in rewritten(PAIR, text)
    assert rewrite(PAIR, text) == rewrite(PAIR, text)


@pytest.mark.parametrize(
    ("rules", "tries_per_node", "left"),
    [
        (EXAMPLE.read_text(), 3, 1),
        (EXAMPLE.read_text().replace("len(ys) > 1", "len(ys) < 0"), 3, 300),
        (PAIR.replace("MatMul(x, v)", "MatMul(x, Neg(v))"), MOST_TRIES + 2, 300),
    ],
    ids=["list", "declined list", "no second root"],
)
def test_the_work_on_a_wide_fan_out_is_linear(rewrite, monkeypatch, rules, tries_per_node, left):
    names, tries, match_node = [f"y{i}" for i in range(300)], [], _Op.match
    monkeypatch.setattr(_Op, "match", lambda *args: tries.append(1) or match_node(*args))
    result = rewrite(rules, graph(" ".join(f"{name} = MatMul(x, w1)" for name in names), ", ".join(names)))
    assert op_types(result).count("MatMul") == left
    assert len(tries) <= 300 * tries_per_node
    np.testing.assert_allclose(run(result, FEEDS)[-1], FEEDS["x"] @ [[1, 1], [-1, 0.5]], rtol=1e-5)


def test_explain_says_what_stops_a_second_root(onnxc_command, write):
    text = graph("a = MatMul(x, u) b = MatMul(x, a) c = MatMul(w0, v) d = MatMul(v, u) e = MatMul(v, x)", "b, c, d, e")
    source = write("m.onnxtxt", onnx.printer.to_text(model(text)))
    _, out, _ = onnxc_command("pat", "explain", "pair", source, "--patterns", write("r.pat", PAIR))
    assert "depends on %a, which it replaces" in out
    assert "no other node matches `MatMul(x, v)`" in out
    assert "fires on 1 of the model's 5" in out  # one firing takes both %d and %e


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("rewrite r { match a = Neg(x) match b = Abs(x) => x }", "after `replace`"),
        ("rewrite r { match a = Neg(x) match b = Abs(z) replace a, b => x, z }", "not connected to the roots"),
        ("rewrite r { match a = Neg(x) replace x => a }", "names that a `match` defines"),
        ("rewrite r { match a = Neg(x) replace a, a => x, x }", "replaced twice"),
        ("rewrite r { match ys = [Add(x, b) for b in bs] replace ys => x }", r"as `\*name`"),
        ("rewrite r { match ys = [Add(x, b) for b in bs] replace *ys => b }", "'b' is not bound"),
        ("adapt r { match a = Neg(x) replace a => x }", "only the outputs of its root"),
    ],
)
def test_mistake(write, rules, message):
    with pytest.raises(onnxc.OnnxcError, match=message):
        onnxc.Context(patterns=[write("rules.pat", rules)])

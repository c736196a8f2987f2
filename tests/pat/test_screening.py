"""Screening and the matcher's shortcuts only save time: a rule fires where it would without them."""

import pytest

from onnxc.analysis.shapes.inference import Inference
from onnxc.pat.library import builtin_rules, load_modules
from onnxc.pat.matcher import Matcher
from onnxc.pat.roots import search
from onnxc.pat.rule import rules_of
from onnxc.rewrite.rule import Site
from onnxc.schema import Registry
from onnxc.serde import lift
from onnxc.target import Target
from tests.support import model

REGISTRY = Registry()
GRAPH = """g (float[2,3] m, float[3] v, float[n,3] d) => (float[2,3] y)
<float[3] zero = {0, 0, 0}, float[3] nought = {0, 0, 0}, float[3,3] w = {1, 2, 3, 4, 5, 6, 7, 8, 9}> {
    a = Add(v, m)  b = Add(m, zero)  c = Add(zero, d)  e = Add(zero, nought)  f = Mul(a, a)  g = Sigmoid(f)
    h = Mul(g, f)  i = Transpose <perm = [0, 1]> (h)  j = Transpose(i)  k = MatMul(i, w)  y = Add(k, v)
}"""


@pytest.fixture(scope="module")
def sites():
    lifted = lift(model(GRAPH), REGISTRY)
    (inference := Inference(lifted, REGISTRY)).run()
    return {node.result.name: Site(node, Target(inference, lifted.opsets)) for node in lifted.graph}


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("match Add(x, y) require rank(x) == 2 and rank(y) == 1 => x", "abcy"),  # in either order
        ("match r = Add(x, y) require dim(r, 0) == 2 => x", "aby"),  # an unknown dim fails the guard
        ("match Add(x, y) require all(array(y) == 0) => x", "abcey"),  # data varies among nodes of one kind
        ("match Add(x, y) require is_const(y) => x", "abcey"),
        ("match Add(x, y) prefer rank(x) == 9 => x", "abcey"),
        ("match Add(MatMul(x, _), y) require rank(x) == 9 => y", "abcey"),
        ("match Add(x, y) when rank(x) == 9 => x when rank(x) == 1 and rank(y) == 1 => y", "e"),
        ("match Transpose(x, perm=p?) require p != none and p[0] == 1 => x", "j"),  # a default is not looked up
    ],
)
def test_what_is_screened_out(sites, write, body, left):
    (rule,) = rules_of(load_modules([write("a.pat", f"rewrite r {{ {body} }}")], REGISTRY)[0])
    mine = {name: site for name, site in sites.items() if site.node.op.key == rule.roots[0].key}
    assert "".join(name for name, site in mine.items() if rule.suits_kind(site)) == left
    assert [name for name, site in mine.items() if name not in left and rule.apply(site)] == []


def test_shortcuts_find_the_same_matches_in_the_same_order(sites, write):
    class Plain(Matcher):
        takes_shortcuts = False

        def within(self, scope):
            return Plain(scope)

    patterns = ["Add(x, x)", "Add(_, const x)", "Mul(Sigmoid(x), x)", "Mul(x, Sigmoid(x))", "Mul(x, y) | Add(y, x)"]
    text = "".join(f"rewrite r{index} {{ match {pattern} => x }}\n" for index, pattern in enumerate(patterns))
    found = 0
    for rule in (*rules_of(load_modules([write("a.pat", text)], REGISTRY)[0]), *builtin_rules("simplify")):
        for site in sites.values():
            quick, plain = (
                [(state.nodes, {name: id(v) for name, v in state.bound.items() if name in "xy"}) for state in ways]
                for ways in (search(kind(rule.scope))(site) for kind in (Matcher, Plain))
            )
            assert quick == plain, rule.name
            found += len(quick)
    assert found >= 25

"""`illegal` and `private` items."""

import numpy as np
import pytest

import onnxc
from onnxc.analysis.shapes.inference import Inference
from onnxc.pat.library import load_modules
from onnxc.pat.rule import rules_of
from onnxc.rewrite.rule import Site
from onnxc.schema import Registry
from onnxc.serde import lift
from onnxc.target import Target
from onnxc.testing.rules import run_checks
from tests.support import model, run


@pytest.fixture
def load(write):
    return lambda text: [r for m in load_modules([write("rules.pat", text)], Registry()) for r in rules_of(m)]


@pytest.mark.parametrize(
    ("guard", "dims", "reason"),
    [
        ("dim(x, 0) > 4", "5", "5 rows"),
        ("dim(x, 0) > 4", "4", None),
        ("dim(x, 0) > 4", "n", None),
        ("not known(dim(x, 0) > 4) or dim(x, 0) > 4", "n", "n rows"),
    ],
)
def test_an_illegal_rule_gives_its_reason_only_on_known_facts(load, guard, dims, reason):
    rule, _ = load(f'illegal long for R in Abs | Neg {{ match R(x) when {guard} => refuse(dim(x, 0), " rows") }}')
    registry = Registry()
    lifted = lift(model(f"g (float[{dims}] x) => (float[{dims}] y) {{ y = Abs(x) }}", 18), registry)
    site = Site(next(iter(lifted.graph)), Target(Inference(lifted, registry), lifted.opsets))
    assert rule.why_illegal(site) == reason
    assert rule.apply(site) is None


def test_an_illegal_rule_needs_no_check_and_builds_nothing(load):
    (report,) = run_checks(load('illegal r { match Abs(x) => refuse("no") }'), Registry())
    assert (report.verdict, report.failures) == ("none", [])
    with pytest.raises(onnxc.OnnxcError, match="only gives a reason"):
        load("illegal r { match Abs(x) => x }")


def test_keywords_of_items_are_still_names(load):
    rules = """
        family illegal = Abs
        define private(illegal) { => illegal }
        rewrite r for R in illegal { match private = Neg(illegal) match R(private) => R(private(illegal)) }
    """
    assert [rule.name for rule in load(rules)] == ["r"]


@pytest.mark.parametrize("item", ["define p(x) { => x }", "family p = Abs", 'from "deep.pat" import p'])
def test_private_names_cannot_be_imported(load, write, item):
    write("deep.pat", "family p = Abs")
    write("open.pat", item)
    write("closed.pat", f"private {item} define _q(x) {{ => x }}")
    assert load('from "open.pat" import p from "closed.pat" import _q') == []
    with pytest.raises(onnxc.OnnxcError, match="'p' is private"):
        load('from "closed.pat" import p')


def test_a_parameter_may_have_a_default_that_reads_those_before_it(rewrite, load):
    affine = "define affine(x, a=2.0, b=a + 1) { => Add(Mul(x, a), b) }"
    for arguments, expected in (("x", 5), ("x, 3.0", 7), ("x, b=0.5", 2.5)):
        rules = f"{affine} repair r {{ match Abs(x) => affine({arguments}) }}"
        result = rewrite(rules, "g (float[1] x) => (float[1] y) { y = Abs(x) }")
        assert run(result, {"x": np.float32([1])})[0] == expected
    with pytest.raises(onnxc.OnnxcError, match=r"affine takes \(x, a=2.0, b=a \+ 1\)"):
        load(f"{affine} rewrite r {{ match Abs(x) => affine(a=1) }}")
    with pytest.raises(onnxc.OnnxcError, match="'b' is not bound"):
        load("define f(a=b, b=1) { => a }")

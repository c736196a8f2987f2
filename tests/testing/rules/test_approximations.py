"""A rule may approximate only by the share that it states, and only where a pass measures the error."""

import pytest

import onnxc
from onnxc.pat.library import load_modules
from onnxc.pat.rule import rules_of
from onnxc.schema import Registry
from onnxc.testing.rules import run_checks
from tests.support import model, ops

RULE = """
rewrite nearly {{
  match {left}
  require approximates({share})
  => {right}
  check x: within(f32[8], -9, 9), measured: {measured}
}}
"""
LEVELS = "QuantizeLinear(Abs(x), 0.5)"


def failures(write, left, right, share, measured="true"):
    registry, path = Registry(), write("rule.pat", RULE.format(left=left, right=right, share=share, measured=measured))
    rules = [rule for module in load_modules([path], registry) for rule in rules_of(module)]
    (report,) = run_checks(rules, registry, tries=10)
    return [failure.code for failure in report.failures]


@pytest.mark.parametrize(
    ("left", "right", "share", "codes"),
    [
        ("Abs(x)", "Mul(Abs(x), 1.01)", 0.02, []),
        ("Abs(x)", "Mul(Abs(x), 1.03)", 0.02, ["wrong-rule"]),
        (LEVELS, "QuantizeLinear(Add(Abs(x), 0.2), 0.5)", "1 / 255", []),
        (LEVELS, "QuantizeLinear(Add(Abs(x), 1.0), 0.5)", "1 / 255", ["wrong-rule"]),
        (LEVELS, "QuantizeLinear(Min(Abs(x), 9.0), 0.5)", "1 / 255", ["wrong-rule"]),  # which only the hunt shows
    ],
)
def test_the_stated_share_is_tested(write, left, right, share, codes):
    assert failures(write, left, right, share) == codes


def test_it_does_not_hold_unless_the_error_is_measured(write):
    assert failures(write, "Abs(x)", "x", 1, measured="false") == ["untested-rule"]
    path = write("rule.pat", RULE.format(left="Abs(x)", right="x", share=1, measured="true"))
    result = onnxc.optimize(model("g (float[8] x) => (float[8] y) { y = Abs(x) }"), patterns=[path])
    assert ops(result) == "Abs"

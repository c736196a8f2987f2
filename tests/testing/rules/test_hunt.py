"""The hunt rejects wrong rules that pass their own checks, and passes right ones."""

from pathlib import Path

import pytest

from onnxc.pat.library import load_modules
from onnxc.pat.rule import rules_of
from onnxc.schema import Registry
from onnxc.testing.rules import run_checks

REGISTRY = Registry()


def rules_in(path):
    return [rule for module in load_modules([Path(__file__).parent / path], REGISTRY) for rule in rules_of(module)]


def report_of(rule, **settings):
    (report,) = run_checks([rule], REGISTRY, **settings)
    return report


@pytest.mark.parametrize("rule", rules_in("wrong.pat"), ids=lambda rule: rule.name)
def test_a_wrong_rule_is_rejected(rule):
    assert not report_of(rule, tries=0).failures
    assert [failure.code for failure in report_of(rule).failures] == ["wrong-rule"]


@pytest.mark.parametrize("rule", rules_in("right.pat"), ids=lambda rule: rule.name)
def test_a_right_rule_passes(rule):
    report = report_of(rule, tries=40)
    assert not report.failures, report.failures[0].message
    assert report.hunted.models > 5


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("no_equality", "LessOrEqual(x, y) with x: input(f32([{0}])), y: input(f32([{0}])): output 0: False at [0]"),
        ("forgets_mode", 'Gelu(x, approximate="tanh") with x: input(f32([{0}]))'),
    ],
)
def test_the_counterexample_is_small(name, text):
    (failure,) = report_of(next(rule for rule in rules_in("wrong.pat") if rule.name == name)).failures
    assert any(text.format(number) in failure.message for number in (-1.0, 0.0, 1.0, 2.0))


def test_a_rule_is_not_tried_on_what_it_assumes_away(write):
    rule = "rewrite r {{ match Flatten(x, axis=1) require {} => Reshape(x, [0, -1]) check x: f32[2,3] }}"
    guards = ["rank(x) > 1 and x", "rank(x) > 1 and nonempty(x)"]
    careless, careful = (rules_in(write(f"{i}.pat", rule.format(guard)))[0] for i, guard in enumerate(guards))
    assert "does not run" in report_of(careless).failures[0].message
    assert not report_of(careful, tries=150).failures


def test_what_the_standard_leaves_open_is_counted_and_not_judged(write):
    rule = "rewrite r { match ReduceMax(x) require is_float(x) => ReduceMax(Where(IsNaN(x), -inf, x))"
    rule += " check x: f32[3] }"
    report = report_of(rules_in(write("a.pat", rule))[0], tries=60)
    assert not report.failures
    assert "inputs not judged: the standard gives NaN no place in an order" in str(report)


def test_a_loose_tolerance_gets_a_note(onnxc_command, write):
    rule = "rewrite r { match Neg(x) require dtype(x) == f32 => Mul(x, -1.01) check x: f32[3], tolerance: 0.1 }"
    status, _, err = onnxc_command("pat", "test", write("a.pat", rule), "--tries=20")
    assert status == 0
    assert "note[loose-tolerance]" in err


def test_options_choose_the_rules_and_the_effort(onnxc_command):
    wrong = Path(__file__).parent / "wrong.pat"
    assert onnxc_command("pat", "test", wrong, "--only=baked_*", "--seed=3")[1].endswith("0 passed, 2 failed\n")
    assert onnxc_command("pat", "test", wrong, "--only=baked_*", "--tries=0")[1].endswith("2 passed, 0 failed\n")
    status, _, err = onnxc_command("pat", "test", wrong, "--only=baked_bach")
    assert status == 2
    assert "did you mean 'baked_batch'?" in err


def test_a_runtimes_fault_on_the_right_side_excuses_nothing(write):
    rule = "rewrite r { match ReduceMax(x) require dtype(x) == f16 and size(x) == 1"
    rule += " => ReduceLogSumExp(Min(x, 800.0)) check x: f16[1], opset: 18 }"
    (failure,) = report_of(rules_in(write("a.pat", rule))[0], tries=100).failures
    assert "800.0 at" in failure.message


def test_a_runtimes_fault_on_the_left_side_is_counted_and_not_judged(write):
    rule = "rewrite r { match ReduceLogSumExp(x) require dtype(x) == f16"
    rule += " => Cast(ReduceLogSumExp(Cast(x, to=f32)), to=f16) check x: f16[2] | input(f16([-900, -901])), opset: 18 }"
    report = report_of(rules_in(write("a.pat", rule))[0], tries=0)
    assert (report.passed, report.skipped, report.failures) == (1, 1, [])

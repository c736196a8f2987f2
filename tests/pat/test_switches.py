"""`prefer`, disabled rules, and the examples of `illegal` rules."""

import onnx
import pytest

import onnxc
from onnxc.cli import main
from onnxc.extend import rule
from onnxc.pat.library import builtin_rule_names, builtin_rules, builtin_rules_for, load_modules
from onnxc.pat.rule import rules_of
from onnxc.schema import Registry
from onnxc.testing.rules import run_checks
from tests.support import model

NEGATIONS = "g (float[2] x) => (float[2] y) { t = Neg(x)  y = Neg(t) }"
TRILU = "g (float[2,2] x) => (float[2,2] y) { y = Trilu(x) }"


def ops(result):
    return [node.op_type for node in result.graph.node]


@pytest.fixture
def report_on(write):
    def test(text):
        rules = list(rules_of(load_modules([write("rules.pat", text)], Registry())[0]))
        (report,) = run_checks(rules, Registry(), tries=0)
        return report

    return test


PREFERRING = [
    "rewrite r {{ match Neg(Neg(x)) prefer {} => Abs(x) {} }}",
    "pattern p(x) {{ match Neg(x) prefer {} }} rewrite r {{ match Neg(p(x)) => Abs(x) {} }}",
    "define f(x) {{ prefer {} => Abs(x) }} rewrite r {{ match Neg(Neg(x)) => f(x) {} }}",
]


@pytest.mark.parametrize("text", PREFERRING)
def test_prefer_guards_a_rule(rewrite, text):
    assert ops(rewrite(text.format('size(x) > 2 else "it is small"', ""), NEGATIONS)) == ["Neg", "Neg"]
    assert ops(rewrite(text.format("size(x) == 2", ""), NEGATIONS)) == ["Abs"]


@pytest.mark.parametrize("text", PREFERRING)
@pytest.mark.parametrize("condition", ["dtype(x) == f32", 'not has_op("Sin")'])
def test_correctness_may_not_rest_on_prefer(report_on, text, condition):
    report = report_on(text.format(condition, "check x: within(f32[2], 1, 2) | within(i32[2], -2, -1)"))
    assert {found.message.endswith("if `prefer` is ignored") for found in report.failures} == {True}


def test_the_new_keywords_are_still_names(rewrite):
    text = """
        define prefer(allow) { let prefer = allow prefer prefer => prefer }
        rewrite allow { match Neg(Neg(allow)) require allow and prefer(allow) => Abs(prefer(allow))
          check allow: f32[1] }
    """
    assert ops(rewrite(text, NEGATIONS)) == ["Abs"]


def test_a_users_rule_is_disabled_without_a_note(write, tmp_path, capsys):
    source, rules = tmp_path / "in.onnx", write("rules.pat", "rewrite r { match Neg(Neg(x)) => Abs(x) }")
    onnx.save(model(NEGATIONS, 18), source)
    flags = [f"--patterns={rules}", "--passes=apply-patterns", "--disable-rule=r", "--disable-rule", "cancel_twice"]
    assert main(["opt", str(source), "-o", str(tmp_path / "out.onnx"), *flags]) == 0
    assert ops(onnx.load(tmp_path / "out.onnx")) == ["Neg", "Neg"]
    assert "never-fired" not in capsys.readouterr().err


def test_a_python_rule_is_disabled():
    @rule("Neg")
    def to_abs(node, builder):
        return builder.op("Abs", node.operands[0])

    for disabled, op in (([], "Abs"), (["to_abs"], "Neg")):
        result = onnxc.optimize(model(NEGATIONS, 18), ["apply-patterns"], patterns=[to_abs], disabled_rules=disabled)
        assert ops(result) == [op, op]


def test_a_built_in_rewrite_is_disabled():
    assert "Neg" not in ops(onnxc.optimize(model(NEGATIONS, 18), ["simplify"]))
    assert ops(onnxc.optimize(model(NEGATIONS, 18), ["simplify"], disabled_rules="cancel_twice")) == ["Neg", "Neg"]


def test_a_refusal_names_the_disabled_rule():
    names = [each.name for each in builtin_rules_for("", "Trilu")]
    with pytest.raises(onnxc.OnnxcError, match=r"the rule \w+ is disabled"):
        onnxc.optimize(model(TRILU, 20), ["adapt-opset"], opset=13, disabled_rules=names)


def test_a_targets_rule_is_disabled(write):
    write("own.pat", 'illegal no_neg { match Neg(x) => refuse("it is slow") }')
    target, text = write("own.toml", 'format = 1\nrules = ["own.pat"]'), "g (float[2] x) => (float[2] y) { y = Neg(x) }"
    assert ops(onnxc.optimize(model(text, 18), target=target)) != ["Neg"]
    assert ops(onnxc.optimize(model(text, 18), target=target, disabled_rules="no_neg")) == ["Neg"]


def test_an_unknown_rule_gets_a_suggestion():
    name = builtin_rule_names()[0]
    with pytest.raises(onnxc.OnnxcError, match=f"(?s)there is no rule '{name}x'.*did you mean '{name}'"):
        onnxc.optimize(model(NEGATIONS, 18), disabled_rules=f"{name}x")


def test_the_names_are_those_of_the_built_in_rules():
    assert set(builtin_rule_names()) == {each.name for each in builtin_rules()}


@pytest.mark.parametrize(
    ("examples", "problem"),
    [
        ("check x: f32[2,2] allow x: f32[2]", None),
        ('check R: "Neg", x: f32[2,2] check R: "Not", x: bool[2,2]', None),
        ("check x: string[2,2], expect: none", None),
        ("check x: f32[2,2] | f32[2]", "it lets the example pass"),
        ("check x: f32[2,2] allow x: f32[2,3]", "it refuses the example"),
        ("allow x: f32[2]", "no case that runs takes this arm"),
        ("check x: string[2,2]", "the left side does not run"),
    ],
)
def test_examples_of_an_illegal_rule(report_on, examples, problem):
    family = "Neg | Not" if "R:" in examples else "Neg"
    report = report_on(f'illegal r for R in {family} {{ match R(x) when rank(x) > 1 => refuse("no") {examples} }}')
    assert problem in report.failures[0].message if problem else report.verdict == "ok"


def test_a_rule_without_examples_does_not_count_as_passed(write, capsys):
    assert main(["pat", "test", str(write("rules.pat", 'illegal r { match Abs(x) => refuse("no") }'))]) == 0
    assert "rules: 0 passed, 0 failed, 1 without examples" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("rewrite r { match Abs(x) => x allow x: f32[1] }", "`allow` belongs"),
        ('illegal r { match Abs(x) prefer x => refuse("no") }', "weighs no profit"),
    ],
)
def test_a_keyword_out_of_place(report_on, text, problem):
    with pytest.raises(onnxc.OnnxcError, match=problem):
        report_on(text)

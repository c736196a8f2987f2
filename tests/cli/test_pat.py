"""onnxc pat test, explain and list."""

import pytest

from tests.support import model


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("match Abs(x) => Relu(x) check x: within(f32[4], 0, 1) | f32[2,8]", "wrong on Abs with x: f32[2,8]: output 0"),
        ("match Abs(x) => Cast(Abs(x), to=f64) check x: f32[4]", "with x: f32[4]"),
        ("match Abs(x) when known(dim(x, 0) == 4) => Max(x, Neg(x)) => x check x: f32[4]", "with symbolic dims"),
        ("match Abs(x) when rank(x) == 9 => x => Max(x, Neg(x)) check x: f32[4]", "untested-arm"),
        ('match Abs(x) require rank(x) == 9 else "too flat" => x check x: f32[4]', "too flat"),
        ("match Add(x, y) => Add(y, x) check x: f32[4]", "no domain for 'y'"),
        ("match Abs(x) | Neg(x) => Sub(0, x) check x: f32[9]", "wrong-rule"),
        ("match Abs(x) => x", "no-check"),
    ],
)
def test_a_wrong_rule_fails(onnxc_command, write, rule, complaint):
    status, out, err = onnxc_command("pat", "test", write("a.pat", f"rewrite suspect {{ {rule} }}"))
    assert status == 1
    assert "FAIL  suspect" in out
    assert complaint in err


def test_a_right_rule_passes_and_its_cases_are_counted(onnxc_command, write):
    rule = """rewrite fine {
        match Add(x, Neg(y)) require rank(x) == 2 => Sub(x, y)
        check x: f32[2,3] | f32[3], y: f32[3] | f32[5]
    }"""
    status, out, _ = onnxc_command("pat", "test", write("a.pat", rule))
    assert status == 0
    assert "1 cases pass (1 with symbolic dims, 1 in a subgraph), 1 declined, 2 skipped" in out


def test_a_shadowed_rule_gets_a_warning(onnxc_command, write):
    wide = "rewrite wide { match Sub(x, y) => Add(x, Neg(y)) check x: f32[2], y: f32[2] }\n"
    narrow = "rewrite narrow { match Sub(x, 0) => x check x: f32[2] }\n"
    status, _, err = onnxc_command("pat", "test", write("a.pat", wide + narrow))
    assert status == 0
    assert "narrow is shadowed: wide comes first" in err
    assert onnxc_command("pat", "test", write("b.pat", narrow + wide))[2] == ""


def test_explain_says_what_stopped_each_node(onnxc_command, write):
    rule = 'rewrite r { match Sqrt(Pow(Elu(x), 2)) require rank(x) == 1 else "not a vector" => Abs(Elu(x)) }'
    graph = """g (float[3] v, float[1,3] m) => (float[3] a, float[1,3] b, float[3] c, float[3] d, float[3] e)
    <float two = {2}, float three = {3}> {
        a0 = Elu(v) a1 = Pow(a0, two) a = Sqrt(a1)
        b0 = Elu(m) b1 = Pow(b0, two) b = Sqrt(b1)
        c0 = Elu(v) c1 = Pow(c0, three) c = Sqrt(c1)
        d0 = Elu <alpha = 2.0> (v) d1 = Pow(d0, two) d = Sqrt(d1)
        e = Sqrt(v)
    }"""
    arguments = ("pat", "explain", "r", write("m.onnx", model(graph)), "--patterns", write("a.pat", rule))
    assert "'a0' is also used outside the match" in onnxc_command(*arguments)[1]  # simplify has merged the Elus
    assert "never tries the rule" in onnxc_command(*arguments, "--passes=dce")[2]
    status, out, _ = onnxc_command(*arguments, "--passes=apply-patterns")
    assert status == 0
    for line in (
        "fires g/%a",
        "declines: not a vector",
        "'Y' of %c1 should be `2`, but is the constant f32[] 3.0",
        "%d0 sets 'alpha'",
        "'X' of %e should be `Pow(...)`, but is %v, an input",
        "r fires on 1 of the model's 5 Sqrt nodes",
    ):
        assert line in out


def test_an_unknown_rule_gets_a_suggestion(onnxc_command):
    status, _, err = onnxc_command("pat", "explain", "reduce_upp", "model.onnx")
    assert status == 2
    assert "did you mean 'reduce_up'?" in err


def test_list_gives_places(onnxc_command, write):
    write("rules/a.pat", "\nrewrite mine for R in Abs | Neg { match R(x) => x }")
    first, *builtin = onnxc_command("pat", "list", "--patterns", "rules")[1].splitlines()
    assert first.split() == ["rewrite", "mine", "rules/a.pat:2:9", "Abs", "|", "Neg"]
    assert any("reduce_up" in line for line in builtin)

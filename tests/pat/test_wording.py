"""Messages give reasons in words. Only `pat explain` and `pat test` show a guard's source or a dim's formula."""

import ast
import re
from pathlib import Path

import onnxc.patterns
import pytest

import onnxc
from onnxc.pat.library import builtin_modules, builtin_rules
from onnxc.pipeline.catalog import PASSES
from onnxc.schema import Registry
from onnxc.testing.probe.cases import SUBJECTS
from onnxc.testing.probe.groups.catalog import GROUPS
from onnxc.testing.probe.reasons import reason
from tests.support import model

SOURCE = re.compile(r"`|[=!<>]=| [<>] |//|\b[a-z_]+\(|\w\[[-\d:]+\]|\bnot in \[|=>")
COMPILER = Path(onnxc.__file__).parent
REGISTRY = Registry()


def test_the_built_in_rules_give_their_reasons_in_words():
    guards = (guard for module in builtin_modules() for block in module.blocks for guard in block.requires)
    reasons = {guard.reason for guard in guards if guard.reason}
    reasons |= {text for rule in builtin_rules() for text in rule.refusals()}
    assert len(reasons) > 1000
    assert sorted(filter(SOURCE.search, reasons)) == []


def test_no_python_puts_source_into_a_reason():
    """That is what `detail` is for."""
    files = [*COMPILER.rglob("*.py"), *Path(onnxc.patterns.__file__).parent.rglob("*.py")]
    calls = (node for file in files for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Call))
    makers = {"Declined", "Inapplicable", "Refused", "Obstacle", "Reason"}
    reasons = [ast.unparse(part) for call in calls if getattr(call.func, "id", "") in makers for part in call.args]
    assert len(reasons) > 150
    assert [text for text in reasons if re.search(r"`|\.text\b", text)] == []


def test_no_layer_below_the_pipeline_names_a_pass():
    names = "|".join(name for name in PASSES if "-" in name)
    layers = ("analysis", "ir", "pat", "rewrite", "runtime", "schema", "search", "serde", "target")
    lines = (line for layer in layers for file in (COMPILER / layer).rglob("*.py") for line in file.open())
    assert [line for line in lines if re.search(rf'"[^"]*(?<!-)\b({names})\b', line) and '"""' not in line] == []


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("", ""),
        ("not is_const(axes)", " where 'axes' is not constant"),
        ("steps != none and maybe(any(array(steps) < 0))", " where an element of 'steps' is below 0"),
        ("pads == none and rank(X) >= 4", " where 'pads' is left out, and the rank of 'X' is at least 4"),
        ('mode not in ["edge", "wrap"]', ' where \'mode\' is none of "edge", "wrap"'),
        ("1 not in [rank(A), rank(B)]", " where neither the rank of 'A' nor the rank of 'B' is 1"),
        ("not (is_padded(y) or size(y) == 1)", " where it does not pad and its result does not have just one element"),
        ("maybe(rank(x) - 1 not in elements(array(axes) % rank(x)))", " where 'axes' does not name the last axis"),
        ("len(ys) > 1 and (a + 1) * 2 > b", " in some forms where the number of outputs is above 1"),
        ("not (a == 1 or (b == 1 and c == 1))", " in some forms"),
    ],
)
def test_a_measured_condition_in_words(condition, words):
    assert reason("Op fails", condition, REGISTRY) == f"Op fails{words}"


def test_whatever_the_probe_may_write_is_in_words():
    features = [(text, "") for subject in SUBJECTS.values() for text in subject.features]
    features += [(text, group.pattern) for group in GROUPS.values() for text in group.features]
    reasons = [reason("It fails", f"not ({text})", REGISTRY, group) for text, group in dict.fromkeys(features)]
    assert list(filter(SOURCE.search, reasons)) == []
    assert (
        reason("It fails", "rank(a) != 2", REGISTRY, "Add(MatMul(a, const b), c)")
        == "It fails where the rank of MatMul's 'A' is not 2"
    )


@pytest.mark.parametrize(
    ("body", "said", "explained"),
    [
        ("require dim(x, 0) == 4 => x", "it depends on the dynamic dims 'm', 'n'", "whether m+n equals 4"),
        ("when dim(x, 0) < 9 => x", "it depends on the dynamic dims 'm', 'n'", "no case of mine applies"),
        ('require dim(x, 5) == 1 else "too thin" => x', "too thin (it lacks an axis", "`dim(x, 5)` has no value"),
        ('require flat(x) else "it is no vector" => x', "it is no vector", "`rank(x) == 1` does not hold"),
        ("when flat(x) => x", "its rule covers only other forms", "`rank(x) == 1` does not hold"),
        ('=> refuse("its shape is ", shape(x))', "its shape is [?, 2]", "refuses: its shape is"),
    ],
)
def test_a_blocker_has_the_reason_and_explain_the_source(onnxc_command, write, body, said, explained):
    write("a.pat", f"define flat(x) {{ require rank(x) == 1 => true }}\nadapt mine {{ match Det(x) {body} }}")
    write("a.toml", "format = 1\nother_ops = false\nrules = ['a.pat']\n[ops]\nConcat = true")
    graph = "g (float[n,2] a, float[m,2] b) => (float y) { x = Concat <axis = 0> (a, b)  y = Det(x) }"
    status, _, err = onnxc_command("opt", write("m.onnx", model(graph)), "--target=a.toml", "-o", "out.onnx")
    message = err.splitlines()[0]
    assert (status, said in message, SOURCE.search(message), "m+n" in message) == (1, True, None, False), err
    assert explained in onnxc_command("pat", "explain", "mine", "m.onnx", "--target=a.toml")[1]


def test_a_note_says_a_guard_in_words(onnxc_command, write):
    rules = write("a.pat", "rewrite mine { match Abs(x) require rank(x) == 2 => x }")
    source = write("m.onnx", model("g (float[3] x) => (float[3] y) { y = Abs(x) }"))
    err = onnxc_command("opt", source, "--patterns", rules, "-o", "out.onnx")[2]
    assert "it matches %y, but the rank of 'x' is not 2" in err

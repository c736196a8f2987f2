"""`onnxc reduce`. The commands look for op names in the file's bytes, which is quick."""

import sys

import onnx
import pytest

from onnxc.reduction.command import Checker
from tests.support import model, normal, ops

CHAIN = """g (float[n,4] x) => (float[n,4] y, float[n,4] z) {
    a = Relu(x)  b = Sin(a)  c = Add(b, x)  d = Neg(c)  e = Erf(d)  y = Abs(e)  z = Exp(a) }"""


def python(code):
    return "--", sys.executable, "-SI", "-c", f"import sys, time; data = open(sys.argv[1], 'rb').read(); {code}"


def reduced(command, write, source, *arguments):
    path = write("m.onnx", model(source) if isinstance(source, str) else source)
    status, _, err = command("reduce", path, "-o", "small.onnx", *arguments)
    assert status == 0, err
    onnx.checker.check_model("small.onnx", full_check=True)
    return onnx.load("small.onnx")


def test_finds_the_one_node(onnxc_command, write):
    small = reduced(onnxc_command, write, CHAIN, *python("sys.exit(b'Erf' in data)"))
    assert (ops(small), [info.name for info in small.graph.input]) == ("Erf", ["d"])


def test_keeps_the_nodes_that_fail_together_and_gives_the_command_a_copy(onnxc_command, write):
    code = "open(sys.argv[1], 'wb'); sys.exit(b'Erf' in data and b'Sin' in data and sys.argv[2] == '$x; y')"
    assert ops(reduced(onnxc_command, write, CHAIN, *python(code), "{}", "$x; y")) == "Sin Erf"


@pytest.mark.parametrize(
    "arguments",
    [
        ("--expect=no Sin", *python("sys.exit('no Sin' if b'Sin' in data else 'something else')")),
        python("sys.exit(3 if b'Sin' in data else 1)"),
    ],
)
def test_does_not_slide_to_another_failure(onnxc_command, write, arguments):
    assert ops(reduced(onnxc_command, write, CHAIN, *arguments)) == "Sin"


def test_reaches_into_branches_and_functions_and_drops_weights(onnxc_command, write):
    source = model(
        """g (float[2000] x, bool c) => (float[2000] y) { y = If(c) <
            then_branch = t () => (float[2000] p) { p = Abs(x) },
            else_branch = e () => (float[2000] q) { q = f.F(x, w) }> }
        <domain: "f", opset_import: ["" : 18]> F (a, b) => (d) { k = Neg(a)  d = Pow(k, b) }""",
        f=1,
    )
    source.graph.initializer.append(onnx.numpy_helper.from_array(normal(2000), "w"))
    small = reduced(onnxc_command, write, source, *python("sys.exit(b'Pow' in data)"))
    assert (ops(small), len(small.functions), len(small.graph.initializer)) == ("Pow", 0, 0)


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (python("pass"), 1, "no-failure"),
        (("--expect=this", *python("sys.exit('that')")), 1, "no-failure"),
        (("--", "./no-such-program"), 2, "bad-command"),
        (("--timeout=0", *python("pass")), 2, "bad-option"),
        (("-o", "m.onnx", *python("sys.exit(1)")), 2, "bad-output"),
    ],
)
def test_writes_nothing_without_a_failure_to_keep(onnxc_command, write, tmp_path, arguments, status, code):
    got, _, err = onnxc_command("reduce", write("m.onnx", model(CHAIN)), "-o", "small.onnx", *arguments)
    assert (got, f"[{code}]" in err, [path.name for path in tmp_path.iterdir()]) == (status, True, ["m.onnx"])


def test_a_command_that_hangs_is_stopped(write):
    assert Checker(python("time.sleep(600)")[1:], timeout=0.1).run(write("m.onnx", "")).status is None


def test_the_best_so_far_survives_an_interrupt(onnxc_command, write, monkeypatch):
    run, failures = Checker.run, []

    def interrupted(self, path):
        if len(failures) == 2:
            raise KeyboardInterrupt
        if (outcome := run(self, path)).status:
            failures.append(onnx.load(path))
        return outcome

    monkeypatch.setattr(Checker, "run", interrupted)
    arguments = write("m.onnx", model(CHAIN)), "-o", "small.onnx", *python("sys.exit(b'Erf' in data)")
    assert onnxc_command("reduce", *arguments)[0] == 130
    assert onnx.load("small.onnx") == failures[1] != failures[0]

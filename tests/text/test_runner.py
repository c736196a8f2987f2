"""The text tests can fail, in each way that they are meant to."""

import pytest

from tests.text.cases import Directive, FormatError, read_cases
from tests.text.filecheck import CheckError, check
from tests.text.runner import run_case

TEXT = "graph g {\n  %a =  Neg(%x)\n  %b = Neg(%a)\n  %c = Mul(%b, %b)\n  return %c\n}"


def matches(*lines):
    try:
        check([Directive(*line.split(": ", 1), "here") for line in lines], TEXT)
    except CheckError:
        return False
    return True


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (["CHECK: %a = Neg(%x)", "CHECK: Mul"], True),
        (["CHECK: Mul", "CHECK: Neg"], False),
        (["CHECK: Mul", "CHECK: Mul"], False),
        (["CHECK: N.g"], False),
        (["CHECK: {{N.g|Abs}}(%x)"], True),
        (["CHECK: Mul", "CHECK-NEXT: return"], True),
        (["CHECK: Neg", "CHECK-NEXT: Mul"], False),
        (["CHECK: }", "CHECK-NEXT: }"], False),
        (["CHECK-NOT: Abs"], True),
        (["CHECK-NOT: Mul"], False),
        (["CHECK-NOT: Mul", "CHECK: Neg"], True),
        (["CHECK-NOT: Neg", "CHECK: Mul"], False),
        (["CHECK: Mul", "CHECK-NOT: Neg"], True),
        (["CHECK-COUNT-2: Neg", "CHECK-NEXT: Mul"], True),
        (["CHECK-COUNT-1: Neg"], False),
        (["CHECK-COUNT-3: Neg"], False),
        ([r"CHECK: [[t:%\w+]] = Neg(%x)", "CHECK: Neg([[t]])"], True),
        ([r"CHECK: [[t:%\w+]] = Neg(%x)", "CHECK: Mul([[t]]"], False),
        ([r"CHECK: Mul([[t:%\w+]], [[t]])"], True),
        (["CHECK-NOT: [[never]]"], False),
    ],
)
def test_matching(lines, verdict):
    assert matches(*lines) == verdict


MODEL = "g (float[n] x) => (float[n] y) { t = Identity(x) y = Abs(t) }"
SIMPLIFY = "# RUN: onnxc opt --passes=simplify\n"
DROP_ABS = "# RUN: onnxc opt --passes=apply-patterns --patterns %S/wrong.pat\n# CHECK-NOT: Abs\n"
NO_ABS = "# RUN: onnxc opt --passes=decompose --without-ops=Identity,Abs,Neg,Max,Mul,Relu,Where,Sub\n"


@pytest.fixture
def run_text(write, tmp_path):
    write("wrong.pat", "rewrite wrong {\n match Abs(x)\n => Relu(x)\n}")

    def run(directives, model=MODEL):
        (case,) = read_cases(write("one.test", f"# CASE: one\n{model}\n{directives}"))
        run_case(case, tmp_path)

    return run


@pytest.mark.parametrize(
    "directives",
    [
        SIMPLIFY + "# CHECK-OPS: Abs\n# EXPECT: smaller, fixed-point, same-interface\n# MESSAGE: all nodes 2 1",
        DROP_ABS + "# INPUTS: x=f32[2] {0, 3}",
        DROP_ABS + "# INPUTS: x=f32[1] {-0.001}\n# TOLERANCE: 0.01",
        DROP_ABS + "# INPUTS: n=0",
        NO_ABS + "# REFUSED: cannot-decompose\n# MESSAGE: Abs",
    ],
)
def test_what_passes(run_text, directives):
    run_text(directives)


@pytest.mark.parametrize(
    ("directives", "problem"),
    [
        (SIMPLIFY + "# CHECK: Identity", "one.test:4: CHECK: Identity"),
        (SIMPLIFY + "# CHECK-OPS: Identity Abs", "the ops differ"),
        (SIMPLIFY + "# MESSAGE: warning", "MESSAGE: warning"),
        (SIMPLIFY + "# EXPECT: unchanged", "expected unchanged"),
        (SIMPLIFY + "# REFUSED: cannot-adapt", "not refused"),
        (NO_ABS + "# REFUSED: bad-rule", "not refused"),
        (NO_ABS + "# CHECK: Abs", "error"),
        (DROP_ABS, "Not equal"),
        (DROP_ABS + "# INPUTS: x=f32[1] {3}\n# INPUTS: x=f32[1] {-0.001}", "Not equal"),
        ("# RUN: onnxc opt --passes=set-shapes --pin n=2\n# CHECK: Abs\n# EXPECT: same-interface", "same-interface"),
    ],
)
def test_what_fails(run_text, directives, problem):
    with pytest.raises(AssertionError, match=problem):
        run_text(directives)


def test_a_result_that_changes_again_is_no_fixed_point(run_text):
    with pytest.raises(AssertionError, match="expected fixed-point"):
        run_text(
            "# RUN: onnxc opt --passes=simplify --max-rewrites=1\n# CHECK: Abs\n# EXPECT: fixed-point",
            "g (float[2] x) => (float[2] y) { t = Identity(x) u = Identity(t) y = Abs(u) }",
        )


@pytest.mark.parametrize(
    "directives",
    [
        SIMPLIFY,
        "# CHECK: Abs",
        SIMPLIFY + "# CHECK:",
        SIMPLIFY + "# CHEKC: Abs",
        SIMPLIFY + "# CHECK: Abs\n# CHECK-NOT Abs",
        SIMPLIFY + "# CHECK-NOT: $op",
        SIMPLIFY + "# CHECK: Abs\n# EXPECT: faster",
        SIMPLIFY + "# CHECK: Abs\n# INPUTS: m=3",
        SIMPLIFY + "# CHECK: Abs\n# INPUTS: x=[3]",
        SIMPLIFY + "# CHECK: Abs\n# FOR: a | b\n#   1",
        SIMPLIFY + "# CHECK: Abs\n# REFUSED: cannot-adapt",
    ],
)
def test_a_slip_in_the_file_is_an_error(run_text, directives):
    with pytest.raises(FormatError):
        run_text(directives)


def test_tables_multiply_and_the_heading_serves_every_case(write):
    text = (
        "# OPSET: 9\n# CASE: a\n# FOR: n = 1 | 2\n# FOR: op | left\n#   Neg | x\n#   Abs | y\n$op$n\n# CHECK: $left\n"
    )
    cases = read_cases(write("two.test", text + "# CASE: b\n# OPSET: 11\n# CHECK: z"))
    assert [(case.model.strip(), case.last("CHECK"), case.last("OPSET")) for case in cases] == [
        ("Neg1", "x", "9"), ("Abs1", "y", "9"), ("Neg2", "x", "9"), ("Abs2", "y", "9"), ("", "z", "11"),
    ]  # fmt: skip

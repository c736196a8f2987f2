"""Mistakes in a .pat file are found when it loads, each with its place."""

import pytest

import onnxc
from onnxc.ir import limits
from tests.support import codes
from tools.fuzz_patterns import fuzz

# `$` stands just before the place of the mistake.
MISTAKES = [
    ("rewrite r { match $Rleu(x) => x }", "did you mean 'Relu'?"),
    ("rewrite r { match $Relu@12(x) => x }", "its versions are 1, 6, 13, 14"),
    ("rewrite r { match Elu(x, $alhpa=a) => x }", "did you mean 'alpha'?"),
    ("rewrite r { match $Relu(x, y) => x }", "at most 1 inputs"),
    ("rewrite r { match $Add(x) => x }", "needs 'B'"),
    ("rewrite r { match Relu(x) => $Cast(x) }", "needs 'to'"),
    ("rewrite r { match Relu(input) => $inptu }", "did you mean 'input'?"),
    ("rewrite r { match Relu(x) => Relu(x, **$rest) }", "'rest' is not bound"),
    ("rewrite r { match Relu(x) => Relu(x, **$x) }", "does not hold parameters"),
    ("rewrite r { match Relu(x) when $rnak(x) == 1 => x }", "did you mean 'rank'?"),
    ("rewrite r { match Relu(x) when $dim(x) == 1 => x }", "missing a required argument"),
    ("rewrite r { match Relu(x) => x $=> x }", "never tried"),
    ('rewrite r { match Pad(x, p, mode=$"warp") => x }', "use one of constant"),
    ("rewrite r { match $x => x }", "must be an op"),
    ("rewrite r { match a = $Neg(x) match Relu(y) => x }", "not connected"),
    ("rewrite r { match a = Neg($a) match Relu(a) => a }", "refers to itself"),
    ("rewrite r { match Elu(x, alpha=$a + 1) => x }", "test it with `require`"),
    ("rewrite r { match Relu(x) => $x | x }", "belongs in a `match`"),
    ("rewrite r { match Relu(x) => $computed_in(f32) }", "belongs in a `repair`"),
    ("rewrite r { match Relu(x) => x check $z: 1 }", "neither bound"),
    ("rewrite r { match Relu(x) => x check x: $widthin(f32[2], 0, 1) }", "did you mean 'within'?"),
    ("rewrite r { match Relu(x) => x check x: $float[2] }", "did you mean"),
    ("rewrite r { match Relu(x) => x } rewrite $r { match Neg(x) => x }", "defined twice"),
    ("pattern p(x) { match Neg($p(x)) }", "defined above"),
    ("family F = Neg | Abs rewrite r { match $F(x) => x }", "for R in F"),
    ("rewrite r { match Relu(x $=> x }", "expected ')'"),
    ("rewrite r { match Relu(x) => x$", "end of the file"),
    ('rewrite r { match Relu(x) require x else $"open => x }', "close the string"),
    ("$from no_such_module import f", "cannot import"),
    ("from math import $sqr", "did you mean 'sqrt'?"),
    ('$from "rules.pat" import f', "import each other"),
]


@pytest.mark.parametrize(("text", "advice"), MISTAKES)
def test_mistake(write, text, advice):
    path = write("rules.pat", "\n" + text.replace("$", ""))
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.Context(patterns=[path])
    (found,) = error.value.diagnostics
    assert advice in str(found)
    assert found.path == f"{path}:2:{text.index('$') + 1}"
    assert found.excerpt.splitlines()[1].index("^") == text.index("$")


def test_each_rules_mistake_is_reported_at_once(write):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.Context(patterns=write("a.pat", "rewrite r { match Foo(x) => x } rewrite s { match Neg(x) => y }"))
    assert codes(error) == ["pat-unknown-op", "pat-unknown-name"]


def test_a_file_past_the_size_limit(write):
    with pytest.raises(onnxc.OnnxcError) as error:
        onnxc.Context(patterns=write("a.pat", " " * (limits.PATTERN_FILE_BYTES + 1)))
    assert codes(error) == ["past-limit"]


def test_mangled_files_only_ever_give_located_errors():
    assert set(fuzz(1000)) == {"loaded", "located error"}

import copy
import itertools
import operator
import pickle
import random

import pytest

from onnxc.ir.dims import Expr, at_most, broadcast, ceil_div, differ, maximum, minimum, substitute, symbol

a, b, c = map(symbol, "abc")
POINTS = [dict(zip("abc", sizes)) for sizes in [*itertools.product((0, 1, 2), repeat=3), (7, 30, 4), (101, 9, 64)]]


@pytest.mark.parametrize(
    ("dim", "text"),
    [
        (b + a, "a+b"),
        (3 - a + b, "b+3-a"),
        ((a - 1) // 2 + 1, "(a+1)//2"),
        (((a + 1) // 2 + 1) // 2, "(a+3)//4"),
        (ceil_div(a, 8) * 8, "8*((a+7)//8)"),
        (a + (8 - a % 8) % 8, "8*((a+7)//8)"),
        (-(a // 2), "-(a//2)"),
        ((6 * a + 4) // 4, "a+a//2+1"),
        ((a + b) * c * 6 // (2 * a + 2 * b), "3*c"),
        (a * b // (a * c), "b//c"),
        (minimum(512, a), "min(a,512)"),
        (minimum(minimum(a, 512) + 1, 100), "min(a+1,100)"),
        (maximum(a + b, a, 0), "a+b"),
        (minimum(a // 2, (a + 1) // 2, a), "a//2"),
        (minimum(a, 2**63 - 1), "a"),
        (broadcast(a, minimum(a, 512)), "a"),
        (broadcast(a, 2 * b), "2*b"),
        (broadcast(a + 1, b + 1), "max(a+1,b+1)"),
        (broadcast(broadcast(b, a), a), "max(a,b)*min(a,b,1)"),
        (2 * symbol("past + seq"), "2*(past + seq)"),
        (a + 1 - a, "1"),
    ],
)
def test_canonical_form(dim, text):
    assert str(dim) == text


def test_what_can_be_proved():
    assert at_most(a % 4, 3) and at_most(0, a % 4) and at_most(minimum(a, b), maximum(b, c))
    assert differ(2 * a, 1) and differ(a, -1)
    assert not (at_most(1, a) or at_most(a, b) or differ(a, b))


def test_copies_stay_equal():
    dim = minimum(a // 2, b) * c
    assert copy.deepcopy(dim) == dim == pickle.loads(pickle.dumps(dim))


def random_dim(rng, depth):
    """An expression, and a plain Python function that computes it."""
    if depth == 0 or rng.random() < 0.15:
        leaf = rng.choice(["a", "b", "c", "a", rng.randint(-4, 9)])
        return (leaf, lambda sizes: leaf) if isinstance(leaf, int) else (symbol(leaf), lambda sizes: sizes[leaf])
    ours, plain = rng.choice(
        [(f, f) for f in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)]
        + [(minimum, min), (maximum, max)]
    )
    (left, of_left), (right, of_right) = random_dim(rng, depth - 1), random_dim(rng, depth - 1)
    if plain in (operator.floordiv, operator.mod) and (right == 0 or rng.random() < 0.8):
        right = rng.choice([-3, 1, 2, 2, 3, 4, 6])
        of_right = lambda sizes: right  # noqa: E731
    return ours(left, right), lambda sizes: plain(of_left(sizes), of_right(sizes))


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_mean_what_python_computes(seed):
    rng = random.Random(seed)
    for _ in range(120):
        (dim, compute), (other, compute_other) = random_dim(rng, 3), random_dim(rng, 2)
        code, is_at_most, differs = compile(str(dim), "dim", "eval"), at_most(dim, other), differ(dim, other)
        both = broadcast(maximum(dim, 0), maximum(other, 0))
        for sizes in rng.sample(POINTS, 10):
            try:
                value, other_value = compute(sizes), compute_other(sizes)
            except ZeroDivisionError:
                continue
            assert eval(code, dict(sizes)) == substitute(dim, sizes) == value
            assert not isinstance(dim, Expr) or dim.low <= value <= dim.high
            assert value <= other_value or not is_at_most
            assert value != other_value or not differs
            if len(unlike_one := {max(value, 0), max(other_value, 0)} - {1}) <= 1:
                assert eval(str(both), dict(sizes)) == max(unlike_one, default=1)

"""Terms compute what NumPy does, whether they are folded or run, at old opsets and new."""

import numpy as np
import pytest

import onnxc
from onnxc.extend import Declined, DType, emits, rule
from tests.support import assert_computes, model, normal, op_types

INTEGERS = np.array([[7, -7, 0], [-1, 12, 5]])


def built(body, data, opset, *, constant=False, wanted=None):
    """A model in which `body(emit, x)` has taken the place of a custom op."""
    wanted = data if wanted is None else wanted
    given, result = (DType.from_numpy(array.dtype).onnx_name for array in (data, wanted))
    result += f"[{','.join('?' * wanted.ndim)}]" if wanted.ndim else ""
    weight = f"<{given}[2,3] c = {{{', '.join(map(str, data.flat))}}}>" if constant else ""
    text = f"g ({given}[?,?] x) => ({result} y) {weight} {{ y = my.Op({'c' if constant else 'x'}) }}"
    lower = rule("my.Op", kind="adapt")(lambda node, build: emits(body)(build, node.operands[0]))
    with onnxc.Context(patterns=[lower]) as context:
        return context.optimize(model(text, opset, my=1), ["decompose"], without_ops=["my.Op"])


EXPRESSIONS = {
    "arithmetic": (lambda emit, x: (3 - x) * x + 1, (3 - INTEGERS) * INTEGERS + 1),
    "division": (lambda emit, x: x / 2, np.trunc(INTEGERS / 2).astype(np.int64)),
    "remainder": (lambda emit, x: x % 5, INTEGERS % 5),
    "clip": (lambda emit, x: x.clip(-2, 6), INTEGERS.clip(-2, 6)),
    "logic": (lambda emit, x: ~(x < 0) & (x < 9) | x.equals(-7), (INTEGERS >= 0) & (INTEGERS < 9) | (INTEGERS == -7)),
    "where": (lambda emit, x: emit.where(x > 0, x, 4), np.where(INTEGERS > 0, INTEGERS, 4)),
    "layout": (lambda emit, x: x.transpose([1, 0]).flat().take([5, 0]).trail(1), np.array([[5], [7]])),
    "reshape": (lambda emit, x: x.reshape([x.dim(1), 1, x.dim(0)]), INTEGERS.reshape(3, 1, 2)),
    "stack": (
        lambda emit, x: emit.stack([x, x + emit.iota(x.dim(1))], 1),
        np.stack([INTEGERS, INTEGERS + np.arange(3)], 1),
    ),
    "collect": (lambda emit, x: emit.collect(x.dim(1), lambda i: [x.take(i, 1) * i])[0], (INTEGERS * [0, 1, 2]).T),
    "repeat": (lambda emit, x: emit.repeat(x.dim(1), [x], lambda i, old: [old + i])[0], INTEGERS + 3),
}


@pytest.mark.parametrize("opset", [8, 9, 11, 18])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_terms_agree_with_numpy(name, opset):
    body, wanted = EXPRESSIONS[name]
    assert_computes(built(body, INTEGERS, opset, wanted=wanted), {"x": INTEGERS}, [wanted])


@pytest.mark.parametrize("name", sorted(EXPRESSIONS.keys() - {"collect", "repeat"}))
def test_constants_are_folded_at_once(name):
    body, wanted = EXPRESSIONS[name]
    tensors = []

    def recording(emit, x):
        tensors.append((result := body(emit, x)).value.tensor)
        return result

    built(recording, INTEGERS, 18, constant=True, wanted=wanted)
    np.testing.assert_array_equal(tensors[0].numpy(), wanted, strict=True)


def test_a_large_table_is_computed_at_run_time():
    def body(emit, x):
        table = emit.iota(1000).trail(1) * emit.iota(1000)
        return x + (table + x.flat().take(2)).sum(0, 1)

    result = built(body, INTEGERS, 18)
    assert "Mul" in op_types(result) and result.ByteSize() < 100_000
    assert_computes(result, {"x": INTEGERS}, [INTEGERS + 499500**2], tolerance=0)


def test_a_division_by_zero_is_not_folded():
    def body(emit, x):
        assert (emit.term(1) / 0).known is None
        return x + 1

    assert "Add" in op_types(built(body, INTEGERS, 18))


def test_a_size_found_in_a_loop_is_not_used_outside_it():
    def body(emit, x):
        (inside,) = emit.repeat(emit.term(2), [x], lambda i, old: [old + x.dim(1).cast(x.dtype)])
        return inside * x.dim(1).cast(x.dtype)

    x = normal(2, 3)
    assert_computes(built(body, x, 18), {"x": x}, [(x + 6) * 3])


def test_a_helper_that_declines_gives_its_reason():
    def body(emit, x):
        raise Declined("the moon is full")

    with pytest.raises(onnxc.OnnxcError, match="the moon is full"):
        built(body, INTEGERS, 18)

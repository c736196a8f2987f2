"""Recipes for the layers of neural networks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tools.fuzz.arithmetic import combine
from tools.fuzz.movement import unsqueeze
from tools.fuzz.scope import F32, FLOATS, I8, I64, ONE, U8, Dim, Recipe, Scope, Value, each, need, rounded, shaped, size


def product(x: Value, y: Value, terms: int, shape: Sequence[Dim]) -> Value:
    """The bound is a likely one: sums of random terms stay far below their worst case."""
    return Value("", x.dtype, tuple(shape), x.bound * y.bound * math.sqrt(terms) + 2, None)


def image(s: Scope, op: str) -> Value:
    x = s.pick_for(op, FLOATS, lambda v: 2 <= v.rank <= 4 and v.shape[1][0] == v.shape[1][1] and v.bound <= 20)
    return unsqueeze(s, x, [2]) if x.rank == 2 or (x.rank == 3 and s.chance(0.3)) else x


def affine(s: Scope, y: Value, axis: int) -> None:
    """What may be folded into the op before. Now and then it runs along another axis, and may not be."""
    for _ in range(s.one_of(0, 1, 1, 2)):
        along = axis if s.chance(0.8) else s.random.randrange(y.rank)
        sizes = [size(y.shape[along]) if s.chance(0.8) else 1, *[1] * (y.rank - along - 1)]
        sizes = [1] * s.one_of(0, 0, y.rank - len(sizes), y.rank - len(sizes) + 1) + sizes
        y = combine(s, s.one_of("Add", "Add", "Mul", "Sub"), *s.random.sample([y, s.weight(y.dtype, sizes)], 2))


def matmul(s: Scope) -> None:
    x = s.pick_for("MatMul", (*FLOATS, I64), lambda v: v.rank and v.bound <= 10)
    if x.rank > 1 and s.chance(0.25):
        flipped = shaped(x, [*x.shape[:-2], x.shape[-1], x.shape[-2]])
        w = s.op("Transpose", x, like=flipped, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    else:
        w = s.weight(x.dtype, [size(x.shape[-1]), *s.one_of([], [1], [3], [4], [4])], -1, 1)
    shape = [*x.shape[:-1], *w.shape[1:][-1:]]
    like = product(x, w, max(x.shape[-1]), shape)
    y = s.op("MatMul", x, w, like=like if x.dtype in FLOATS else replace(like, bound=like.bound**2))
    if y.rank:
        affine(s, y, y.rank - 1)


def gemm(s: Scope) -> None:
    x = s.pick_for("Gemm", FLOATS, lambda v: v.rank == 2 and v.bound <= 10)
    flip_a, flip_b, n = s.maybe(0, 1), s.maybe(0, 1), s.one_of(1, 3, 4)
    rows, inner = x.shape[::-1] if flip_a else x.shape
    w = s.weight(x.dtype, [n, size(inner)] if flip_b else [size(inner), n], -1, 1)
    bias = s.weight(x.dtype, s.one_of([n], [1, n], [1], [])) if s.opset < 11 or s.chance() else None
    like = product(x, w, 4 * size(inner), [rows, (n, n)])
    scales = {"alpha": s.maybe(1.0, 0.5), "beta": s.maybe(1.0, 0.0, 2.0)}
    y = s.op("Gemm", x, w, bias, like=like, transA=flip_a, transB=flip_b, **scales)
    affine(s, batch_norm(s, y) if s.chance(0.2) else y, 1)


def einsum(s: Scope) -> None:
    x = s.pick_for("Einsum", FLOATS, lambda v: v.rank > 1 and v.bound <= 10)
    w, lead = s.weight(x.dtype, [3, size(x.shape[-1])], -1, 1), s.one_of("...", "abcd"[: x.rank - 1])
    like = product(x, w, size(x.shape[-1]), [*x.shape[:-1], (3, 3)])
    s.op("Einsum", x, w, like=like, equation=f"{lead}i,ji->{lead}j")


def _window(s: Scope, x: Value, *, is_pool: bool, dilates: bool) -> tuple[dict[str, Any], list[Dim]]:
    """The attributes, and the spatial dims that result."""
    axes = x.shape[2:]
    kernel, strides = [s.random.randint(1, min(*dim, 3)) for dim in axes], [s.one_of(1, 1, 2) for _ in axes]
    gaps = [2 if dilates and min(dim) > 2 * k and s.chance(0.3) else 1 for k, dim in zip(kernel, axes)]
    attrs: dict[str, Any] = {"kernel_shape": kernel, "strides": strides, "dilations": gaps if 2 in gaps else None}
    if 2 not in gaps and all(k >= n for k, n in zip(kernel, strides)) and s.chance(0.2):
        dims = [((a + n - 1) // n, (b + n - 1) // n) for (a, b), n in zip(axes, strides)]
        return attrs | {"auto_pad": s.one_of("SAME_UPPER", "SAME_LOWER")}, dims
    pads = [s.one_of(0, k // 2) for _ in range(2) for k in kernel]
    ceil = s.since(10, 1) if is_pool else None

    def count(n: int, at: int) -> int:
        room = n + pads[at] + pads[at + len(axes)] - (kernel[at] - 1) * gaps[at] - 1
        places = (-(-room // strides[at]) if ceil else room // strides[at]) + 1
        need((places - 1) * strides[at] < n + pads[at])  # onnx and onnxruntime disagree on such a window
        return places

    dims = [each(count, dim, (at, at)) for at, dim in enumerate(axes)]
    return attrs | {"pads": pads if any(pads) or s.chance() else None, "ceil_mode": ceil}, dims


def _prepared(s: Scope, x: Value) -> Value:
    """At times, what may be folded into the op after: padding, a scale or a bias."""
    if s.chance(0.15):
        sizes = s.one_of([], [size(x.shape[1]), *[1] * (x.rank - 2)])
        x = combine(s, s.one_of("Add", "Mul"), x, s.weight(x.dtype, sizes, -1, 1))
    if s.chance(0.25):
        pads = [0, 0, *(s.one_of(0, 1) for _ in x.shape[2:])]
        like = shaped(x, [(a + 2 * n, b + 2 * n) for (a, b), n in zip(x.shape, pads)])
        x = s.op("Pad", x, like=like, pads=pads * 2, mode=s.maybe("edge", "constant"))
    return x


def conv(s: Scope) -> None:
    x = image(s, "Conv")
    x = _prepared(s, x)
    channels = size(x.shape[1])
    group = s.one_of(*(g for g in (1, 1, 2, channels) if channels % g == 0))
    filters = group * s.one_of(1, 2)
    bias = s.weight(x.dtype, [filters]) if s.chance() else None
    attrs, dims = _window(s, x, is_pool=False, dilates=True)
    kernel = attrs["kernel_shape"] if s.chance() else attrs.pop("kernel_shape")
    if s.chance(0.25):
        op, w = "ConvTranspose", s.weight(x.dtype, [channels, filters // group, *kernel], -1, 1)
        attrs = {"strides": attrs["strides"]}
        dims = [((a - 1) * n + k, (b - 1) * n + k) for (a, b), n, k in zip(x.shape[2:], attrs["strides"], kernel)]
    else:
        op, w = "Conv", s.weight(x.dtype, [filters, channels // group, *kernel], -1, 1)
    like = product(x, w, channels * math.prod(kernel), [x.shape[0], (filters, filters), *dims])
    y = s.op(op, x, w, bias, like=like, group=group if group > 1 else s.maybe(1), **attrs)
    affine(s, batch_norm(s, y) if s.chance(0.4) else y, 1)


def pool(s: Scope) -> None:
    op = s.one_of("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    x = _prepared(s, image(s, op))
    attrs, dims = dict[str, Any](), [ONE] * (x.rank - 2)
    if not op.startswith("Global"):
        attrs, dims = _window(s, x, is_pool=True, dilates=s.opset >= (10 if op == "MaxPool" else 19))
        attrs["count_include_pad"] = s.maybe(1) if op == "AveragePool" else None
    s.op(op, x, like=shaped(x if "Max" in op else rounded(x, x.bound), [*x.shape[:2], *dims]), **attrs)


def batch_norm(s: Scope, x: Value) -> Value:
    channels = [size(x.shape[1])]
    weights = [*(s.weight(x.dtype, channels, -1, 1) for _ in range(3)), s.weight(x.dtype, channels, 0.5, 2)]
    return s.op("BatchNormalization", x, *weights, like=rounded(x, 2 * x.bound + 3), epsilon=s.maybe(0.25))


def norm(s: Scope) -> None:
    op = s.one_of("Batch", "Instance", "Layer", "Layer", "RMS", "Group", "Lp") + "Normalization"
    x = image(s, op)
    need(x.is_exact)  # a variance near zero magnifies any rounding
    like, channels, epsilon = rounded(x, 12), size(x.shape[1]), s.one_of(0.01, 0.25)
    if op == "BatchNormalization":
        affine(s, batch_norm(s, x), 1)
    elif op == "LpNormalization":
        s.op(op, x, like=like, axis=s.one_of(1, -1), p=s.maybe(1))
    elif op in ("InstanceNormalization", "GroupNormalization"):
        groups = s.one_of(1, channels) if op == "GroupNormalization" else None
        s.op(op, x, *(s.weight(x.dtype, [channels]) for _ in "sb"), like=like, epsilon=epsilon, num_groups=groups)
    else:
        axis = s.one_of(-1, -1, -2)
        weights = [s.weight(x.dtype, list(map(size, x.shape[axis:]))) for _ in range(1 + ("L" in op[0] and s.chance()))]
        affine(s, s.op(op, x, *weights, like=like, axis=axis, epsilon=epsilon), x.rank - 1)


def resize(s: Scope) -> None:
    op = "Resize" if s.opset >= 10 else "Upsample"
    x = image(s, op)
    need(x.rank == 4)
    scales = [1.0, 1.0, *(s.one_of(1.0, 2.0, 1.5, 0.5 if op == "Resize" and min(d) > 1 else 3.0) for d in x.shape[2:])]
    like = shaped(rounded(x, 2 * x.bound), [(int(a * n), int(b * n)) for (a, b), n in zip(x.shape, scales)])
    mode, given = s.maybe("nearest", "linear"), scales if s.opset < 9 else s.constant(scales, F32)
    roi = s.constant([], F32) if s.opset in (11, 12) else None
    mapping = s.since(11, "asymmetric", "half_pixel", "pytorch_half_pixel", *["align_corners"] * (mode == "linear"))
    rounding = s.since(11, "floor", "ceil", "round_prefer_ceil")
    s.op(
        op,
        x,
        like=like,
        roi=roi,
        scales=given,
        mode=mode,
        coordinate_transformation_mode=mapping,
        nearest_mode=rounding,
    )


def other_layer(s: Scope) -> None:
    x = s.pick(FLOATS, lambda v: v.rank and v.bound <= 20)
    match s.one_of("Dropout", "PRelu", "Quantize", "DepthToSpace", "GRU"):
        case "Dropout":
            s.op("Dropout", x, ratio=s.maybe(0.25 if s.opset < 12 else s.constant(0.25, F32)))
        case "PRelu":
            s.op("PRelu", x, s.weight(x.dtype, [s.one_of(1, size(x.shape[-1]))], -1, 1), like=rounded(x, x.bound))
        case "Quantize" if x.is_exact and x.dtype == F32:
            scale, zero = s.constant(s.one_of(0.25, 0.5), F32), s.constant(s.one_of(0, 3), s.one_of(U8, I8))
            codes = s.op("QuantizeLinear", x, scale, zero, like=Value("", zero.dtype, x.shape, 4 * x.bound + 4, 0))
            s.op("DequantizeLinear", codes, scale, zero, like=replace(x, bound=x.bound + 1, grain=2))
        case "DepthToSpace" if x.rank == 4 and not any(n % 4 for n in x.shape[1]):
            shape = [x.shape[0], each(lambda n: n // 4, x.shape[1]), *((2 * a, 2 * b) for a, b in x.shape[2:])]
            s.op("DepthToSpace", x, like=shaped(x, shape), blocksize=2, mode=s.since(11, "CRD"))
        case "GRU" if x.rank == 3 and x.dtype == F32:
            op, gates = s.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
            w, r = (s.weight(F32, [1, 2 * gates, width], -0.5, 0.5) for width in (size(x.shape[2]), 2))
            s.op(op, x, w, r, like=shaped(rounded(x, 1), [x.shape[0], ONE, x.shape[1], (2, 2)]), hidden_size=2)


RECIPES: dict[Recipe, int] = {matmul: 5, gemm: 3, einsum: 1, conv: 6, pool: 3, norm: 4}
RECIPES |= {resize: 3, other_layer: 4}

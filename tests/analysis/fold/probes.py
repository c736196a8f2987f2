"""For each op that can be folded, the inputs and attributes on which it is compared with onnxruntime.

A tuple is the shape of an input whose type and values vary. An array is given as it is, and a list as int64. A
parameter that is an input in some versions and an attribute in others is written once, by name.
"""

from typing import NamedTuple

import numpy as np

from onnxc.ir import DType

LARGEST, SMALLEST = 2**63 - 1, -(2**63)


class Probe(NamedTuple):
    inputs: tuple
    choices: dict
    outputs: int


def probe(*inputs, outputs=1, **choices):
    """Each keyword lists the values to try, where None leaves the parameter out."""
    return Probe(inputs, choices, outputs)


def f32(*values):
    return np.array(values, np.float32)


def each(names, *probes):
    return dict.fromkeys(names.split(), probes)


FLAG = [None, 0, 1]
AXIS = [None, 0, 1, 2, -1]
X = (2, 3, 4)
MASK = np.array([True, False, True])
WORDS = np.array(["", "a", "b c ", "\u732b"], object)
TYPES = [int(dtype) for dtype in DType if dtype not in (DType.c64, DType.c128)]
CAST_OPTIONS = {"saturate": FLAG, "round_mode": [None, "up", "down", "nearest"]}
COORDINATES = [None, "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"]
SAMPLING = {
    "mode": [None, "linear", "cubic"],
    "coordinate_transformation_mode": COORDINATES,
    "nearest_mode": [None, "round_prefer_ceil", "floor", "ceil"],
    "cubic_coeff_a": [None, -0.5],
    "exclude_outside": [None, 1],
    "antialias": [None, None, 1],
    "extrapolation_value": [None, 3.0],
}
PAD_MODES = [None, "reflect", "edge", "wrap"]
REDUCTIONS = [None, "add", "mul", "max", "min"]

PROBES = {
    **each(
        "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Floor HardSwish Identity IsNaN Log Mish "
        "Neg Not Reciprocal Relu Round Sigmoid Sign Sin Sinh Size Softplus Softsign Sqrt Tan Tanh",
        probe(X), probe(()), probe((0, 2)),
    ),
    **each(
        "Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less LessOrEqual Mul Or Pow Sub Xor",
        probe(X, (3, 1)), probe((3,), ()), probe((), ()), probe((0, 2), (2,)),
    ),
    **each("Max Mean Min Sum", probe(X), probe(X, X), probe((4,), X, (3, 1))),
    **each("Celu Elu LeakyRelu", probe(X, alpha=[None, 0.3, 2.0, -1.0])),
    **each("LogSoftmax Softmax", probe(X, axis=AXIS)),
    **each("ArgMax ArgMin", probe(X, axis=AXIS, keepdims=FLAG, select_last_index=FLAG)),
    **each(
        "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
        probe(X, axes=[None, [], [1], [0, -1], [1, -2]], keepdims=FLAG, noop_with_empty_axes=FLAG),
        probe((3000, 2), axes=[[0]]), probe((0, 2), axes=[[0], [1]]), probe(()),
    ),
    **each(
        "BlackmanWindow HannWindow",
        probe(size=[np.array(n) for n in (1, 2, 7, 16)], periodic=FLAG, output_datatype=[None, 11, 6]),
    ),
    "AffineGrid": [
        probe((2, 2, 3), size=[[2, 1, 3, 4], [2, 1, 1, 2]], align_corners=FLAG),
        probe((1, 3, 4), size=[[1, 1, 2, 3, 4], [1, 1, 1, 1, 2]], align_corners=FLAG),
    ],
    "BitShift": [probe(X, (4,), direction=["LEFT", "RIGHT"])],
    "Cast": [probe(X, to=TYPES, **CAST_OPTIONS)],
    "CastLike": [probe(X, target_type=[np.zeros(1, DType(code).numpy) for code in TYPES if code != 8], **CAST_OPTIONS)],
    "Clip": [probe(X, (), ()), probe(X, None, ()), probe(X, ()), probe(X, min=[None, -0.5], max=[None, 1.0])],
    "Compress": [probe(X, MASK, axis=[None, 1, -1]), probe(X, MASK[1:2], axis=[None, 0])],
    "Concat": [probe(X, X, axis=[0, 1, -1]), probe((0, 2), (3, 2), axis=[0])],
    "ConstantOfShape": [probe(input=[[], [2, 3], [0, 2]], value=[None, f32(-np.inf), np.array([7]), MASK[:1]])],
    "Conv": [
        probe(
            (2, 4, 7, 6), (6, 4 // group, 3, 2), *bias, group=[group], kernel_shape=[None, [3, 2]],
            strides=[None, [2, 3]], dilations=[None, [2, 1]], **padding,
        )
        for group, bias in ((1, []), (2, [(6,)]))
        for padding in ({"pads": [None, [1, 0, 2, 1]]}, {"auto_pad": ["VALID", "SAME_UPPER", "SAME_LOWER"]})
    ] + [probe((1, 2, 5), (3, 2, 2), (3,), pads=[None, [0, 2]])],
    "CumSum": [probe(X, axis=[np.array(0), np.array(-1)], exclusive=FLAG, reverse=FLAG)],
    "DepthToSpace": [probe((2, 8, 2, 3), blocksize=[1, 2], mode=[None, "CRD"])],
    "Einsum": [
        probe(X, (4, 3), equation=["abc,cb->a", "abc,cd", "...c,cd->...d", "abc, de -> ebad", "aBc,cA"]),
        probe((3, 3), equation=["ii", "ii->i", "ji", "ij->"]),
    ],
    "Expand": [probe((3, 1), shape=[[], [1], [2, 1, 4], [3, 0]])],
    "EyeLike": [probe((3, 4), k=[None, 1, -2, 5], dtype=[None, 1, 7])],
    "Flatten": [probe(X, axis=[*AXIS, 3])],
    "Gather": [probe(X, indices=[np.array(1), [-1, 0], [[0], [1]], []], axis=AXIS)],
    "GatherElements": [probe((3, 3), indices=[[[0, -1, 1]], [[2], [0]], [[1, 0, 2]] * 3], axis=[None, 1, -1])],
    "GatherND": [probe(X, indices=[[[1], [-1]], [[0, 2], [1, -1]], [[[1]], [[0]]]], batch_dims=FLAG)],
    "Gelu": [probe(X, approximate=[None, "tanh"])],
    "Gemm": [
        probe((3, 3), (3, 3), *c, alpha=[None, 0.5], beta=[None, 0.0, -2.0], transA=FLAG, transB=FLAG)
        for c in ([], [(3,)], [(3, 1)])
    ],
    "HardSigmoid": [probe(X, alpha=[None, -0.5], beta=[None, 0.1])],
    "IsInf": [probe(X, detect_negative=FLAG, detect_positive=FLAG)],
    "LayerNormalization": [
        probe(X, (4,), (4,), outputs=outputs, axis=[None, 1, -1], epsilon=[None, 0.1], stash_type=[None, 1])
        for outputs in (1, 3)
    ] + [probe(X, (3, 4), axis=[1])],
    "LpNormalization": [probe(X, axis=AXIS, p=[None, 1])],
    "MatMul": [probe(X, (4, 2)), probe((4,), (2, 4, 3)), probe(X, (4,)), probe((3,), (3,)), probe((2, 0), (0, 3))],
    "MelWeightMatrix": [
        probe(*map(np.array, (bins, length, 8192)), f32(low)[0], f32(4096)[0], output_datatype=[None, 11])
        for bins, length, low in ((8, 16, 0), (5, 64, 300))
    ],
    "Mod": [probe(X, (4,), fmod=FLAG)],
    "NonZero": [probe(X), probe((5,)), probe(()), probe((0, 2))],
    "OneHot": [probe(indices=[[0, -1, 2, 3, -4], [[1]], f32(1.5, -0.5)], depth=[np.array(3)],
                     values=[f32(2, 5), [0, 1]], axis=[None, 0, 1])],
    "Pad": [
        probe(X, pads=[[0, 1, 2, 1, 0, 3], [0, -1, 1, 0, 0, -2], [0, 0, 6, 0, 0, 0], [0, 0, -1, 0, 0, 2]],
              mode=PAD_MODES),
        probe(X, pads=[[1, 0, 0, 2]], constant_value=[()], axes=[[-1, 0]], mode=PAD_MODES),
        probe(X, pads=[[0, 1, 0, 0, 0, 2]], value=[1.5]),
    ],
    "PRelu": [probe(X, (4,)), probe(X, (3, 1)), probe((3, 3, 3), (3,)), probe((2, 3, 3, 2), (3, 1, 1))],
    "Range": [
        probe(*(np.array(number, dtype) for number in numbers), stash_type=[None, 1])
        for numbers in ((0, 7, 2), (5, -3, -3), (4, 1, 1), (0.5, 3, 0.3), (1, 200, 1.1))
        for dtype in (np.float32, np.float64, np.int32, np.int64)
    ],
    "Reshape": [probe(X, shape=[[-1], [0, -1], [4, 3, 2]], allowzero=FLAG), probe((0, 2), [2, 0], allowzero=[1])],
    "Resize": [
        probe((1, 2, 4, 5), scales=[f32(1, 1, 2, 2), f32(1, 1, 0.5, 4), f32(1, 1, 1.5, 0.7)], **SAMPLING),
        probe((2, 1, 8, 6), sizes=[[2, 1, 2, 3], [2, 1, 8, 24], [2, 1, 5, 18]], **SAMPLING),
        probe((1, 2, 4, 5), sizes=[[1, 2, 8, 10], [1, 2, 3, 7], [1, 2, 1, 2], [1, 2, 6, 5], [1, 2, 14, 3]], **SAMPLING),
        probe(
            (1, 2, 4, 5), sizes=[[7, 3]], axes=[[2, 3], [3, 2]], mode=[None, "linear"],
            keep_aspect_ratio_policy=[None, "not_larger", "not_smaller"],
        ),
    ],
    "ScatterElements": [
        probe((3, 3), indices, (2, 2), axis=[None, 1, -1], reduction=REDUCTIONS)
        for indices in ([[0, -1], [1, 0]], [[1, 1], [1, 1]])
    ],
    "ScatterND": [
        probe(X, indices, updates, reduction=REDUCTIONS)
        for indices, updates in (([[1], [0]], (2, 3, 4)), ([[0, -1], [1, 2]], (2, 4)), ([[1, 0, 2]] * 2, (2,)))
    ],
    "Selu": [probe(X, alpha=[None, 0.5], gamma=[None, 2.0])],
    "Shape": [probe(X, start=[None, 1, -1, -9], end=[None, 0, 2, -1, 9])],
    "Slice": [
        probe(X, starts=[[0], [-1], [9], [-9]], ends=[[2], [-9], [LARGEST], [SMALLEST]], axes=[[1], [-1]], steps=steps)
        for steps in ([None, [2]], [[-1], [-2]])
    ],
    "SpaceToDepth": [probe((2, 3, 4, 2), blocksize=[1, 2], mode=[None, "CRD"])],
    "Split": [
        probe(X, outputs=2, axis=[None, -1], split=[None, [1, 3], [0, 2]]), probe((5,), outputs=3, num_outputs=[3]),
    ],
    "Squeeze": [probe((1, 3, 1), axes=[None, [], [0], [-1, 0]])],
    "StringConcat": [probe(WORDS, WORDS[:, None]), probe(WORDS, np.array("\u00e9 ", object))],
    "Tile": [probe((2, 3), repeats=[[1, 1], [2, 3], [0, 2]])],
    "TopK": [probe(X, outputs=2, K=[[1], [2]], axis=AXIS, largest=FLAG, sorted=FLAG), probe(X, outputs=2, k=[2])],
    "Transpose": [probe(X, perm=[None, [1, 2, 0]])],
    "Trilu": [probe(shape, k=[None, *map(np.array, (1, -2, 7))], upper=FLAG) for shape in (X, (0, 3))],
    "Unsqueeze": [probe(X, axes=[[0], [-1, 1], [4, 0]])],
    "Where": [probe(MASK, (2, 3), ()), probe(MASK[:1], (3,), (2, 1))],
}  # fmt: skip

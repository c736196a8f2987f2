"""Convolutions and pools."""

from __future__ import annotations

from onnxc.testing.probe.cases.catalog import Parameters, cases
from onnxc.testing.probe.draw import Draw

_PADS = ("is_padded(y)", "is_padded_unevenly(y)")
_AUTO = ('auto_pad in ["SAME_UPPER", "SAME_LOWER"]',)


def _window(draw: Draw) -> tuple[list[int], list[int], Parameters]:
    """The spatial dims, the kernel, and the attributes that all such ops share."""
    rank = draw.rank(3, 5) - 2
    sizes = draw.pick([7, 8, 6], [6, 6, 6])[:rank]
    plain = [(kernel, dict[str, str]()) for kernel in ([3, 3, 3], [2, 3, 2], [2, 2, 2], [1, 1, 1])]
    uneven = [([2, 3, 2], {"auto_pad": name}) for name in ("SAME_UPPER", "SAME_LOWER")]
    kernel, usual_padding = draw.pick(*plain, *uneven)
    kernel = kernel[:rank]
    most = [size - 1 for size in kernel]
    padding: Parameters = draw.pick(
        usual_padding,
        {"pads": [min(size, 1) for size in most] * 2},
        {"pads": [0] * rank + most},
        {"pads": [*most[:1], *[0] * rank, *most[1:]]},
        {"pads": most * 2},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "VALID"},
        {"auto_pad": "SAME_UPPER", "dilations": [2] * rank},
        {"auto_pad": "VALID", "strides": [2] * rank},
    )
    steps = {
        "strides": draw.pick(None, [2] * rank, [3, 1, 2][:rank], [1] * rank),
        "dilations": draw.pick(None, [2] * rank, [1, 2, 1][:rank], [1] * rank),
    }
    return sizes, kernel, steps | padding


_GROUPS = ("group == dim(X, 1)", "dim(y, 1) == dim(X, 1)", "prod(shape(W)[2:]) == 1")


@cases("Conv", *_PADS, *_AUTO, *_GROUPS)
def convolution(draw: Draw) -> Parameters:
    dtype, (sizes, kernel, window) = draw.dtype(), _window(draw)
    # A depthwise Conv has kernels of its own, and TensorFlow's exports pad it at one end.
    plain = [(channels, False) for channels in ((1, 3, 4), (1, 1, 1), (2, 2, 3), (4, 1, 1), (3, 1, 2))]
    (group, inputs, outputs), pads_one_end = draw.pick(*plain, ((4, 1, 1), True))
    if pads_one_end:
        window |= {"auto_pad": None, "pads": [0] * len(sizes) + [1] * len(sizes)}
    bias = draw.weight([group * outputs], dtype)
    return window | {
        "X": draw.fed([draw.batch(), group * inputs, *sizes], dtype),
        "W": draw.weight([group * outputs, inputs, *kernel], dtype),
        "B": draw.pick(bias, None),
        "group": group if group > 1 else None,
        "kernel_shape": draw.pick(kernel, None),
    }


@cases("ConvTranspose", *_PADS, *_AUTO, *_GROUPS)
def transposed_convolution(draw: Draw) -> Parameters:
    dtype, (sizes, kernel, window) = draw.dtype(), _window(draw)
    sizes = [size - 3 for size in sizes]
    group, inputs, outputs = draw.pick((1, 3, 4), (1, 1, 2), (2, 2, 3), (4, 1, 1))
    strides, dilations = (window[name] or [1] * len(sizes) for name in ("strides", "dilations"))
    if draw.sometimes():
        window["strides"] = strides = [max(stride, 2) for stride in strides]
        window["output_padding"] = [1] * len(sizes)
    if (change := draw.pick(None, 0, -1, 1)) is not None:
        spans = zip(sizes, strides, kernel, dilations)
        window["output_shape"] = [(n - 1) * s + (k - 1) * d + 1 + min(change, s - 1) for n, s, k, d in spans]
        window["pads"] = None
    bias = draw.weight([group * outputs], dtype)
    return window | {
        "X": draw.fed([draw.batch(), group * inputs, *sizes], dtype),
        "W": draw.weight([group * inputs, outputs, *kernel], dtype),
        "B": draw.pick(bias, None),
        "group": group if group > 1 else None,
        "kernel_shape": draw.pick(kernel, None),
    }


@cases("AveragePool LpPool MaxPool", *_PADS, *_AUTO, "shape(X)[2:] == kernel_shape")
def pool(draw: Draw) -> Parameters:
    dtype, (sizes, kernel, window) = draw.dtype(), _window(draw)
    if draw.sometimes() != (window.get("auto_pad") == "VALID" and window["strides"] is not None):
        # Rounding up matters only with a stride, and toolchains disagree on what it means under VALID.
        window |= {"ceil_mode": 1, "strides": [max(stride, 2) for stride in window["strides"] or [1] * len(sizes)]}
    if draw.op.name == "AveragePool":
        window["count_include_pad"] = draw.pick(None, 1)
    elif draw.op.name == "LpPool":
        window["p"] = draw.pick(None, 1, 3)
    else:
        window |= draw.pick({}, {"outputs": 2}, {"outputs": 2, "storage_order": 1})
    x = draw.fed([draw.batch(), draw.pick(3, 1), *sizes], dtype, -9, 3)  # mostly below the padding's 0
    return window | {"X": x, "kernel_shape": kernel}


@cases("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(draw: Draw) -> Parameters:
    x = draw.fed(draw.shape(3, 5), draw.dtype())
    return {"X": x, "p": draw.pick(None, 1, 3) if "p" in draw.op.attrs else None}


@cases("LRN", "size % 2 == 0", "size > dim(X, 1)")
def response_normalization(draw: Draw) -> Parameters:
    return {
        "X": draw.fed([draw.batch(), draw.pick(6, 2), 3, 4], draw.dtype(), -90, 90),  # or alpha would hide all else
        "size": draw.pick(3, 5, 1),
        "alpha": draw.pick(None, 0.002),
        "beta": draw.pick(None, 0.5),
        "bias": draw.pick(None, 2.0),
    }

"""Mends the kernel, stride, dilation and padding lists of convolutions and pools."""

from __future__ import annotations

from onnxc.analysis.verifier.windows import (
    ENTRIES_PER_AXIS,
    is_padded_twice,
    kernel_disagrees,
    kernel_of,
    spatial_rank,
    weights_of,
)
from onnxc.ir import Attribute, AttrKind, Node
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind

_NEUTRAL = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 0, "pads": 0}
_SHAPING = ("strides", "dilations", "output_padding")


def mend_window(node: Node, rewriter: Rewriter) -> None:
    rank, weights = spatial_rank(node), weights_of(node)
    if weights and _is_bad_kernel(node, rank):  # the attribute only repeats what the weights say
        _set(node, "kernel_shape", kernel_of(weights), rewriter)
    for name, count in ENTRIES_PER_AXIS.items():
        given = _given(node, name)
        if given is not None and rank and len(given) != count * rank and (full := _resized(node, name, given, rank)):
            _set(node, name, full, rewriter)
    if str(node.attr("auto_pad")).upper() == "SAME" and _pads_evenly(node):
        rewriter.record(
            "window", Kind.REPAIR, node.path, "auto_pad=SAME becomes SAME_UPPER, which pads both ends alike"
        )
        rewriter.set_attribute(node, "auto_pad", Attribute(AttrKind.STRING, "SAME_UPPER"))
    pads = _given(node, "pads") if is_padded_twice(node) else None
    if pads is not None and (not any(pads) or pads == _same_pads(node, str(node.attr("auto_pad")))):
        _set(node, "pads", None, rewriter)


def _is_bad_kernel(node: Node, rank: int | None) -> bool:
    if (kernel := _given(node, "kernel_shape")) is None:
        return False
    return kernel_disagrees(node) or min(kernel, default=0) < 1 or rank not in (None, len(kernel))


def _resized(node: Node, name: str, given: list[int], rank: int) -> list[int] | None:
    count, neutral = ENTRIES_PER_AXIS[name], _NEUTRAL[name]
    if set(given) <= {neutral}:
        return [neutral] * count * rank if given or name != "kernel_shape" else None
    if len(given) == count * (rank + 2):  # written for all axes, batch and channels too
        halves = [given[start : start + rank + 2] for start in range(0, len(given), rank + 2)]
        return [n for half in halves for n in half[2:]] if all(half[:2] == [neutral] * 2 for half in halves) else None
    kernel = _kernel(node)
    if name == "pads" and given * 2 == _same_pads(node, "SAME_UPPER"):
        return given * 2
    # One number for all axes. But a 1-D op that was widened has a kernel of 1 on the new axis, and means only the old.
    may_be_widened = name != "kernel_shape" and (kernel is None or (1 in kernel and set(kernel) != {1}))
    is_uniform = len(set(given)) == 1 and len(given) in (1, rank)
    return given[:1] * count * rank if is_uniform and not may_be_widened else None


def _same_pads(node: Node, auto_pad: str) -> list[int] | None:
    """The pads that keep the size, where they do not depend on it."""
    kernel = _kernel(node)
    if kernel is None or not auto_pad.startswith("SAME") or set(_given(node, "strides") or ()) - {1}:
        return None
    totals = [(size - 1) * gap for size, gap in zip(kernel, _given(node, "dilations") or [1] * len(kernel))]
    less, more = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return less + more if auto_pad == "SAME_UPPER" else more + less


def _pads_evenly(node: Node) -> bool:
    """Whether SAME_UPPER and SAME_LOWER agree, as they do if each axis gets an even number of pads."""
    if (kernel := _kernel(node)) is None:
        return False
    sizes = (x.shape or ())[2:] if (x := node.input(0)) else ()
    strides, gaps, extras = (_given(node, name) or [_NEUTRAL[name]] * len(kernel) for name in _SHAPING)
    if {len(strides), len(gaps), len(extras)} != {len(kernel)} or min(strides) < 1:
        return False
    for axis, (width, stride, gap, extra) in enumerate(zip(kernel, strides, gaps, extras)):
        span, size = (width - 1) * gap + 1, sizes[axis] if axis < len(sizes) else None
        if "transposed" in node.op.traits:
            totals = [span + extra - stride]
        else:  # the last window starts this far from the end
            rests = [(size - 1) % stride + 1] if isinstance(size, int) else range(1, min(stride, span) + 1)
            totals = [span - rest for rest in rests]
        if any(total > 0 and total % 2 for total in totals):
            return False
    return True


def _kernel(node: Node) -> list[int] | None:
    return kernel_of(weights_of(node)) or _given(node, "kernel_shape")


def _given(node: Node, name: str) -> list[int] | None:
    attribute = node.attrs.get(name)
    return attribute.value if attribute and attribute.kind is AttrKind.INTS and type(attribute.value) is list else None


def _set(node: Node, name: str, entries: list[int] | None, rewriter: Rewriter) -> None:
    detail = f"{name}={node.attr(name)} " + ("is dropped" if entries is None else f"becomes {entries}")
    rewriter.record("window", Kind.REPAIR, node.path, detail)
    rewriter.set_attribute(node, name, None if entries is None else Attribute(AttrKind.INTS, entries))

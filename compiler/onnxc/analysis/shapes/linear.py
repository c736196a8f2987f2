"""Matrix products."""

from __future__ import annotations

from collections import Counter

from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.lattice import show
from onnxc.analysis.shapes.site import Results, Site, Sizes, agreed, broadcast_shapes, rule
from onnxc.ir.dims import Size


@rule
def matmul(site: Site) -> Results:
    """The product of the first two inputs, as in NumPy."""
    return _product(site.shape(0), site.shape(1))


@rule
def quantized_matmul(site: Site) -> Results:
    return _product(site.shape(0), site.shape(3))


@rule
def fused_matmul(site: Site) -> Results:
    operands = []
    for index, name in enumerate("AB"):
        shape = site.shape(index)
        if site.attr(f"transBatch{name}"):
            shape = (*shape[1:-1], shape[0], shape[-1])
        operands.append(_swapped(shape) if site.attr(f"trans{name}") else shape)
    return _product(*operands)


@rule
def gemm(site: Site) -> Results:
    takes_any_rank, b = site.node.op.version >= 29, site.shape(1, 2)
    if site.value(0).rank == 1 and not takes_any_rank:
        raise UnknownError  # the standard forbids a vector, and onnxruntime makes a matrix of it
    a = site.shape(0, None if takes_any_rank else 2)
    return _product(_swapped(a) if site.attr("transA") else a, _swapped(b) if site.attr("transB") else b)


def _swapped(shape: Sizes) -> Sizes:
    return shape[:-2] + shape[:-3:-1]


def _product(a: Sizes, b: Sizes) -> Sizes:
    if not a or not b:
        raise MismatchError("a scalar cannot be part of a matrix product")
    inner = b[-2] if len(b) > 1 else b[0]
    if a[-1] != inner:
        agreed(a[-1], inner, f"the inner dims of {show(a)} and {show(b)}")
    return broadcast_shapes(a[:-2], b[:-2]) + a[-2:-1] + (b[-1:] if len(b) > 1 else ())


@rule
def einsum(site: Site) -> Results:
    left, arrow, right = site.attr("equation").replace(" ", "").replace("...", ".").partition("->")
    sizes: dict[str, Size] = {}
    batch: Sizes = ()
    for index, term in enumerate(left.split(",")):
        before, dots, after = term.partition(".")
        shape = site.shape(index, None if dots else len(term))
        if (end := len(shape) - len(after)) < len(before):
            raise MismatchError(f"'{term.replace('.', '...')}' names more axes than {show(shape)} has")
        batch = broadcast_shapes(batch, shape[len(before) : end])
        for letter, dim in zip(before + after, shape[: len(before)] + shape[end:]):
            (sizes[letter],) = broadcast_shapes((sizes.get(letter, 1),), (dim,))
    if not arrow:
        right = "." + "".join(sorted(letter for letter, n in Counter(left).items() if n == 1 and letter in sizes))
    return tuple(dim for letter in right for dim in (batch if letter == "." else (sizes[letter],)))

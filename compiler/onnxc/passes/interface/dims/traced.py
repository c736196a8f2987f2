"""Reads the sizes of an export's trace off a Reshape that has symbols on one side and numbers on the other."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.site import Sizes
from onnxc.ir import Diagnostic, Expr, Node, OnnxcError
from onnxc.ir.dims import Size, substitute
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.edits import Types

_CANDIDATES = range(1, 1 << 24)
_LARGE_PRIME = 1_000_003
_REMEDY = "pin the inputs to the sizes of the export first, and free them in a second command"


def traced_sizes(compilation: Compilation, wanted: Mapping[str, Size], known: Mapping[str, int]) -> dict[str, int]:
    """Adds to the `known` sizes of the dims that are `wanted` anew. Refuses a Reshape that fits few and tells none."""
    found = dict(known)
    if wanted.keys() <= found.keys():
        return found
    Inference(compilation.model, compilation.registry, nominal=True).run()
    compilation.rewriter.degrade_types(Types.STALE)
    for node in compilation.model.graph:
        if node.op.key == "Reshape":
            found |= _read(node, wanted, found)
    return found


def _read(node: Node, wanted: Mapping[str, Size], found: Mapping[str, int]) -> dict[str, int]:
    shapes: Any = node.operands[0].shape, node.result.shape
    if any(shape is None or None in shape for shape in shapes):
        return {}
    source, result = (_with(shape, found) for shape in shapes)
    names = _symbols(source) | _symbols(result)
    if not names or not names <= wanted.keys() or (_symbols(source) and _symbols(result)):
        return {}
    large = dict.fromkeys(names, _LARGE_PRIME)
    if math.prod(_with(source, large)) == math.prod(_with(result, large)):  # as after a Slice of the last step
        return {}
    pins = {name: size for name, size in wanted.items() if isinstance(size, int)}
    if _symbols(source):
        sizes = _matched(_with(source, pins), result, pins)
        sizes = _matched(source, result, pins) if sizes is None else sizes
    else:  # a tensor that the samples share is dealt out among them, unless there is one
        sizes = dict.fromkeys(names, 1) if source[:1] == (1,) and len(names) == 1 and _symbols(result[:1]) else None
    if sizes is None and not names <= pins.keys():
        message = (
            f"Reshape of {node.operands[0].type} holds a size of {', '.join(sorted(names))}, and does not tell which"
        )
        raise OnnxcError(Diagnostic("cannot-edit", message, node.path, _REMEDY))
    return sizes or {}


def _matched(source: Sizes, result: Sizes, pins: Mapping[str, int]) -> dict[str, int] | None:
    """Several symbols may have changed places, unless the first is a batch of 1 that stays in front."""
    pairings = set(_pairings(source, result))
    if len(pairings) != 1 or (len(_symbols(source)) > 1 and isinstance(source[0], Expr) and result[0] != 1):
        return None
    sizes: dict[str, int] = {}
    for dim, size in pairings.pop():
        if len(dim.symbols) > 1 or not (roots := _roots(dim, size)):
            return None
        (name,) = dim.symbols
        # A stride takes several sizes to one. Exports are made at round ones.
        root = pins[name] if pins.get(name, 0) in roots else max(roots, key=lambda root: root & -root)
        if sizes.setdefault(name, root) not in roots:
            return None
    return sizes


def _pairings(source: Sizes, result: Sizes) -> Iterator[tuple[tuple[Expr, Size], ...]]:
    """The ways in which each symbolic dim can be one dim of the result, while only the numbers between regroup."""
    axis, dim = next(((axis, dim) for axis, dim in enumerate(source) if isinstance(dim, Expr)), (0, None))
    if dim is None:
        yield from [()] if math.prod(source) == math.prod(result) else []
        return
    for other, size in enumerate(result):
        if math.prod(result[:other]) == math.prod(source[:axis]):
            yield from (((dim, size), *rest) for rest in _pairings(source[axis + 1 :], result[other + 1 :]))


def _roots(dim: Expr, size: Any) -> range:
    """The values of its one symbol at which a growing dim has that size."""

    def at(value: int) -> Any:
        return substitute(dim, dict.fromkeys(dim.symbols, value))

    roots = _CANDIDATES[bisect_left(_CANDIDATES, size, key=at) : bisect_right(_CANDIDATES, size, key=at)]
    return roots if roots and roots.stop < _CANDIDATES.stop and at(roots[0]) == size else range(0)


def _with(shape: Sizes, sizes: Mapping[str, int]) -> Sizes:
    return tuple(substitute(dim, sizes) for dim in shape)


def _symbols(shape: Sizes) -> set[str]:
    return {name for dim in shape if isinstance(dim, Expr) for name in dim.symbols}

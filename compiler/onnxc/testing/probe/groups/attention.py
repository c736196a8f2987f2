"""Attention as exporters write it out, which toolchains recognize and fuse."""

from __future__ import annotations

from onnxc.testing.probe.groups.catalog import group
from onnxc.testing.probe.groups.sketch import Sketch

_LENGTH, _HEADS, _WIDTH = 6, 2, 4
_SCALINGS = ("Mul", "Div")
_MASKS = (None, (_LENGTH, _LENGTH), (1, 1, 1, _LENGTH), (1, _HEADS, _LENGTH, _LENGTH))


def _heads(sketch: Sketch, x: str, sizes: list[int], is_root: bool = False) -> list[str]:
    """The queries, the transposed keys and the values."""
    found: list[str] = []
    for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]):
        w, bias = sketch.weight(_HEADS * _WIDTH, _HEADS * _WIDTH, low=-0.5, high=0.5), sketch.weight(_HEADS * _WIDTH)
        projected = sketch.op("Add", sketch.op("MatMul", x, w), bias)
        split = (sketch.root if is_root and not found else sketch.op)("Reshape", projected, shape=sizes)
        found.append(sketch.op("Transpose", split, perm=perm))
    return found


def _scores(sketch: Sketch, q: str, kt: str, scaling: str) -> str:
    return sketch.op(scaling, sketch.op("MatMul", q, kt), sketch.constant(0.25 if scaling == "Mul" else 4))


def _joined(sketch: Sketch, mixed: str, batch: int) -> str:
    by_position = sketch.op("Transpose", mixed, perm=[0, 2, 1, 3])
    return sketch.op("Reshape", by_position, shape=[batch, _LENGTH, _HEADS * _WIDTH])


@group(
    "a_projection_split_into_heads",
    "y = Reshape(shared Add(shared MatMul(x, const w), const bias), const sizes, **_)\n"
    "  require rank(y) == 4 and is_static(shape(y)[2:])",
    "-1 in elements(sizes)[2:]",
    "-1 in elements(sizes)[:2]",
    "0 in elements(sizes)",
    sizes=(
        [1, _LENGTH, _HEADS, _WIDTH],
        [1, -1, _HEADS, _WIDTH],
        [1, _LENGTH, -1, _WIDTH],
        [1, _LENGTH, _HEADS, -1],
        [0, 0, _HEADS, _WIDTH],
        [0, 0, -1, _WIDTH],
    ),
    scaling=_SCALINGS,
)
def _split(sketch: Sketch, sizes: list[int], scaling: str) -> str:
    q, kt, v = _heads(sketch, sketch.fed(1, _LENGTH, _HEADS * _WIDTH), sizes, is_root=True)
    return _joined(sketch, sketch.op("MatMul", sketch.op("Softmax", _scores(sketch, q, kt, scaling), axis=-1), v), 1)


@group(
    "an_attention",
    "product = shared MatMul(q, kt)\n"
    "  match scores = shared Mul(product, const scale) | shared Div(product, const scale)\n"
    "  match MatMul(shared Softmax(shared Add(scores, mask) | scores, **_), v)\n  require rank(q) == 4",
    "mask == none",
    "dim(q, 0) == 1",
    "mask != none and is_const(mask)",
    "mask != none and rank(mask) < 4",
    "mask != none and dim(mask, -2) == 1",
    batch=(1, 2),
    mask=_MASKS,
    is_stored=(False, True),
    scaling=_SCALINGS,
)
def _attention(sketch: Sketch, batch: int, mask: tuple[int, ...] | None, is_stored: bool, scaling: str) -> str:
    q, kt, v = _heads(sketch, sketch.fed(batch, _LENGTH, _HEADS * _WIDTH), [batch, _LENGTH, _HEADS, _WIDTH])
    scores = _scores(sketch, q, kt, scaling)
    if mask:
        scores = sketch.op("Add", scores, (sketch.weight if is_stored else sketch.fed)(*mask))
    return _joined(sketch, sketch.root("MatMul", sketch.op("Softmax", scores, axis=-1), v), batch)

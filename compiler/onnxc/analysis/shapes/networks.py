"""Normalization, recurrent, attention and signal ops."""

from __future__ import annotations

from onnxc.analysis.shapes.site import Result, Results, Site, from_front, replaced, rule
from onnxc.ir import Dim, DType, TensorType


@rule
def batch_norm(site: Site) -> Results:
    return [site.shape_if_known(0), *[site.shape_if_known(3)] * 4]


@rule
def layer_norm(site: Site) -> Results:
    """The first input's shape, then its statistics over the axes from `axis` on, in `stash_type`."""
    shape, statistics = site.shape_if_known(0), None
    if len(site.node.outputs) == 1:
        return shape
    if shape is not None:
        axis = from_front(site.attr("axis", -1), len(shape))
        statistics = shape[:axis] + (1,) * (len(shape) - axis)
    return [shape, *[TensorType(DType.from_code(site.attr("stash_type", 1)), statistics)] * 2]


@rule
def recurrent(site: Site) -> Results:
    steps, batch, _ = site.shape(0, 3)
    directions = 2 if site.attr("direction") == "bidirectional" else 1
    hidden = site.attr("hidden_size") or site.shape(2, 3)[2]
    if site.attr("layout"):
        steps, batch = batch, steps
        return [(batch, steps, directions, hidden), *[(batch, directions, hidden)] * 2]
    return [(steps, directions, batch, hidden), *[(directions, batch, hidden)] * 2]


@rule
def attention(site: Site) -> Results:
    query = site.shape(0)
    key, value = site.shape(1, len(query)), site.shape(2, len(query))
    if len(query) == 4:
        (batch, heads, length, _), (_, shared, added, key_width), value_width = query, key, value[3]
        result: Result = (batch, heads, length, value_width)
    else:
        (batch, length, _), added = query, key[1]
        heads, shared = site.attr("q_num_heads"), site.attr("kv_num_heads")
        key_width, value_width = key[2] // shared, value[2] // shared
        result = (batch, length, heads * value_width)
    total = added + site.shape(4, 4)[2] if site.has(4) else added
    return [
        result,
        (batch, shared, total, key_width),
        (batch, shared, total, value_width),
        (batch, heads, length, total),
    ]


@rule
def dft(site: Site) -> Results:
    shape = site.shape(0)
    (axis,) = site.sizes("axis") or [-2]
    inverse, onesided = site.attr("inverse"), site.attr("onesided")
    parts = 1 if inverse and onesided else 2
    if not isinstance(axis, int):
        return *[None] * (len(shape) - 1), parts
    size = shape[from_front(axis, len(shape))]
    length: Dim = site.scalar(1) if site.has(1) else 2 * (size - 1) if parts == 1 else size
    if onesided and not inverse and length is not None:
        length = length // 2 + 1
    return *replaced(shape, axis, length)[:-1], parts


@rule
def stft(site: Site) -> Results:
    (batch, samples, *_), step = site.shape_if_known(0) or site.shape(0, 3), site.scalar(1)
    length = site.scalar(3) if site.has(3) else None
    if length is None and site.has(2):
        (length,) = site.shape(2, 1)
    if length is None:
        return batch, None, None, 2
    frames = None if step is None else (samples - length) // step + 1
    return batch, frames, length // 2 + 1 if site.attr("onesided") else length, 2

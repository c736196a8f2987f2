"""Normalization, recurrent, attention and signal ops."""

from __future__ import annotations

from onnxc.analysis.shapes.errors import MismatchError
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
def multi_head_attention(site: Site) -> Results:
    """Queries, keys and values come apart, split into heads, or packed together at rank 5."""
    query, heads = site.shape(0), site.attr("num_heads")
    if heads < 1:
        raise MismatchError(f"there are {heads} heads")
    if len(query) not in (3, 5):
        raise MismatchError(f"the queries have rank {len(query)}, and not 3 or 5")
    batch, length = query[:2]
    width = query[2] * query[4] if len(query) == 5 else query[2]
    if not site.has(2):
        return [(batch, length, width), *[(batch, heads, None, width // heads)] * 2]
    if len(value := site.shape(2)) not in (3, 4):
        raise MismatchError(f"the values have rank {len(value)}, and not 3 or 4")
    value_width, added = (value[2], value[1]) if len(value) == 3 else (value[1] * value[3], value[2])
    # Given `past_sequence_length`, the cache is a buffer of a fixed size.
    total = None if site.has(8) else added + site.shape(6, 4)[2] if site.has(6) else added
    caches = [(batch, heads, total, size // heads) for size in (width, value_width)]
    return [(batch, length, value_width), *caches, (batch, heads, length, total)]


@rule
def linear_attention(site: Site) -> Results:
    (batch, length, _), key, value = (site.shape(index, 3) for index in range(3))
    shared, own = site.attr("kv_num_heads"), site.attr("v_num_heads")
    state = (own or shared, key[2] // shared, value[2] // (own or shared))
    dtype = site.dtype(3 if site.has(3) else 0)
    output = (batch, length, (own or site.attr("q_num_heads")) * state[2])
    return [output, TensorType(dtype, (batch, *state)), TensorType(dtype, (batch, length, *state))]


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

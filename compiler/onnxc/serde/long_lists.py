"""Takes the long lists of attributes, such as those of a forest, out of a model before it is parsed.

In a parsed proto and in a plain list, each element would take some 60 bytes. Here equal elements are one object.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import AttributeProto

from onnxc.ir import Array
from onnxc.ir.attributes import LongList
from onnxc.serde.fields import text
from onnxc.serde.storage import Placeholders

_FIELDS = {AttributeProto.FLOATS: "floats", AttributeProto.INTS: "ints", AttributeProto.STRINGS: "strings"}
_AT_ONCE = 1 << 14
_MOSTLY = 0.9


def take_list(attribute: bytes, placeholders: Placeholders) -> bytes:
    """The attribute with a token in `s` for its list, unless it has more than that, its name and its type."""
    proto = AttributeProto.FromString(attribute)
    name = _FIELDS.get(proto.type)
    if {field.name for field, _ in proto.ListFields()} != {"name", "type", name} or len(UnknownFieldSet(proto)):
        return attribute
    if name == "strings":
        items = LongList(map(cache(text), proto.strings))
    else:
        items = _shared(np.array(proto.ints, np.int64) if name == "ints" else np.array(proto.floats, np.float32))
    proto.ClearField(name)
    proto.s = placeholders.hold_list(items)
    return proto.SerializeToString()


def _shared(numbers: Array) -> LongList:
    bits = numbers.view(f"i{numbers.itemsize}")  # which tells the two zeros apart
    low, high = int(bits.min()), int(bits.max())
    if high - low < len(bits):
        distinct, places = np.arange(high - low + 1, dtype=bits.dtype) + low, bits - low
    elif len(np.unique(sample := bits[:: len(bits) // _AT_ONCE + 1])) > _MOSTLY * len(sample):
        return LongList(numbers.data)  # little could be shared
    else:
        distinct, places = np.unique(bits, return_inverse=True)
    objects, items = distinct.view(numbers.dtype).astype(object), LongList()
    for start in range(0, len(places), _AT_ONCE):
        items += objects[places[start : start + _AT_ONCE]].tolist()
    return items

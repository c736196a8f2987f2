"""LabelEncoder's table, which each version spells in its own attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from onnxc.extend import Array, ArrayTensor, Declined, DType, Rest

_LISTS = {DType.string: "string", DType.i64: "int64", DType.f32: "float"}


def column(attributes: Rest, side: str) -> Array:
    """The "keys" or the "values"."""
    given = attributes.given
    if tensor := given.get(f"{side}_tensor"):
        return np.asarray(tensor.numpy())
    for dtype, word in _LISTS.items():
        if f"{side}_{word}s" in given:
            return np.array(given[f"{side}_{word}s"], dtype.numpy)
    raise Declined(f"it has no {side}")


def default_of(attributes: Rest) -> Any:
    if tensor := attributes.given.get("default_tensor"):
        return tensor.numpy().reshape(-1)[0]
    values = column(attributes, "values")
    word = {"O": "string", "f": "float"}.get(values.dtype.kind, "int64")
    return {**attributes.defaults, **attributes.given}[f"default_{word}"]


def entries(attributes: Rest, winner: int) -> tuple[Array, Array]:
    """Keys and values without NaN keys. Of equal keys, the first (0) or the last (-1) stays."""
    keys, values = column(attributes, "keys"), column(attributes, "values")
    if len(keys) != len(values):
        raise Declined("it has not one value for each key")
    places: dict[Any, list[int]] = {}
    for index in np.flatnonzero(keys == keys).tolist():
        places.setdefault(keys[index], []).append(index)
    kept = [found[winner] for found in places.values()]
    return keys[kept], values[kept]


def value_for_nan(attributes: Rest) -> Any:
    keys = column(attributes, "keys")
    found = column(attributes, "values")[keys != keys]
    return np.asarray(found[-1:]).reshape(()) if len(found) else None


def has_lists(data: Array) -> bool:
    return DType.from_numpy(data.dtype) in _LISTS


def as_lists(keys: Array, values: Array, default: Any) -> Rest:
    """Integer keys of any width become int64."""
    key = "int64" if keys.dtype.kind == "i" else _LISTS[DType.from_numpy(keys.dtype)]
    value = _LISTS[DType.from_numpy(values.dtype)]
    return Rest({f"keys_{key}s": keys.tolist(), f"values_{value}s": values.tolist(), f"default_{value}": default}, {})


def positions(keys: Array) -> Array:
    """Each key's position, counted from 1, since 0 stands for the default."""
    return np.arange(1, len(keys) + 1)


def default_then(default: Any, values: Array) -> ArrayTensor:
    return ArrayTensor(np.concatenate([np.array([default], values.dtype), values]))


def last_places(classes: list[str]) -> tuple[list[str], list[int]]:
    places = {name: index for index, name in enumerate(classes)}
    return list(places), list(places.values())

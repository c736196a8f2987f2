"""Ops that interpolate."""

from __future__ import annotations

from itertools import product

import numpy as np

from onnxc.ir import DType
from onnxc.testing.probe.cases.catalog import Parameters, cases
from onnxc.testing.probe.draw import Draw, Operand

_COORDINATES = (None, "asymmetric", "align_corners", "pytorch_half_pixel", "half_pixel_symmetric", "tf_crop_and_resize")
_GROWING = ((2, 2), (2, 3), (1.5, 1.5), (1.4, 1.7))
_SHRINKING = ((0.5, 0.5), (0.6, 0.8), (0.25, 1.5))
_ROUNDINGS = ("floor", "round_prefer_floor", "round_prefer_ceil", "ceil")
_METHODS: list[Parameters] = [
    *({"mode": "nearest", "nearest_mode": name} for name in _ROUNDINGS),
    {"nearest_mode": "floor"},
    {},
    *({"mode": "linear"} | more for more in ({}, {"antialias": 1})),
    *({"mode": "cubic"} | more for more in ({}, {"antialias": 1}, {"cubic_coeff_a": -0.5}, {"exclude_outside": 1})),
]
_PLAIN_FORMS = [
    (each, "asymmetric" if each.get("nearest_mode") == "floor" else None, (0.5, 0.5) if "antialias" in each else (2, 2))
    for each in _METHODS
]
_ROUNDED_FORMS = [
    *product([{"mode": "linear"}, {"mode": "cubic"}], _COORDINATES[:4], [(2, 2), (0.6, 0.8), (0.25, 1.5)]),
    *product(_METHODS[: len(_ROUNDINGS)], _COORDINATES[:3], [(2, 2), (1.5, 1.5)]),
]
"""Each way to place the samples, also where sizes are rounded or fall to 1. Toolchains differ most there."""


@cases(
    "Resize",
    "shape(y)[:2] == shape(X)[:2]",
    "shrinks(X, y, scales)",
    "grows_by_whole_factors(X, y, scales)",
    "rounds_sizes(X, y, scales)",
    "1 in shape(y)[2:]",
)
def resize(draw: Draw) -> Parameters:
    dtype, rank = draw.dtype(among=(DType.f32, DType.f16, DType.u8)), draw.rank(2, 5)
    method, coordinates, factors = draw.pick(*_PLAIN_FORMS, *_ROUNDED_FORMS)
    coordinates, factors = draw.pick(coordinates, *_COORDINATES), draw.pick(factors, *_GROWING, *_SHRINKING)
    shape = [*(draw.batch(), 3, 4)[: rank - 2], 4, 6]
    axes = draw.pick([rank - 2, rank - 1], [1, rank - 2] if rank > 3 else [1, 0])
    scales = np.ones(rank)
    scales[axes] = factors
    sizes = np.maximum(np.floor(scales * shape), 1)
    by_axes = "axes" in draw.op.attrs and draw.sometimes()
    chosen = axes if by_axes else slice(None)
    found: Parameters = {"sizes": draw.setting(sizes[chosen])} if draw.sometimes() else {}
    found = found or {"scales": draw.setting(scales[chosen], DType.f32)}
    if coordinates == "tf_crop_and_resize":
        region = np.array([[0.0], [1.0]]).repeat(rank, 1)
        region[:, axes] = [[0.2, 0.3], [0.7, 1.2]]
        found["roi"] = draw.setting(region[:, chosen].ravel(), DType.f32, may_be_fed=False)
        found["extrapolation_value"] = draw.pick(None, 5.0)
    elif draw.sometimes():  # as old exporters leave it out
        found["roi"] = Operand(np.zeros(0, np.float32), is_constant=True)
    if draw.op.version < 13:  # where these are not optional
        found = dict.fromkeys(("roi", "scales"), Operand(np.zeros(0, np.float32), is_constant=True)) | found
    policy = draw.pick(None, "not_larger", "not_smaller") if "axes" in draw.op.attrs else None
    return (found | method) | {
        "X": draw.fed(shape, dtype),
        "coordinate_transformation_mode": coordinates,
        "axes": axes if by_axes else None,
        "keep_aspect_ratio_policy": policy,
    }


@cases("GridSample")
def grid_sample(draw: Draw) -> Parameters:
    dtype, batch, rank = draw.dtype(among=(DType.f32, DType.f16)), draw.batch(), draw.rank(4, 5) - 2
    cubic = "cubic" if draw.op.version >= 20 else "bicubic"
    grid = draw.numbers([batch, *[3, 6, 2][:rank], rank], dtype, -2, 2)  # partly outside, and partly between pixels
    return {
        "X": draw.fed([batch, 2, *[4, 5, 3][:rank]], dtype),
        "grid": Operand(grid, draw.sometimes()),
        "mode": draw.pick(None, "nearest", cubic),
        "padding_mode": draw.pick(None, "border", "reflection"),
        "align_corners": draw.pick(None, 1),
    }


@cases("RoiAlign")
def region_align(draw: Draw) -> Parameters:
    batch, count = draw.batch(), draw.pick(3, 1)
    corners, sizes = (draw.numbers([count, 2], DType.f32, *span) for span in ((0, 3), (0.5, 5)))
    return {
        "X": draw.fed([batch, 2, 7, 8]),
        "rois": Operand(np.concatenate([corners, corners + sizes], 1), draw.sometimes()),
        "batch_indices": Operand(np.arange(count) % batch, draw.sometimes()),
        "output_height": draw.pick(2, None),
        "output_width": 3,
        "sampling_ratio": draw.pick(2, None),
        "spatial_scale": draw.pick(None, 0.5),
        "mode": draw.pick(None, "max"),
        "coordinate_transformation_mode": draw.pick(None, "output_half_pixel"),
    }

"""A TreeEnsemble as lookups in tables. All trees are walked at once, one level at a time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from onnxc.extend import Array, Builder, Declined, DType, Rest, Value, builds

from ..versions.tree_ensemble import as_regressor

_PASSES = {
    "BRANCH_LEQ": (0, 0, 1, 1), "BRANCH_LT": (0, 0, 1, 0), "BRANCH_GTE": (0, 1, 0, 1), "BRANCH_GT": (0, 1, 0, 0),
    "BRANCH_EQ": (0, 0, 0, 1), "BRANCH_NEQ": (1, 1, 1, 0), "LEAF": (0, 0, 0, 0),
}  # fmt: skip
"""Whether each test holds for a feature that is NaN, above its split, below it, and equal to it."""


@builds
def sum_of_votes(build: Builder, x: Value, attributes: Rest) -> Value:
    assert x.dtype is not None
    trees = as_regressor(attributes).given
    if np.isnan(trees["nodes_values"]).any():
        raise Declined("a split is NaN")
    roots = np.flatnonzero(np.equal(trees["nodes_nodeids"], 0))
    successors = _successors(trees, roots)
    features, next_rows = build.constant(trees["nodes_featureids"], DType.i64), build.constant(successors.ravel())
    splits = build.constant(trees["nodes_values"], x.dtype)

    rows = build.constant(roots)
    for level in range(_depth(successors, roots)):
        values = build.op("GatherElements" if level else "Gather", x, build.op("Gather", features, rows), axis=1)
        split, entry = build.op("Gather", splits, rows), rows
        for comparison in ("LessOrEqual", "GreaterOrEqual"):  # each gives one bit of the column
            bit = build.op("Cast", build.op(comparison, values, split), to=DType.i64)
            entry = build.op("Add", build.op("Mul", entry, 2), bit)
        rows = build.op("Gather", next_rows, entry)

    votes = np.zeros((len(successors), trees["n_targets"]))
    votes[roots[trees["target_treeids"]] + trees["target_nodeids"], trees["target_ids"]] = trees["target_weights"]
    return build.op("ReduceSum", build.op("Gather", build.constant(votes, x.dtype), rows), axes=[1], keepdims=0)


def _successors(trees: Mapping[str, Any], roots: Array) -> Array:
    """For each node, the row that follows each outcome of `_PASSES`. A leaf follows itself."""
    passes = np.array([_PASSES[mode] for mode in trees["nodes_modes"]], bool)
    passes[:, 0] |= np.array(trees["nodes_missing_value_tracks_true"], bool)
    yes, no = (roots[trees["nodes_treeids"]] + trees[f"nodes_{side}nodeids"] for side in ("true", "false"))
    is_leaf = np.array(trees["nodes_modes"]) == "LEAF"
    return np.where(is_leaf, np.arange(len(passes)), np.where(passes.T, yes, no)).T


def _depth(successors: Array, rows: Array) -> int:
    depth = 0
    while (successors[rows, 0] != rows).any():
        rows, depth = np.unique(successors[rows]), depth + 1
    return depth

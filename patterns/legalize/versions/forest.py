"""Decision trees as arrays, with a row for each branch and each leaf. A forest may have millions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from onnxc.extend import Array, Declined, Rest, Tensor

MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF")
"""In the order of TreeEnsemble's codes."""
LEAF = MODES.index("LEAF")


@dataclass
class Forest:
    roots: Array
    modes: Array
    features: Array
    splits: Array
    nan_passes: Array
    yes: Array
    no: Array
    """The rows that follow a test. A leaf follows itself."""
    voters: Array
    targets: Array
    weights: Array
    """For each vote: the leaf that casts it, what it is for, and how much it counts."""
    base: Array

    def levels(self, roots: Array) -> Iterator[tuple[Array, Array]]:
        """For each depth, the rows there and the places in `roots` of their trees."""
        rows, trees, budget = roots, np.arange(len(roots), dtype=np.int32), len(self.modes)
        while len(rows):
            yield rows, trees
            is_branch = self.modes[rows] != LEAF
            rows, trees = rows[is_branch], np.tile(trees[is_branch], 2)
            if (budget := budget - len(rows)) < 0:
                raise Declined("two branches of a tree lead to one node")
            rows = np.concatenate([self.yes[rows], self.no[rows]])

    @cached_property
    def sure_targets(self) -> set[int]:
        """Those for which some tree votes at each of its leaves."""
        tree_of = np.zeros(len(self.modes), np.int64)
        for rows, trees in self.levels(self.roots):
            tree_of[rows] = trees
        leaves, span = np.bincount(tree_of[self.modes == LEAF]), int(self.targets.max(initial=0)) + 1
        votes, _ = np.unique(self.voters.astype(np.int64) * span + self.targets, return_counts=True)
        pairs, counts = np.unique(tree_of[votes // span] * span + votes % span, return_counts=True)
        return set((pairs[counts == leaves[pairs // span]] % span).tolist())


def read_forest(attributes: Rest, voters: str) -> Forest:
    """That of a regressor or a classifier. `voters` begins the names of the votes: "target" or "class"."""
    given = attributes.given
    trees, nodes = _column(given, "nodes_treeids"), _column(given, "nodes_nodeids")
    span = int(nodes.max(initial=0)) + 1
    keys = trees.astype(np.int64) * span + nodes
    order = np.argsort(keys, kind="stable").astype(np.int32)
    keys = keys[order]

    def find(trees: Array, nodes: Array) -> Array:
        wanted = trees.astype(np.int64) * span + nodes
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        if (nodes < 0).any() or (nodes >= span).any() or (keys[places] != wanted).any():
            raise Declined("a tree has a node that is missing")
        return np.asarray(order[places])

    codes = {mode: code for code, mode in enumerate(MODES) if mode != "BRANCH_MEMBER"}
    if not codes.keys() >= set(given.get("nodes_modes", [""])):
        raise Declined("its nodes_modes are missing or unknown")
    modes = np.fromiter(map(codes.get, given["nodes_modes"]), np.uint8)
    is_branch, is_root = modes != LEAF, np.ones(len(modes), bool)
    yes, no = np.arange(len(modes), dtype=np.int32), np.arange(len(modes), dtype=np.int32)
    for rows, side in ((yes, "true"), (no, "false")):
        rows[is_branch] = children = find(trees[is_branch], _column(given, f"nodes_{side}nodeids")[is_branch])
        is_root[children] = False
    if is_root.sum() != 1 + np.count_nonzero(np.diff(trees[order])):
        raise Declined("a tree has a node that no branch leads to")
    rows = find(_column(given, f"{voters}_treeids"), _column(given, f"{voters}_nodeids"))
    targets, weights = _column(given, f"{voters}_ids"), _column(given, f"{voters}_weights", np.float32)
    features, splits = _column(given, "nodes_featureids"), _column(given, "nodes_values", np.float32)
    has_base = "base_values" in given or "base_values_as_tensor" in given
    base = _column(given, "base_values", np.float32) if has_base else np.zeros(0)
    counts = ~is_branch[rows]
    tests = modes, features * is_branch, splits, _nan_passes(given, len(modes))
    return Forest(np.flatnonzero(is_root), *tests, yes, no, rows[counts], targets[counts], weights[counts], base)


def read_ensemble(attributes: Rest) -> Forest:
    """That of a TreeEnsemble. Its leaves follow its branches."""
    given = attributes.given
    modes, targets = _column(given, "nodes_modes"), _column(given, "leaf_targetids")
    leaves = np.arange(len(modes), len(modes) + len(targets), dtype=np.int32)

    def with_leaves(column: Array, filler: Any = 0) -> Array:
        return np.concatenate([column, np.broadcast_to(filler, leaves.shape).astype(column.dtype)])

    def followers(side: str) -> Array:
        is_leaf = _column(given, f"nodes_{side}leafs") != 0
        return with_leaves(_column(given, f"nodes_{side}nodeids") + is_leaf * np.int32(len(modes)), leaves)

    features, splits = with_leaves(_column(given, "nodes_featureids")), with_leaves(_column(given, "nodes_splits"))
    tests = with_leaves(modes, LEAF), features, splits, with_leaves(_nan_passes(given, len(modes)))
    rows = *tests, followers("true"), followers("false")
    return Forest(_column(given, "tree_roots"), *rows, leaves, targets, _column(given, "leaf_weights"), np.zeros(0))


def _nan_passes(given: Mapping[str, Any], count: int) -> Array:
    flags = np.array(given.get("nodes_missing_value_tracks_true") or np.zeros(count, bool), bool)
    if len(flags) != count:
        raise Declined("nodes_missing_value_tracks_true does not have one flag for each node")
    return flags


def _column(given: Mapping[str, Any], name: str, dtype: type = np.int32) -> Array:
    data = given.get(f"{name}_as_tensor", given.get(name))
    if data is None:  # the schemas mark most attributes optional, but a tree needs them
        raise Declined(f"it has no '{name}'")
    try:
        return data.numpy() if isinstance(data, Tensor) else np.fromiter(data, dtype, len(data))
    except OverflowError:
        raise Declined(f"its '{name}' do not fit 32 bits") from None

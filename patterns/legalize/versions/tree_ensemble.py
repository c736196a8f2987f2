"""Re-encodes decision trees between TreeEnsemble and the regressor and classifier that it replaced."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from onnxc.extend import ArrayTensor, Declined, DType, Rest, Tensor

from .forest import MODES, Forest

# In the order of TreeEnsemble's codes.
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_AS_TENSOR = "_as_tensor"

Vote: TypeAlias = tuple[int, float]
"""A target, and the weight that a leaf gives it."""


class _Attributes(dict[str, Any]):
    """The schemas mark most attributes optional, but a tree needs them."""

    def __missing__(self, name: str) -> Any:
        raise Declined(f"it has no '{name}'")


class _Columns(defaultdict[str, list[Any]]):
    """Parallel list attributes."""

    def __init__(self) -> None:
        super().__init__(list)

    def add(self, prefix: str, **row: Any) -> int:
        for name, entry in row.items():
            self[f"{prefix}_{name}"].append(entry)
        return len(self[f"{prefix}_{name}"]) - 1


def has_doubles(attributes: Rest) -> bool:
    return any(name.endswith(_AS_TENSOR) and not _fits_floats(data) for name, data in attributes.given.items())


def with_float_lists(attributes: Rest) -> Rest:
    return Rest({name.removesuffix(_AS_TENSOR): data for name, data in attributes.given.items()}, {})


def _fits_floats(tensor: Tensor) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(tensor.numpy().astype(np.float32), tensor.numpy(), equal_nan=True)


def has_base_without_vote(trees: Forest) -> bool:
    """Whether a regressor has a base value for a target that no tree votes for at all of its leaves."""
    return any(base and target not in trees.sure_targets for target, base in enumerate(trees.base))


def may_lead_without_vote(trees: Forest, classes: int) -> bool:
    """Whether a class may get neither a vote nor a base value, while no other has a score above its 0."""
    if len(trees.base) >= classes or (trees.weights.size and (trees.weights > 0).all() and (trees.base > 0).all()):
        return False
    return len(trees.sure_targets.union(range(len(trees.base)))) < classes


def has_one_score(trees: Forest) -> bool:
    """Whether a classifier always votes for its first class, and has votes and a base value for that alone."""
    return not trees.targets.any() and 0 in trees.sure_targets and len(trees.base) <= 1


def has_negative_votes(trees: Forest) -> bool:
    return bool((trees.weights < 0).any())


def as_ensemble(attributes: Rest, voters: str, targets: int, dtype: DType, transform: str) -> Rest:
    """TreeEnsemble's attributes. `voters` begins the names of the votes: "target" or "class".

    A leaf now has one vote, so a tree is repeated for as many as its leaves have.
    """
    old = _columns_of(attributes)
    aggregate, base = old.get("aggregate_function", "SUM"), old.get("base_values", [])
    adds = aggregate in ("SUM", "AVERAGE")
    if any(base) and not adds and targets > 1:
        raise Declined(f"TreeEnsemble has no base values, and {aggregate} cannot hold them")
    trees: dict[int, dict[int, int]] = {}
    for row, (tree, node) in enumerate(zip(old["nodes_treeids"], old["nodes_nodeids"])):
        trees.setdefault(tree, {})[node] = row
    votes: dict[int, list[Vote]] = {}
    fields = (old[f"{voters}_{field}"] for field in ("treeids", "nodeids", "ids", "weights"))
    for tree, node, target, weight in zip(*fields):
        weight = weight / len(trees) if aggregate == "AVERAGE" else weight if adds else weight + sum(base)
        votes.setdefault(trees[tree][node], []).append((target, weight))

    new = _Columns()
    for rows in trees.values():
        leaves = {row: votes.get(row, []) for row in rows.values() if old["nodes_modes"][row] == "LEAF"}
        if not (adds or all(leaves.values())):
            raise Declined(f"a leaf has no vote, which {aggregate} cannot leave out")
        for turn in range(max(1, *map(len, leaves.values()))):
            neutral = {row: (0, 0.0) if adds else own[0] for row, own in leaves.items()}
            _add_tree(new, old, rows, neutral | {row: own[turn] for row, own in leaves.items() if turn < len(own)})
    for vote in enumerate(base if adds else ()):
        _add_stump(new, vote)

    typed = {"nodes_modes": DType.u8, "nodes_splits": dtype, "leaf_weights": dtype}
    tensors = {name: ArrayTensor(np.array(new[name], type_.numpy)) for name, type_ in typed.items()}
    codes = {"aggregate_function": _AGGREGATES.index("SUM" if adds else aggregate)}
    return Rest({**new, **tensors, **codes, "n_targets": targets, "post_transform": _TRANSFORMS.index(transform)}, {})


def _add_tree(new: _Columns, old: dict[str, Any], rows: dict[int, int], leaves: dict[int, Vote]) -> None:
    branches = [row for row in rows.values() if row not in leaves]
    if not branches:
        _add_stump(new, *leaves.values())
        return
    children = {rows.get(old[f"nodes_{side}nodeids"][row]) for row in branches for side in ("true", "false")}
    if None in children or len(children) != len(rows) - 1:
        raise Declined("a tree has a node that is missing, or that no branch leads to")
    places = {row: place for place, row in enumerate(branches, len(new["nodes_modes"]))}
    new["tree_roots"].append(next(places[row] for row in branches if row not in children))
    places |= {row: new.add("leaf", targetids=target, weights=weight) for row, (target, weight) in leaves.items()}
    for row in branches:
        yes, no = (rows[old[f"nodes_{side}nodeids"][row]] for side in ("true", "false"))
        test = MODES.index(old["nodes_modes"][row]), old["nodes_featureids"][row], old["nodes_values"][row]
        _add_branch(new, *test, _tracks_true(old, row), (yes in leaves, places[yes]), (no in leaves, places[no]))


def _add_stump(new: _Columns, vote: Vote) -> None:
    leaf = True, new.add("leaf", targetids=vote[0], weights=vote[1])
    new["tree_roots"].append(len(new["nodes_modes"]))
    _add_branch(new, 0, 0, 0.0, 0, leaf, leaf)


def _add_branch(
    new: _Columns, mode: int, feature: int, split: float, tracks: int, yes: tuple[bool, int], no: tuple[bool, int]
) -> None:
    new.add("nodes", modes=mode, featureids=feature, splits=split, missing_value_tracks_true=tracks)
    new.add("nodes", trueleafs=int(yes[0]), truenodeids=yes[1], falseleafs=int(no[0]), falsenodeids=no[1])


def as_regressor(attributes: Rest) -> Rest:
    """TreeEnsembleRegressor's attributes. A test for membership becomes a chain of tests for equality."""
    old = _columns_of(attributes)
    sets = _member_sets(old.get("membership_values", []))
    members = {row: next(sets, []) for row, mode in enumerate(old["nodes_modes"]) if MODES[mode] == "BRANCH_MEMBER"}
    new = _Columns()
    for tree, root in enumerate(old["tree_roots"]):
        _add_old_tree(new, old, members, tree, root)
    names = {"aggregate_function": _AGGREGATES, "post_transform": _TRANSFORMS}
    targets = old.get("n_targets", max(old["leaf_targetids"]) + 1)
    return Rest({**new, "n_targets": targets} | {name: words[old[name]] for name, words in names.items()}, {})


def _add_old_tree(new: _Columns, old: dict[str, Any], members: dict[int, list[float]], tree: int, root: int) -> None:
    first, seen = len(new["nodes_modes"]), set()

    def add(mode: str, feature: int = 0, value: float = 0, tracks: int = 0) -> int:
        new.add("nodes", treeids=tree, nodeids=len(new["nodes_modes"]) - first, truenodeids=0, falsenodeids=0)
        return new.add("nodes", modes=mode, featureids=feature, values=value, missing_value_tracks_true=tracks)

    # Each entry is a leaf or node to emit, the side on which its parents point to it, and those parents.
    pending: list[tuple[bool, int, str, list[int]]] = [(False, root, "true", [])]
    while pending:
        is_leaf, row, side, parents = pending.pop()
        node = len(new["nodes_modes"]) - first
        for parent in parents:
            new[f"nodes_{side}nodeids"][parent] = node
        if is_leaf:
            add("LEAF")
            new.add("target", treeids=tree, nodeids=node, ids=old["leaf_targetids"][row])
            new.add("target", weights=old["leaf_weights"][row])
            continue
        if row in seen:
            raise Declined("two branches of a tree lead to one node")
        seen.add(row)
        mode = "BRANCH_EQ" if row in members else MODES[old["nodes_modes"][row]]
        values = (members[row] or [np.nan]) if row in members else [old["nodes_splits"][row]]
        chain = [add(mode, old["nodes_featureids"][row], value, _tracks_true(old, row)) for value in values]
        for link in chain[:-1]:
            new["nodes_falsenodeids"][link] = link + 1 - first
        for side, ends in (("true", chain), ("false", chain[-1:])):
            pending.append((old[f"nodes_{side}leafs"][row], old[f"nodes_{side}nodeids"][row], side, ends))


def _member_sets(values: list[float]) -> Iterator[list[float]]:
    """The sets in `membership_values`, where a NaN ends each set."""
    array = np.array(values)
    return (part[~np.isnan(part)].tolist() for part in np.split(array, np.flatnonzero(np.isnan(array)) + 1))


def _tracks_true(old: dict[str, Any], row: int) -> int:
    flags = old.get("nodes_missing_value_tracks_true")
    if flags and len(flags) != len(old["nodes_modes"]):
        raise Declined("nodes_missing_value_tracks_true does not have one flag for each node")
    return int(flags[row]) if flags else 0


def _columns_of(attributes: Rest) -> dict[str, Any]:
    stated = {**attributes.defaults, **attributes.given}
    return _Attributes(
        (name.removesuffix(_AS_TENSOR), data.numpy().tolist() if isinstance(data, Tensor) else data)
        for name, data in stated.items()
    )

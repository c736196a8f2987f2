"""Decision trees as lookups in tables. All trees are walked at once, one level at a time."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce

import numpy as np

from onnxc.extend import Array, Declined, DType, Emitter, Rest, Term, emits

from ..versions.forest import LEAF, Forest, read_ensemble, read_forest
from ..versions.tree_ensemble import as_regressor

_MOST_ROWS = 1 << 22
"""In one set of tables. With four entries for each, an index still fits the 24 bits that some toolchains have."""
_PASSES = np.array(
    [(0, 0, 1, 1), (0, 0, 1, 0), (0, 1, 0, 1), (0, 1, 0, 0), (0, 0, 0, 1), (1, 1, 1, 0), *[(0,) * 4] * 2], bool
)
"""For each mode, whether its test holds for a feature that is NaN, above its split, below it, and equal to it."""
_COMPARISONS = ("LessOrEqual", "Less", "GreaterOrEqual", "Greater")
"""Those of the first modes."""
_MOST_ZEROS = 4
"""A table with a column for each target may have this many entries for each node and vote."""


@emits
def sum_of_ensemble(emit: Emitter, x: Term, attributes: Rest, *, averaged: bool) -> Term:
    has_sets = "membership_values" in attributes.given
    trees = read_forest(as_regressor(attributes), "target") if has_sets else read_ensemble(attributes)
    return _total(x, trees, attributes.given.get("n_targets", int(trees.targets.max()) + 1), averaged)


@emits
def sum_of_votes(emit: Emitter, x: Term, trees: Forest, targets: int, *, averaged: bool) -> Term:
    return _total(x, trees, targets, averaged)


def _total(x: Term, trees: Forest, targets: int, averaged: bool) -> Term:
    if np.isnan(trees.splits[trees.modes != LEAF]).any():
        raise Declined("a split is NaN")
    if len(trees.base) > targets or ((trees.targets < 0) | (trees.targets >= targets)).any():
        raise Declined("a vote or a base value is for a target that it lacks")
    total = reduce(operator.add, (_votes(x, part, targets) for part in _parts(trees, trees.roots)))
    total = total / len(trees.roots) if averaged else total
    return total + np.pad(trees.base, (0, targets - len(trees.base)))[None] if trees.base.any() else total


def _parts(trees: Forest, roots: Array) -> Iterator[Forest]:
    """Forests of at most `_MOST_ROWS`. Each ends in one more leaf, which has no vote."""
    is_kept = np.zeros(len(trees.modes), bool)
    for rows, _ in trees.levels(roots):
        is_kept[rows] = True
    if (count := int(is_kept.sum())) >= _MOST_ROWS and len(roots) > 1:
        for some in np.array_split(roots, min(count // _MOST_ROWS + 1, len(roots))):
            yield from _parts(trees, some)
        return

    def kept(column: Array, last: int = 0) -> Array:
        return np.append(column[is_kept], column.dtype.type(last))

    places, votes = np.cumsum(is_kept, dtype=np.int32) - 1, is_kept[trees.voters]
    tests = kept(trees.modes, LEAF), kept(trees.features), kept(trees.splits), kept(trees.nan_passes)
    followers = kept(places[trees.yes], count), kept(places[trees.no], count)
    cast = places[trees.voters[votes]], trees.targets[votes], trees.weights[votes]
    yield Forest(places[roots], *tests, *followers, *cast, trees.base)


def _votes(x: Term, trees: Forest, targets: int) -> Term:
    """Their sums, from tables that grow with the number of votes and not with that of the targets."""
    emit, size = x.emit, len(trees.modes)

    def table(places: Array, columns: int, numbers: Array) -> Array:
        sums = np.bincount(trees.voters.astype(np.int64) * columns + places, numbers, size * columns)
        return sums.reshape(size, columns)

    if (roots := _roots_by_target(trees, targets)) is not None:
        weights = emit.term(table(np.zeros(1, int), 1, trees.weights).ravel(), x.dtype)
        found = weights.take(_leaves(x, trees, roots.ravel()))
        return found.sum(1, keep=True) if targets == 1 else emit.op("Reshape", found, [0, *roots.shape]).sum(2)
    leaves = _leaves(x, trees, trees.roots)
    if size * targets <= _MOST_ZEROS * (size + len(trees.voters)):
        return emit.term(table(trees.targets, targets, trees.weights), x.dtype).take(leaves).sum(1)
    order = np.argsort(trees.voters, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(trees.voters[order], trees.voters[order])

    def of_each_vote(numbers: Array) -> Term:
        found = emit.term(table(turns, int(turns.max()) + 1, numbers), x.dtype).take(leaves)
        return emit.op("Reshape", found, [0, len(trees.roots) * (int(turns.max()) + 1), 1])

    is_for = of_each_vote(trees.targets).equals(np.arange(targets).reshape(1, 1, -1))
    return (is_for.cast(x.dtype) * of_each_vote(trees.weights)).sum(1)


def _roots_by_target(trees: Forest, targets: int) -> Array | None:
    """A row of roots for each target, if each tree votes for one and the rows are about as long, as in boosting."""
    target_of, own = np.full(len(trees.modes), -1, np.int32), np.zeros(len(trees.roots), np.int32)
    target_of[trees.voters] = trees.targets
    if (target_of[trees.voters] != trees.targets).any():
        return None
    levels = [(target_of[rows], places) for rows, places in trees.levels(trees.roots)]
    found, places = (np.concatenate(column) for column in zip(*levels))
    found, places = found[found >= 0], places[found >= 0]
    own[places] = found
    counts = np.bincount(own, minlength=targets)
    if (own[places] != found).any() or counts.max() * targets > _MOST_ZEROS * len(own):
        return None
    roots = np.full((targets, counts.max()), len(trees.modes) - 1, np.int32)
    roots[np.arange(counts.max()) < counts[:, None]] = trees.roots[np.argsort(own, kind="stable")]
    return roots


def _leaves(x: Term, trees: Forest, roots: Array) -> Term:
    """For each sample, the row at which each tree ends."""
    emit = x.emit
    comparisons, followers = _steps(trees)
    features, next_rows = emit.term(trees.features), emit.term(followers.ravel())
    splits, rows = emit.term(np.where(trees.modes == LEAF, 0, trees.splits), x.dtype), emit.term(roots)
    for level in range(max(sum(1 for _ in trees.levels(roots)) - 1, 1)):
        values = emit.op("GatherElements" if level else "Gather", x, features.take(rows), axis=1)
        split, entry = splits.take(rows), rows
        for comparison in comparisons:  # each gives one bit of the column
            entry = entry * 2 + emit.op(comparison, values, split).cast(DType.i32)
        rows = next_rows.take(entry)
    return rows


def _steps(trees: Forest) -> tuple[list[str], Array]:
    """The comparisons that decide every test, and for each node the row that follows each of their outcomes."""
    passes = _PASSES[trees.modes]
    passes[:, 0] |= trees.nan_passes
    of_branches = passes[trees.modes != LEAF]
    comparisons, columns = ["LessOrEqual", "GreaterOrEqual"], [0, 1, 2, 3]
    for comparison, holds in zip(_COMPARISONS, _PASSES):
        deciding = [0, int(holds.argmax())]
        if np.array_equal(of_branches[:, np.take(deciding, holds)], of_branches):
            comparisons, columns = [comparison], deciding
            break
    return comparisons, np.where(passes[:, columns], trees.yes[:, None], trees.no[:, None])

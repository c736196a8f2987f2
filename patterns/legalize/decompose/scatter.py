"""ScatterElements and ScatterND, brought to one form: updates for some rows of a table."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from onnxc.extend import Declined, DType, Emitter, Term, emits

from ...common.indices import element_positions, merge_leading, product, tuple_positions

_MOST_UNROLLED = 8
Put: TypeAlias = Callable[[Term, Term, Term], Term]


@emits
def scatter_elements(emit: Emitter, x: Term, indices: Term, updates: Term, axis: int, reduction: str) -> Term:
    rows = element_positions(x, indices, axis).flat()
    return _scatter(x.flat(), rows, updates.flat(), reduction, put).reshape(x.dims())


@emits
def scatter_tuples(emit: Emitter, x: Term, indices: Term, updates: Term, length: int, reduction: str) -> Term:
    by_elements = reduction == "none" or emit.build.has_op("ScatterElements")
    table, rows, updates = _as_rows(x, indices, updates, length)
    return _scatter(table, rows, updates, reduction, _put_elements if by_elements else put).reshape(x.dims())


@emits
def tuples_as_elements(emit: Emitter, x: Term, indices: Term, updates: Term, length: int, reduction: str) -> Term:
    """One ScatterElements with the same reduction."""
    table, rows, updates = _as_rows(x, indices, updates, length)
    result = emit.op("ScatterElements", table, _for_each_element(rows, updates), updates, reduction=reduction)
    return result.reshape(x.dims())


def _as_rows(x: Term, indices: Term, updates: Term, length: int) -> tuple[Term, Term, Term]:
    rows = tuple_positions(x, indices, length).flat()
    updates = updates.reshape([product(x.emit, indices.dims()[:-1]), *x.dims()[length:]])
    return merge_leading(x, length), rows, updates


def _for_each_element(rows: Term, updates: Term) -> Term:
    return rows if updates.rank == 1 else rows.trail(updates.rank - 1).expand(updates.dims())


def _scatter(table: Term, rows: Term, updates: Term, reduction: str, put: Put) -> Term:
    if reduction == "none":
        return put(table, rows, updates)
    combine = _combiner(reduction, table.dtype)
    if rows.data is not None and len(rounds := _rounds(rows.data.tolist())) <= _MOST_UNROLLED:
        for chosen in rounds:
            part = updates if len(rounds) == 1 else updates.take(chosen)
            table = put(table, rows.take(chosen), combine(table.take(rows.take(chosen)), part))
        return table
    return _reduce_in_rounds(table, rows, updates, combine, put)


def _combiner(reduction: str, dtype: DType) -> Callable[[Term, Term], Term]:
    if reduction == "mean":
        raise Declined("a mean is not made of single updates")
    name = reduction.title()
    if dtype is DType.bool:
        name = "Or" if reduction in ("add", "max") else "And"
    return lambda old, new: old.emit.op(name, old, new)


def _rounds(rows: list[int]) -> list[list[int]]:
    """The updates, grouped so that no two in a group have the same row."""
    seen: dict[int, int] = {}
    rounds: list[list[int]] = []
    for update, row in enumerate(rows):
        turn = seen[row] = seen.get(row, -1) + 1
        if turn == len(rounds):
            rounds.append([])
        rounds[turn].append(update)
    return rounds


def _reduce_in_rounds(table: Term, rows: Term, updates: Term, combine: Callable[[Term, Term], Term], put: Put) -> Term:
    """Each round applies one update for each row. The order among updates of one row does not matter."""
    emit = table.emit
    unclaimed = emit.term(0).expand([table.dim(0)])

    def one_round(table: Term, rows: Term, updates: Term) -> list[Term]:
        update_ids = emit.iota(rows.dim(0))
        wins = put(unclaimed, rows, update_ids).take(rows).equals(update_ids)
        won, waits = rows.compress(wins), ~wins
        table = put(table, won, combine(table.take(won), updates.compress(wins)))
        return [table, rows.compress(waits), updates.compress(waits)]

    return emit.repeat_while(lambda _, rows, __: rows.dim(0) > 0, [table, rows, updates], one_round)[0]


def put(table: Term, rows: Term, updates: Term) -> Term:
    """The table, with those rows replaced."""
    if table.emit.opset < 11:
        return _put_elements(table, rows, updates)
    return table.emit.op("ScatterND", table, rows.unsqueeze(1), updates).ranked(table.rank)


def _put_elements(table: Term, rows: Term, updates: Term) -> Term:
    emit, count = table.emit, table.dim(0)
    if emit.opset >= 9:
        key = "ScatterElements" if emit.opset >= 11 else "Scatter@9"
        return emit.op(key, table, _for_each_element(rows, updates.ranked(table.rank)), updates).ranked(table.rank)
    if rows.data is not None and count.known is not None and count.known <= emit.largest_table:
        if (rows.data >= count.known).any() or (rows.data < -count.known).any():
            raise Declined("an index is out of range")
        sources = np.arange(count.known)
        sources[rows.data] = count.known + np.arange(rows.data.size)
        return emit.concat([table, updates]).take(sources)
    every = emit.iota(count)
    (found,) = emit.repeat(
        rows.dim(0), [every], lambda i, old: [emit.where(every.equals(rows.take(i)), count + i, old)]
    )
    return emit.concat([table, updates]).take(found)

"""Einsum as transposes, sums and matrix products."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from onnxc.extend import Declined, Emitter, Term, emits

from ...common.indices import product


class Operand(NamedTuple):
    """A tensor, and the label of each of its axes."""

    tensor: Term
    labels: list[str]

    def size(self, label: str) -> Term:
        return self.tensor.dim(self.labels.index(label))

    def ordered(self, labels: Sequence[str]) -> Term:
        """With a unit dim for each label that it lacks."""
        moved = self.tensor.transpose([self.labels.index(label) for label in labels if label in self.labels])
        return moved.unsqueeze(*(axis for axis, label in enumerate(labels) if label not in self.labels))

    def grouped(self, groups: Sequence[Sequence[str]]) -> Term:
        """With one axis for each group of labels."""
        if all(len(group) <= 1 for group in groups):
            return self.ordered([group[0] if group else "" for group in groups])
        moved = self.ordered([label for group in groups for label in group])
        return moved.reshape([product(moved.emit, [self.size(label) for label in group]) for group in groups])

    def broadcast_with(self, other: Operand, labels: Sequence[str]) -> Operand:
        """A dim that is not known may be 1 at run time, which Einsum broadcasts and MatMul does not."""
        open_ = [k for k in labels if self.size(k).known is None and self.size(k) is not other.size(k)]
        if not open_:
            return self
        shape = self.tensor.emit.vector([other.size(k) if k in open_ else 1 for k in self.labels])
        return Operand(self.tensor.emit.op("Expand", self.tensor, shape).ranked(len(self.labels)), self.labels)

    def summed_to(self, kept: Sequence[str]) -> Operand:
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        return Operand(self.tensor.sum(*axes), [label for label in self.labels if label in kept])


@emits
def einsum(emit: Emitter, equation: str, tensors: list[Term]) -> Term:
    """Contracts from left to right."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    if len(terms) != len(tensors):
        raise Declined(f"the equation '{equation}' does not have {len(tensors)} inputs")
    tensors = [tensor if "..." in term else tensor.ranked(len(term)) for tensor, term in zip(tensors, terms)]
    subscripts, output = _parse(equation, [tensor.rank for tensor in tensors])
    result, *others = (_diagonal(Operand(*pair)) for pair in zip(tensors, subscripts))
    for index, other in enumerate(others):
        result = _contract(
            result, other, [*output, *(label for later in others[index + 1 :] for label in later.labels)]
        )
    return result.summed_to(output).ordered(output)


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[list[str]], list[str]]:
    """The axes under an ellipsis get numbers as labels, counted from the right, as they broadcast."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    spare = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    if any(n < 0 or (n and "..." not in term) for term, n in zip(terms, spare)):
        raise Declined(f"the equation '{equation}' does not fit inputs of ranks {list(ranks)}")
    if not arrow:
        counts = Counter(filter(str.isalpha, left))
        right = "..." + "".join(sorted(letter for letter, count in counts.items() if count == 1))

    def labels(term: str, count: int) -> list[str]:
        before, dots, after = term.partition("...")
        return [*before, *(map(str, range(count, 0, -1)) if dots else ()), *after]

    inputs, output = list(map(labels, terms, spare)), labels(right, max(spare))
    if len(set(output)) < len(output) or not set(output) <= set().union(*inputs):
        raise Declined(f"the output of the equation '{equation}' repeats a label, or has one that no input has")
    return inputs, output


def _diagonal(operand: Operand) -> Operand:
    """Leaves one axis for each label that is repeated."""
    for label, count in Counter(operand.labels).items():
        if count > 1:
            tensor, labels = operand
            emit, size = tensor.emit, operand.size(label)
            same = [axis for axis, other in enumerate(labels) if other == label]
            rest = [axis for axis, other in enumerate(labels) if other != label]
            merged = tensor.transpose(rest + same).reshape([*map(tensor.dim, rest), product(emit, [size] * count)])
            stride = sum((product(emit, [size] * power) for power in range(count)), emit.term(0))
            operand = Operand(merged.take(emit.iota(size) * stride, len(rest)), [*(labels[a] for a in rest), label])
    return operand


def _contract(a: Operand, b: Operand, needed: list[str]) -> Operand:
    # A dim of 1 broadcasts, so MatMul cannot contract it.
    inner = [k for k in a.labels if k in b.labels and k not in needed and 1 not in (a.size(k).known, b.size(k).known)]
    a, b = a.summed_to(needed + inner), b.summed_to(needed + inner)
    a, b = a.broadcast_with(b, inner), b.broadcast_with(a, inner)
    batch = [label for label in a.labels if label in b.labels and label not in inner]
    rows, columns = ([k for k in side.labels if k not in batch and k not in inner] for side in (a, b))
    labels = [*batch, *rows, *columns]
    if not inner:
        return Operand(a.ordered(labels) * b.ordered(labels), labels)
    shared = [[label] for label in batch]
    row_groups = [[label] for label in rows] if rows and not batch else [rows]
    result = a.tensor.emit.op("MatMul", a.grouped([*shared, *row_groups, inner]), b.grouped([*shared, inner, columns]))
    groups = [*shared, *row_groups, columns]
    if all(len(group) <= 1 for group in groups):
        return Operand(result.squeeze(*(axis for axis, group in enumerate(groups) if not group)), labels)
    return Operand(result.reshape([*result.dims()[: len(batch)], *map(a.size, rows), *map(b.size, columns)]), labels)


def has_capitals(equation: str) -> bool:
    return equation != equation.lower()

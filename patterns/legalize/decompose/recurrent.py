"""RNN, GRU and LSTM, one step at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from onnxc.extend import Declined, DType, Emitter, Rest, Term, emits

_USUAL_ACTIVATIONS = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}
_PARAMETERS = {
    "Relu": 0, "Tanh": 0, "Sigmoid": 0, "Softsign": 0, "Softplus": 0,
    "LeakyRelu": 1, "ThresholdedRelu": 1, "Elu": 1, "Affine": 2, "ScaledTanh": 2, "HardSigmoid": 2,
}  # fmt: skip
_BY_LOWER_CASE = {name.lower(): name for name in _PARAMETERS}


def _attributes_of_activations(op: str, attributes: Rest, direction: int) -> list[Any]:
    """The names, alphas and betas of one direction's activations."""
    own = list(_activations(op, attributes, direction))
    return [[name for name, _ in own], *([given[i] for _, given in own if len(given) > i] or None for i in (0, 1))]


def _activations(op: str, attributes: Rest, direction: int) -> Iterator[tuple[str, list[float]]]:
    """Each activation takes the next alpha and beta, if it has such parameters."""
    given, count = attributes.given, len(_USUAL_ACTIVATIONS[op])
    lists = [list(given.get(name, ())) for name in ("activation_alpha", "activation_beta")]
    names = [_BY_LOWER_CASE.get(name.lower()) for name in given.get("activations") or _USUAL_ACTIVATIONS[op] * 2]
    if None in names or len(names) < count * (direction + 1):
        raise Declined("its list of activations is not valid")
    if op == "RNN" and len({_PARAMETERS[name] for name in names if name}) > 1:
        raise Declined("runtimes disagree on which parameters its activations take")
    for index, name in enumerate(names[: count * (direction + 1)]):
        assert name is not None
        if not all(lists[: _PARAMETERS[name]]):
            raise Declined("runtimes disagree on the default parameters of its activations")
        parameters = [values.pop(0) for values in lists[: _PARAMETERS[name]]]
        if index >= count * direction:
            yield name, parameters


def _activation(name: str, parameters: list[float]) -> Callable[[Term], Term]:
    if name == "Affine":
        return lambda x: x * parameters[0] + parameters[1]
    if name == "ScaledTanh":
        return lambda x: x.emit.op("Tanh", x * parameters[1]) * parameters[0]
    return lambda x: x.emit.op(name, x, **dict(zip(("alpha", "beta"), parameters)))


class _Cell:
    """One direction of a recurrent op. Its state is the hidden vector, and for an LSTM the cell."""

    def __init__(self, emit: Emitter, op: str, attributes: Rest) -> None:
        self.emit, self.op = emit, op
        self.given = {name: emit.wrap(value) for name, value in attributes.given.items()}
        self.activations = [_activation(*each) for each in _activations(op, attributes, 0)]
        self.size = self.given.get("hidden_size") or self.given["R"].dim(2).known
        if self.size is None:
            raise Declined("the hidden size is not known")
        self.recurrence = self.given["R"].squeeze(0).transpose([1, 0])
        self.reset_bias: Term | None = None
        if op == "GRU":
            self.gate_weights, self.candidate_weights = (self._part(self.recurrence, *at) for at in ((0, 2), (2, 1)))

    def projected(self, x: Term) -> Term:
        """The inputs' part of every gate at every step, with the biases."""
        sums = self.emit.op("MatMul", x, self.given["W"].squeeze(0).transpose([1, 0]))
        if "B" not in self.given:
            return sums
        gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[self.op]
        own, recurrent = (self._part(self.given["B"], first, gates) for first in (0, gates))
        if self.given.get("linear_before_reset"):
            self.reset_bias = self._part(recurrent, 2).flat()
            recurrent = recurrent * ([1.0] * 2 * self.size + [0.0] * self.size)
        return sums + (own + recurrent).flat()

    def first_state(self, x: Term) -> list[Term]:
        names = ("initial_h", "initial_c") if self.op == "LSTM" else ("initial_h",)
        zeros = self.emit.term(0, x.dtype).expand([x.dim(1), self.size])
        return [self.given[name].squeeze(0) if name in self.given else zeros for name in names]

    def step(self, inputs: Term, state: Sequence[Term]) -> list[Term]:
        if self.op == "GRU":
            return [self._gru(inputs, *state)]
        sums = inputs + self.emit.op("MatMul", state[0], self.recurrence)
        return self._lstm(sums, state[1]) if self.op == "LSTM" else [self._gate(0, sums)]

    def _gru(self, inputs: Term, hidden: Term) -> Term:
        gates = self._gate(0, self._part(inputs, 0, 2) + self.emit.op("MatMul", hidden, self.gate_weights))
        update, reset = self._part(gates, 0), self._part(gates, 1)
        if self.given.get("linear_before_reset"):
            recalled = self.emit.op("MatMul", hidden, self.candidate_weights)
            recalled = reset * (recalled if self.reset_bias is None else recalled + self.reset_bias)
        else:
            recalled = self.emit.op("MatMul", reset * hidden, self.candidate_weights)
        return (1 - update) * self._gate(1, self._part(inputs, 2) + recalled) + update * hidden

    def _lstm(self, sums: Term, cell: Term) -> list[Term]:
        def gate(index: int, seen: Term) -> Term:
            own = self._part(sums, index)
            return self._gate(0, own + seen * self._part(self.given["P"], index) if "P" in self.given else own)

        admitted = gate(0, cell)
        kept = 1 - admitted if self.given.get("input_forget") else gate(2, cell)
        cell = kept * cell + admitted * self._gate(1, self._part(sums, 3))
        return [gate(1, cell) * self.activations[2](cell), cell]

    def _gate(self, activation: int, sums: Term) -> Term:
        if (limit := self.given.get("clip")) is not None:
            sums = self.emit.op("Clip", sums, -limit, limit)
        return self.activations[activation](sums)

    def _part(self, x: Term, first: int, count: int = 1) -> Term:
        return self.emit.fold("Slice", x, [first * self.size], [(first + count) * self.size], [1])


@emits
def step_by_step(emit: Emitter, op: str, x: Term, attributes: Rest, *, is_reversed: bool, unrolls: bool) -> list[Term]:
    """The outputs of a recurrent op with one direction. A sequence's state stands still beyond its length."""
    cell, count = _Cell(emit, op, attributes), x.dim(0)
    inputs, lengths = cell.projected(x), cell.given.get("sequence_lens")

    def step(trip: Term, *state: Term) -> list[Term]:
        time = count - 1 - trip if is_reversed else trip
        new = cell.step(inputs.take(time), state)
        if lengths is None:
            return [*new, new[0]]
        is_live = (lengths.cast(DType.i64) > time).trail(1)
        return [*(emit.where(is_live, *pair) for pair in zip(new, state)), emit.where(is_live, new[0], 0)]

    state = cell.first_state(x)
    if unrolls:
        outputs = []
        for trip in range(count.known):
            *state, output = step(emit.term(trip), *state)
            outputs.append(output)
        joined = emit.concat(outputs[::-1] if is_reversed else outputs)
    else:
        *state, joined = emit.repeat(count, state, step)
        joined = joined.take(count - 1 - emit.iota(count)) if is_reversed else joined
    if lengths is not None:  # onnxruntime gives an empty sequence no state
        state = [emit.where((lengths > 0).trail(1), part, 0) for part in state]
    return [joined.reshape([count, 1, x.dim(1), cell.size]), *(part.unsqueeze(0) for part in state)]


@emits
def one_direction(emit: Emitter, op: str, x: Term, attributes: Rest, index: int, count: int) -> list[Term]:
    """The first `count` outputs of one half of a bidirectional op."""
    names, alphas, betas = _attributes_of_activations(op, attributes, index)
    params = {name: emit.wrap(value) for name, value in attributes.given.items()}
    for name in params.keys() & {"W", "R", "B", "P", "initial_h", "initial_c"}:
        params[name] = emit.fold("Slice", params[name], [index], [index + 1], [0])
    if "activations" in params:
        params |= {"activations": names, "activation_alpha": alphas, "activation_beta": betas}
    return emit.ops(op, count, x, direction=("forward", "reverse")[index], **params)


@emits
def joined_directions(emit: Emitter, forward: list[Term], backward: list[Term]) -> list[Term]:
    return [emit.concat(pair, int(index == 0)) for index, pair in enumerate(zip(forward, backward))]


@emits
def reversed_in_time(emit: Emitter, x: Term, lengths: Term | None) -> Term:
    """Time is the first axis, and the batch the last but one. What lies beyond a length stays in place."""
    if lengths is None:
        return x.take(x.dim(0) - 1 - emit.iota(x.dim(0)))
    flipped = emit.op("ReverseSequence", x.squeeze(1) if x.rank == 4 else x, lengths.cast(DType.i64))
    return flipped.unsqueeze(1) if x.rank == 4 else flipped

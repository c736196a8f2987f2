"""Finds masks by what the graph does with them: they hide scores from a Softmax."""

from __future__ import annotations

import math
import re
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from onnxc.analysis.dataflow import traced_back
from onnxc.analysis.fold.constants import Constants
from onnxc.ir import DType, Node, Value
from onnxc.ir.dtypes import FLOATS

_LEAST_FILL = 5e3
_MOST_STEPS = 512
_MOST_ELEMENTS = 1024


class Masking(Enum):
    KEEPS = auto()
    """A one keeps a score."""
    HIDES = auto()
    ADDS = auto()
    """The input is added to the scores, so it holds the fill itself."""
    UNCLEAR = auto()
    """It either keeps or hides."""


class _Trace(NamedTuple):
    """A value that is computed from the input, element by element."""

    value: Value
    sign: int = 1
    """1 if it rises with the input, -1 if it falls, and 0 if that is not known."""
    has_fill: bool = False
    """Whether the input has chosen or scaled a large number on the way."""
    is_scaled: bool = False
    is_added: bool = False


def masking_of(value: Value, constants: Constants) -> Masking | None:
    found: set[Masking] = set()
    traces = {_Trace(value): None}
    pending = list(traces)
    for trace in pending:
        for node, slot in trace.value.uses:
            if "gives_shares" in node.op.traits:
                found |= _at_scores(trace)
            elif (param := node.op.input_param(slot)) and re.search("mask|attention_bias", param.name):
                is_bias = trace.value.dtype in FLOATS
                found |= _at_scores(trace._replace(is_added=True) if is_bias else trace._replace(has_fill=True))
            elif len(pending) < _MOST_STEPS and (following := _through(trace, node, slot, constants)):
                fresh = [each for each in (following._replace(value=r) for r in node.results) if each not in traces]
                traces |= dict.fromkeys(fresh)
                pending += fresh
    if value.dtype not in FLOATS:
        found.discard(Masking.ADDS)
    known = found - {Masking.UNCLEAR}
    return known.pop() if len(known) == 1 else Masking.UNCLEAR if found else None


def _at_scores(trace: _Trace) -> set[Masking]:
    if trace.has_fill:
        return {{1: Masking.KEEPS, -1: Masking.HIDES, 0: Masking.UNCLEAR}[trace.sign]}
    return {Masking.ADDS} if trace.is_added and not trace.is_scaled else set()


def _through(trace: _Trace, node: Node, slot: int, constants: Constants) -> _Trace | None:
    traits = node.op.traits
    if "concatenates" in traits or (slot == 0 and traits & {"rearranges", "converts"}):
        return trace
    if "chooses" in traits:
        if slot:
            return trace
        kept, other = (_extreme(node.input(side), constants) for side in (1, 2))
        rise = (kept or 0.0) - (other or 0.0)
        has_fill = trace.has_fill or abs(rise) >= _LEAST_FILL
        return _Trace(trace.value, trace.sign * int(np.sign(rise)) if has_fill else 0, has_fill, True)
    other = _extreme(node.input(1 - slot), constants) if slot < 2 else None
    scaled = trace._replace(is_scaled=True)
    if "reverses_order" in traits or ("subtracts" in traits and slot):
        return scaled._replace(sign=-trace.sign)
    if traits & {"keeps_order", "subtracts"}:
        return trace._replace(is_added=trace.is_added or (other is None and trace.value.dtype is not DType.bool))
    if "range_multiplies" in traits:
        factor = 1.0 if other is None else other  # another mask, which is not negative
        has_fill = trace.has_fill or abs(factor) >= _LEAST_FILL
        return scaled._replace(sign=trace.sign * int(np.sign(factor)), has_fill=has_fill)
    if "tests_equality" in traits and other in (0, 1):
        return scaled._replace(sign=0 if trace.is_scaled else trace.sign if other else -trace.sign)
    return None


def _extreme(value: Value | None, constants: Constants) -> float | None:
    """The element of a small constant that is furthest from zero."""
    value = value and traced_back(value)
    if value is None or value.shape is None or value.dtype is DType.string:
        return None
    size = math.prod(dim if isinstance(dim, int) else 0 for dim in value.shape)
    if not 0 < size <= _MOST_ELEMENTS or (array := constants.of(value)) is None:
        return None
    numbers = np.nan_to_num(array.astype(np.float64), posinf=1e38, neginf=-1e38).ravel()
    return float(numbers[np.abs(numbers).argmax()])

"""What a model's inputs are for, judged by how they are used and, failing that, by what they are called."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import DType, Node, Tensor, TensorType, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.runtime.inputs.masks import Masking, masking_of

_MOST_USES = 256
_MOST_CHOICES = 1024
_MOST_SETTINGS = 4


class Role(Enum):
    DATA = auto()
    MASK = auto()
    PADDING = auto()
    """A mask in which true means "leave out"."""
    POSITIONS = auto()
    LENGTH = auto()
    SAMPLE_RATE = auto()


_ROLES_BY_NAME = (
    (Role.PADDING, r"padding.?mask"),
    (Role.MASK, r"mask"),
    (Role.POSITIONS, r"position|pos.?ids"),
    (Role.LENGTH, r"length|seqlen|(^|[_.])lens?($|[_.])"),
    (Role.SAMPLE_RATE, r"^sr$|sampl\w*.?rate"),
)
_ROLES_BY_MASKING: dict[Masking | None, Role] = {Masking.KEEPS: Role.MASK, Masking.HIDES: Role.PADDING}


@dataclass
class Usage:
    role: Role
    bound: int | None = None
    """The size of the smallest table that the input indexes."""
    choices: list[Any] = field(default_factory=list)
    """The constants that it is compared with."""
    cache_axis: int | None = None
    """The axis along which the model appends to it."""
    masking: Masking | None = None
    """How it hides the scores of an attention, if it does."""

    def holds_data(self, shape: tuple[int, ...]) -> bool:
        """Whether the input is neither a mask, a cache nor a setting."""
        return self.role is Role.DATA and self.cache_axis is None and not is_setting(shape)


def is_setting(shape: tuple[int, ...]) -> bool:
    """A vector this short holds a temperature, a scale or a threshold."""
    return len(shape) <= 1 and math.prod(shape) <= _MOST_SETTINGS


def role_of(name: str) -> Role:
    return next((role for role, pattern in _ROLES_BY_NAME if re.search(pattern, name, re.IGNORECASE)), Role.DATA)


def usage_of(value: Value, constants: Constants) -> Usage:
    usage = Usage(role_of(value.name))
    is_discrete = value.dtype in INTEGERS or value.dtype is DType.string
    for node, slot in _uses(value, is_discrete):
        traits = node.op.traits
        if "looks_up" in traits and slot == 1 and isinstance(size := _table_size(node), int):
            usage.bound = min(size, usage.bound or size)
        elif "tests_equality" in traits and is_discrete and (other := node.input(1 - slot)):
            table = constants.stored(other)
            if isinstance(table, Tensor) and table.size <= _MOST_CHOICES:
                usage.choices += table.numpy().ravel().tolist()
        elif (param := node.op.input_param(slot)) and param.name == "sequence_lens":
            usage.role = Role.LENGTH
        elif (param := node.op.input_param(slot)) and param.name in ("past_key", "past_value") and value.rank:
            usage.cache_axis = value.rank - 2
        elif "concatenates" in traits and node.inputs[0] is value and len(node.inputs) == 2 and (value.rank or 0) >= 3:
            axis = node.attr("axis", 1) % (value.rank or 1)
            usage.cache_axis = None if axis in (0, 1) and value.rank != 3 else axis or None
    if usage.bound and usage.bound > 2 and usage.role in (Role.MASK, Role.PADDING):  # as masked_token_ids are
        usage.role = Role.DATA
    is_content = any(node.op.traits & {"hashes", "heavy"} and not slot for node, slot in _uses(value, True))
    is_named = usage.role in (Role.MASK, Role.PADDING)
    if is_named or (usage.role is Role.DATA and value.rank != 0 and not (usage.bound or is_content)):
        usage.masking = masking_of(value, constants)
        usage.role = _ROLES_BY_MASKING.get(usage.masking, usage.role)
    return usage


def _uses(value: Value, through_copies: bool) -> Iterator[tuple[Node, int]]:
    """Its uses and, if asked, those of the values that hold the same elements."""
    uses = list(value.uses)
    for node, slot in uses:
        yield node, slot
        is_copy = "concatenates" in node.op.traits or (slot == 0 and node.op.traits & {"rearranges", "converts"})
        if through_copies and is_copy and len(uses) < _MOST_USES:
            uses += [use for result in node.results for use in result.uses]


def _table_size(node: Node) -> Any:
    table = node.inputs[0]
    type_ = table and (table.tensor.type if table.tensor else table.type)
    if not (isinstance(type_, TensorType) and type_.shape):
        return None
    axis = node.attr("axis", node.attr("gather_axis", node.attr("batch_dims", 0)))
    return type_.shape[axis] if -len(type_.shape) <= axis < len(type_.shape) else None

"""Op definitions: the signature of one version of one op."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from onnxc.ir.attributes import AttrKind


class Arity(Enum):
    SINGLE = 0
    OPTIONAL = 1
    VARIADIC = 2


@dataclass(frozen=True, slots=True)
class Param:
    """A formal input or output. Those that share a `type_var` have one type, unless they are `mixed`."""

    name: str
    type_var: str
    kinds: frozenset[str]
    arity: Arity = Arity.SINGLE
    mixed: bool = False
    least: int = 1
    is_vector: bool = False
    """Whether its schema describes it as having one dim, and never as a scalar."""


@dataclass(frozen=True, slots=True)
class AttrSpec:
    kind: AttrKind
    required: bool = False
    default: Any = None


@dataclass(frozen=True, eq=False, repr=False)
class OpDef:
    """`version` is the opset that brought this definition in.

    An op that is not `known` (a custom op, or a call to a local function) has no signature, and its version
    is that of the import.
    """

    domain: str
    name: str
    version: int
    inputs: tuple[Param, ...] = ()
    outputs: tuple[Param, ...] = ()
    attrs: Mapping[str, AttrSpec] = field(default_factory=dict)
    traits: frozenset[str] = frozenset()
    known: bool = True
    deprecated: bool = False
    schema: Any = None
    """onnx's own OpSchema, where there is one."""
    key: str = field(init=False)
    """The name with its domain, as rules spell it: "Conv", "com.microsoft.Gelu"."""
    input_index: Mapping[str, int] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", op_key(self.domain, self.name))
        object.__setattr__(self, "input_index", {param.name: i for i, param in enumerate(self.inputs)})

    def __repr__(self) -> str:
        return f"{self.key}@{self.version}" if self.known else self.key

    def input_param(self, index: int) -> Param | None:
        return _param_at(self.inputs, index)

    def output_param(self, index: int) -> Param | None:
        return _param_at(self.outputs, index)

    def has_param(self, name: str) -> bool:
        return name in self.attrs or name in self.input_index


def op_key(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def split_key(key: str) -> tuple[str, str]:
    domain, _, name = key.rpartition(".")
    return canonical_domain(domain), name


def canonical_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def _param_at(params: tuple[Param, ...], index: int) -> Param | None:
    if index < len(params):
        return params[index]
    return params[-1] if params and params[-1].arity is Arity.VARIADIC else None

"""Where the names in a block are looked up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from onnxc.ir import DType
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import Defined, Module
from onnxc.pat.syntax import Block, Call, Term
from onnxc.rewrite.rule import OpRef

_BUILT_IN = frozenset([*FUNCTIONS, *SPECIAL, *DType.__members__])


@dataclass(frozen=True, slots=True)
class Scope:
    """`ops` holds the rule's family variable."""

    block: Block
    module: Module
    ops: Mapping[str, OpRef]
    compiled: dict[Term, Callable[..., Any]] = field(default_factory=dict, compare=False, repr=False)
    """The expressions that have been evaluated here."""

    def op_ref(self, call: Call) -> OpRef | None:
        """The op that a call names, or None if it names something else."""
        name = call.callee.id
        if name in self.ops:
            return OpRef(self.ops[name].key, call.version or self.ops[name].version)
        if name in self.module.names or name in _BUILT_IN:
            return None
        return OpRef(OpRef.parse(name).key, call.version)

    def calls(self) -> Iterator[Call]:
        terms = [*(statement.pattern for statement in self.block.matches), *self.block.expressions()]
        return (part for term in terms for part in term.walk() if isinstance(part, Call))

    def reached(self) -> list[Scope]:
        """This one, and those of the patterns and definitions that it calls, at any depth."""
        found = [self]
        for scope in found:
            for entity in (scope.module.names.get(call.callee.id) for call in scope.calls()):
                if isinstance(entity, Defined) and all(entity.block is not other.block for other in found):
                    found.append(Scope(*entity, {}))
        return found

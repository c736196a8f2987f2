"""Finds the nodes at which a further root may match, by walking from the values bound so far to their readers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

from onnxc.ir import Node, Value
from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Comprehension, Form, Name, Term
from onnxc.rewrite.rule import Site

_Found: TypeAlias = Iterable[Value] | None
"""The values that a term may match. None if it holds no bound value, so that it could match anywhere."""
_Lookup: TypeAlias = Callable[[str], _Found]


class SiblingSearch:
    def __init__(self, site: Site, bound: Mapping[str, Any], matched: Sequence[Node]) -> None:
        self.site = site
        self.bound = bound
        self.matched = matched

    def candidates(self, scope: Scope, pattern: Term) -> Iterator[Node]:
        """Each node once, and only those in the site's graph that are not matched yet."""
        seen = set(self.matched)
        for value in self._values(scope, pattern, self._bound) or ():
            if (node := value.producer) and node.graph is self.site.node.graph and node not in seen:
                seen.add(node)
                yield node

    def _bound(self, name: str) -> _Found:
        thing = self.bound.get(name)
        first = thing[0] if isinstance(thing, list) and thing else thing
        return [first] if isinstance(first, Value) else None

    def _values(self, scope: Scope, term: Term, lookup: _Lookup) -> _Found:
        match term:
            case Name(id=name):
                found, part = lookup(name), scope.block.parts.get(name)
                return self._values(scope, part.pattern, lookup) if found is None and part else found
            case Form(op="|", operands=options):
                each = [found for option in options if (found := self._values(scope, option, lookup)) is not None]
                return chain(*each) if each else None
            case Form(op="const" | "shared" | "?" | "spread", operands=(inner,)) | Comprehension(element=inner):
                return self._values(scope, inner, lookup)
            case Call() if ref := scope.op_ref(term):
                return self._results(scope, term, ref.key, lookup)
            case Call() if isinstance(defined := scope.module.names[term.callee.id], Defined):
                given = {param.id: arg for param, arg in zip(defined.block.params, term.args)}
                return self._values(
                    Scope(*defined, {}),
                    defined.block.root.pattern,
                    lambda name: self._values(scope, given[name], lookup) if name in given else None,
                )
        return None

    def _results(self, scope: Scope, call: Call, key: str, lookup: _Lookup) -> _Found:
        """Equal constants may be separate values, so a constant operand is followed only if no other is bound."""
        operands = (self._values(scope, child, lookup) for child in call.children() if child is not None)
        bound = [values for values in operands if values is not None]
        if not bound:
            return None
        is_constant = self.site.target.inference.constants.is_constant
        values = min(bound, key=lambda found: isinstance(found, list) and is_constant(found[0]))
        readers = (node for value in values for node in self.site.index.readers(value, key, self.matched))
        return (result for node in readers for result in node.results)

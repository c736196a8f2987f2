"""Notes on rules that load, but probably do not say what their author means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from onnxc.ir import Diagnostic, DType, Severity
from onnxc.ir.ops import split_key
from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Name, options
from onnxc.schema import Registry

DTYPE_SPELLINGS = {dtype.onnx_name: dtype.name for dtype in DType} | {"float32": "f32", "float64": "f64"}
_CONSTANT_SPELLINGS = DTYPE_SPELLINGS | {"true": "true", "false": "false", "none": "none", "null": "none"}
_BUILDING_NOTHING = ("refuse", "computed_in")


def advice(scope: Scope, registry: Registry) -> list[Diagnostic]:
    results = [term for arm in scope.block.arms for term in arm.results]
    builds = not all(isinstance(term, Call) and term.callee.id in _BUILDING_NOTHING for term in results)
    return list(dict.fromkeys(_findings(scope, registry, builds)))


def _findings(scope: Scope, registry: Registry, builds: bool) -> Iterator[Diagnostic]:
    block = scope.block
    calls = [term for statement in block.matches for term in statement.pattern.walk() if isinstance(term, Call)]
    read = {part.id for term in block.expressions() for part in term.walk() if isinstance(part, Name)}
    matched = Counter(part.id for match in block.matches for part in match.pattern.walk() if isinstance(part, Name))
    for call in calls:
        if (ref := scope.op_ref(call)) is None:
            if isinstance(defined := scope.module.names.get(call.callee.id), Defined):
                yield from _findings(Scope(*defined, {}), registry, builds)
            continue
        if builds and call.rest and call.rest.id != "_" and call.rest.id not in read:
            message = f"{block.name.id} never forwards **{call.rest.id}, so it drops those parameters"
            remedy = "forward it, remove it to match only their defaults, or write **_ if they do not matter"
            yield call.rest.at.diagnostic("unused-rest", message, remedy, Severity.NOTE)
        for key, term in call.keywords:
            words = registry.facts(*split_key(ref.key)).values.get(key.id, {})
            for name in options(term):
                if isinstance(name, Name) and name.id not in read and matched[name.id] == 1:
                    meant = f'"{name.id}"' if name.id in words else _CONSTANT_SPELLINGS.get(name.id.lower())
                    if meant:
                        message = f"'{name.id}' is a name here, so it matches any value of '{key.id}'"
                        yield name.at.diagnostic("unused-name", message, f"did you mean {meant}?", Severity.NOTE)

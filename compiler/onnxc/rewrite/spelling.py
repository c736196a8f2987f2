"""Catches misspelt ops and parameters in Python rules, which have no text to check when they load."""

from __future__ import annotations

from collections.abc import Iterable

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Diagnostic, OnnxcError
from onnxc.ir.ops import op_key, split_key
from onnxc.rewrite.rule import OpRef
from onnxc.schema import Registry


def check_spelling(ref: OpRef, params: Iterable[str], registry: Registry) -> None:
    """What an installed runtime lacks is no mistake, unless it is nearly spelt like something that it has."""
    domain, name = split_key(ref.key)
    if registry.is_too_new(domain, name):
        return
    if not (versions := registry.versions(domain, name)):
        if (remedy := misspelling(ref, registry)) or registry.is_strict(domain):
            remedy = remedy or "declare a custom op in a file given with --dialect"
            raise OnnxcError(Diagnostic("pat-unknown-op", f"there is no op '{ref.key}'", remedy=remedy))
        return
    if ref.version is not None and ref.version < versions[0]:
        remedy = f"its versions are {', '.join(map(str, versions))}"
        raise OnnxcError(Diagnostic("pat-version", f"{ref.key} has no version {ref.version}", remedy=remedy))
    for param in params if registry.is_strict(domain) else ():
        if not any(registry.version(domain, name, version).has_param(param) for version in reversed(versions)):
            newest = registry.version(domain, name, versions[-1])
            remedy = did_you_mean(param, [*newest.attrs, *newest.input_index])
            raise OnnxcError(Diagnostic("pat-unknown-parameter", f"{ref} has no parameter '{param}'", remedy=remedy))


def misspelling(ref: OpRef, registry: Registry) -> str:
    """A suggestion, if the op is unknown and a known one of about its length is spelt much the same."""
    domain, name = split_key(ref.key)
    if registry.versions(domain, name):
        return ""
    alike = [other for other in registry.names(domain) if abs(len(other) - len(name)) <= 2]
    suggestion = did_you_mean(name, [other for other in alike if other.startswith(name)] or alike)
    return suggestion.replace("'", f"'{op_key(domain, '')}", 1)

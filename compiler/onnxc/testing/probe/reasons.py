"""The reason that a measured condition gives a user, in plain words."""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.pat.modules import Loader
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Form, Name, Source, Term
from onnxc.pat.wording import Wording
from onnxc.schema import Registry

_HELPERS = {
    "grows_by_whole_factors": ("it grows by whole factors", "it does not grow by whole factors"),
    "is_output": ("it gives an output of the model", "it gives no output of the model"),
    "is_padded": ("it pads", "it does not pad"),
    "is_padded_unevenly": ("it pads the two ends unevenly", "it pads both ends alike"),
    "is_past_an_end": ("{1} lies past an end of {0}", "{1} lies within {0}"),
    "is_whole": ("{0} holds whole numbers", "{0} may hold fractions"),
    "omits_a_default": ("it leaves an attribute to its default", "it states every attribute"),
    "omits_an_output": ("it leaves an output out", "it leaves no output out"),
    "rounds_sizes": ("its new sizes are rounded", "its new sizes are exact"),
    "shrinks": ("it shrinks an axis", "it shrinks no axis"),
    "spells_a_default": ("it states an attribute's default", "it states no attribute's default"),
}


def reason(fault: str, condition: str, registry: Registry, group: str = "") -> str:
    """`fault` is such as "Slice fails". For a group, `group` is the pattern that binds the condition's names."""
    if not condition:
        return fault
    match = f"  match {group}\n" if group else ""
    kind = "illegal rule" if group else "define rule()"
    module = Loader().text(Source("the probe's rules", f'{kind} {{\n{match}  when {condition} => refuse("")\n}}'))
    scope = Scope(module.blocks[0], module, {})
    names = {"y": "its result", "len(ys)": "the number of outputs"} | dict(reversed([*_parameters(scope, registry)]))
    guard = scope.block.arms[0].guard
    assert guard is not None
    parts = Wording(names, _HELPERS).parts(guard)
    said = ", and ".join(filter(None, parts))
    return fault + " in some forms" * (not all(parts)) + f" where {said}" * bool(said)


def _parameters(scope: Scope, registry: Registry) -> Iterator[tuple[str, str]]:
    """A group's variables mean nothing to a user, so each is called by the parameter that it stands for."""
    for match in scope.block.matches:
        yield from ((target.id, "an inner result") for target in match.targets if match is not scope.block.root)
        for call in match.pattern.walk():
            if isinstance(call, Call) and (versions := registry.versions("", op := call.callee.id)):
                inputs = (param.name for param in registry.version("", op, versions[-1]).inputs)
                for parameter, term in (*zip(inputs, call.args), *((key.id, term) for key, term in call.keywords)):
                    if isinstance(name := _bare(term), Name):
                        yield name.id, f"{op}'s '{parameter}'"


def _bare(term: Term) -> Term:
    return _bare(term.operands[0]) if isinstance(term, Form) and term.op in ("?", "const", "shared") else term

"""Nodes whose op the imports do not provide, and calls that do not fit their function."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from onnxc.analysis.verifier.leftovers import imported_domains, leftover_op
from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.diagnostics import did_you_mean
from onnxc.ir import Model, Node, OpDef, Severity
from onnxc.schema import Registry
from onnxc.schema.signature import form_misfits, type_misfits
from onnxc.schema.sources import onnxruntime_schemas
from onnxc.serde.versions import readings

OPAQUE = "opaque"
"""The trait of a faulty node's op once `repair` has made it opaque. Its version is the opset that it ran at."""
_FUNCTION_DOMAINS = ("local", "this", "pkg")
"""What exporters and ONNX's own examples call the domains of local functions."""
_ASK_RUNTIME = "it passes through untouched; check that your runtime provides it"
_DECLARE = "if it is a custom op, declare it with --dialect"


def is_selected(node: Node, opsets: Mapping[str, int], registry: Registry) -> bool:
    op = node.op
    selected = registry.select(op.domain, op.name, opsets.get(op.domain, 0))
    return selected is not None and selected.version == op.version


def import_problems(node: Node, opsets: Mapping[str, int], model: Model, registry: Registry) -> Iterator[Problem]:
    op = node.op
    if (opset := opsets.get(op.domain, 0)) < 1:
        advice = "add the import; the nodes fit no one opset, or fit several that differ in meaning"
        root = node.graph and node.graph.root
        yield Problem("missing-import", f"domain '{op.domain or 'ai.onnx'}' is not imported", root, Mend.FORM, advice)
    elif OPAQUE in op.traits:
        if not _keeps_its_meaning(node, opset, registry):
            message = f"the node does not fit {op.name} at opset {op.version}, so it cannot be taken to opset {opset}"
            yield Problem("cannot-adapt", message, node, None, f"correct the node, or stay at opset {op.version}")
    elif not op.known:
        yield from _call_problems(node, model) if model.callee(node) else _unknown(node, opset, model, registry)
    elif not is_selected(node, opsets, registry):
        selected = registry.select(op.domain, op.name, opset)
        message = f"the node is written for {op}, but opset {opset} has {selected or f'no {op.name}'}"
        advice = f"no rule writes it at opset {opset}; give an --opset that has {op}"
        yield Problem("wrong-op-version", message, node, Mend.FORM, advice)
    elif "nonstandard" in op.traits:
        message, advice = f"{op.name} is onnxruntime's own op, which onnx.checker rejects", "--opset replaces it"
        yield Problem("runtime-op", message, node, None, advice, Severity.WARNING)
    elif op.deprecated:
        yield Problem("deprecated-op", f"{op} is deprecated", node, Mend.FORM, "give another --opset")
    elif opsets is not model.opsets and op.domain in model.opsets and not is_selected(node, model.opsets, registry):
        message = f"the function uses {op}, which the model's opset {model.opsets[op.domain]} does not select"
        yield Problem("function-opset", message, node, Mend.FORM, f"give an --opset that has {op}")


def _keeps_its_meaning(node: Node, opset: int, registry: Registry) -> bool:
    op = node.op
    steps = registry.steps_between(op.domain, op.name, op.version, opset)
    if not steps:
        return True
    goal = registry.select(op.domain, op.name, opset)
    if goal is None or any(step is None or step.needs_rule(upward=opset > op.version) for step in steps):
        return False
    return not (goal.deprecated or any(form_misfits(node, goal)) or any(type_misfits(node, goal)))


def rival_readings(node: Node, opset: int, registry: Registry) -> str:
    """Advice for a node that fits several versions of its op with different meanings."""
    if not (fitting := readings(node, opset, registry)) or node.op in fitting:
        return ""
    names = ", ".join(str(op) for op in sorted(fitting, key=lambda op: op.version))
    return f"it fits {names}, which differ in meaning; import the opset that it was written for"


def _call_problems(node: Node, model: Model) -> Iterator[Problem]:
    function = model.callee(node)
    assert function is not None
    inputs, outputs = len(function.body.inputs), len(function.body.outputs)
    if len(node.inputs) > inputs:
        yield Problem("bad-call", f"function {node.op} has {inputs} inputs, not {len(node.inputs)}", node)
    if len(node.outputs) != outputs:
        message = f"function {node.op} has {outputs} outputs, not {len(node.outputs)}"
        yield Problem("bad-call", message, node, Mend.FORM if len(node.outputs) < outputs else None)


def _unknown(node: Node, opset: int, model: Model, registry: Registry) -> Iterator[Problem]:
    """Such a node passes through untouched, unless it is plainly a standard op of unclear meaning."""
    op, functions = node.op, model.functions.values()
    is_standard = registry.newest_opset(op.domain) is not None
    if is_standard and _runtime_provides(node, opset):
        code, message, advice = "runtime-op", f"{op} is onnxruntime's own op, which onnx.checker rejects", _ASK_RUNTIME
    elif versions := registry.versions(op.domain, op.name):
        first = registry.version(op.domain, op.name, versions[0])
        code, message = "unknown-op", f"opset {opset} has no {op}, which came with opset {first.version}"
        if advice := rival_readings(node, opset, registry):
            yield Problem(
                "ambiguous-op", message, node, Mend.FORM if version_by_shapes(node, registry) else None, advice
            )
            return
        advice = next((f"{misfit.message}; {_DECLARE}" for misfit in form_misfits(node, first)), _DECLARE)
    elif is_standard:
        code, message = "unknown-op", f"{op.domain or 'ai.onnx'} has no op '{op.name}'"
        homes = (domain for domain in imported_domains(registry) if registry.versions(domain, op.name))
        home = next((f"did you mean the one in the domain '{domain or 'ai.onnx'}'?" for domain in homes), "")
        advice = home or did_you_mean(op.name, registry.names(op.domain)) or _DECLARE
    elif op.domain.partition(".")[0] in _FUNCTION_DOMAINS or any(f.domain == op.domain for f in functions):
        overload = f" with overload '{node.overload}'" * bool(node.overload)
        code, message = "missing-function", f"the model defines no function {op}{overload}"
        close = did_you_mean(op.name, (f.name for f in functions if f.name != op.name))
        advice = close or f"add the function; {_DECLARE}"
    else:
        code, message = "custom-op", f"{op} is no known op and no function of the model"
        advice = did_you_mean(op.name, registry.names(op.domain)) or _ASK_RUNTIME
    yield Problem(code, message, node, Mend.FORM if leftover_op(node, registry) else None, advice, Severity.WARNING)


def _runtime_provides(node: Node, opset: int) -> bool:
    schemas = [s for s in onnxruntime_schemas(node.op.domain) if s.name == node.op.name and s.since_version <= opset]
    return bool(schemas) and not max(schemas, key=lambda schema: schema.since_version).deprecated


def version_by_shapes(node: Node, registry: Registry) -> OpDef | None:
    """GroupNormalization kept its form when its scale went from one for each group to one for each channel."""
    if node.op.key != "GroupNormalization" or len(node.operands) != 3:
        return None
    (x, scale, _), groups = node.operands, node.attr("num_groups")
    channels, length = (x.shape or ())[1:2], scale.shape
    if not (channels and isinstance(channels[0], int)) or channels == (groups,) or length not in (channels, (groups,)):
        return None
    meant = registry.version("", node.op.name, 21 if length == channels else 18)
    return None if meant is node.op or any(form_misfits(node, meant)) else meant

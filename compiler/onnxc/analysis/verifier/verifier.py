"""Judges a model whose types have been inferred. Nothing is written unless it passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping

import onnx

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.calls import instances, varying_functions
from onnxc.analysis.verifier.ir_features import ir_version_problems, opset_need
from onnxc.analysis.verifier.leftovers import leftover_op
from onnxc.analysis.verifier.nodes import NodeChecker, reason_of
from onnxc.analysis.verifier.ops import OPAQUE, import_problems, rival_readings, version_by_shapes
from onnxc.analysis.verifier.problems import Mend, Problem, path_of
from onnxc.analysis.verifier.records import input_symbols, interface_problems, negative_dim_problems, record_problems
from onnxc.analysis.verifier.regions import has_shaped_condition, region_problems
from onnxc.analysis.verifier.structure import structure_problems
from onnxc.ir import AttrRef, Diagnostic, DType, Function, Graph, Model, Node, OpDef, Severity, Tensor
from onnxc.schema import Registry
from onnxc.schema.signature import Misfit
from onnxc.serde.lower import Lowerer

_LARGEST_SETTING = 256
"""Inference reads no tensor with more elements."""
_MENDS = {
    "conv-group": Mend.GROUP,
    "extra-input": Mend.FORM,
    "extra-output": Mend.FORM,
    **dict.fromkeys(("attribute-type", "attribute-value", "attribute-range", "bad-window"), Mend.FORM),
    **dict.fromkeys(("loose-rank", "operand-rank", "shape-mismatch"), Mend.FORM),
    **dict.fromkeys(("type-mismatch", "type-not-allowed"), Mend.FORM),
}


def verify(model: Model, registry: Registry) -> list[Diagnostic]:
    """Each remedy names the pass that usually mends such a fault. `pipeline.check` tests whether it does."""
    return list(dict.fromkeys(problem.finding() for problem in find_problems(Inference(model, registry))))


def find_problems(inference: Inference) -> list[Problem]:
    return [*structure_problems(inference.model), *Verifier(inference).problems()]


def ir_version_needed(model: Model, registry: Registry) -> int:
    """For the model's opsets."""
    return opset_need(model, registry).version


class Verifier:
    """All checks but those of structure."""

    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self.model = inference.model
        self.registry = inference.registry
        self.checker = NodeChecker(inference.constants)
        self._provided: dict[Hashable, set[OpDef]] = {}
        self.disputed: list[Node] = []
        """The nodes for whose results onnx infers sizes that they may not have."""

    def problems(self) -> list[Problem]:
        model, varying = self.model, input_symbols(self.model)
        found = [*interface_problems(model.graph), *ir_version_problems(model, self.registry), *self._metadata()]
        functions = {function.body: function for function in model.functions.values()}
        for root, opsets in model.roots():
            for graph in root.graphs():
                found += self._graph(graph, opsets, functions.get(root))
                found += [*record_problems(graph, varying), *negative_dim_problems(graph)]
        found += list(self._call_problems(found))
        found += list(self._contradictions(found))
        return self._settle_doubts(list(dict.fromkeys(found)))

    def _graph(self, graph: Graph, opsets: Mapping[str, int], function: Function | None) -> list[Problem]:
        found: list[Problem] = []
        provided = self._provided.setdefault((opsets is self.model.opsets, *opsets.items()), set())
        for node in graph:
            if node.op not in provided:
                if missing := list(import_problems(node, opsets, self.model, self.registry)):
                    found += missing
                elif node.op.known:
                    provided.add(node.op)
            if node.op.known:
                found += self._node(node, opsets)
            for attribute in node.attrs.values() if node.attrs else ():
                if type(attribute.value) is AttrRef and not (function and attribute.value.name in function.attrs):
                    message = f"no function around the node has the attribute '{attribute.value.name}'"
                    found.append(Problem("bad-reference", message, node))
        return found

    def _node(self, node: Node, opsets: Mapping[str, int]) -> list[Problem]:
        if meant := version_by_shapes(node, self.registry):
            return [Problem("wrong-op-version", f"the node's shapes are those of {meant}", node, Mend.FORM)]
        misfits, is_disputed = self.checker.judge(node)
        if misfits:
            return [self._problem(misfit, node, opsets) for misfit in misfits]
        if is_disputed or has_shaped_condition(node):
            self.disputed.append(node)
        return list(region_problems(node)) if node.attrs and node.subgraphs() else []

    def _problem(self, misfit: Misfit, node: Node, opsets: Mapping[str, int]) -> Problem:
        mend, advice, op = _MENDS.get(misfit.code), misfit.hint, node.op
        if misfit.code.startswith("type-"):
            advice = "add a Cast to the type that is meant"
            if {DType.f16, DType.f32} <= {value.dtype for value in node.operands}:
                mend = Mend.PRECISION
        elif misfit.code == "conv-group":
            advice = "set the group, or declare the channel dims so that only one fits"
        elif self.registry.is_strict(op.domain):
            advice = rival_readings(node, opsets.get(op.domain, op.version), self.registry) or advice
        is_lenient = not self.registry.is_strict(op.domain) or misfit.code == "negative-axis-input"
        severity = Severity.NOTE if misfit.code == "loose-rank" else Severity.WARNING if is_lenient else Severity.ERROR
        mend = mend or (Mend.FORM if leftover_op(node, self.registry) else None)
        return Problem(misfit.code, misfit.message, node, mend, advice, severity)

    def _call_problems(self, known: list[Problem]) -> Iterator[Problem]:
        """Faults in a function's body that show only with one call's arguments. Each is reported at that call."""
        reported = {(problem.code, problem.about) for problem in known}
        for call, original, copy in instances(self.inference) if varying_functions(self.model) else ():
            for problem in self._node(copy, self.model.opsets) if copy.op.known else ():
                if (problem.code, original) not in reported and not _may_be_dead(problem._replace(about=original)):
                    yield problem._replace(about=call, message=f"in {original.path}: {problem.message}")

    def _contradictions(self, known: list[Problem]) -> Iterator[Problem]:
        """Inference's problems, for nodes that have no other problem."""
        if not self.inference.problems:
            return
        nodes = {node.path: node for node in self.model.walk()}
        said = "\n".join(f"{path_of(problem.about)} {problem.message}" for problem in known if problem.is_error)
        for found in self.inference.problems:
            if found.path not in said:
                code, mender = ("conv-group", Mend.GROUP) if found.code == "conv-channels" else (found.code, None)
                yield Problem(code, found.message, nodes.get(found.path), mender, "" if mender else found.remedy)

    def _metadata(self) -> Iterator[Problem]:
        entries = self.model.origin.proto.metadata_props if self.model.origin else ()
        for key, count in Counter(entry.key for entry in entries).items():
            if count > 1:
                message = f"the metadata has {count} entries for '{key}', which onnx.checker rejects"
                yield Problem("duplicate-metadata", message, None, None, "remove all but one", Severity.WARNING)

    def _settle_doubts(self, found: list[Problem]) -> list[Problem]:
        """A wrong record, or a node in a branch that may never run, is an error only if onnx can see it too."""
        doubtful = [problem for problem in found if problem.code == "stale-type" or _may_be_dead(problem)]
        is_broken_anyway = len(doubtful) < sum(problem.is_error for problem in found)
        if not (doubtful or self.disputed) or is_broken_anyway:
            return found
        if (objection := _onnx_objection(self.model)) is None:
            lenient = set(doubtful)
            return [p._replace(severity=Severity.WARNING) if p in lenient else p for p in found]
        if doubtful or any(OPAQUE in node.op.traits for node in self.model.walk()):
            return found
        message = f"onnx infers a wrong shape here, and then rejects the model: {objection}"
        return [*found, Problem("disputed-shape", message, self.disputed[0], Mend.FORM, "remove the recorded shapes")]


def _may_be_dead(problem: Problem) -> bool:
    """Exporters write branches for other ranks and sizes than the model ever has."""
    node = problem.about
    is_of_shapes = problem.code in ("shape-mismatch", "operand-rank")
    return is_of_shapes and isinstance(node, Node) and bool(node.graph and node.graph.parent)


class _WithoutWeights(Lowerer):
    def tensor(self, tensor: Tensor, proto: onnx.TensorProto) -> onnx.TensorProto:
        if tensor.size <= _LARGEST_SETTING:
            return super().tensor(tensor, proto)
        proto.data_type = tensor.dtype or 0
        proto.dims.extend(tensor.shape)
        return proto


def _onnx_objection(model: Model) -> str | None:
    """What onnx's strict inference says of the whole model."""

    try:
        onnx.shape_inference.infer_shapes(_WithoutWeights().model(model), check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError as error:
        return reason_of(error)
    except Exception:  # onnx has no verdict: the model is too large for it, or a name is not UTF-8
        return None
    return None

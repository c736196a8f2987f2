"""Gives a custom op the shapes of its decomposition, where its dialect states none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from onnxc.analysis.shapes import ties
from onnxc.analysis.shapes.errors import UnknownError
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.analysis.shapes.site import Result
from onnxc.analysis.shapes.site import Site as ShapeSite
from onnxc.ir import ArrayTensor, Dim, Expr, Graph, Model, Node, Value
from onnxc.ir.ops import split_key
from onnxc.rewrite.rule import Kind, Plan, Rule, RuleSet, Site
from onnxc.schema import Registry
from onnxc.target import Target


def add_shape_rules(rules: Iterable[Rule], registry: Registry) -> None:
    decompositions = [rule for rule in rules if rule.kind is Kind.ADAPT]
    shape_rule = _DecomposedShapes(decompositions)
    for key in {root.key for rule in decompositions for root in rule.roots}:
        if registry.is_custom(*split_key(key)):
            registry.facts(*split_key(key)).fallback_shape = shape_rule


class _DecomposedShapes:
    """Tries the rules on a copy of the node in a model of its own, so that they leave no symbol or problem behind."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._active: set[Rule] = set()

    def __call__(self, site: ShapeSite) -> list[Result]:
        node, model = site.node, site.state.model
        site.state.exceptions += 1  # a rule may read any weight, so the results are this node's alone
        if node.depends_on_caller or node.subgraphs():
            raise UnknownError
        graph = Graph()
        inputs = {value: _stand_in(value, graph, site) for value in dict.fromkeys(node.operands)}
        outputs = [value and Value(value.name) for value in node.outputs]
        graph.append(twin := Node(node.op, [value and inputs[value] for value in node.inputs], node.attrs, outputs))
        graph.name, twin.name = node.graph.path if node.graph else "", node.name
        inference = Inference(Model(graph, model.opsets, model.ir_version), site.state.constants.registry)
        with ties.collecting(lambda: False):
            results = self._decompose(Site(twin, Target(inference, model.opsets), is_wanted=lambda value: False))
        dims = (dim for value in inputs for dim in dims_of(value.type))
        known = {name for dim in dims if isinstance(dim, Expr) for name in dim.symbols}

        def outside(dim: Dim) -> Dim:
            return None if isinstance(dim, Expr) and not dim.symbols <= known else dim

        return [map_dims(value.type, outside) if value else None for value in results]

    def _decompose(self, site: Site) -> list[Value | None]:
        for rule in RuleSet(self._rules, site.target.registry).for_op(site.node.op):
            if rule not in self._active:  # it may emit its own op, which is then inferred in turn
                self._active.add(rule)
                try:
                    if isinstance(plan := rule.apply(site), Plan):
                        return plan.results
                finally:
                    self._active.remove(rule)
        raise UnknownError


def _stand_in(value: Value, graph: Graph, site: ShapeSite) -> Value:
    constants = site.state.constants
    if (tensor := constants.stored(value)) is None and (array := constants.of(value)) is not None:
        tensor = ArrayTensor(array)
    twin = Value(value.name, value.type, tensor)
    return graph.add_input(twin) if tensor is None else graph.add_initializer(twin)

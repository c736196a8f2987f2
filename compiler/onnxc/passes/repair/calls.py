"""Inlines the functions that cannot be mended for all of their calls at once."""

from __future__ import annotations

from collections.abc import Iterable

from onnxc.analysis.order import callers_first
from onnxc.analysis.verifier.calls import varying_functions
from onnxc.analysis.verifier.problems import Problem
from onnxc.ir import Function, Node
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rule import Kind


def inline_where_calls_differ(compilation: Compilation, problems: Iterable[Problem]) -> None:
    model = compilation.model
    varying = varying_functions(model)
    bodies = {function.body: function for function in model.functions.values()}
    chosen: set[Function] = set()
    for problem in problems:
        if isinstance(node := problem.about, Node) and node.graph is not None:
            if (home := bodies.get(node.graph.root)) and home in varying:
                chosen.add(home)
            elif callee := model.callee(node):
                chosen.add(callee)
    if not chosen:
        return
    # The types and attributes come down the whole chain of calls.
    order = callers_first(model)
    callees = {function: {model.callee(node) for node in function.body.walk()} for function in order}
    for function in order:
        if function in chosen:
            chosen.update(callee for callee in callees[function] if callee and callee in varying)
    for function in reversed(order):
        if callees[function] & chosen and function in varying:
            chosen.add(function)
    for function in order:
        if function in chosen:
            detail = "the function is inlined, so that each call can be mended on its own"
            compilation.rewriter.record("inline_to_mend", Kind.REPAIR, function.body.path, detail)
    compilation.inline(chosen.__contains__)

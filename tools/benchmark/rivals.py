"""Runs another tool at its defaults: python rivals.py TOOL IN OUT [RULES].

This file runs under the Python that has those tools, so it imports nothing of onnxc's.
"""

from __future__ import annotations

import importlib
import itertools
import shutil
import sys
from pathlib import Path
from typing import Any

ROOTS = ("Add", "Mul", "Div", "Sub", "MatMul")
MIDDLES = ("Add", "Mul", "Div", "MatMul", "Pow", "Sub")
LEAVES = ("Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh", "Softsign", "Ceil")
IDLE_RULES = list(itertools.product(ROOTS, MIDDLES, LEAVES))
"""Root(Middle(Leaf(x), y), z). Roots and middles are common in the transformer, and leaves absent."""


def idle_patterns(count: int) -> str:
    """One rule that matches, and `count` that never do, in onnxc's language."""
    idle = (
        f"rewrite idle_{index} {{\n  match {root}({middle}({leaf}(x), y), z)\n  => {root}(x, z)\n}}\n"
        for index, (root, middle, leaf) in enumerate(IDLE_RULES[:count])
    )
    return "\n".join(["rewrite reciprocal {\n  match Div(x, Sqrt(y))\n  => Mul(x, Reciprocal(Sqrt(y)))\n}\n", *idle])


def _onnxscript_rules(count: int) -> list[Any]:
    """The same rules, in onnxscript's."""
    rule = importlib.import_module("onnxscript.rewriter.pattern").RewriteRule

    def idle(root: str, middle: str, leaf: str) -> Any:
        return rule(
            lambda op, x, y, z: getattr(op, root)(getattr(op, middle)(getattr(op, leaf)(x), y), z),
            lambda op, x, y, z: getattr(op, root)(x, z),
        )

    busy = rule(lambda op, x, y: op.Div(x, op.Sqrt(y)), lambda op, x, y: op.Mul(x, op.Reciprocal(op.Sqrt(y))))
    return [busy, *itertools.starmap(idle, IDLE_RULES[:count])]


def run(tool: str, source: str, target: str, rules: str = "0") -> None:
    load = importlib.import_module
    if tool == "copy":
        for suffix in ("", ".data"):
            shutil.copyfile(source + suffix, target + suffix)
    elif tool == "onnxslim":
        load("onnxslim").slim(source, target)
    elif tool.startswith("onnxscript"):
        ir = load("onnx_ir")
        model = ir.load(source)
        if tool == "onnxscript":
            load("onnxscript.optimizer").optimize(model)
        elif tool == "onnxscript-ort":
            model, _ = load("onnxscript.rewriter.ort_fusions").optimize_for_ort(model)
        else:
            load("onnxscript.rewriter.pattern").RewriteRuleSet(_onnxscript_rules(int(rules))).apply_to_model(model)
        ir.save(model, target)
    else:
        onnx = load("onnx")
        if tool == "onnxsim":
            result, _ = load("onnxsim").simplify(onnx.load(source))
        else:
            result = load("onnx.version_converter").convert_version(onnx.load(source), 21)
        onnx.save(result, Path(target))


if __name__ == "__main__":
    run(*sys.argv[1:])

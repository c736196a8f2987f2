"""Built-in rules are written for well-formed nodes. When one fails, the model may be the culprit."""

from __future__ import annotations

from itertools import chain

from onnxc.analysis.verifier.nodes import NodeChecker
from onnxc.rewrite.rule import Site


def is_malformed(site: Site) -> bool:
    """Whether the node is, or any other that a rule may have read. The verifier will then say what is wrong."""
    inference, node = site.target.inference, site.node
    if inference.problems:
        return True
    checker = NodeChecker(inference.constants)
    others = node.graph.root.walk() if node.graph else inference.model.walk()
    return any(other.op.known and checker.judge(other).misfits for other in chain([node], others))

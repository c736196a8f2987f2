"""The nodes that --keep-fp32 names."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from onnxc.analysis.dataflow import needed_for
from onnxc.diagnostics import did_you_mean
from onnxc.ir import Node
from onnxc.pipeline.compilation import Compilation


class Selection:
    """Make it before functions are inlined, so that naming a call, or its function, selects all that it becomes."""

    def __init__(self, compilation: Compilation, words: Sequence[str]) -> None:
        self.compilation = compilation
        self._words, model = words, compilation.model
        self._unused = dict.fromkeys(words)
        self._calls = [(n.operands, n.results) for n in model.walk() if self._matches(n) and model.callee(n)]

    def nodes(self) -> list[Node]:
        """A node with subgraphs brings all that is in them."""
        everything = list(self.compilation.model.walk())
        chosen = [node for node in everything if self._matches(node)]
        for operands, results in self._calls:
            chosen += [v.producer for v in needed_for(results, operands) if v.producer and v not in operands]
        for word in self._unused:
            known = [name for node in everything for name in (node.op.key, node.name) if name]
            remedy = did_you_mean(word, known) or "give op types, or globs for the names of nodes or their results"
            self.compilation.warn("unmatched-name", f"--keep-fp32 '{word}' matches no node", remedy=remedy)
        return [*chosen, *(inner for node in chosen for graph in node.subgraphs() for inner in graph.walk())]

    def _matches(self, node: Node) -> bool:
        names = [node.name] if node.name else [value.name for value in node.results]
        names += self.compilation.rewriter.merged_names.get(node, ())
        words = [
            word
            for word in self._words
            if word in (node.op.key, node.op.name, *names) or any(fnmatchcase(name, word) for name in names)
        ]
        for word in words:
            self._unused.pop(word, None)
        return bool(words)

"""Passes change a model only through the rewriter, which knows when analyses must run again."""

import ast
from pathlib import Path

import onnxc

ROOT = Path(onnxc.__file__).parent
METHODS = {
    "add_initializer", "add_input", "erase", "insert_before", "remove_initializer", "replace_uses", "set_input",
    "set_inputs", "set_output", "unlink",
}  # fmt: skip
FIELDS = {"attrs", "declared", "functions", "inputs", "is_input", "name", "op", "outputs", "producer", "tensor", "type"}


def direct_edits(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in METHODS:
            if not ast.unparse(node.func.value).endswith("rewriter"):
                yield node
        elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            written = node.value if isinstance(node, ast.Subscript) else node
            if isinstance(written, ast.Attribute) and written.attr in FIELDS and ast.unparse(written.value) != "self":
                yield node


def test_no_pass_edits_the_graph_itself():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}: {ast.unparse(node)}"
        for path in sorted(ROOT.glob("passes/**/*.py"))
        for node in direct_edits(path.read_text())
    ]
    assert found == []


def test_direct_edits_are_recognized():
    edits = "node.attrs['a'] = 1; value.name = 'x'; del node.outputs[1:]; graph.erase(node); rewriter.erase(node)"
    assert len(list(direct_edits(edits))) == 4

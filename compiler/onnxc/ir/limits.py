"""Bounds on what onnxc accepts, so that a hostile or damaged input is refused quickly. docs/files.md lists them."""

from __future__ import annotations

from onnxc.diagnostics import Diagnostic, OnnxcError

PROTOBUF_BYTES = 2**31 - 1
GRAPH_NESTING = 33
"""Protobuf parses messages 100 deep, and each subgraph takes three."""
CALL_DEPTH = 100
INLINED_NODES = 5_000_000
PATTERN_FILE_BYTES = 2 << 20


def past_limit(what: str, limit: int, path: str = "", remedy: str = "") -> OnnxcError:
    message = f"{what} is past the limit of {limit:,}"
    return OnnxcError(Diagnostic("past-limit", message, path, remedy or "docs/files.md lists the limits"))

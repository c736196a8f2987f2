"""The passes by name. A pass is the `run` function of the module named after it, imported when needed."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean

if TYPE_CHECKING:
    from onnxc.pipeline.compilation import Compilation
    from onnxc.pipeline.editor import Editor

Pass: TypeAlias = Callable[["Compilation"], object]
PassRef: TypeAlias = str | Callable[["Editor"], object]
"""A built-in pass's name, or a user's function."""

PASSES = {
    "adapt-opset": "bring every node to the opset given by --opset, or to the model's own",
    "apply-patterns": "run the rewrite and repair rules given by --patterns",
    "convert-fp16": "convert a float32 model to mixed precision",
    "decompose": "write the ops named by --without-ops in simpler ones",
    "fit-kernels": "cast or decompose the nodes for which onnxruntime has no kernel",
    "fix-conv-group": "derive a convolution's group from its shapes",
    "fix-fp16": "mend the types of a float16 model, and compute what would overflow in float32",
    "freeze-initializers": "take weights out of the graph's inputs",
    "infer-shapes": "record the type and shape of every value",
    "inline-functions": "replace calls to local functions by their bodies",
    "repair": "mend every fault that has one right reading",
    "simplify": "fold constants, remove what does nothing, and fuse ops",
}
_PACKAGES = {
    **dict.fromkeys(("adapt-opset", "decompose", "fit-kernels"), "legalize."),
    **dict.fromkeys(("convert-fp16", "fix-fp16"), "fp16."),
    **dict.fromkeys(("repair", "fix-conv-group"), "repair."),
    "freeze-initializers": "interface.",
    "simplify": "simplify.",
}
DEFAULT_PIPELINE = ("repair", "simplify", "adapt-opset")


def check_names(passes: Iterable[PassRef]) -> None:
    for name in passes:
        if not callable(name) and name not in PASSES:
            remedy = did_you_mean(str(name), PASSES) or "`onnxc passes` lists them"
            raise UsageError(Diagnostic("unknown-pass", f"there is no pass '{name}'", remedy=remedy))


def load_pass(entry: PassRef) -> tuple[str, Pass]:
    if isinstance(entry, str):
        return entry, importlib.import_module(f"onnxc.passes.{_PACKAGES.get(entry, '')}{entry.replace('-', '_')}").run
    from onnxc.pipeline.editor import Editor

    return getattr(entry, "__name__", "custom"), lambda compilation: entry(Editor(compilation))

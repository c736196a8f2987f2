"""The passes by name. A pass is imported when it is needed, so that listing them loads nothing."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean

if TYPE_CHECKING:
    from onnxc.pipeline.interface import Pass


class Entry(NamedTuple):
    """`location` is the module under `onnxc.passes`, and the class in it."""

    location: str
    summary: str


PASSES = {
    "extract": Entry("interface.extract:Extract", "cut the model between named values, or expose inner ones"),
    "repair": Entry("repair.repair:Repair", "mend every fault that has one right reading"),
    "fix-conv-group": Entry("repair.fix_conv_group:FixConvGroup", "derive a convolution's group from its shapes"),
    "fix-fp16": Entry("fp16.fix_fp16:FixFp16", "mend a float16 model, and compute what would overflow in float32"),
    "freeze-initializers": Entry(
        "interface.freeze_initializers:FreezeInitializers", "take weights out of the graph's inputs"
    ),
    "set-shapes": Entry("interface.set_shapes:SetShapes", "pin, change or free the dims of the model's inputs"),
    "fix-inputs": Entry("interface.fix_inputs:FixInputs", "turn inputs into constants"),
    "remove-zipmap": Entry("interface.remove_zipmap:RemoveZipmap", "give a classifier's probabilities as a tensor"),
    "convert-fp32": Entry("fp16.convert_fp32:ConvertFp32", "take a float16 or bfloat16 model back to float32"),
    "set-io-types": Entry("interface.set_io_types:SetIoTypes", "give inputs and outputs other element types"),
    "channels-last": Entry("interface.channels_last:ChannelsLast", "take or give tensors in NHWC order"),
    "inline-functions": Entry("inline_functions:InlineFunctions", "replace calls to local functions by their bodies"),
    "infer-shapes": Entry("infer_shapes:InferShapes", "record the type and shape of every value"),
    "fold": Entry("simplify.fold:Fold", "replace what can be computed at compile time by its result"),
    "cse": Entry("simplify.cse:Cse", "compute equal values once, and store equal weights once"),
    "dce": Entry("simplify.dce:Dce", "remove what no output depends on"),
    "simplify": Entry("simplify.simplify:Simplify", "fold, cse and dce, remove what does nothing, and fuse ops"),
    "apply-patterns": Entry("apply_patterns:ApplyPatterns", "run the rewrite and repair rules given by --patterns"),
    "adapt-opset": Entry("legalize.adapt_opset:AdaptOpset", "bring every node to an opset, or to the model's own"),
    "decompose": Entry("legalize.decompose:Decompose", "write the named ops in simpler ones"),
    "fit-target": Entry("legalize.fit_target:FitTarget", "rewrite all that a toolchain lacks or computes wrongly"),
    "convert-fp16": Entry("fp16.convert_fp16:ConvertFp16", "convert a float32 model to mixed precision"),
    "fit-kernels": Entry("legalize.fit_kernels:FitKernels", "rewrite the nodes for which onnxruntime has no kernel"),
    "tune": Entry("tune:Tune", "fuse and rearrange nodes as the target's toolchain runs them fastest"),
    "rename": Entry("interface.rename:Rename", "give inputs and outputs other names"),
}
"""In the order in which they run when flags bring them in."""
DEFAULT_PIPELINE = ("repair", "simplify", "adapt-opset")


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in PASSES:
            remedy = did_you_mean(name, PASSES) or "`onnxc passes` lists them"
            raise UsageError(Diagnostic("unknown-pass", f"there is no pass '{name}'", remedy=remedy))


def pass_class(name: str) -> type[Pass]:
    module, _, member = PASSES[name].location.partition(":")
    found: type[Pass] = getattr(importlib.import_module(f"onnxc.passes.{module}"), member)
    return found

"""The stages of a compilation and their passes. A pass is imported when it is needed, so listing them loads nothing."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean

if TYPE_CHECKING:
    from onnxc.pipeline.pass_base import Pass

ALWAYS, USER_RULES = "always", "patterns"


class Entry(NamedTuple):
    """`location` is the module under `onnxc.passes`, and the class in it.

    Without `--passes`, a pass runs `when` one of those settings is given, or has that value, `unless` another is.
    """

    location: str
    summary: str
    when: str = ""
    unless: str = ""

    def asked_by(self, settings: Mapping[str, object]) -> list[str]:
        return _named(self.when, settings)


def _named(words: str, settings: Mapping[str, object]) -> list[str]:
    spelt = {name: f"{name}={value}" for name, value in settings.items() if isinstance(value, str)}
    return [name for name in settings if {name, spelt.get(name)} & set(words.split())]


# fmt: off
STAGES: dict[str, dict[str, Entry]] = {
    # What is cut away need not be sound, so this comes before repairs.
    "select": {
        "extract": Entry("interface.extract:Extract", "cut the model between named values, or expose inner ones",
                         "extract_from extract_to expose"),
    },
    "repair": {
        "repair": Entry("repair.repair:Repair", "mend every fault that has one right reading", ALWAYS),
        "fix-conv-group": Entry("repair.fix_conv_group:FixConvGroup", "derive a convolution's group from its shapes"),
        "fix-fp16": Entry("precision.float16.fix_fp16:FixFp16",
                          "mend a float16 model, and compute what would overflow in float32"),
    },
    "edit": {
        "freeze-initializers": Entry("interface.freeze_initializers:FreezeInitializers",
                                     "take weights out of the graph's inputs"),
        "set-shapes": Entry("interface.set_shapes:SetShapes", "pin, change or free the dims of the model's inputs",
                            "input_shapes pins"),
        "fix-inputs": Entry("interface.fix_inputs:FixInputs", "turn inputs into constants", "fixed_inputs"),
        "remove-zipmap": Entry("interface.remove_zipmap:RemoveZipmap", "give a classifier's probabilities as a tensor",
                               "no_zipmap"),
        "convert-fp32": Entry("precision.float16.convert_fp32:ConvertFp32",
                              "take a float16, bfloat16 or float64 model to float32", "precision=f32"),
        "preprocess": Entry("interface.steps.passes:Preprocess", "put steps before inputs", "preprocess"),
        "postprocess": Entry("interface.steps.passes:Postprocess", "put steps after outputs", "postprocess"),
        "set-io-types": Entry("interface.set_io_types:SetIoTypes", "give inputs and outputs other element types",
                              "io_types"),
        "channels-last": Entry("interface.channels_last:ChannelsLast", "take or give tensors in NHWC order",
                               "channels_last"),
    },
    "simplify": {
        "inline-functions": Entry("inline_functions:InlineFunctions",
                                  "replace calls to local functions by their bodies"),
        "infer-shapes": Entry("infer_shapes:InferShapes", "record the type and shape of every value"),
        "fold": Entry("simplify.fold:Fold", "replace what can be computed at compile time by its result"),
        "cse": Entry("simplify.cse:Cse", "compute equal values once, and store equal weights once"),
        "dce": Entry("simplify.dce:Dce", "remove what no output depends on"),
        "simplify": Entry("simplify.simplify:Simplify", "fold, cse and dce, remove what does nothing, and fuse ops",
                          ALWAYS),
        "apply-patterns": Entry("apply_patterns:ApplyPatterns", "run the rewrite and repair rules given by --patterns",
                                USER_RULES),
    },
    "legalize": {
        "adapt-opset": Entry("legalize.adapt_opset:AdaptOpset", "bring every node to an opset, or to the model's own",
                             f"{ALWAYS} opset domain_opsets", unless="target"),
        "decompose": Entry("legalize.decompose:Decompose", "write the named ops in simpler ones", "without_ops"),
        "fit-target": Entry("legalize.fit_target:FitTarget", "rewrite all that a toolchain lacks or computes wrongly",
                            "target"),
        "fit-kernels": Entry("legalize.fit_kernels:FitKernels", "the same for the installed onnxruntime's kernels",
                             "provider"),
    },
    "precision": {
        "convert-fp16": Entry("precision.float16.convert_fp16:ConvertFp16",
                              "convert a float32 model to mixed precision",
                              "precision=f16 precision=bf16 dtype fp16_io keep_fp32",
                              unless="precision=int8 precision=int4"),
        "quantize": Entry("precision.quantization.quantize:Quantize", "compute in integers, within a tolerance",
                          "precision=int8 precision=int4"),
    },
    "tune": {
        "tune": Entry("tune:Tune", "fuse and rearrange nodes as the target's toolchain runs them fastest", "target"),
    },
    # No clean-up comes after this, so none folds a weight's twin back in.
    "store": {
        "share-weights": Entry("simplify.share_weights:ShareWeights",
                               "store each distinct weight once, a transposed twin too", "share_weights"),
    },
    # All other flags use the model's own names.
    "name": {
        "rename": Entry("interface.rename:Rename", "give inputs and outputs other names", "rename"),
    },
    "confirm": {
        "confirm": Entry("confirm.confirm:Confirm", "run the result on its toolchain, and work round its faults",
                         "target run toolchain_python learn"),
    },
}
# fmt: on
PASSES = {name: entry for stage in STAGES.values() for name, entry in stage.items()}


def chosen_passes(settings: Mapping[str, object]) -> list[str]:
    settings = {**settings, ALWAYS: True}
    return [name for name, entry in PASSES.items() if entry.asked_by(settings) and not _named(entry.unless, settings)]


DEFAULT_PIPELINE = tuple(chosen_passes({}))


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if name not in PASSES:
            remedy = did_you_mean(name, PASSES) or "`onnxc passes` lists them"
            raise UsageError(Diagnostic("unknown-pass", f"there is no pass '{name}'", remedy=remedy))


def pass_class(name: str) -> type[Pass]:
    module, _, member = PASSES[name].location.partition(":")
    found: type[Pass] = getattr(importlib.import_module(f"onnxc.passes.{module}"), member)
    return found

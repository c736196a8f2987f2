"""Picks, from a target's quantized forms, those that suit a compilation and a site."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.analysis.dataflow import reachable
from onnxc.ir import Diagnostic, DType, OnnxcError, Value
from onnxc.passes.precision.quantization.layers import Action, Site
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.toolchain import Toolchain
from onnxc.target.quantization import Form


def offered_forms(compilation: Compilation, toolchain: Toolchain, precision: str) -> list[Form]:
    """Raises OnnxcError if there is none with so few bits."""
    description, bits = toolchain.description, int(precision.removeprefix("int"))
    named = [form for form in description.quantization.forms if precision in form.precisions]
    is_fixed = compilation.options.opset is not None
    own = (compilation.model.opsets | compilation.opsets_ahead).get("", 0)
    reached = [
        f for f in named if f.least_opset <= (own if is_fixed else description.opset_for("", max(own, f.least_opset)))
    ]
    if any(form.weights.bits <= bits for form in reached):
        return reached
    if needed := [form.least_opset for form in named if form.weights.bits <= bits]:
        message = f"--precision={precision} needs opset {min(needed)}"
        remedy = f"give --opset={min(needed)}, or none" if is_fixed else f"{description.name} takes none so new"
        remedy += "; give --precision=int8" * (bits < 8 and not is_fixed)
    else:
        message = f"{description.name} has no form for --precision={precision}"
        others = dict.fromkeys(name for form in description.quantization.forms for name in form.precisions)
        elsewhere = "quantize with the toolchain's own tool, or give a target file that extends this one and has forms"
        remedy = f"give --precision={' or '.join(others)}" if others else f"leave out --precision; then {elsewhere}"
        remedy = description.quantization.remedy or remedy
    raise OnnxcError(Diagnostic("cannot-quantize", message, remedy=remedy))


def forms_for(site: Site, forms: Sequence[Form]) -> list[Form]:
    ops = {layer.node.op.key for layer in site.layers}
    return [form for form in forms if ops <= set(form.ops) and _suits(form, site)]


def chainable(sites: Sequence[Site], forms: Sequence[Form]) -> list[Site]:
    """Those that may give quantized results. An op without weights may do so only among layers with them."""
    found = [site for site in sites if any(form.quantizes_output for form in forms_for(site, forms))]
    values = {site: [*site.inputs, *(layer.result for layer in site.layers)] for site in found}
    touching: dict[Value, list[Site]] = {}
    for site in found:
        for value in values[site]:
            touching.setdefault(value, []).append(site)
    linked = reachable(
        (s for s in found if s.owners), lambda site: (s for value in values[site] for s in touching[value])
    )
    return [site for site in found if site in linked]


def _suits(form: Form, site: Site) -> bool:
    if site.first.dtype is not DType.f32 and (form.activations or form.weights.bits >= site.first.dtype.bits):
        return False
    if form.quantizes_output and any(layer.has_addend for layer in site.layers):
        return False
    if site.does(Action.NOTHING):
        return form.quantizes_output
    if site.does(Action.CONVOLVES):
        return not form.block
    if site.does(Action.READS):
        return not (form.activations or form.block)
    return not form.activations or (
        site.does(Action.MULTIPLIES) and not (form.quantizes_output and site.does(Action.LOOKS_UP))
    )

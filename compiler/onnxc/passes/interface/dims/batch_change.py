"""Gives a model another batch size, and finds where each of its outputs then holds the batch."""

from __future__ import annotations

from collections.abc import Mapping

from onnxc.ir import Diagnostic, OnnxcError, TensorType, Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.batching import Batching
from onnxc.passes.interface.dims.constants import repeats
from onnxc.passes.interface.dims.placement import Place
from onnxc.passes.interface.dims.reach import downstream
from onnxc.passes.interface.dims.refit import Refit
from onnxc.passes.simplify.branches import inline_branches
from onnxc.passes.simplify.cleanup import cleanups
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import BatchEdit
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined

_REMEDY = "export the model with that size, or cut the node off with --extract-to or --extract-from"


def change_batch(compilation: Compilation, axes: Mapping[Value, int], old: int, new: Size) -> BatchEdit:
    """`axes` gives the inputs that hold the batch."""
    graph, failure = compilation.model.graph, f"the batch of {old} cannot become {new}"
    inline_branches(cleanups(compilation)[0])  # each sample takes the branch that it took
    of_shared = downstream(graph, [value for value in graph.inputs if value not in axes and value.tensor is None])
    of_shared -= downstream(graph, axes)
    paths = {value: value.producer.path if value.producer else f"output '{value.name}'" for value in graph.outputs}
    batching = Batching(Refit(compilation), axes, old, new)
    batching.refit.run(batching.visit, failure, _REMEDY)
    outputs = {}
    for value in paths:
        name, is_batched = value.name, value in batching.places
        try:
            place = _present(batching, value) if is_batched else _share_out(batching, value, value in of_shared)
        except Declined as reason:
            raise OnnxcError(Diagnostic("cannot-edit", f"{failure}: {reason}", paths[value], _REMEDY)) from None
        if place is None:
            compilation.note("interface-changed", f"output '{name}' is one for all samples")
            continue
        outputs[name] = place
        if not is_batched:
            compilation.note("interface-changed", f"output '{name}' is constant, and is now repeated for each sample")
        elif place != (0, 1) or (value.shape and value.shape[0] != new):
            compilation.note("interface-changed", f"output '{name}' holds the batch in its axis {place[0]}")
    inputs = {value.name: (axis, 1) for value, axis in axes.items()}
    return BatchEdit(old, new if isinstance(new, int) else None, inputs, outputs)


def _present(batching: Batching, output: Value) -> tuple[int, int]:
    """Settle a guess: the batch takes an axis of its own if it can, and else goes first. Gives its place."""
    refit, place = batching.refit, batching.places[output]
    if place.is_guess and isinstance(output.type, TensorType):
        shape, build = refit.old_shape(output), refit.builder(refit.graph.sink)
        offset = place.offset(shape)
        place = Place(next((axis for axis in (*range(len(shape) - 1), place.axis) if shape[axis] == 1), 0))
        _give(refit, output, batching.mover.moved(build, output, offset, shape, place), build)
    if not isinstance(place.outer, int):
        raise Declined(f"the samples are interleaved in the output '{output.name}'")
    return place.axis, place.outer


def _share_out(batching: Batching, output: Value, is_of_shared_inputs: bool) -> tuple[int, int] | None:
    """No sample reaches the output. If it begins with the old batch, folding has made a constant of each's result."""
    refit, old = batching.refit, batching.mover.old
    if batching.sizes.reaches(output):
        raise Declined(f"the output '{output.name}' is computed from the size, and may mean the old one or the new one")
    if is_of_shared_inputs or not output.shape or output.shape[0] != old:
        return None
    if not repeats(refit, output, 0, 1, old):
        raise Declined(f"the output '{output.name}' may differ from sample to sample")
    build = refit.builder(refit.graph.sink)
    _give(refit, output, batching.mover.repeated(build, output, refit.old_shape(output), Place(0)), build)
    return 0, 1


def _give(refit: Refit, output: Value, result: Value, build: Builder) -> None:
    """Make what has been built the output of that name."""
    if result is not output:
        refit.rewriter.give_instead(output, result, build.nodes, output.declared)
        refit.rewriter.record_type(output, None)

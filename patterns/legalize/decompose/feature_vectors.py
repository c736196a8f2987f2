"""Feature vectors, for the ops of ai.onnx.ml."""

from __future__ import annotations

from onnxc.extend import DType, Emitter, Term, emits


@emits
def feature_columns(emit: Emitter, inputs: list[Term], widths: list[int]) -> Term:
    """The inputs side by side, each cut or padded with zeros to its width."""
    return emit.concat([_fitted(_as_rows(x.cast(DType.f32)), width) for x, width in zip(inputs, widths)], 1)


def _as_rows(x: Term) -> Term:
    return x if x.rank == 2 else x.emit.op("Flatten", x, axis=int(x.rank > 1))


def _fitted(x: Term, width: int) -> Term:
    own = x.dim(1).known
    if own is None or own < width:
        x = x.emit.op("Pad", x, [0, 0, 0, width - (own or 0)])
    return x if own is not None and own <= width else x.emit.op("Slice", x, [0], [width], [1])

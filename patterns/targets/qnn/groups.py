"""The groups of nodes in which the QNN provider takes quantized tensors."""

from __future__ import annotations

from onnxc.extend import Builder, Value, builds

_FUSED_ACTIVATIONS = ("Clip", "Relu")


def _op_of(x: Value | None) -> str:
    return x.producer.op.key if x is not None and x.producer else ""


def _is_quantized_next(x: Value) -> bool:
    return not x.is_output and all(
        _is_quantized_next(user.results[0]) if user.op.key in _FUSED_ACTIVATIONS else user.op.key == "QuantizeLinear"
        for user in x.users()
    )


@builds
def is_read_between_pairs(build: Builder, weight: Value) -> bool:
    """Whether each of its readers has a dequantized first operand, and has its result quantized."""
    return not weight.is_output and all(
        _op_of(user.input(0)) == "DequantizeLinear" and all(map(_is_quantized_next, user.results))
        for user in weight.users()
    )


@builds
def is_dynamically_quantized(build: Builder, x: Value) -> bool:
    return _op_of(x) == "DynamicQuantizeLinear"


@builds
def is_rescaled_at_once(build: Builder, sums: Value) -> bool:
    """Whether it is cast, and multiplied by the product of a DynamicQuantizeLinear's scale and a constant."""

    def is_joint_scale(x: Value) -> bool:
        factors = x.producer.operands if x.producer and x.producer.op.key == "Mul" else ()
        return any(map(build.is_stored, factors)) and "DynamicQuantizeLinear" in map(_op_of, factors)

    def is_rescaled(x: Value) -> bool:
        return all(user.op.key == "Mul" and any(map(is_joint_scale, user.operands)) for user in x.users())

    return all(user.op.key == "Cast" and is_rescaled(user.results[0]) for user in sums.users())


@builds
def is_read_in_a_dynamic_group(build: Builder, steps: Value) -> bool:
    return all(
        user.op.key in ("ConvInteger", "DequantizeLinear", "MatMulInteger") and build.is_legal(user)
        for user in steps.users()
    )

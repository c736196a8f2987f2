"""What is known of sequences and optionals."""

from __future__ import annotations

from onnxc.extend import Builder, Declined, DType, OptionalType, SequenceType, TensorType, Value, builds


@builds
def is_optional(build: Builder, x: Value) -> bool:
    if x.type is None:
        raise Declined(f"the type of '{x.name}' is not known")
    return isinstance(x.type, OptionalType)


@builds
def element_dtype(build: Builder, sequence: Value) -> DType:
    match sequence.type:
        case SequenceType(element=TensorType(dtype=DType() as found)):
            return found
    raise Declined(f"'{sequence.name}' is not known to be a sequence of tensors")


@builds
def is_returned(build: Builder, x: Value) -> bool:
    return x.is_output

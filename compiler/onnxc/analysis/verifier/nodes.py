"""Whether a node fits its op. Large graphs repeat a few kinds of node, so each kind is judged once."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import onnx

from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.verifier.ranks import rank_misfits
from onnxc.analysis.verifier.records import contradicts
from onnxc.analysis.verifier.windows import group_misfits, window_misfits
from onnxc.ir import Array, ArrayTensor, AttrKind, AttrRef, DType, Node, OpDef, Tensor, Value
from onnxc.ir.attributes import LongList
from onnxc.ir.likeness import PerKind
from onnxc.ir.types import kind_of
from onnxc.schema.signature import Misfit, form_misfits, type_misfits, value_misfits
from onnxc.serde.lower import Lowerer
from onnxc.serde.tensor_protos import lower_tensor
from onnxc.serde.type_protos import lift_type, lower_type

_MOST_ELEMENTS = 16
_ONNX_PREFIX = re.compile(r"^(\[\w+\] |Inference error\(s\): |\(op_type:[^)]*\): )+")


class Judgement(NamedTuple):
    misfits: tuple[Misfit, ...] = ()
    is_disputed: bool = False
    """onnx's own inference, which its checker goes by, claims a size that a result may not have."""


class NodeChecker:
    def __init__(self, constants: Constants) -> None:
        self.constants = constants
        self.registry = constants.registry
        self._judgements: dict[Hashable, Judgement] = {}
        self._per_kind = PerKind(self._by_content)
        self._settings: dict[OpDef, list[int]] = {}

    def judge(self, node: Node) -> Judgement:
        """The node's op must be known."""
        data = self._data(node)
        return self._per_kind(node, tuple([(slot, array.tobytes()) for slot, array in data.items()]) if data else ())

    def _by_content(self, node: Node) -> Judgement:
        data = self._data(node)
        key = (
            node.op,
            *[value and (value.type,) for value in node.inputs],
            len(node.inputs),
            *[value and (value.type,) for value in node.outputs],
            *[(name, kind, _essence(value)) for name, (kind, value, _) in node.attrs.items()],
            *[(slot, array.tobytes()) for slot, array in data.items()],
        )
        if (judgement := self._judgements.get(key)) is None:
            judgement = self._judgements[key] = self._judge(node, data)
        return judgement

    def _judge(self, node: Node, data: dict[int, Array]) -> Judgement:
        op = node.op
        found = list(form_misfits(node, op))
        can_look_closer = not found and not node.has_attr_refs
        found += value_misfits(node, op, self.registry.facts_of(op))
        found += type_misfits(node, op)
        if can_look_closer:
            found += self._negative_axes(node, data)
            found += window_misfits(node) if "windowed" in op.traits else ()
            found += group_misfits(node) if "convolution" in op.traits else ()
        ranks = tuple(rank_misfits(node, self.registry.facts_of(op))) if can_look_closer else ()
        if found or not can_look_closer or node.subgraphs():
            return Judgement((*found, *ranks))
        can_ask = op.schema is not None and all(kind_of(value.type) for value in node.operands)
        if not can_ask or (ranks and "ignores_ranks" not in op.traits):
            return Judgement(ranks)
        verdict = _ask_onnx(node, data)
        return verdict._replace(misfits=(*verdict.misfits, *ranks))

    def _data(self, node: Node) -> dict[int, Array]:
        """The small stored inputs that steer the op, such as axes and sizes, by slot."""
        op, found = node.op, {}
        if (slots := self._settings.get(op)) is None:
            flowing = {param.type_var for param in (*op.outputs, *op.inputs[:1]) if len(param.kinds) > 1}
            slots = self._settings[op] = [i for i, param in enumerate(op.inputs) if param.type_var not in flowing]
        for slot in slots:
            tensor = (value := node.input(slot)) and self.constants.stored(value)
            if not isinstance(tensor, Tensor) or tensor.size > _MOST_ELEMENTS:
                continue
            if tensor.dtype in (DType.i64, DType.i32) or (tensor.dtype is DType.f32 and tensor.size != 1):
                found[slot] = tensor.numpy()
        return found

    def _negative_axes(self, node: Node, data: dict[int, Array]) -> Iterator[Misfit]:
        op = node.op
        for name, axis in self.registry.facts_of(op).axes.items():
            axes = data.get(op.input_index.get(name, -1))
            if axes is not None and op.version < axis.negative_since and (axes < 0).any():
                message = f"{op} does not allow the negative {name}={axes.tolist()}, though runtimes take them"
                yield Misfit("negative-axis-input", message, "count the axes from the front")


def _essence(value: Any) -> Hashable:
    """As much of an attribute as bears on whether it is valid."""
    if isinstance(value, int | str | AttrRef | LongList):
        return value
    if isinstance(value, list):
        return tuple(value) if value and isinstance(value[0], int | float | str) else len(value)
    return None if isinstance(value, float) else getattr(value, "type", value)


def _ask_onnx(node: Node, data: dict[int, Array]) -> Judgement:
    if any(
        kind is AttrKind.TENSOR and math.prod(value.shape) > _MOST_ELEMENTS for kind, value, _ in node.attrs.values()
    ):
        return Judgement()  # asking would read a weight
    if any(isinstance(attribute.value, LongList) for attribute in node.attrs.values()):
        return Judgement()  # or make two copies of a forest
    inputs = [value and Value(f"x{slot}", value.type) for slot, value in enumerate(node.inputs)]
    outputs = [value and Value(f"y{slot}") for slot, value in enumerate(node.outputs)]
    proto = Lowerer().node(Node(node.op, inputs, node.attrs, outputs), onnx.NodeProto())
    types = {value.name: lower_type(value.type, onnx.TypeProto()) for value in inputs if value}
    tensors = {f"x{slot}": lower_tensor(ArrayTensor(array), onnx.TensorProto()) for slot, array in data.items()}
    imports = [onnx.helper.make_opsetid(node.op.domain, node.op.version)]
    try:
        found = onnx.shape_inference.infer_node_outputs(node.op.schema, proto, types, tensors, None, imports)
    except onnx.shape_inference.InferenceError as error:
        given = ", ".join(str(value.type) for value in node.operands)
        return Judgement((Misfit("shape-mismatch", f"{node.op} cannot take ({given}): {reason_of(error)}"),))
    except Exception:  # onnx has no judgement: the op is deprecated, or a name is not UTF-8
        return Judgement()
    claims = ((lift_type(found[name]), value) for name, value in zip(proto.output, node.outputs) if name in found)
    return Judgement((), any(value and contradicts(claim, value.type, value.shape or ()) for claim, value in claims))


def reason_of(error: Exception) -> str:
    """The first line of onnx's message, less its tags."""
    return _ONNX_PREFIX.sub("", str(error).strip().partition("\n")[0])

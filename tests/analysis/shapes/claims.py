"""Holds what inference claims against what a run gives."""

import numpy as np
import onnx

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import DType, Expr, OptionalType, SequenceType, TensorType
from onnxc.ir.dims import substitute
from onnxc.schema import Registry
from onnxc.serde import lift
from tests.support import model, run

REGISTRY = Registry()


def infer(proto, registry=REGISTRY, **header):
    inference = Inference(
        lift(model(proto, **header) if isinstance(proto, str) else proto, registry), registry, nominal=True
    )
    inference.run()
    return inference


def values(inference):
    return {value.name: value for graph in inference.model.graphs() for value in graph.values()}


def types(proto, registry=REGISTRY, **header):
    """Each value's type as text, by name."""
    return {name: str(value.type) for name, value in values(infer(proto, registry, **header)).items()}


def contradiction(type_, actual, sizes):
    """Why the type does not describe the data, if it does not. A symbol gets its size where it is first met alone."""
    if isinstance(type_, OptionalType):
        return None if actual is None else contradiction(type_.element, actual, sizes)
    if isinstance(type_, SequenceType):
        return next(filter(None, (contradiction(type_.element, item, sizes) for item in actual)), None)
    if not isinstance(type_, TensorType):
        return None
    actual = np.asarray(actual)
    if type_.dtype not in (None, DType.from_numpy(actual.dtype)):
        return f"{type_} is {actual.dtype}"
    if type_.shape is None:
        return None
    if len(type_.shape) != actual.ndim or any(_differs(*pair, sizes) for pair in zip(type_.shape, actual.shape)):
        return f"{type_} is {actual.shape} where {sizes}"
    return None


def _differs(dim, actual, sizes):
    if isinstance(dim, Expr) and dim.symbols == {str(dim)}:
        sizes.setdefault(str(dim), actual)
    return dim is not None and isinstance(size := substitute(dim, sizes), int) and size != actual


def false_claims(inference, feeds, results):
    """`results` maps names to data, in the order of the nodes."""
    sizes, by_name = {}, values(inference)
    for name, actual in (feeds | results).items():
        value = by_name[name]
        if found := contradiction(value.type, actual, sizes):
            yield f"{name}: {found}"
        elif (elements := inference.elements(value)) and name not in feeds:
            if any(_differs(*pair, sizes) for pair in zip(elements, np.ravel(actual).tolist())):
                yield f"{name}: {elements} is {actual} where {sizes}"
        elif value.data is not None and not np.array_equal(value.data, actual, equal_nan=value.data.dtype.kind == "f"):
            yield f"{name}: {value.data} is {actual}"


def run_all(proto, feeds):
    """Every result in the main graph, from onnxruntime."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(proto)
    names = [name for node in proto.graph.node for name in node.output if name]
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return dict(zip(names, run(exposed, feeds)))


def feeds_for(inference, **sizes):
    """Inputs of these sizes. A keyword that names an input gives its data."""
    rng = np.random.default_rng(0)
    return {
        value.name: np.asarray(
            sizes[value.name]
            if value.name in sizes
            else rng.integers(0, 2, [substitute(dim, sizes) for dim in value.shape]),
            value.dtype.numpy,
        )
        for value in inference.model.graph.inputs
    }


def checked_types(text, *runs, **header):
    """The same as `types`, once onnxruntime has confirmed them for each dict of sizes."""
    proto = model(text, **header)
    inference = infer(proto)
    assert inference.problems == []
    for sizes in runs:
        feeds = feeds_for(inference, **sizes)
        assert list(false_claims(inference, feeds, run_all(proto, feeds))) == []
    return {name: str(value.type) for name, value in values(inference).items()}

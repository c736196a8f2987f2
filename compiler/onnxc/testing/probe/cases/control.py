"""Ops with subgraphs."""

from __future__ import annotations

import numpy as np
from onnx.parser import parse_graph

from onnxc.ir import DType
from onnxc.testing.probe.cases.catalog import Parameters, cases
from onnxc.testing.probe.draw import Draw, Operand


@cases("If")
def branch(draw: Draw) -> Parameters:
    """The branches read `outer`, a tensor that the model gets besides the op's own inputs."""
    dims = draw.pick("1,6", "1,2,3,4", "6")
    return {
        "cond": Operand(np.full(draw.pick([], [1]), draw.sometimes())),
        "outer": draw.fed([int(size) for size in dims.split(",")]),
        "then_branch": parse_graph(f"yes () => (float[{dims}] a) {{ a = Relu(outer) }}"),
        "else_branch": parse_graph(f"no () => (float[{dims}] b) {{ b = Add(outer, outer) }}"),
    }


@cases("Loop", "len(ys) > len(v_initial)")
def loop(draw: Draw) -> Parameters:
    collects, count = draw.sometimes(), draw.pick(3, None, 9)
    stops_itself = count != 3
    # A toolchain that makes a vector of the scalar `i` gives the Transpose one axis too many.
    step = """item = Gather(outer, i)  row = Transpose<perm=[1,0]>(item)  next = Add(state, row)  each = Relu(next)
        two = Constant<value=int64 {2}>()"""
    body = parse_graph(
        "body (int64 i, bool go, float[1,6] state) => (bool on, float[1,6] next"
        f"{', float[1,6] each' * collects}) {{ {step} on = {'Less(i, two)' if stops_itself else 'Identity(go)'} }}"
    )
    return {
        "M": draw.setting(count),
        "cond": draw.setting(draw.pick(True, stops_itself or None), DType.bool),
        "outer": draw.fed([3, 6, 1]),
        "v_initial": [draw.fed([1, 6])],
        "body": body,
        "outputs": 1 + collects,
    }


@cases("Scan", "len(initial_state_and_scan_inputs) == num_scan_inputs")
def scan(draw: Draw) -> Parameters:
    has_state, axis = not draw.sometimes(), draw.pick(None, 1)
    text = "(float[4] x) => (float[4] each) { each = Relu(x) }"
    if has_state:
        text = "(float[4] s, float[4] x) => (float[4] next, float[4] each) { next = Add(s, x) each = Relu(next) }"
    state, sequence = draw.operand([4]), draw.fed([4, 3] if axis else [3, 4])
    return {
        "initial_state_and_scan_inputs": [state, sequence] if has_state else [sequence],
        "body": parse_graph(f"body {text}"),
        "num_scan_inputs": 1,
        "scan_input_axes": axis and [axis],
        "scan_output_axes": draw.pick(None, [1]),
        "scan_input_directions": draw.pick(None, [1]),
        "scan_output_directions": draw.pick(None, [1]),
        "outputs": 1 + has_state,
    }

"""Random models, run on onnxruntime with sizes that include 0 and 1: no claim may be false."""

import random

import numpy as np
import onnx
import pytest

import onnxc
from tests.analysis.shapes.claims import false_claims, feeds_for, infer, run_all
from tests.support import model, run

OPEN_END = 2**63 - 1


class Program:
    """Statements over two float tensors of rank 2 and the integers that derive from their shapes."""

    def __init__(self, rng):
        self.rng = rng
        self.lines, self.tensors, self.numbers = [], ["x", "y"], []
        for name in "xyxy":
            self.numbers.append(self.dim_of(name))

    def emit(self, call):
        self.lines.append(f"v{len(self.lines)} = {call}")
        return f"v{len(self.lines) - 1}"

    def ints(self, *numbers):
        return self.emit(f"Constant <value_ints = {list(numbers)}> ()")

    def dim_of(self, tensor):
        return self.emit(f"Gather({self.emit(f'Shape({tensor})')}, {self.ints(self.rng.randint(-2, 1))})")

    def number(self):
        return self.rng.choice(self.numbers) if self.rng.random() < 0.65 else self.ints(self.rng.randint(-3, 4))

    def vector(self, *parts):
        return self.emit(f"Concat <axis = 0> ({', '.join(parts)})")

    def add_number(self):
        pick, emit, (a, b) = self.rng.choice, self.emit, (self.number(), self.number())
        divisor = self.ints(pick([-2, 2, 3, 4]))

        def through_floats():
            factor = emit(f"Constant <value_float = {pick([0.5, 1.5, 3.0, 0.7, -0.25])}> ()")
            scaled = emit(f"{pick(['Mul', 'Div', 'Add'])}({emit(f'Cast <to = 1> ({a})')}, {factor})")
            return "Cast <to = 7> (" + emit(f"{pick(['Floor', 'Ceil', 'Identity'])}({scaled})") + ")"

        call = pick(
            [
                lambda: f"{pick(['Add', 'Sub', 'Sub', 'Mul', 'Min', 'Max'])}({a}, {b})",
                lambda: f"{pick(['Div', 'Mod', 'Mod <fmod = 1>'])}({a}, {divisor})",
                lambda: f"{pick(['Neg', 'Abs', 'Sign'])}({a})",
                lambda: (
                    "Where(" + emit(f"{pick(['Equal', 'Less', 'GreaterOrEqual'])}({a}, {b})") + f", {b}, {divisor})"
                ),
                lambda: f"{pick(['ReduceProd', 'ReduceMax', 'ReduceSum'])}({self.vector(a, b)})",
                lambda: f"Clip({a}, {emit(f'Squeeze({divisor})')}, {emit(f'Squeeze({b})')})",
                lambda: f"Identity({self.dim_of(pick(self.tensors))})",
                through_floats,
            ]
        )()
        self.numbers.append(emit(call))

    def add_tensor(self):
        pick, emit, number = self.rng.choice, self.emit, self.number
        x, y, axis = pick(self.tensors), pick(self.tensors), pick([0, 1, -1])

        def sliced():
            step = pick([1, 1, 1, 2, 3, -1, -2])
            end = pick([number(), number(), self.ints(OPEN_END if step > 0 else -OPEN_END)])
            return f"Slice({x}, {number()}, {end}, {self.ints(axis)}, {self.ints(step)})"

        def ranged():
            bounds = [emit(f"Squeeze({part})") for part in (number(), number(), self.ints(pick([1, 2, -1, -3])))]
            steps = emit(f"Cast <to = 1> ({emit('Range(' + ', '.join(bounds) + ')')})")
            return f"Unsqueeze({steps}, {self.ints(axis)})"

        def size():
            return emit(f"Abs({number()})")

        call = pick(
            [
                sliced,
                sliced,
                ranged,
                lambda: f"Add({x}, {y})",
                lambda: f"Concat <axis = {axis}> ({x}, {pick([x, y])})",
                lambda: f"Transpose({x})",
                lambda: f"Pad({x}, {self.vector(size(), self.ints(0, 1), size())})",
                lambda: f"Tile({x}, {self.vector(size(), self.ints(2))})",
                lambda: f"Expand({x}, {self.vector(self.ints(1), size())})",
                lambda: f"Reshape({x}, {self.vector(*self.rng.sample([number(), self.ints(-1)], 2))})",
                lambda: f"ConstantOfShape({self.vector(size(), size())})",
            ]
        )()
        self.tensors.append(emit(call))

    def text(self):
        for _ in range(6):
            self.rng.choice([self.add_number, self.add_tensor])()
        self.add_tensor()
        return f"g (float[a,b] x, float[c,b] y) => (float[?,?] {self.tensors[-1]}) {{ {' '.join(self.lines)} }}"


def window_op(rng):
    """One op on an image of a symbolic or a fixed height, and the opset."""
    pick, kernel = rng.choice, rng.randint(1, 4)
    attrs = f"kernel_shape = [{kernel}], strides = [{rng.randint(1, 4)}]"
    padding = pick(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    if padding == "NOTSET":
        attrs += f", pads = {[rng.randrange(kernel), rng.randrange(kernel)]}, dilations = [{pick([1, 1, 2])}]"
    else:
        attrs += f', auto_pad = "{padding}"'
    scale = pick([0.3, 0.5, 0.6, 0.7, 1 / 3, 1.1, 1.5, 2.0])
    call = pick(
        [
            f"{pick(['MaxPool', 'AveragePool', 'LpPool'])} <{attrs}, ceil_mode = {pick([0, 1])}> (x)",
            f"Conv <{attrs}> (x, w)",
            f"ConvTranspose <{attrs}, output_padding = [{pick([0, 0, 1])}]> (x, w)",
            'Resize(x, "", s)',
        ]
    )
    constants = f"<float[1,1,{kernel}] w = {{{', '.join(['1'] * kernel)}}}, float[3] s = {{1, 1, {scale}}}>"
    return f"g (float[1,1,{pick(['h', rng.randint(8, 30)])}] x) => (float[?,?,?] y) {constants} {{ y = {call} }}"


def confirmed_runs(text, runs, opset):
    """How many of the runs succeeded. On those, the claims must hold, and the recorded shapes must do no harm."""
    proto, count = model(text, opset, ir_version=10), 0
    inference = infer(proto)
    for sizes in runs:
        feeds = feeds_for(inference, **sizes)
        try:
            results = run_all(proto, feeds)
        except Exception:  # onnxruntime refuses these sizes
            continue
        if is_outside_promise(proto, feeds | results):
            continue
        assert [*false_claims(inference, feeds, results), *inference.problems] == [], text
        count += 1
        if count == 1:
            recorded = CONTEXT.optimize(proto, passes=["infer-shapes"])
            onnx.checker.check_model(recorded, full_check=True)
            np.testing.assert_array_equal(run(recorded, feeds)[0], results[proto.graph.output[0].name])
    return count


def is_outside_promise(proto, data):
    """The two things that docs/shapes.md assumes of empty tensors."""
    for node in proto.graph.node:
        given = [data[name] for name in node.input if name in data]
        if node.op_type == "Reshape" and given[0].size == 0 and 0 in given[1]:
            return True
        if node.op_type == "Concat" and len({tuple(np.delete(a.shape, node.attribute[0].i)) for a in given}) > 1:
            return True
    return False


CONTEXT = onnxc.Context()


@pytest.mark.parametrize("seed", range(3))
def test_shape_arithmetic(seed):
    rng, confirmed = random.Random(seed), 0
    for _ in range(40):
        runs = [{name: rng.choice([0, 1, 1, 2, 3, 4, 7]) for name in "abc"} for _ in range(5)]
        confirmed += confirmed_runs(Program(rng).text(), runs, 18)
    assert confirmed > 80


@pytest.mark.parametrize("opset", [19, 22])
def test_windows(opset):
    rng = random.Random(opset)
    assert (
        sum(confirmed_runs(window_op(rng), [{"h": rng.randint(8, 40)} for _ in range(3)], opset) for _ in range(80))
        > 160
    )

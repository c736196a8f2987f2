"""A detector's grid follows a new image size. The judge is the same detector, built for that size."""

import numpy as np
import onnx
import pytest

from tests.passes.interface.reshaping import graph, refusal, reshaped
from tests.support import assert_computes, normal, run

STRIDES = (4, 8)
ANCHORS = np.float32([[[10, 13], [16, 30], [33, 23]], [[30, 61], [62, 45], [59, 119]]])


def detector(head, height, width):
    """Its head gets a map of 12 channels for each stride, as `m0` and `m1`, and the cells of each."""
    cells = [np.stack(np.meshgrid(np.arange(width // s), np.arange(height // s)), -1).astype("f") for s in STRIDES]
    body, arrays = head(cells, np.float32([width, height]))
    layers = """m0 = Conv <strides = [4,4], pads = [1,1,1,1]> (x, w0)
                m1 = Conv <strides = [2,2], pads = [1,1,1,1]> (m0, w1)"""
    weights = {"w0": normal(12, 3, 3, 3) / 4, "w1": normal(12, 12, 3, 3) / 9}
    return graph(f"float[1,3,{height},{width}] x", f"{layers}  {body}", **weights, **arrays)


def flat(cells):
    strides = np.concatenate([np.full((level[..., 0].size, 1), s, "f") for level, s in zip(cells, STRIDES)])
    return np.concatenate([level.reshape(-1, 2) for level in cells]), strides


def joined(decoding, **arrays):
    """The levels as one tensor `z` of [1,cells,12], whose first two channels are `xy`."""
    text = """f0 = Reshape(m0, rows)  f1 = Reshape(m1, rows)  c = Concat <axis = 2> (f0, f1)
              z = Transpose <perm = [0,2,1]> (c)  xy = Slice(z, begin, end, last)"""
    return f"{text}  {decoding}", {"rows": [1, 12, -1], "begin": [0], "end": [2], "last": [-1], **arrays}


def yolox(cells, image):
    grid, strides = flat(cells)
    return joined("p = Add(xy, grid)  y = Mul(p, strides)", grid=grid[None], strides=strides[None])


def yolov8(cells, image):
    grid, strides = flat(cells)
    text = """d = Slice(c, begin, end, end1)  a = Sub(grid, d)  b = Add(grid, d)  s = Add(a, b)  h = Div(s, two)
              e = Sub(b, a)  box = Concat <axis = 1> (h, e)  y = Mul(box, strides)"""
    return joined(text, grid=grid.T[None] + 0.5, strides=strides.T, two=np.float32(2), end1=[1])


def yolov5(cells, image):
    text, arrays = "", {"two": np.float32(2), "halves": [2, 2], "rows": [1, -1, 4]}
    for i, (grid, stride) in enumerate(zip(cells, STRIDES)):
        text += f"""r{i} = Reshape(m{i}, shape{i})  t{i} = Transpose <perm = [0,1,3,4,2]> (r{i})  s{i} = Sigmoid(t{i})
            xy{i}, wh{i} = Split <axis = 4> (s{i}, halves)  a{i} = Mul(xy{i}, two)  b{i} = Add(a{i}, grid{i})
            c{i} = Mul(b{i}, stride{i})  d{i} = Mul(wh{i}, two)  e{i} = Mul(d{i}, anchors{i})
            box{i} = Concat <axis = 4> (c{i}, e{i})  f{i} = Reshape(box{i}, rows)  """
        full = (1, 3, *grid.shape)
        arrays |= {f"shape{i}": [1, 3, 4, *grid.shape[:2]], f"grid{i}": np.broadcast_to(grid - 0.5, full)}
        arrays |= {f"stride{i}": np.float32(stride), f"anchors{i}": np.broadcast_to(ANCHORS[i, :, None, None], full)}
    return f"{text}  y = Concat <axis = 1> (f0, f1)", arrays


def corners(cells, image):
    """Three boxes in pixels around each cell, as RetinaNet has."""
    boxes = [np.tile(g * s, 2)[:, :, None] + np.hstack([-a, a]) / 2 for g, s, a in zip(cells, STRIDES, ANCHORS)]
    text = "  ".join(f"t{i} = Transpose <perm = [0,2,3,1]> (m{i})  f{i} = Reshape(t{i}, rows)" for i in range(2))
    anchors = np.concatenate([level.reshape(-1, 4) for level in boxes])
    return f"{text}  c = Concat <axis = 1> (f0, f1)  y = Add(c, anchors)", {"rows": [1, -1, 4], "anchors": anchors}


def in_place(cells, image):
    grid, _ = flat(cells)
    places = np.moveaxis(np.indices((1, len(grid), 2)), 0, -1)
    return joined("p = Add(xy, grid)  y = ScatterND(z, places, p)", grid=grid, places=places)


def in_float16(cells, image):
    grid, strides = flat(cells)
    text = "h = Cast <to = 10> (xy)  p = Add(h, grid)  y = Cast <to = 1> (p)"
    return joined(text, grid=((grid + 0.5) * strides).astype(np.float16))


@pytest.mark.parametrize("head", [yolox, yolov8, yolov5, corners, in_place, in_float16])
@pytest.mark.parametrize(
    ("old", "new", "dims"),
    [
        ((32, 32), (48, 64), "48,64"),
        ((32, 32), (24, 32), "24,32"),
        ((24, 40), (40, 24), "40,24"),
        ((32, 32), (16, 64), "16,64"),
        ((32, 32), (56, 40), "height,width"),
    ],
)
def test_the_grid_follows_the_image(head, old, new, dims):
    result, feeds = reshaped(detector(head, *old), f"x:1,3,{dims}"), {"x": normal(1, 3, *new)}
    assert_computes(result, feeds, run(detector(head, *new), feeds))


def test_a_grid_made_to_a_shape_excuses_nothing_before_it():
    text = """k = Div(x, size)  w = Shape <start = 2> (k)  c = Cast <to = 1> (w)  o = Div(c, c)
              g = Mul(grid, o)  y = Add(k, g)"""
    source = graph("float[1,12,5] x", text, size=np.float32(12), grid=np.arange(12, dtype="f")[:, None] + 0.5)
    assert "Div has 12" in refusal(source, "x:1,20,5")


def test_a_grid_of_a_fixed_size_stays_a_constant():
    result = reshaped(detector(yolox, 32, 32), "x:1,3,48,64")
    shapes = [tuple(tensor.dims) for tensor in result.graph.initializer]
    assert {(1, 240, 2), (1, 240, 1)} <= set(shapes)
    onnx.checker.check_model(result, full_check=True)


@pytest.mark.parametrize("dims", ["48,64", "40,24", "24,64", "height,width"])
@pytest.mark.parametrize(
    "make",
    [
        lambda grid, strides, image: (grid + 0.5) * strides / image,
        lambda grid, strides, image: grid * strides - image / 2,
        lambda grid, strides, image: grid - (image / strides - 1) / 2,
        lambda grid, strides, image: image / strides - 1 - grid,
        lambda grid, strides, image: np.minimum((grid + 2) * strides, image),
        lambda grid, strides, image: strides / image,
        lambda grid, strides, image: image / strides,
        lambda grid, strides, image: np.hstack([grid[:, :1] * 0 + image.prod(), grid[:, :1]]) / strides ** [2, 0],
        lambda grid, strides, image: normal(*grid.shape),
    ],
)
def test_refuses_a_grid_that_holds_the_size(make, dims):
    def head(cells, image):
        return joined("y = Add(xy, grid)", grid=np.float32(make(*flat(cells), image)))

    assert "(Add@" in refusal(detector(head, 24, 40), f"x:1,3,{dims}")


@pytest.mark.parametrize(("op", "number"), [("Div", 32), ("Div", 8), ("Mul", 1 / 8), ("Mul", 32), ("Min", 31)])
def test_a_grid_excuses_no_size_beside_it(op, number):
    def head(cells, image):
        return joined(f"p = Add(xy, grid)  y = {op}(p, size)", grid=flat(cells)[0], size=np.float32(number))

    assert f"({op}@" in refusal(detector(head, 32, 32), "x:1,3,48,64")

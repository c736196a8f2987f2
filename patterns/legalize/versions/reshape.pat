from onnxc.patterns.legalize.versions.reshape import reads_the_same, with_constant_shape
from onnxc.patterns.legalize.versions.tensor_data import zeros
from "shape_math.pat" import size_before, size_from

adapt reshape_shape_to_input {
  match Reshape@1(x, shape=s, consumed_inputs=_)
  => Reshape@5(x, s)
  check x: input([1.0, 2.0]), s: [-1,1], expect: [[1], [2]]
}

# [-1, 1, 1, ...], as long as the shape `s`.
define column(s) {
  when is_static(len(s)) => i64([-1] + [1] * (len(s) - 1))
  => Slice(Concat([-1], Cast(Equal(s, s), to=i64), axis=0), [0], [-1])
}

adapt reshape_without_allowzero {
  match Reshape@14(x, s, allowzero=1)
  let direct = with_constant_shape(x, s)
  # A 0 copies a dim, so give the input a 0 wherever the shape has one. Otherwise this tiles by ones.
  # A shape of unknown length may be empty, and an old onnxruntime tiles no scalar.
  let dims = s if known(len(s)) and is_static(len(s)) else Concat(s, [1], axis=0)
  let emptied = Tile(Reshape@13(x, column(dims)), Cast(Cast(dims, to=bool), to=i64))
  when not s or reads_the_same(x, s) or 0 not in s => Reshape@13(x, s)
  when direct != none => direct
  when is_const(s) => like(x, zeros(s))
  => Reshape@13(emptied, s)
  check x: f32[0,3,4], s: [3,4,0] | [5,0,0] | input([3,4,0]) | input([0,7]) | input([-1,2]) | unranked(input([4,0]))
  check x: f32[2,3] | f32["n",2], s: [-1] | input([3,2]) | input([1,-1,2])
}

adapt flatten_by_reshape {
  match Flatten(x, axis=a)
  => Reshape(x, Concat(size_before(x, a), size_from(x, a), axis=0), allowzero=1)
  check x: unranked(f32[2,3,4]) | unranked(i64[2,0,4]), a: -1 | -3 | 2, opset: 11, target: 8
  check x: i64[2,"n",4], a: 0 | 3, opset: 9, target: 7
}

adapt shape_range {
  match Shape@15(x, start=first, end=last?)
  => Slice(Shape@13(x), [first], [2**31 - 1 if last == none else last])
  check x: f32[2,"n",4] | unranked(f32[2,3]), first: -9 | -1 | 1, last: none | -1 | 0 | 9
}

adapt tile_up {
  match Tile@1(x, const tiles, const axis)
  let a = int(item(axis)) % rank(x)
  => Tile@6(x, [1] * a + [int(item(tiles))] + [1] * (rank(x) - a - 1))
  check x: input([[1.0], [2.0]]), tiles: 2.0, axis: 1.0, expect: [[1,1], [2,2]]
}

adapt concat_default_axis {
  match Concat@1(*xs, axis=none)
  => Concat@4(*xs, axis=1)
  check xs: [input([[1.0]]), input([[2.0]])], expect: [[1,2]]
}

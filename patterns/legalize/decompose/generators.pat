# Ops that make a tensor from a shape or from a few numbers.
from "onnxc/legalize/versions/shape_math.pat" import typed
from onnxc.patterns.common.indices import count_by_loop, extent, from_front

# 0, 1, ... count-1, and nothing for a negative count.
define count_up(count) {
  let length = Unsqueeze(Mul(count, Cast(Greater(count, 0), to=i64)), axes=[0])
  when is_const(count) => iota(max(item(count), 0))
  when opset() >= 9 => Squeeze(NonZero(ConstantOfShape(length, value=bool([1]))), axes=[0])
  => count_by_loop(count)
}

define integer_range(start, limit, delta) {
  let toward_zero = Sub(Mul(Cast(Greater(Cast(delta, to=f32), 0), to=i64), 2), 1)
  when start == 0 and delta == 1 => count_up(limit)
  when delta == 1 => Add(count_up(Sub(limit, start)), start)
  => Add(Mul(count_up(Div(Add(Sub(limit, start), Sub(delta, toward_zero)), delta)), delta), start)
}

adapt range_by_counting {
  match Range(start, limit, delta, stash_type=_)
  let type = dtype(start)
  let work = f64 if type == f64 else f32
  let first = typed(start, work)
  let step = typed(delta, work)
  let count = Ceil(Div(typed(Sub(typed(limit, work), first), f64), typed(delta, f64)))
  when is_int(start) =>
    typed(integer_range(typed(start, i64), typed(limit, i64), typed(delta, i64)), type)
  => typed(Add(Mul(Cast(count_up(Cast(count, to=i64)), to=work), step), first), type)
  check start: 0 | input(7), limit: input(5) | input(-2), delta: 1 | input(-3) | 2, target: 7 | 9
  check start: input(0.5), limit: input(2.0) | input(-1.0), delta: input(0.4), target: 9
  check start: i32(3), limit: i32(9), delta: i32(4), target: 9
}

adapt constant_of_shape {
  match ConstantOfShape(sizes, value=value?)
  => Expand(like(value, item(value)) if value else f32(0), sizes)
  check sizes: input([2,3]) | input([2,0]), value: none | i64([7]) | bool([1]), target: 7 | 8
}

# Only dims of 1 are repeated.
adapt expand_as_tile {
  match Expand(x, sizes)
  require known(rank(x)) and is_static(len(sizes)) else "the rank of the result is not known"
  let missing = len(sizes) - rank(x)
  let tile = Unsqueeze(x, axes=range(missing)) if missing > 0 else x
  let wanted = Concat(i64([1] * -missing), sizes, axis=0) if missing < 0 else sizes
  when len(sizes) == 0 => x
  => Tile(tile, Add(Mul(Cast(Equal(Shape(tile), 1), to=i64), Sub(wanted, 1)), 1))
  check x: f32[3,1] | i64["n",1] | f32[], sizes: input([2,1,4]) | [3,0] | [2] | [], target: 7
}

# Each element's column, less its row.
define diagonals(x) {
  => Sub(iota(extent(x, -1)), Unsqueeze(iota(extent(x, -2)), axes=[1]))
}

adapt eye_like {
  match EyeLike(x, dtype=type?, k=k)
  => Cast(Equal(diagonals(x), k), to=type or dtype(x))
  check x: f32[3,4] | i32["n",2], type: none | f64, k: 0 | -1, target: 8
}

define one_hot(indices, depth, values, axis) {
  require known(rank(indices)) else "the rank of the indices is not known"
  let after = -1 - axis if axis < 0 else rank(indices) - axis
  let classes = Reshape(iota(depth), [-1] + [1] * after)
  => take(values, Cast(Equal(Unsqueeze(indices, axes=[axis]), classes), to=i64))
}

adapt one_hot_by_comparing {
  match OneHot(indices, depth, values, axis=axis)
  let count = Reshape(typed(depth, i64), [])
  => one_hot(from_front(typed(indices, i64), count), count, values, axis)
  check indices: input([[0,-1],[7,1]]), depth: 4 | input([4]), values: input([2.0,5.0]), axis: -1 | 0 | 1, target: 8
}

# In this version a negative index selects no class.
adapt early_one_hot_by_comparing {
  match OneHot@9(indices, depth, values, axis=axis)
  => one_hot(typed(indices, i64), Reshape(typed(depth, i64), []), values, axis)
  check indices: input([1,-1]), depth: 2, values: [2.0,5.0], axis: -1, target: 7, expect: [[2.0,5.0],[2.0,2.0]]
}

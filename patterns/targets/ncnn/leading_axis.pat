# pnnx guesses where the batch axis goes in a Reshape or a Transpose, and no op may then work along it. The guess is
# safe while the batch stays in front, so nodes are given a leading axis of 1. The Reshapes between them cancel.
from onnxc.patterns.common.pool_windows import setting
from onnxc.patterns.legalize.whole_graph.ranks import shaped_as, sizes_along
from onnxc.patterns.targets.ncnn.slicing import around_axis

family Unary = Abs | Erf | Exp | Log | Neg | Reciprocal | Relu | Sigmoid | Sqrt | Tanh
family Binary = Add | Sub | Mul | Div | Max | Min | Pow

define lacks_batch(y) {
  => 0 < rank(y) < 4 and dim(y, 0) != 1
}

define lifted(x) {
  => Reshape(x, [1, *shape(x)])
}

illegal ncnn_batch_of_a_layer for R in MatMul | Gemm | LayerNormalization {
  match R(x, const w, **_)
  when rank(x) > 1 and dim(x, 0) != 1 => refuse("the first axis of ", R, " must be a batch of 1")
  check x: f32[2,2], w: f32[2,2]
  allow x: f32[1,2], w: f32[2,2]
}

illegal ncnn_batch_of_an_image for R in AveragePool | BatchNormalization | BatchNormalization@9 | Conv | ConvTranspose
  | InstanceNormalization | MaxPool | PRelu | Resize {
  match R(x, **_)
  when dim(x, 0) != 1 => refuse("the first axis of ", R, " must be a batch of 1")
  check R: "AveragePool" | "Conv" | "ConvTranspose" | "MaxPool" | "PRelu" | "Resize", x: f32[2,1,2], W: f32[1,1,1],
    kernel_shape: [1], slope: f32[1], sizes: [2,1,4]
  check R: "BatchNormalization" | "InstanceNormalization", x: f32[2,1,2], scale: f32[1], B: f32[1], input_mean: f32[1],
    input_var: [1.0]
  check R: "BatchNormalization@9", x: f32[2,1,2], scale: f32[1], B: f32[1], mean: f32[1], var: [1.0]
}

illegal ncnn_batch_of_a_function for R in Unary {
  match y = R(x)
  when lacks_batch(y) => refuse("the first axis of ", R, " must be a batch of 1")
  check x: f32[2,3]
  allow x: f32[1,3]
}

illegal ncnn_batch_of_arithmetic for R in Binary {
  match y = R(a, b)
  when lacks_batch(y) => refuse("the first axis of ", R, " must be a batch of 1")
  check a: f32[2,3], b: f32[3]
  allow a: f32[1,3], b: f32[3]
}

illegal ncnn_batch_of_a_concat {
  match y = Concat(*xs, axis=axis)
  when dim(y, 0) != 1 => refuse("the first axis of Concat must be a batch of 1")
  check xs: [f32[1,2], f32[1,2]], axis: 0
  allow xs: [f32[1,2], f32[1,2]], axis: 1
}

illegal ncnn_batch_of_a_piece for R in Slice | Split {
  match R(x, **_)
  when dim(x, 0) != 1 => refuse("the first axis of ", R, " must be a batch of 1")
  check x: f32[2,2], starts: [0], ends: [1], num_outputs: 1
  allow x: f32[1,2], starts: [0], ends: [1], num_outputs: 1
}

illegal ncnn_batch_of_a_transpose {
  match Transpose(x, perm=perm)
  when lacks_batch(x) or (dim(x, 0) == 1 and perm[0] != 0) => refuse("a Transpose must keep a batch of 1 in front")
  check x: f32[1,2,3], perm: [1,0,2]
  check x: f32[2,2,3], perm: [0,2,1]
  allow x: f32[1,2,3], perm: [0,2,1]
}

adapt ncnn_rows_in_one_batch for R in MatMul | LayerNormalization {
  match y = R(x, const w, **rest)
  require rank(x) > 1 and dim(x, 0) != 1 and rank(w) == (2 if R == "MatMul" else 1) and is_static(shape(y))
  require size(x) > 0 and size(y) > 0
  require R == "MatMul" or setting(rest, "axis") in [-1, rank(x) - 1]
  require R == "MatMul" or setting(rest, "B") == none or rank(setting(rest, "B")) == 1
  let rows = Reshape(x, [1, prod(shape(x)[:-1]), dim(x, -1)])
  => Reshape(MatMul(rows, w) if R == "MatMul" else LayerNormalization(rows, w, axis=-1, **rest), shape(y))
  check x: f32[3,2,4], w: f32[4,4] | f32[4]
}

adapt ncnn_function_in_one_batch for R in Unary {
  match y = R(x)
  require lacks_batch(y) and is_static(shape(y)) and size(y) > 0
  => shaped_as(R(lifted(x)), y)
  check x: within(f32[2,3], 1, 2)
}

adapt ncnn_arithmetic_in_one_batch for R in Binary {
  match y = R(a, b)
  require lacks_batch(y) and is_static(shape(y)) and size(y) > 0
  let left = a if is_const(a) else Reshape(a, [1] * (rank(y) + 1 - rank(a)) + shape(a))
  let right = b if is_const(b) else Reshape(b, [1] * (rank(y) + 1 - rank(b)) + shape(b))
  => shaped_as(R(left, right), y)
  check a: within(f32[2,1,3], 1, 2), b: f32[4,1] | const f32[3]
}

adapt ncnn_concat_in_one_batch {
  match y = Concat(*xs, axis=axis)
  require dim(y, 0) != 1
  => shaped_as(Concat(*around_axis(xs, axis), axis=2), y)
  check xs: [f32[2,3], f32[2,3]], axis: 0 | -1
}

adapt ncnn_split_in_one_batch {
  match *ys = Split(x, split=_, axis=axis, num_outputs=_)
  require dim(x, 0) != 1 and len(ys) > 1
  => *shaped_as(Split(around_axis([x], axis)[0], split=sizes_along(ys, axis), axis=2, outputs=len(ys)), ys)
  check x: f32[2,4], axis: 0 | -1, ys: 2, opset: 13
}

adapt ncnn_slice_in_one_batch {
  match y = Slice(x, const starts, const ends, const axes, const steps?)
  require dim(x, 0) != 1 and len(axes) > 0 and (steps == none or steps == [1] * len(axes))
  when len(axes) == 1 => shaped_as(Slice(around_axis([x], axes[0])[0], starts, ends, like(axes, [2])), y)
  => Slice(Slice(x, starts[:1], ends[:1], axes[:1]), starts[1:], ends[1:], axes[1:])
  check x: f32[3,4], starts: [1], ends: [3], axes: [0] | [-1]
  check x: f32[3,4], starts: [1,0], ends: [3,2], axes: [0,1], steps: [1,1]
}

adapt ncnn_transpose_in_one_batch {
  match y = Transpose(x, perm=perm)
  require is_static(shape(y)) and size(y) > 0
  let place = sum(elements((array(perm) < 1) * array(range(len(perm)))))
  when lacks_batch(x) => shaped_as(Transpose(lifted(x), perm=[0, *elements(array(perm) + 1)]), y)
  when dim(x, 0) == 1 and perm[0] != 0 => shaped_as(Transpose(x, perm=[0, *perm[:place], *perm[place + 1:]]), y)
  check x: f32[1,2,3] | f32[2,3,4], perm: [2,0,1] | [2,1,0]
}

adapt ncnn_products_in_one_batch {
  match y = MatMul(x, const w)
  require rank(x) == 3 and rank(w) == 3 and dim(x, 0) != 1 and is_static(shape(y)) and size(y) > 0
  => shaped_as(MatMul(lifted(x), lifted(w)), y)
  check x: f32[2,3,4], w: f32[2,4,5] | f32[1,4,5]
}

# What single nodes do not show. OpenCV 4 holds a vector as a matrix, at times a column and at times a row, so the
# next op sees other axes than the model has.
from onnxc.patterns.common.neighbours import is_read_only_by, reads_only_constants

family Binary = Add | Sub | Mul | Div | Pow | Max | Min | Mod | Equal | Less | Greater | LessOrEqual
  | GreaterOrEqual
family Reduce = ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean | ReduceMin
  | ReduceProd | ReduceSum | ReduceSumSquare
family Shaping = Reduce | ArgMax | ArgMin | Expand | Flatten | Gather | GatherElements | LogSoftmax | MatMul
  | Pad | Softmax | Squeeze | Unsqueeze

family Computing = Shaping | Binary | Abs | Cast | Exp | Identity | Log | Neg | Reciprocal | Sqrt

define is_vector(x) {
  => rank(x) == 1 and size(x) > 1
}

illegal opencv_vector_operand for R in Binary {
  match R(a, b, **_)
  when is_vector(a) or is_vector(b) => refuse("a vector does not broadcast along the last axis")
  check a: within(i32[1,2], 1, 3), b: within(i32[2], 1, 3)
  allow a: within(i32[1,2], 1, 3), b: within(i32[1,2], 1, 3)
}

illegal opencv_vector_among_many for R in Max | Min | Sum {
  match R(*parts)
  when any([is_vector(part) for part in parts]) => refuse("a vector does not broadcast along the last axis")
  check parts: [f32[1,2], f32[2]]
  allow parts: [f32[1,2], f32[1,2]]
}

illegal opencv_vector_choice {
  match Where(c, a, b)
  when is_vector(c) or is_vector(a) or is_vector(b) => refuse("a vector does not broadcast along the last axis")
  check c: bool[2], a: f32[1,2], b: f32[1,2]
  allow c: bool[1,2], a: f32[1,2], b: f32[1,2]
}

illegal opencv_choice_by_fewer_axes {
  match y = Where(c, a, b)
  when not (same_shape(a, y) and same_shape(b, y)) and rank(c) < rank(y) => refuse("the condition needs all axes")
  check c: bool[2], a: f32[2,2], b: f32[]
  allow c: bool[2], a: f32[2,2], b: f32[2,2]
}

illegal opencv_vector_concat {
  match y = Concat(*parts, axis=_)
  when rank(y) < 2 => refuse("vectors cannot be joined")
  check parts: [f32[2], f32[2]], _: 0
  allow parts: [f32[1,2], f32[1,2]], _: 0
}

illegal opencv_reduction_of_all for R in Reduce {
  match y = R(x, **_)
  when size(y) == 1 and size(x) > dim(x, -1) => refuse("reducing several axes to one element may crash")
  check x: f32[2,3]
  allow x: f32[1,3]
}

illegal opencv_shared_bias {
  match Gemm(a, b, const c, **_)
  when not is_read_only_by(c, "Gemm") => refuse("the bias of a Gemm cannot be the operand of another op too")
}

illegal opencv_shared_addend {
  match Add(shared MatMul(a, b), const c)
  when not is_read_only_by(c, "Add") => refuse("the bias of a MatMul cannot be the operand of another op too")
}

illegal opencv_shared_left_factor {
  match MatMul(const a, b)
  when not is_private(a) => refuse("a constant on the left of a MatMul cannot be read twice")
}

illegal opencv_constant_image for R in Conv | ConvTranspose | AveragePool | MaxPool {
  match R(const x, **_)
  => refuse("the first input of ", R, " cannot be a constant")
  check x: f32[1,1,2], W: f32[1,1,1], kernel_shape: [1]
}

illegal opencv_only_constants for R in Computing {
  match y = R(const x, **_)
  when reads_only_constants(y) => refuse(R, " needs an operand that is no constant")
  check x: f32[1,2], B: const f32[1,2], Y: 2.0, to: f16, shape: [2,2], pads: [0,0,0,1], fmod: 1, indices: [[0,0]]
  check R: "MatMul", x: f32[1,2], B: const f32[2,1]
  check R: "Unsqueeze", x: f32[1,2], axes: [0]
}

illegal opencv_few_axes for R in Shaping {
  match y = R(x, **_)
  require not (R == "ReduceMax" and shape(x) == [1, 1])
  when rank(x) < 2 or rank(y) < 2 => refuse("a tensor has at least two axes, which moves the axes of ", R)
  check x: f32[2], B: f32[2], shape: [2], pads: [0,1], indices: [0]
  check R: "Unsqueeze", x: f32[2], axes: [0]
}

# The probe's conditions on these are narrower than the faults.
illegal opencv_backward_slice {
  match Slice(x, steps=steps, **_)
  when maybe(any(array(steps) < 0)) => refuse("Slice cannot step backward")
  check x: f32[3], starts: [2], ends: [0], axes: [0], steps: [-1]
  allow x: f32[3], starts: [2], ends: [0], axes: [0], steps: [1]
}

illegal opencv_reduction_of_many for R in Reduce {
  match R(x, axes=axes, **_)
  when len(axes) > 2 => refuse("reducing more than two axes reads the wrong elements")
  check x: f32[2,2,2], axes: [0,1,2]
  allow x: f32[2,2,2], axes: [0,1]
}

illegal opencv_uneven_average {
  match y = AveragePool(x, **_)
  when maybe(is_padded_unevenly(y)) => refuse("AveragePool is wrong where the ends of an axis have different pads")
  check x: f32[1,1,3], kernel_shape: [2], pads: [0,1]
  allow x: f32[1,1,3], kernel_shape: [2], pads: [1,1]
}

# Where the row lies in a buffer that a larger tensor has left, its stride is that tensor's.
illegal opencv_gather_from_a_row {
  match Gather(x, axis=axis, **_)
  when rank(x) == 2 and dim(x, 0) == 1 and axis in [1, -1] => refuse("Gather cannot pick from a matrix of one row")
  check x: f32[1,3], indices: [0], axis: 1
  allow x: f32[2,3], indices: [0], axis: 1
}

illegal opencv_long_table {
  match Gather(x, indices, axis=axis)
  when dim(x, axis) > 2**24 and not is_within(indices, -2**24, 2**24)
    => refuse("an index is a float, which cannot tell more than 2**24 places apart")
  check x: Expand(u8[1], [2**24 + 1]), indices: input([1]), axis: 0
  allow x: u8[4], indices: input([1]), axis: 0
}

illegal opencv_shared_indices {
  match GatherElements(x, const indices, **_)
  when not is_private(indices) => refuse("the constant indices of a GatherElements cannot be read twice")
}

illegal opencv_uneven_pool_of_a_line {
  match *ys = MaxPool(x, **_)
  when rank(x) == 3 and maybe(is_padded_unevenly(ys[0])) => refuse("a MaxPool along one axis pads both ends alike")
  check x: f32[1,1,3], kernel_shape: [2], pads: [0,1], ys: 1
  allow x: f32[1,1,3], kernel_shape: [2], pads: [1,1], ys: 1
}

illegal opencv_valid_pool_rounding_up for R in MaxPool | AveragePool {
  match R(x, auto_pad="VALID", ceil_mode=1, **_)
  => refuse("auto_pad overrides ceil_mode")
  check x: f32[1,1,3], kernel_shape: [2]
}

illegal opencv_dilated_depthwise_edge {
  match y = Conv(x, w, group=groups, dilations=dilations, **_)
  when groups > 1 and max(dilations) > 1 and maybe(is_padded(y)) =>
    refuse("a dilated Conv in groups is wrong in its padding")
  check x: f32[1,2,5], w: f32[2,1,2], groups: 2, dilations: [2], pads: [1,1]
  allow x: f32[1,2,5], w: f32[2,1,2], groups: 2, dilations: [2]
}

illegal opencv_resize_of_no_image {
  match Resize(x, **_)
  when rank(x) != 4 => refuse("Resize needs two spatial axes")
  check x: f32[2], sizes: [4]
  allow x: f32[1,1,2,2], sizes: [1,1,4,4]
}

illegal opencv_empty_slice {
  match y = Slice(x, **_)
  when size(y) == 0 => refuse("a Slice cannot be empty")
  check x: f32[3], starts: [1], ends: [1]
  allow x: f32[3], starts: [1], ends: [2]
}

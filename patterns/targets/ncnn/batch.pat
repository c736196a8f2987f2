# ncnn takes its inputs without their batch axis. pnnx drops that axis only where it can trace it to an op that is
# known to have one, such as Conv. Elsewhere it counts an axis that the input lacks, and gets every other axis wrong.
from onnxc.patterns.common.neighbours import is_input, is_read_by
from numpy import ones

family Unary = Abs | Clip | Exp | Flatten | Gelu | LeakyRelu | Log | LogSoftmax | Neg | ReduceL2 | ReduceMax
  | ReduceMean | ReduceMin | ReduceSum | Relu | Sigmoid | Softmax | Sqrt | Squeeze | Tanh | Transpose
  | Ceil | Celu | Cos | Elu | Erf | Floor | HardSigmoid | HardSwish | Reciprocal | Round | Selu | Sign | Sin | Softplus
  | Acos | Asin | Atan | Tan
family Binary = Add | Sub | Mul | Div | Max | Min | Pow | MatMul | Gemm | Equal | Greater | Less
family Other = CumSum | Expand | Gather | LayerNormalization | Pad | Reshape | RMSNormalization | Split | Tile
  | Unsqueeze

define hides_its_batch(x) {
  => (is_input(x) and dtype(x) == f32 and rank(x) > 1 and is_static(dim(x, 1))
    and not is_read_by(x, ["AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "MaxPool", "PRelu"]))
}

# A PRelu with slopes of 1 changes nothing, and is known to have a batch, unless it has only one slope.
define with_batch(x) {
  when rank(x) > 2 and dim(x, 1) == 1 => BatchNormalization(x, [1.0], [-0.0], [0.0], [1.0], epsilon=0.0)
  => PRelu(x, like(x, ones([dim(x, 1)] + [1] * (rank(x) - 2))))
}

# The rules below see to it that a layer reads each input. The other ops here are those of its workarounds.
illegal ncnn_larger_batch for R in PRelu | Relu | Reshape | Squeeze | Unsqueeze | Flatten | Transpose | Gather | Slice
  | Split | Pad | Expand | Add | Mul | AveragePool | BatchNormalization | BatchNormalization@9 | Conv | ConvTranspose
  | MaxPool {
  match R(x, **_)
  when is_input(x) and rank(x) > 1 and dim(x, 0) != 1 => refuse("an input must have a batch of 1")
  check R: "PRelu" | "Relu" | "Reshape" | "Squeeze" | "Unsqueeze" | "Flatten" | "Transpose" | "Gather" | "Slice" | "Add"
    | "Mul", x: f32[2,1,2], slope: f32[1], shape: [-1], indices: [0], starts: [0], ends: [1], pads: [0,0,0,0,0,0],
    B: f32[1], axes: [1]
  check R: "Split", x: f32[2,1,2], split: [2]
  check R: "Pad", x: f32[2,1,2], pads: [0,0,0,0,0,1]
  check R: "Expand", x: f32[2,1,2], shape: [1]
  check R: "BatchNormalization", x: f32[2,1,2], scale: f32[1], B: f32[1], input_mean: f32[1], input_var: [1.0]
  check R: "BatchNormalization@9", x: f32[2,1,2], scale: f32[1], B: f32[1], mean: f32[1], var: [1.0]
  check R: "AveragePool" | "Conv" | "ConvTranspose" | "MaxPool", x: f32[2,1,2], W: f32[1,1,1], kernel_shape: [1]
}

illegal ncnn_larger_batch_of_indices {
  match Gather(table, indices, **_)
  when is_input(indices) and rank(indices) > 1 and dim(indices, 0) != 1 => refuse("an input must have a batch of 1")
  check table: const f32[3,2], indices: input([[0], [1]])
  allow table: const f32[3,2], indices: input([[0,1]])
}

# What is left when an op that the rules below do not know has been decomposed.
illegal ncnn_hidden_batch for R in Unary {
  match R(x, **_)
  when hides_its_batch(x) => refuse("pnnx cannot tell that the input has a batch axis")
  check x: f32[1,2]
  allow x: f32[2]
}

illegal ncnn_hidden_batch_of_either for R in Binary {
  match R(a, b, **_)
  when hides_its_batch(a) or hides_its_batch(b) => refuse("pnnx cannot tell that the input has a batch axis")
  check a: f32[2,2], b: f32[2,2]
  allow a: f64[2,2], b: f64[2,2]
}

illegal ncnn_hidden_batch_of_a_piece for R in Expand | Pad | Slice | Split | Unsqueeze {
  match R(x, **_)
  when hides_its_batch(x) => refuse("pnnx cannot tell that the input has a batch axis")
  check R: "Expand" | "Pad" | "Slice" | "Split", x: f32[1,2], shape: [1], pads: [0,0,0,1], starts: [0], ends: [1],
    split: [1]
  check R: "Unsqueeze", x: f32[1,2], axes: [0]
}

illegal ncnn_hidden_batch_of_a_part {
  match Concat(*xs, axis=_)
  when hides_its_batch(xs[0]) or hides_its_batch(xs[-1]) => refuse("pnnx cannot tell that the input has a batch axis")
  check xs: [f32[1,2], f32[1,2]], _: 0
  allow xs: [f32[2], f32[2]], _: 0
}

# One reader is enough, since pnnx traces the axis back to the input and on to the others.
rewrite ncnn_batch_of_an_operand for R in Unary {
  match R(x, **rest)
  require hides_its_batch(x)
  => R(with_batch(x), **rest)
  check x: within(f32[1,3,4], 1, 2) | within(f32[1,1,4], 1, 2)
}

rewrite ncnn_batch_of_either_operand for R in Binary {
  match R(a, b, **rest)
  when hides_its_batch(a) => R(with_batch(a), b, **rest)
  when hides_its_batch(b) => R(a, with_batch(b), **rest)
  check a: within(f32[3,3], 1, 2) | const within(f32[3,3], 1, 2), b: f32[3,3]
}

rewrite ncnn_batch_of_the_data for R in Other {
  match R(x, parameter, **rest)
  require hides_its_batch(x)
  => R(with_batch(x), parameter, **rest)
  check x: f32[1,3], parameter: [1.0, 2.0, 3.0] | [1,3] | [0] | [1] | 1 | [0,1,0,1]
}

rewrite ncnn_batch_of_what_is_decomposed for R in ArgMax | ArgMin | DynamicQuantizeLinear | GatherElements
  | QuantizeLinear | ScatterElements | TopK {
  match R(x, **rest)
  require hides_its_batch(x)
  => R(with_batch(x), **rest)
  check x: f32[1,3], indices: [[0,0]], updates: [[1.0,1.0]], y_scale: 0.1
  check R: "TopK", x: f32[1,3], K: [2], outputs: 2
}

rewrite ncnn_batch_of_one_slope {
  match PRelu(x, const slope)
  require is_input(x) and dtype(x) == f32 and size(slope) == 1 and (rank(x) > 2 or dim(x, -1) > 1)
  => LeakyRelu(x, alpha=item(slope))
  check x: f32[1,3,2], slope: [0.5]
}

rewrite ncnn_batch_of_a_copy {
  match Identity(x)
  require hides_its_batch(x)
  => with_batch(x)
  check x: f32[1,3]
}

rewrite ncnn_batch_of_a_choice {
  match Where(c, a, b)
  when hides_its_batch(a) => Where(c, with_batch(a), b)
  when hides_its_batch(b) => Where(c, a, with_batch(b))
  check c: bool[1,3], a: f32[1,3] | const f32[1,3], b: f32[1,3]
}

rewrite ncnn_batch_of_a_norm {
  match InstanceNormalization(x, **rest)
  require hides_its_batch(x)
  => InstanceNormalization(with_batch(x), **rest)
  check x: f32[1,3,4], scale: f32[3], B: f32[3]
}

rewrite ncnn_batch_of_a_slice {
  match Slice(x, **rest)
  require hides_its_batch(x)
  => Slice(with_batch(x), **rest)
  check x: f32[1,3,4], starts: [1], ends: [3], axes: [2]
}

rewrite ncnn_batch_of_a_part {
  match Concat(*xs, axis=axis)
  when hides_its_batch(xs[0]) => Concat(with_batch(xs[0]), *xs[1:], axis=axis)
  when hides_its_batch(xs[-1]) => Concat(*xs[:-1], with_batch(xs[-1]), axis=axis)
  check xs: [f32[1,2], f32[1,3]] | [const f32[1,2], f32[1,3]], axis: 1
}

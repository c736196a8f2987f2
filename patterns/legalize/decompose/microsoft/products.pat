from "../activations.pat" import scaled
from "activations.pat" import plus

# `first` and `second` are the activation's parameters, in the order of its own op.
define activated(x, name, first, second) {
  when name == none or name == "" => x
  when name == "Relu" => Relu(x)
  when name == "Sigmoid" => Sigmoid(x)
  when name == "Tanh" => Tanh(x)
  when name == "Softplus" => Softplus(x)
  when name == "Softsign" => Softsign(x)
  when name == "HardSwish" => HardSwish(x)
  when name == "LeakyRelu" => LeakyRelu(x, alpha=first)
  when name == "Elu" => Elu(x, alpha=first)
  when name == "ThresholdedRelu" => ThresholdedRelu(x, alpha=first)
  when name == "HardSigmoid" => HardSigmoid(x, alpha=first, beta=second)
  when name == "Selu" => Selu(x, alpha=first, gamma=second)
  when name == "Clip" => Clip(x, first, second)
}

adapt fused_conv {
  match com.microsoft.FusedConv(x, w, bias?, residual?, activation=name?, activation_params=params?, **rest)
  let given = [*(params or []), none, none]
  => activated(plus(Conv(x, w, bias, **rest), residual), name, given[0], given[1])
  check x: f32[1,2,4,4], w: f32[3,2,3,3], bias: none | f32[3], residual: none | f32[1,3,4,4], pads: [1,1,1,1],
    name: "Relu" | "Sigmoid" | "Tanh"
  check x: f32[1,2,5], w: f32[2,1,2], group: 2, strides: [2], name: "Clip" | "HardSigmoid", params: [0.25, 0.5]
  check x: f32[1,2,4,4], w: f32[3,2,1,1], name: "LeakyRelu", params: [0.25]
}

adapt fused_gemm {
  match com.microsoft.FusedGemm(a, b, c?, activation=name?, activation_alpha=first?, activation_beta=beta?,
    activation_gamma=gamma?, **rest)
  => activated(Gemm(a, b, c, **rest), name, first, gamma if name == "Selu" else beta)
  check a: f32[3,3], b: f32[3,3], c: none | f32[3], transA: 1, alpha: 0.5, beta: none,
    name: "Relu" | "Softplus" | "Softsign"
  check a: f32[2,3], b: f32[4,3], transB: 1, name: "Elu" | "ThresholdedRelu" | "Selu" | "HardSigmoid", first: 0.25,
    beta: 0.5, gamma: 2.0
}

# With `batch`, the rows come first and the batch axes follow them.
define oriented(x, other, flip, batch) {
  require not (flip or batch) or min(rank(x), rank(other)) > 1 else "it transposes, and an operand is a vector"
  let order = [*range(1, rank(x) - 1), 0, rank(x) - 1] if batch else range(rank(x))
  when not (flip or batch) => x
  => Transpose(x, perm=[*order[:-2], order[-1], order[-2]] if flip else order)
}

adapt fused_matmul {
  match com.microsoft.FusedMatMul(a, b, alpha=alpha, transA=flip_a, transB=flip_b, transBatchA=batch_a,
    transBatchB=batch_b)
  => scaled(MatMul(oriented(a, b, flip_a, batch_a), oriented(b, a, flip_b, batch_b)), alpha)
  check a: f32[2,2,2,2], b: f32[2,2,2,2], alpha: 0.5, flip_a: 0 | 1, flip_b: 0 | 1, batch_a: 0 | 1, batch_b: 0 | 1
  check a: f32[3] | f32[2,3,3], b: f32[3] | f32[3,3], alpha: 1.0, flip_a: 0, flip_b: 0, batch_a: 0, batch_b: 0
}

adapt transpose_matmul {
  match com.microsoft.TransposeMatMul(a, b, alpha=alpha, transA=flip_a, transB=flip_b)
  => scaled(MatMul(oriented(a, b, flip_a, 0), oriented(b, a, flip_b, 0)), alpha)
  check a: f32[2,3,3], b: f32[3,3], alpha: 0.5, flip_a: 0 | 1, flip_b: 0 | 1
}

adapt gemm_fast_gelu {
  match com.microsoft.GemmFastGelu(x, w, bias?)
  => Gelu(plus(MatMul(x, w), bias), approximate="tanh")
  check x: input([[1.0, 2.0]]), w: [[1.0], [-1.0]], bias: [2.0], expect: [[0.841192]]
}

adapt pairwise_distances {
  match com.microsoft.CDist(a, b, metric=metric)
  require metric in ["euclidean", "sqeuclidean"] else "its metric is not Euclidean"
  let gaps = Sub(Unsqueeze(a, axes=[1]), Unsqueeze(b, axes=[0]))
  let squares = ReduceSum(Mul(gaps, gaps), axes=[2], keepdims=0)
  => Sqrt(squares) if metric == "euclidean" else squares
  check a: f32[2,3], b: f32[4,3], metric: "euclidean" | "sqeuclidean"
}

from onnxc.patterns.simplify.absorb.channel_weights import is_per_channel, rounded, scaled, vector
from onnxc.patterns.common.neighbours import is_legal
from onnxc.patterns.common.operands import is_moderate
from "affine.pat" import batch_norm, norm_factors

pattern flipped(x) {
  match Transpose(x, perm=perm?)
  require perm in [none, [1,0]] and rank(x) == 2
}

define are_matrices(a, b) {
  => rank(a) == 2 and rank(b) == 2 and is_float(a)
}

rewrite fuse_gemm {
  match y = MatMul(a, b)
  match Add(y, c)
  require rank(y) == 2 and are_matrices(a, b) else "it is not a product of float matrices"
  require broadcasts_into(c, y) else "the bias widens the product"
  => Gemm(a, b, c)
  check a: f32[2,3] | f32[1,2,3], b: f32[3,4], c: f32[4] | f32[2,1] | f32[] | f32[3,2,4]
}

# A weight that is still transposed here is shared. Runtimes transpose it once either way.
rewrite transposed_product {
  match y = MatMul(flipped(left), b) | MatMul(a, flipped(right))
  require opset() >= 11 and rank(y) == 2
  require are_matrices(left or a, right or b) else "it is not a product of float matrices"
  => Gemm(left or a, right or b, transA=int(left != none), transB=int(right != none))
  check left: f32[3,2], a: f32[2,3], b: f32[3,4], right: f32[4,3]
}

rewrite fold_transposes_into_gemm {
  match Gemm(flipped(left), b, transA=ta, transB=tb, **rest) | Gemm(a, flipped(right), transA=ta, transB=tb, **rest)
  when left != none => Gemm(left, b, transA=int(not ta), transB=tb, **rest)
  => Gemm(a, right, transA=ta, transB=int(not tb), **rest)
  check left: f32[3,3], a: f32[3,3], b: f32[3,3], right: f32[3,3], ta: 0 | 1, tb: 0 | 1
}

rewrite give_gemm_a_bias {
  match y = Gemm(a, b, beta=_, alpha=alpha, transA=ta, transB=tb)
  match Add(y, c)
  require broadcasts_into(c, y) else "the bias widens the product"
  => Gemm(a, b, c, alpha=alpha, transA=ta, transB=tb)
  check a: f32[2,3], b: f32[4,3], c: f32[4] | f32[3,2,4], alpha: 0.5, ta: 0, tb: 1
}

define columns(b, transB) {
  => dim(b, 0 if transB else 1)
}

rewrite fold_bias_into_gemm {
  match y = Gemm(a, b, const c, beta=beta, transB=tb, **rest)
  match Add(y, const plus) | Sub(y, const minus)
  let n = columns(b, tb)
  require is_float(a) and is_static(n) and is_per_channel(c, 2, n) and is_per_channel(plus or minus, 2, n)
    else "the biases are not one for each column"
  prefer size(c) == n and is_private(c) else "a new bias would grow the file"
  => Gemm(a, b, rounded(vector(c, n) * beta + vector(plus, n) - vector(minus, n), c), transB=tb, **rest)
  check a: f32[2,3], b: f32[3,3], c: f32[3] | f32[2,1], beta: 0.5, tb: 0 | 1, plus: f32[1,3] | f32[2,1], minus: 2.0
}

# Where the target allows it, one number goes into alpha and beta, so the weights are not even read.
rewrite fold_scale_into_gemm {
  match y = Gemm(a, b, c?, alpha=alpha, beta=beta, transB=tb, **rest)
  match Mul(y, const times) | Div(y, const over)
  require dtype(a) == f32 or (is_float(a) and is_const(b)) else "the type does not suit"
  let n = columns(b, tb)
  let factor = item(times) if times else 1 / item(over)
  let factors = vector(times, n) if times else 1 / vector(over, n)
  let with_factors = Gemm(a, b, c, alpha=alpha * factor, beta=beta * factor, transB=tb, **rest)
  when dtype(a) == f32 and is_one_number(times or over, y) and is_moderate(factor) and is_legal(with_factors)
    => with_factors
  when is_const(b) and is_const(c) and is_private(b, c) and is_per_channel(times or over, 2, n)
    and (c == none or (size(c) == n and is_per_channel(c, 2, n)))
    => Gemm(a, scaled(b, factors, 0 if tb else 1), c and rounded(vector(c, n) * factors, b),
      alpha=alpha, beta=beta, transB=tb, **rest)
  check a: f32[2,3], b: const f32[3,3], c: none | const f32[3], alpha: 0.7, beta: 0.5, tb: 0 | 1,
    times: f32[3] | f32[2,1], over: 2.0
}

# How a table's columns are standardized.
rewrite fold_input_scale_into_gemm {
  match Gemm(Mul(a, const times), const b, c?, transA=0, transB=tb, **rest)
  let n = dim(b, 1 if tb else 0)
  require is_float(a) and rank(a) == 2 and dim(a, 1) == n and is_per_channel(times, 2, n)
    else "the scale is not one for each column"
  prefer not is_filled(times, 0.5) else "the half may be part of a Gelu"
  prefer is_private(b) else "the weights are shared"
  => Gemm(a, scaled(b, vector(times, n), 1 if tb else 0), c, transB=tb, **rest)
  check a: f32[2,3], times: f32[3] | f32[2,1] | f32[], b: f32[3,3], c: none | f32[3], tb: 0 | 1, alpha: 0.7
}

rewrite fold_norm_into_gemm {
  match product = Gemm(a, const b, const c?, beta=weight, transB=tb, **rest) | MatMul(a, const b)
  match batch_norm(product, gamma, beta, mean, variance, eps)
  let n = columns(b, tb)
  require are_matrices(a, b) else "it is not a product of matrices"
  prefer is_private(b) else "the weights are shared"
  require c == none or is_per_channel(c, 2, n) else "the bias is not one for each column"
  let factors = norm_factors(gamma, variance, eps, n)
  let bias = (vector(c, n) * (weight or 0) - vector(mean, n)) * factors + vector(beta, n)
  => Gemm(a, scaled(b, factors, 0 if tb else 1), rounded(bias, b), transB=tb, **rest)
  check a: f32[2,3], b: f32[3,3], c: none | f32[3], weight: 0.5, tb: 0 | 1, alpha: 0.7,
    gamma: f32[3], beta: f32[3], mean: f32[3], variance: within(f32[3], 0.5, 2), eps: 0.01
}

# Exporters split the scale of attention between queries and keys.
rewrite join_operand_scales {
  match MatMul(Mul(a, const first), Mul(b, const second))
  require dtype(a) in [f32, f64] and is_one_number(first, a) and is_one_number(second, b) else "they are no numbers"
  require is_moderate(first, second) else "a scale is extreme"
  => MatMul(Mul(a, item(first) * item(second)), b)
  check a: f32[2,2,3], b: f32[3,4], first: 0.5 | [1,2,3], second: 0.25
}

from onnxc.patterns.legalize.versions.axis_lists import swapped
from "onnxc/legalize/decompose/activations.pat" import scaled

define transposed(x, flip) {
  => Transpose(x, perm=[1,0]) if flip else x
}

# Toolchains know Gemm as a dense layer: A as it is, B with a row for each output, and no factors.
adapt gemm_as_dense_layer {
  match Gemm(a, b, c?, alpha=alpha, beta=beta, transA=flip_a, transB=flip_b)
  require is_float(a) and rank(a) == 2 and (alpha != 1 or beta != 1 or flip_a or not flip_b)
  let bias = none if c == none or beta == 0 else scaled(c, beta)
  let rows = transposed(a, flip_a)
  let product = Mul(Gemm(rows, transposed(b, not flip_b), transB=1), alpha)
  when alpha == 1 => Gemm(rows, transposed(b, not flip_b), bias, transB=1)
  => product if bias == none else Add(product, bias)
  check a: f32[3,3], b: f32[3,3], c: none | f32[3], alpha: 1.0 | 0.5, beta: 0.0 | 2.0, flip_a: 0 | 1, flip_b: 0 | 1
}

adapt matmul_of_matrices {
  match MatMul(a, b)
  require rank(a) == 1 or rank(b) == 1
  let product = MatMul(Unsqueeze(a, axes=[0]) if rank(a) == 1 else a, Unsqueeze(b, axes=[1]) if rank(b) == 1 else b)
  let last = rank(product) - 1
  => Squeeze(product, axes=[last - 1] * (rank(a) == 1) + [last] * (rank(b) == 1))
  check a: f32[3] | f32[2,4,3], b: f32[3] | f32[2,3,4]
}

define last_two_swapped(x) {
  => Transpose(x, perm=swapped(rank(x), -1, -2))
}

adapt matmul_with_the_constant_on_the_right {
  match MatMul(const a, b)
  require rank(a) > 1 and rank(b) > 1 and not is_const(b)
  => last_two_swapped(MatMul(last_two_swapped(b), last_two_swapped(a)))
  check a: f32[1,2,3,4] | f32[3,4], b: f32[1,2,4,5] | f32[4,5]
}

from onnxc.patterns.common.indices import extent

adapt gemm_by_matmul {
  match Gemm(a, b, c?, alpha=alpha, beta=beta, transA=flip_a, transB=flip_b)
  require not flip_a or rank(a) == 2 else "A is transposed, and is no matrix"
  let product = MatMul(Transpose(a, perm=[1,0]) if flip_a else a, Transpose(b, perm=[1,0]) if flip_b else b)
  let scaled = product if alpha == 1 else Mul(product, alpha)
  when c == none or beta == 0 => scaled
  => Add(scaled, c if beta == 1 else Mul(c, beta))
  check a: f32[3,3], b: f32[3,3], c: none | f32[3], alpha: 0.5, beta: 1.0 | 2.0, flip_a: 0 | 1, flip_b: 0 | 1
}

adapt integer_matmul_by_sum {
  match MatMul(a, b)
  require is_int(a)
  require rank(a) > 1 and rank(b) > 1 else "an integer operand is a vector"
  => ReduceSum(Mul(Unsqueeze(a, axes=[-1]), Unsqueeze(b, axes=[-3])), axes=[-2], keepdims=0)
  check a: i32[2,3,4], b: i32[4,5] | i32[2,4,1], target: 8
}

# Multiplies each row by every group, and picks from the products. Picking weights first would copy them for each row.
adapt grouped_matmul {
  match GroupedMatMul(x, weights, groups, bias?, transB=flip)
  let products = MatMul(x, Transpose(weights, perm=[0,2,1]) if flip else weights)
  let rows = extent(x, 0)
  let places = Add(Mul(as_type(groups, i64), rows), Unsqueeze(iota(rows), axes=[1]))
  let picked = take(Flatten(products, axis=2), places)
  => picked if bias == none else Add(picked, take(bias, groups))
  check x: f32[4,3] | f32["n",3], weights: f32[2,3,3], groups: within(i64[4,3], 0, 1) | within(i32[4,1], 0, 1),
    bias: none | f32[2,3], flip: 0 | 1, target: 11
}

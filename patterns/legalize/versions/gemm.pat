from onnxc.patterns.legalize.versions.axis_lists import swapped

adapt gemm_zero_bias {
  match Gemm@11(a, b, none, beta=_, **rest)
  => Gemm@9(a, b, like(a, [0]), **rest)
  check a: f32[3,3], b: f32[3,2], transA: 0 | 1, alpha: 0.5
}

adapt gemm_of_any_rank {
  match Gemm@29(a, b, c?, alpha=alpha, beta=beta, transA=ta, transB=tb)
  let bias = c if beta != 0 else none
  let left = Transpose(a, perm=swapped(rank(a), -1, -2)) if ta and rank(a) > 1 else a
  let product = MatMul(left, Transpose(b, perm=[1,0]) if tb else b)
  let scaled = product if alpha == 1 else Mul(product, alpha)
  when rank(a) == 2 => Gemm@13(a, b, bias, alpha=alpha, beta=beta, transA=ta, transB=tb)
  when bias == none => scaled
  => Add(scaled, bias if beta == 1 else Mul(bias, beta))
  check a: f32[3] | f32[3,3] | f32[2,3,3], b: f32[3,3], c: none | f32[3], alpha: 0.5, beta: 0.0 | 2.0, ta: 0 | 1, tb: 1
  check a: f32[2,2,3], b: f32[3,4], c: f32[2,1], alpha: 1.0, beta: 1.0, ta: 0, tb: 0
}

# Fusions that replace several values. Run them after the norms are fused:
#   onnxc opt model.onnx -o out.onnx --passes=adapt-opset,simplify,apply-patterns,simplify --opset=23 --patterns rules.pat

# MatMuls that share an input become one MatMul and a Split: Q, K and V, or a gate and its projection.
rewrite merge_matmuls {
  match ys = [MatMul(x, const w) for w in ws if rank(w) == 2]
  replace *ys
  require len(ys) > 1
  => Split(MatMul(x, Concat(*ws, axis=1)), [dim(w, 1) for w in ws], axis=-1)
  check x: f32[2,3,4] | f32[4], ws: [f32[4,2], f32[4,5]] | [f32[4,6], f32[4,2], f32[4,2]]
}

# The sum is the next block's residual, so the fused op must give it too.
rewrite skip_layer_norm {
  match total = Add(x, skip)
  match y = LayerNormalization(total, gamma, beta?, axis=-1, epsilon=epsilon)
  replace y, total
  require dtype(x) in [f32, f16] and rank(x) in [2, 3] and shape(x) == shape(skip) and epsilon >= 0
  require shape(gamma) == shape(x)[-1:] and (beta == none or shape(beta) == shape(gamma))
  let normal, _, _, added = com.microsoft.SkipLayerNormalization(x, skip, gamma, beta, epsilon=epsilon)
  => normal, added
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[4], gamma: f32[4], beta: none | f32[4], epsilon: 1e-2
}

rewrite skip_rms_norm {
  match total = Add(x, skip)
  match y = RMSNormalization(total, gamma, axis=-1, epsilon=epsilon)
  replace y, total
  require dtype(x) in [f32, f16] and dtype(gamma) == dtype(x) and rank(x) in [2, 3] and shape(x) == shape(skip)
  require shape(gamma) == shape(x)[-1:] and epsilon >= 0
  let normal, _, _, added = com.microsoft.SkipSimplifiedLayerNormalization(x, skip, gamma, epsilon=epsilon)
  => normal, added
  check x: f32[2,3,4], skip: f32[2,3,4] | f32[4], gamma: f32[4], epsilon: 1e-2
}

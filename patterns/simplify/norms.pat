pattern normalized(x, eps) {
  match d = Sub(x, ReduceMean(x, axes=[-1], keepdims=1))
  match v = ReduceMean(Mul(d, d) | Pow(d, 2.0), axes=[-1], keepdims=1)
  match Div(d, Sqrt(Add(v, const eps)))
}

rewrite fuse_layer_norm {
  match Add(Mul(normalized(x, eps), g), b)
  require size(eps) == 1 and rank(eps) <= rank(x) else "epsilon is not a scalar"
  require shape(g) == [dim(x, -1)] and shape(b) == shape(g) else "scale or bias broadcasts"
  => LayerNormalization(x, g, b, axis=-1, epsilon=item(eps))
  check x: f32[2,3,4], eps: 1e-5, g: f32[4], b: f32[4]
}

# Brings the linear layers to one form, a MatMul and an Add, which the fusions look for.
private from "../linear.pat" import biased, linear, product
private from onnxc.patterns.helpers.channels import rounded, scaled, vector

rewrite unflatten_gemm {
  match flat = Reshape(x, inner, allowzero=_) | Flatten(x, axis=axis)
  match y = Reshape(Gemm(flat, const w, const b?, transB=is_transposed), outer, allowzero=_)
  require rank(x) > 2 and dim(flat, 1) == dim(x, -1) and shape(y)[:-1] == shape(x)[:-1]
  require (b == none or shape(b) == shape(y)[-1:]) and (not is_transposed or is_private(w))
  let plain = MatMul(x, Transpose(w) if is_transposed else w)
  => plain if b == none else Add(plain, b)
  check x: f32[2,3,4], inner: [6,4], outer: [2,3,4], w: f32[4,4], b: none | f32[4], is_transposed: 0 | 1, axis: 2
}

rewrite fold_layer_scale {
  match y = linear(x, w, b) | product(x, w)
  match Mul(y, const times)
  require rank(times) <= rank(y) and (size(times) == 1 or shape(times)[-1:] == [size(times)] == shape(y)[-1:])
  require is_private(w, b) else "the weights are shared"
  let factors = vector(elements(times), dim(w, 1))
  let plain = MatMul(x, scaled(w, factors, 1))
  => plain if b == none else Add(plain, rounded(vector(b, dim(w, 1)) * factors, w))
  check x: f32[2,3,4], w: f32[4,5], b: f32[5], times: f32[5] | f32[1,1,5] | 0.5
}

rewrite linear_across_transposes {
  match swapped = Transpose(x, perm=[1,0,2])
  match Transpose(linear(swapped, w, b) | product(swapped, w), perm=[1,0,2])
  => MatMul(x, w) if b == none else Add(MatMul(x, w), b)
  check x: f32[2,3,4], w: f32[4,5], b: f32[5]
}

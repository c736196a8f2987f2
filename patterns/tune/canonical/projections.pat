# Brings the linear layers to one form, a MatMul and an Add, which the fusions look for.
from "../linear.pat" import linear, product

rewrite unflatten_gemm {
  match flat = Reshape(x, inner, allowzero=_) | Flatten(x, axis=axis)
  match y = Reshape(Gemm(flat, const w, const b?, transB=is_transposed), outer, allowzero=_)
  require rank(x) > 2 and dim(flat, 1) == dim(x, -1) and shape(y)[:-1] == shape(x)[:-1]
  require b == none or shape(b) == shape(y)[-1:]
  prefer not is_transposed or is_private(w)
  let plain = MatMul(x, Transpose(w) if is_transposed else w)
  => plain if b == none else Add(plain, b)
  check x: f32[2,3,4], inner: [6,4], outer: [2,3,4], w: f32[4,4], b: none | f32[4], is_transposed: 0 | 1, axis: 2
}

rewrite linear_across_transposes {
  match swapped = Transpose(x, perm=[1,0,2])
  match Transpose(linear(swapped, w, b) | product(swapped, w), perm=[1,0,2])
  => MatMul(x, w) if b == none else Add(MatMul(x, w), b)
  check x: f32[2,3,4], w: f32[4,5], b: f32[5]
}

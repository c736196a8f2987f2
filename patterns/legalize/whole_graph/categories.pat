# A toolchain with narrow integers may wrap a large float that is cast. A category is as well compared in floats.
from "onnxc/legalize/workarounds/integers.pat" import is_small, truncated

rewrite compare_before_casting for C in Equal | Less | Greater | LessOrEqual | GreaterOrEqual {
  match n = shared Cast(x, **_)
  match moved = n | shared Unsqueeze(n, axes=axes) | shared Reshape(n, sizes, allowzero=0)
  match C(moved, const c)
  require dtype(x) == f32 and dtype(n) in [i32, i64] and is_small(c) and not is_within(n, -2**24, 2**24)
  let whole = truncated(x)
  => C(Unsqueeze(whole, axes=axes) if axes != none else whole if sizes == none else Reshape(whole, sizes), f32(c))
  check x: f32[6], to: i64, axes: [1], sizes: [6,1], c: [-1,0,2] | 1
}

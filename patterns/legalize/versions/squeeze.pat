from onnxc.patterns.legalize.versions.axis_lists import from_front, marks_from
from "shape_math.pat" import dims, named, rows_for, unless

adapt squeeze_up for R in Squeeze | Unsqueeze {
  match R@11(x, axes=a?)
  => R@13(x, axes=a)
  check x: f32[1,3,1], a: none | [0] | [-1,0]
}

# onnx infers a wrong shape for Squeeze@1 unless the axes are in order.
adapt squeeze_axes_in_order {
  match Squeeze@11(x, axes=a?)
  when not a => Squeeze@1(x, axes=a)
  => Squeeze@1(x, axes=sorted(a if min(a) >= 0 else from_front(a, rank(x))))
  check x: f32[1,3,1], a: none | [2,0] | [-1,0]
}

adapt squeeze_down {
  match Squeeze@13(x, axes=a?)
  require a == none or a or not 1 in shape(x) else "with empty axes, runtimes differ on whether unit dims go"
  when a == none or (a and is_const(a)) => Squeeze@11(x, axes=a)
  when not a => x
  => Reshape(x, unless(named(a, rank(x)), dims(x)), allowzero=1)
  check x: f32[1,3,1] | f32[1,0,1], a: none | [-1,0] | input([-1]) | input([2,0])
  check x: f32[2,3], a: []
}

adapt unsqueeze_down {
  match Unsqueeze@13(x, axes=a)
  let r = rank(x) + size(a)
  # The position in [1, *shape(x)] of each dim of the result.
  let sources = Mul(Sub(range(1, r + 1), rows_for(marks_from(r), a, r)), Sub(1, named(a, r)))
  when not a => x
  when is_const(a) => Unsqueeze@11(x, axes=a)
  => Reshape(x, Gather@1(Concat([1], dims(x), axis=0), sources), allowzero=1)
  check x: f32[2,"n"] | f32[3,0] | f32[], a: [] | [-1,0] | input([0]) | input([-1,0])
  check x: f32[2,3,4], a: input([4,1,-4])
}

from onnxc.patterns.legalize.versions.axis_lists import from_front
from onnxc.patterns.legalize.versions.slicing import on_every_axis, slice_by_gathers

adapt slice_bounds_to_inputs {
  match Slice@1(x, starts=s, ends=e, axes=a?)
  => Slice@10(x, s, e, a)
  check x: f32[3,4], s: [1] | [-2], e: [-1] | [99], a: none | [1]
}

adapt slice_negative_axes {
  match Slice@11(x, s, e, a?, steps?)
  let r = rank(x)
  when not a or min(a) >= 0 => Slice@10(x, s, e, a, steps)
  when is_const(a) => Slice@10(x, s, e, like(a, from_front(a, r)), steps)
  => Slice@10(x, s, e, Gather@1(like(a, range(r) * 2), Add(a, r)), steps)
  check x: f32[3,4], s: [1], e: [3], a: none | [1] | [-1] | input([-2]), steps: none | [2]
}

adapt slice_bounds_to_attributes {
  match Slice@10(x, s, e, a?, steps?)
  let ones = [1] * len(s)
  let every = i64(range(rank(x)))
  when is_const(s) and is_const(e) and is_const(a) and (not steps or steps == ones) =>
    Slice@1(x, starts=s, ends=e, axes=a)
  when is_const(a) => slice_by_gathers(x, s, e, a or i64(range(len(s))), steps)
  => slice_by_gathers(
    x, on_every_axis(x, a, s, 0), on_every_axis(x, a, e, 2**62), every, steps and on_every_axis(x, a, steps, 1))
  check x: f32[5,4] | f32["n",4], s: [1,-9] | [-1,2], e: [-9,9] | [4,-1], a: none, steps: none | [-2,1] | [2,-1]
  check x: f32[5,4], s: input([-1]) | input([1]), e: input([-9]) | input([9223372036854775807]), a: [1] | input([1]),
    steps: none | input([2])
  check x: f32[5,4], s: input([-9]) | input([9]), e: input([-9]) | input([1]), a: input([0]), steps: input([-2])
}

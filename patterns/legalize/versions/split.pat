from onnxc.patterns.legalize.versions.slicing import part_sizes, split_by_slices
from "shape_math.pat" import extent

adapt split_sizes_to_attribute {
  match Split@1(x, s, **rest)
  => Split@2(x, split=s, **rest)
  check s: f32([1,2]), outputs: 2, axis: 0, x: input([1.0, 2.0, 3.0]), expect: [[1], [2,3]]
}

adapt split_sizes_to_input {
  match Split@11(x, split=s?, **rest)
  => Split@13(x, split=s or none, **rest)
  check x: f32[6,6], outputs: 3, s: none | [1,2,3], axis: 0 | -1
}

adapt split_sizes_from_input {
  match *ys = Split@13(x, split=s?, axis=a)
  when not s or is_const(s) => Split@11(x, split=s or none, axis=a)
  => *split_by_slices(x, s, a, len(ys))
  check x: f32[6,6], ys: 3, s: none | [1,2,3] | input([4,0,2]), a: 0 | -1
}

adapt split_up {
  match *ys = Split@13(x, split=s?, axis=a)
  when s => Split@18(x, split=s, axis=a)
  # onnxruntime wants no more parts than elements, unless their sizes are given.
  when dim(x, a) == 0 => Split@18(x, split=[0] * len(ys), axis=a)
  => Split@18(x, num_outputs=len(ys), axis=a)
  check x: f32[6,6], ys: 3, s: none | [1,2,3], a: 0 | -1
  check x: f32[0], ys: 2, a: 0
}

adapt split_down {
  match *ys = Split@18(x, split=s?, num_outputs=parts?, axis=a)
  let k = parts or len(ys)
  let n = extent(x, a)
  let most = Div(Add(n, k - 1), k)
  when s or k == 1 or dim(x, a) % k == 0 => Split@13(x, split=s or none, axis=a)
  when is_static(dim(x, a)) => Split@13(x, split=part_sizes(dim(x, a), k), axis=a)
  => Split@13(x, split=Add(Mul(most, [1] * (k - 1) + [1 - k]), Mul(n, [0] * (k - 1) + [1])), axis=a)
  check x: f32[6,6], ys: 3, s: [1,2,3] | input([1,2,3]), a: 0 | -1
  check x: f32[6,7] | f32["n","n"] | unranked(f32[5,7]), ys: 2, parts: 2, a: 0 | -1
}

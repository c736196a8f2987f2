# OpenVINO 2023 fuses arithmetic into the reduction before it. Below rank 4, a constant of several elements then goes wrong.

family Arithmetic = Add | Sub | Mul | Div | PRelu

pattern reduction(x, axes) {
  match ReduceSum(x, axes=axes?, **_) | ReduceMean(x, axes=axes?, **_) | ReduceProd(x, axes=axes?, **_)
    | ReduceMax(x, axes=axes?, **_) | ReduceMin(x, axes=axes?, **_)
    | ReduceL1(x, axes=axes?, **_) | ReduceL2(x, axes=axes?, **_)
}

define is_misapplied(c, x) {
  => rank(x) < 4 and size(c) > 1
}

illegal openvino_constant_after_reduction for Op in Arithmetic {
  match Op(reduction(x, axes), const c)
  when is_misapplied(c, x) => refuse("arithmetic with a constant goes wrong behind a reduction")
  check x: f32[3,2], axes: [0], c: [[1.0, 2.0]]
  allow x: f32[3,2], axes: [0], c: [2.0]
}

adapt openvino_barrier_after_reduction for Op in Arithmetic {
  match reduced = reduction(x, axes)
  match Op(reduced, const c)
  require is_misapplied(c, x)
  => Op(Max(reduced, reduced), c)
  check x: f32[3,2], axes: [0], c: [[1.0, 2.0]]
}

from onnxc.patterns.common.indices import extent, from_front

adapt scatter_as_elements for S in Scatter@9 | Scatter@11 {
  match S(x, indices, updates, axis=axis)
  => ScatterElements(x, indices, updates, axis=axis)
  check x: input([[1.0,2.0,3.0,4.0]]), indices: [[3,0]], updates: [[8.0,9.0]], axis: 1, target: 11 | 18,
    expect: [[9,2,3,8]]
}

adapt elements_as_scatter {
  match ScatterElements(x, indices, updates, axis=axis)
  require opset() in [9, 10]
  => Scatter@9(x, from_front(indices, extent(x, axis)), updates, axis=axis)
  check x: f32[2,4] | f32["n","m"], indices: input([[1,-1],[0,-2]]), updates: f32[2,2], axis: 1 | -1, target: 9
}

adapt scatter_nd_int32_down {
  match ScatterND@29(x, indices, updates, reduction=reduction)
  require dtype(indices) == i32 and reduction != "mean"
  => ScatterND@18(x, Cast(indices, to=i64), updates, reduction=reduction)
  check x: f32[3,2], indices: input(i32([[0],[-1]])), updates: f32[2,2], reduction: "none" | "max"
}

define ones(x) {
  => ConstantOfShape(Shape(x), value=i64([1]))
}

define floor_divided(a, b) {
  let quotient = Div(a, b)
  => Sub(quotient, Cast(Less(a, Mul(quotient, b)), to=dtype(a)))
}

# Each term is divided before the sum, which therefore cannot overflow. Integers sum their remainders apart.
adapt scatter_mean_down for S in ScatterElements | ScatterND {
  match S@29(x, given, updates, reduction="mean", **rest)
  let indices = Cast(given, to=i64) if dtype(given) == i32 else given
  let work = dtype(x) if dtype(x) in [f64, u64] else f32 if is_float(x) else i64
  let counts = Cast(S@18(ones(x), indices, ones(updates), reduction="add", **rest), to=work)
  let shares = GatherND(counts, indices) if S == "ScatterND" else GatherElements(counts, indices, **rest)
  let old = Cast(x, to=work)
  let new = Cast(updates, to=work)
  let old_part = Div(old, counts)
  let new_part = Div(new, shares)
  let total = S@18(old_part, indices, new_part, reduction="add", **rest)
  let left = S@18(Sub(old, Mul(old_part, counts)), indices, Sub(new, Mul(new_part, shares)), reduction="add", **rest)
  when is_float(x) => Cast(total, to=dtype(x))
  => Cast(Add(total, floor_divided(left, counts)), to=dtype(x))
  check x: f32[3,1], given: input(i32([[0],[2],[0]])), updates: f32[3,1]
  check x: i32[3,1], given: input([[0],[-3],[0]]), updates: i32[3,1]
}

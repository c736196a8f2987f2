from onnxc.patterns.legalize.decompose.index_tables import positions_along
from onnxc.patterns.legalize.decompose.loops import running_log_sum_exp
from onnxc.patterns.common.element_types import whole_numbers

adapt reduce_by_sum for R in ReduceL1 | ReduceL2 | ReduceLogSum | ReduceSumSquare {
  match R(x, **rest)
  let wide = widened(x)
  let terms = Abs(wide) if R == "ReduceL1" else wide if R == "ReduceLogSum" else Mul(wide, wide)
  let total = ReduceSum(terms, **rest)
  => rounded_like(Sqrt(total) if R == "ReduceL2" else Log(total) if R == "ReduceLogSum" else total, x)
  check x: within(f32[2,3,4], 0.5, 2), axes: none | [-1,0], keepdims: 0, opset: 13 | 18
}

adapt reduce_mean_by_sum {
  match ReduceMean(x, **rest)
  require is_float(x)
  let total = ReduceSum(widened(x), **rest)
  let count = Div(rounded_like(Size(x), total), rounded_like(Size(total), total))
  when is_static(size(x) // size(total)) => rounded_like(Div(total, size(x) // size(total)), x)
  => rounded_like(Div(total, count), x)
  check x: f32[2,3,4] | f32[2,3,"n"], axes: none | [-1,0], keepdims: 0 | 1
}

define finite_or_zero(x) {
  => Where(Less(Abs(x), inf), x, 0.0)
}

adapt reduce_log_sum_exp {
  match ReduceLogSumExp(x, keepdims=keep, **rest)
  let wide = widened(x)
  let peak = finite_or_zero(ReduceMax(wide, keepdims=1, **rest))
  let total = ReduceSum(Exp(Sub(wide, peak)), keepdims=keep, **rest)
  => rounded_like(Add(Log(total), peak if keep else ReduceMax(peak, keepdims=0, **rest)), x)
  check x: within(f32[2,3], 100, 200) | input([[-inf, -inf], [1.0, -inf]]), axes: none | [-1], keep: 0 | 1
}

adapt log_cum_sum_exp {
  match LogCumSumExp(x, axis=axis)
  => rounded_like(running_log_sum_exp(widened(x), axis), x)
  check x: within(f32[2,5], -200, 200) | f32["n","m"] | input([[-inf, -inf, 1.0, inf, inf, nan, 2.0]]), axis: 0 | -1,
    target: 11
}

# With no elements, the result is the end of the type's range. A plain cast would wrap the wider type's.
adapt reduce_narrow_integers for R in ReduceMax | ReduceMin {
  match R(x, **rest)
  require dtype(x) in [i8, u8]
  let least, most = whole_numbers(dtype(x))
  let extremum = R(Cast(x, to=f32), **rest)
  => rounded_like(extremum if known(size(x)) and is_static(size(x)) and size(x) else Clip(extremum, least, most), x)
  check x: i8[3,4] | u8["n",4], axes: [1], target: 11
  check x: i8[1,0], axes: [1], target: 11, expect: [[127 if R == "ReduceMin" else -128]]
}

adapt reduce_min_by_max {
  match ReduceMin(x, **rest)
  require is_float(x)
  => Neg(ReduceMax(Neg(x), **rest))
  check x: f32[2,3], axes: none | [-1], keepdims: 0 | 1
}

adapt global_pool for P in GlobalAveragePool | GlobalMaxPool {
  match P(x)
  require rank(x) > 2 else "it has no spatial axis"
  when P == "GlobalMaxPool" => ReduceMax(x, axes=range(2, rank(x)))
  => ReduceMean(x, axes=range(2, rank(x)))
  check x: f32[2,3,4] | f32["n",2,3,4]
}

adapt global_lp_pool {
  match GlobalLpPool(x, p=p)
  require rank(x) > 2 else "it has no spatial axis"
  => rounded_like(Pow(ReduceSum(Pow(Abs(widened(x)), p), axes=range(2, rank(x))), 1 / p), x)
  check x: f32[2,3,4,2], p: 1 | 2 | 3
}

define softmax_over(x, axes, logarithmic) {
  let wide = widened(x)
  let shifted = Sub(wide, ReduceMax(wide, axes=axes))
  let powers = Exp(shifted)
  let total = ReduceSum(powers, axes=axes)
  => rounded_like(Sub(shifted, Log(total)) if logarithmic else Div(powers, total), x)
}

adapt softmax_by_exp for S in Softmax | LogSoftmax {
  match S(x, axis=axis)
  => softmax_over(x, [axis], S == "LogSoftmax")
  check x: f32[2,3,4] | within(f32[2,3], 100, 200), axis: 0 | -1
}

adapt flattening_softmax_by_exp for S in Softmax@1 | Softmax@11 | LogSoftmax@1 | LogSoftmax@11 {
  match S(x, axis=axis)
  => softmax_over(x, range(axis, 0 if axis < 0 else rank(x)), S == "LogSoftmax")
  check x: f32[2,3,4], axis: 1 | 2
}

adapt hardmax {
  match Hardmax(x, axis=axis)
  # ArgMax refuses an empty axis. An element at the end that wins no tie changes nothing else.
  let has_elements = known(dim(x, axis)) and is_static(dim(x, axis)) and dim(x, axis) > 0
  let candidates = x if has_elements else Pad(x, [0, 1], -inf, axes=[axis])
  => rounded_like(Equal(ArgMax(candidates, axis=axis), positions_along(x, axis)), x)
  check x: f32[2,"n",4] | input([[1.0, 1.0], [0.0, 2.0]]), axis: 1 | -1
}

# Ops along an axis, on the rows of a matrix.
from onnxc.patterns.legalize.workarounds.as_matrices import as_rows, by_halving, from_rows
from onnxc.patterns.legalize.whole_graph.ranks import shaped_as
from onnxc.patterns.legalize.workarounds.ranking import position_of_best, top_k_by_groups

family Reduce = ReduceL1 | ReduceL2 | ReduceMax | ReduceMean | ReduceMin | ReduceProd | ReduceSum

define is_by_rows(x, axis) {
  => rank(x) == 2 and axis == 1
}

adapt reduce_nothing for R in ReduceMax | ReduceMean | ReduceMin | ReduceProd | ReduceSum {
  match y = R(x, axes=axes?, noop_with_empty_axes=noop, keepdims=_)
  when noop and not axes => x
  when is_static(size(x)) and size(x) == size(y) and size(x) > 0 => shaped_as(x, y)
  check x: f32[2,1], axes: none | [1], noop: 1
}

adapt reduce_rows for R in Reduce {
  match y = R(x, axes=axes?, noop_with_empty_axes=noop, keepdims=keep)
  require axes or not noop
  require not (rank(x) == 2 and axes == [1] and keep)
  => shaped_as(R(as_rows(x, elements(axes) if axes else range(rank(x))), axes=[1]), y)
  check x: f32[2,3,2], axes: none | [-2] | [0,2], noop: 0, keep: 0
}

adapt sum_by_matmul {
  match ReduceSum(x, axes=[-1], noop_with_empty_axes=_)
  require is_float(x) and rank(x) > 1 and is_static(dim(x, -1)) and dim(x, -1) > 0
  => MatMul(x, like(x, [[1]] * dim(x, -1)))
  check x: f32[2,3] | f32["n","m",3]
}

adapt reduce_by_halving for R in ReduceMax | ReduceMin | ReduceProd | ReduceSum {
  match R(x, axes=[1], noop_with_empty_axes=_)
  require rank(x) == 2 and dtype(x) != bool
  => by_halving("Max" if R == "ReduceMax" else "Min" if R == "ReduceMin" else "Mul" if R == "ReduceProd" else "Add", x)
  check x: f32[2,7]
}

adapt normalize_rows for R in Softmax | LogSoftmax | Hardmax | LpNormalization {
  match R(x, axis=axis, **rest)
  require not is_by_rows(x, axis)
  => from_rows(R(as_rows(x, [axis]), axis=1, **rest), axis, x)
  check x: f32[2,3,4] | f32[3], axis: 0 | -1
}

adapt search_rows for R in ArgMax | ArgMin {
  match y = R(x, axis=axis, keepdims=keep, **rest)
  require not (is_by_rows(x, axis) and keep)
  => shaped_as(R(as_rows(x, [axis]), axis=1, **rest), y)
  check x: f32[2,3,4], axis: 1 | -1, keep: 0 | 1
}

adapt search_among_negatives for R in ArgMax | ArgMin {
  match R(x, **rest)
  require is_float(x) and has_op("ArgMin" if R == "ArgMax" else "ArgMax")
  => ArgMin(Neg(x), **rest) if R == "ArgMax" else ArgMax(Neg(x), **rest)
  check x: f32[3,4] | input([[1.0, 1.0, -2.0, -2.0]]), axis: 1, select_last_index: 0 | 1
}

# Each element that is no worse than the best gets a score that falls along the row.
adapt search_by_comparing for R in ArgMax | ArgMin {
  match R(x, axis=1, keepdims=1)
  require rank(x) == 2 and is_static(dim(x, 1)) and dim(x, 1) <= min(2**17, counting_limit()) and has_op("Less")
  let is_worse = Less(x, ReduceMax(x, axes=[1])) if R == "ArgMax" else Greater(x, ReduceMin(x, axes=[1]))
  let scores = Mul(Sub(Cast(is_worse, to=f32), 1.0), f32([range(-dim(x, 1), 0)]))
  => Cast(Add(Neg(ReduceMax(scores, axes=[1])), dim(x, 1)), to=i64)
  check x: within(i32[6,5], 0, 2) | f32[3,4]
}

adapt search_by_subtracting for R in ArgMax | ArgMin {
  match R(x, axis=1, keepdims=1, select_last_index=last)
  require rank(x) == 2 and dtype(x) == f32
  => position_of_best(x, largest=R == "ArgMax", last=last)
  check x: f32[3,4] | Cast(within(i32[6,5], 0, 2), to=f32), last: 0 | 1, without: "Less"
  check x: input([[-inf, -inf, -inf], [1.0, inf, inf], [-inf, -3.4028235e38, -inf]]), last: 0 | 1, without: "Less"
}

adapt top_k_of_rows {
  match values, indices = TopK(x, const k, axis=axis, **rest)
  require not is_by_rows(x, axis)
  let best, places = TopK(as_rows(x, [axis]), k, axis=1, **rest)
  => from_rows(best, axis, values), from_rows(places, axis, values)
  check x: f32[2,3,4], k: [2], axis: 0 | 1 | -1, outputs: 2
}

adapt top_k_sorted {
  match TopK(x, sorted=0, **rest)
  => TopK(x, **rest)
  check x: f32[2,3], axis: 1, K: [1], outputs: 2
}

# An element's place in the order is the number of those that beat it, and a tie goes to the lower index.
adapt top_k_by_ranking {
  match TopK(x, const k, axis=1, largest=largest, sorted=_)
  require rank(x) == 2 and is_static(dim(x, 1)) and dim(x, 1) <= 256 and has_op("Less")
  require dtype(x) not in [i64, u64] else "runtimes may sum 64-bit integers as floats"
  let count = dim(x, 1)
  let own = Unsqueeze(x, axes=[2])
  let other = Unsqueeze(x, axes=[1])
  let beats = Cast(Greater(other, own) if largest else Less(other, own), to=f32)
  let is_earlier = f32([array(range(count))[:, none] > array(range(count))])
  let places = ReduceSum(Add(beats, Mul(Cast(Equal(other, own), to=f32), is_earlier)), axes=[2])
  let is_chosen = Equal(Transpose(places, perm=[0,2,1]), f32([array(range(item(k)))[:, none]]))
  let indices = ReduceSum(Mul(Cast(is_chosen, to=f32), f32([[range(count)]])), axes=[2], keepdims=0)
  => ReduceSum(Where(is_chosen, other, 0), axes=[2], keepdims=0), Cast(indices, to=i64)
  check x: f32[2,5] | within(i32[3,6], 0, 2), k: [3], largest: 0 | 1, outputs: 2
}

adapt top_k_of_long_rows {
  match TopK(x, const k, axis=1, largest=largest, sorted=_)
  require rank(x) == 2 and dtype(x) == f32 and item(k) > 0
  => *top_k_by_groups(x, item(k), largest=largest)
  check x: f32[2,700] | Cast(within(i32[2,701], 0, 40), to=f32), k: [1] | [70], largest: 0 | 1, outputs: 2
  check x: input([[-inf] * 200 + [1.0, inf, inf]]) | f32[2,5], k: [5], largest: 0 | 1, outputs: 2, without: "Less"
}

from "shape_math.pat" import extent

adapt top_k_count_to_input {
  match TopK@1(x, k=k, **rest)
  => TopK@10(x, [k], **rest)
  check x: f32[3,4], k: 2, axis: 0 | -1, outputs: 2
}

adapt top_k_count_to_attribute {
  match TopK@10(x, k, axis=a)
  let values, places = TopK@1(x, k=dim(x, a), axis=a)
  when is_const(k) => TopK@1(x, k=item(k), axis=a)
  => Slice(values, [0], k, [a]), Slice(places, [0], k, [a])
  check x: f32[3,4], k: [2] | input([2]), a: 0 | -1, outputs: 2
}

adapt top_k_smallest {
  match TopK@11(x, k, axis=a, largest=0, sorted=_)
  require is_float(x)  # negating an integer may overflow
  let values, places = TopK@10(Neg(x), k, axis=a + rank(x) if a < -1 else a)
  => Neg(values), places
  check x: f32[3,4] | input([[1.0, 1.0, 0.0], [1.0, 1.0, 1.0]]), k: [2], a: -2 | -1, outputs: 2
}

# No float holds every 64-bit integer, but float64 holds each half. TopK is stable, so sort by the low half first.
adapt top_k_of_64_bit_integers {
  match TopK@11(x, k, axis=a, largest=largest, sorted=_)
  require dtype(x) in [i64, u64]
  let high = Div(x, 2**32)
  let _, by_low = TopK(Cast(Sub(x, Mul(high, 2**32)), to=f64), extent(x, a), axis=a, largest=largest)
  let _, by_high = TopK(GatherElements(Cast(high, to=f64), by_low, axis=a), k, axis=a, largest=largest)
  let places = GatherElements(by_low, by_high, axis=a)
  => GatherElements(x, places, axis=a), places
  check x: input([[2**62, -2**63, 2**62 + 1, -1, 2**62, -2**32 - 1, -2**32, 1]]), k: [7], a: -1, largest: 0 | 1,
    outputs: 2, target: 9
}

# Ties go to the first, so look from the other end.
adapt arg_last_index for R in ArgMax | ArgMin {
  match R@12(x, axis=a, keepdims=keep, select_last_index=1)
  let last = Sub(Squeeze(extent(x, a), axes=[0]), 1)
  let first = R@11(Slice(x, [-1], [-2**63], [a], [-1]), axis=a, keepdims=keep)
  when is_static(dim(x, a)) => Sub(dim(x, a) - 1, first)
  => Sub(last, first)
  check x: within(i32[4,5], 0, 1) | within(i32["n"], 1, 1), a: 0 | -1, keep: 0 | 1
}

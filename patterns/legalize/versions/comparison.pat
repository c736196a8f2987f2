from onnxc.patterns.legalize.versions.tensor_data import distinct, ordinals_among_distinct
from "shape_math.pat" import shaped_like, typed

define is_number(x) {
  => Or(Less(x, 1), Greater(x, 0))
}

adapt equal_floats {
  match Equal@11(a, b)
  require is_float(a)
  => And(Not(Or(Less(a, b), Greater(a, b))), And(is_number(a), is_number(b)))
  check a: input([[0.0], [nan], [inf], [1.5]]), b: input([-0.0, nan, inf, -inf, 1.5]), target: 7 | 10
}

# TfIdfVectorizer, the oldest op that looks at strings, counts each of a list of words.
adapt equal_to_constant_strings {
  match Equal@19(a, const b)
  require dtype(a) == string and size(b) > 0
  let words = distinct(array(b))
  # One more row, since onnxruntime refuses an empty batch.
  let rows = Concat(Reshape(a, [-1,1]), [[""]], axis=0)
  let counts = TfIdfVectorizer(rows, mode="TF", min_gram_length=1, max_gram_length=1, max_skip_count=0,
    ngram_counts=[0], ngram_indexes=range(len(words)), pool_strings=words)
  let numbers = Cast(Slice(MatMul(counts, range(1, len(words) + 1)), [0], [-1]), to=i64)
  => Equal(shaped_like(numbers, a), ordinals_among_distinct(array(b)))
  check a: string[9,1] | string[], b: ["a", "", "a"], target: 9
}

# Equal strings get equal numbers.
adapt equal_strings {
  match Equal@19(a, b)
  require dtype(a) == string
  let first = Reshape(a, [-1])
  let _, _, numbers = Unique(Concat(first, Reshape(b, [-1]), axis=0))
  let of_a, of_b = Split(numbers, Concat(Shape(first), Shape(Reshape(b, [-1])), axis=0))
  => Equal(shaped_like(of_a, a), shaped_like(of_b, b))
  check a: string[4,1] | string[], b: string[5] | string[0], target: 11
}

# Rounding to float64 keeps the order but may tie. Numbers that tie are close, so their difference is exact.
adapt order_of_64_bit_integers for R in Greater | Less {
  match R@9(a, b)
  require dtype(a) in [i64, u64]
  let x = Cast(a, to=f64)
  let y = Cast(b, to=f64)
  => Or(R@7(x, y), And(Not(R@7(y, x)), R@7(Cast(Sub(typed(a, i64), typed(b, i64)), to=f64), 0)))
  check a: input([[2**62], [2**62 + 1], [-2**63], [0]]), b: input([2**62, 2**62 + 1, 2**63 - 1, -1])
  check a: input(u64([[2**63], [2**63 + 1]])), b: input(u64([2**63, 2**63 + 1])),
    expect: [[false, R == "Less"], [R == "Greater", false]]
}

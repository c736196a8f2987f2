define is_number(x) {
  => Or(Less(x, 1), Greater(x, 0))
}

adapt equal_floats {
  match Equal@11(a, b)
  require is_float(a) else "the inputs are no floats"
  => And(Not(Or(Less(a, b), Greater(a, b))), And(is_number(a), is_number(b)))
  check a: input([[0.0], [nan], [inf], [1.5]]), b: input([-0.0, nan, inf, -inf, 1.5]), target: 7 | 10
}

# Rounding to float64 keeps the order but may tie. Numbers that tie are close, so their difference is exact.
adapt order_of_int64 for R in Greater | Less {
  match R@9(a, b)
  require dtype(a) == i64 else "the inputs are not int64"
  let x = Cast(a, to=f64)
  let y = Cast(b, to=f64)
  => Or(R@7(x, y), And(Not(R@7(y, x)), R@7(Cast(Sub(a, b), to=f64), 0)))
  check a: input([[2**62], [2**62 + 1], [-2**63], [0]]), b: input([2**62, 2**62 + 1, 2**63 - 1, -1])
}

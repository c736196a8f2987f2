# Pieces that the tuning rules share.

pattern product(x, w) {
  match MatMul(x, const w)
  require is_float(x) and rank(w) == 2
}

pattern biased(x, b) {
  match Add(x, const b)
  require rank(b) == 1 and shape(b) == shape(x)[-1:]
}

pattern linear(x, w, b) {
  match biased(product(x, w), b)
}

define bias_or_zeros(b, w) {
  => b or like(w, [0] * dim(w, 1))
}

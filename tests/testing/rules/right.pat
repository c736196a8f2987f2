# Each rule is right, within rounding, and gives the hunt a chance to cry wolf.

rewrite double_negation { match Neg(Neg(x)) => x check x: f32[4] }
rewrite subtraction { match Add(x, Neg(y)) => Sub(x, y) check x: f32[2,3], y: f32[3] }
rewrite relu_as_max { match Relu(x) => Max(x, 0) check x: f32[8] }
rewrite relu6 { match Clip(x, 0.0, 6.0) require is_float(x) => Min(Relu(x), 6.0) check x: f32[8] }
rewrite square { match Pow(x, 2.0) require is_float(x) => Mul(x, x) check x: f32[8] }
rewrite root { match Pow(x, 0.5) require is_float(x) => Sqrt(x) check x: within(f32[8], 0, 4) }
rewrite third { match Div(x, 3.0) require is_float(x) => Mul(x, 1 / 3) check x: f32[8] }
rewrite or_equal {
  match GreaterOrEqual(x, y) => Or(Greater(x, y), Equal(x, y)) check x: f32[8], y: f32[8]
}
rewrite de_morgan { match Not(And(a, b)) => Or(Not(a), Not(b)) check a: bool[4], b: bool[4] }
rewrite logistic { match Sigmoid(x) => Reciprocal(Add(Exp(Neg(x)), 1.0)) check x: f32[8] }
rewrite stable_softmax {
  match Softmax(x, axis=a)
  let powers = Exp(Sub(x, ReduceMax(x, axes=[a])))
  => Div(powers, ReduceSum(powers, axes=[a]))
  check x: f32[4,8], a: -1
}
rewrite euclidean_norm {
  match ReduceL2(x, **rest) require is_float(x) => Sqrt(ReduceSum(Mul(x, x), **rest)) check x: f32[3,8], axes: [1]
}
rewrite regrouped_sum { match Add(Add(a, b), c) => Add(a, Add(b, c)) check a: f32[8], b: f32[8], c: f32[8] }
rewrite transposed_product {
  match Transpose(MatMul(a, b)) require rank(a) == 2 and rank(b) == 2 => MatMul(Transpose(b), Transpose(a))
  check a: f32[2,5], b: f32[5,3]
}
rewrite product_as_gemm {
  match MatMul(a, b) require rank(a) == 2 and rank(b) == 2 => Gemm(a, b) check a: f32[2,5], b: f32[5,3]
}
rewrite flatten_as_reshape {
  match Flatten(x, axis=1) require is_static(shape(x))
  => Reshape(x, [dim(x, 0), prod(shape(x)[1:])], allowzero=1)
  check x: f32[2,3,4]
}
rewrite written_out_norm {
  match LayerNormalization(x, g, axis=-1, epsilon=eps)
  require dtype(x) == f32
  let d = Sub(x, ReduceMean(x, axes=[-1]))
  => Mul(Div(d, Sqrt(Add(ReduceMean(Mul(d, d), axes=[-1]), eps))), g)
  check x: f32[2,8], g: f32[8], eps: 1e-5
}
rewrite forwards_the_rest {
  match Conv(Neg(x), w, none, **rest) => Neg(Conv(x, w, **rest)) check x: f32[1,2,5,5], w: f32[4,2,3,3]
}

# These differ only where the left side overflows or gives NaN.
rewrite softplus { match Log(Add(Exp(x), 1.0)) => Softplus(x) check x: f32[8] }
rewrite over_softplus { match Div(y, Log(Add(Exp(Abs(x)), 1.0))) => Div(y, Softplus(Abs(x))) check x: f32[8], y: f32[8] }
rewrite logistic_of_powers { match Div(Exp(x), Add(Exp(x), 1.0)) => Sigmoid(x) check x: f32[8] }
rewrite own_difference { match Sub(x, x) => Expand(like(x, 0), Shape(x)) check x: f32[8] }

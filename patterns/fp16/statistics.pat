pattern mean(x) {
  match ReduceMean(x, **_) | Div(ReduceSum(x, **_), const count)
}

pattern normalized(x, eps) {
  match d = Sub(x, mean(x))
  match v = ReduceMean(Mul(d, d) | Pow(d, 2.0), **_)
  match Div(d, Sqrt(Add(v, const eps)))
}

# The sum behind the mean and the squares behind the variance both pass 65504 long before the data does.
repair fp16_variance {
  match normalized(x, eps)
  require dtype(x) == f16 else "not float16"
  => computed_in(f32)
  check x: f16[2,64], eps: 1e-5, count: 64, axes: [-1]
}

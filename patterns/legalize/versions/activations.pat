# The defaults gained digits, and `**rest` writes out the old ones.
adapt selu_old_defaults {
  match Selu@1(x, consumed_inputs=_, **rest)
  => Selu@6(x, **rest)
  check x: input([1.0, -100.0]), expect: [1.0507, -1.7580312], tolerance: 2e-7
}

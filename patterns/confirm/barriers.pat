# Forms of an Identity, which keep a toolchain from fusing the nodes on either side. Each toolchain sees through some.

adapt barrier_by_reshape {
  match Identity(x)
  require rank(x) > 0
  when is_static(shape(x)) => Reshape(x, shape(x))
  => Reshape(x, [0 for axis in range(rank(x))])
  check x: f32[2,3] | i8["n",2] | f32[0,2]
}

adapt barrier_by_maximum {
  match Identity(x)
  require is_float(x) or is_int(x)
  => Max(x, x)
  check x: f32[2,3] | u8[4] | i64[]
}

adapt barrier_by_negations {
  match Identity(x)
  require is_float(x)
  => Neg(Neg(x))
  check x: f32[2,3] | f32[]
}

adapt barrier_by_gather {
  match Identity(x)
  require rank(x) > 0 and is_static([dim(x, -1)])
  => Gather(x, iota(dim(x, -1)), axis=rank(x) - 1)
  check x: f32[2,3] | u8["n",4]
}

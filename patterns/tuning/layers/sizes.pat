# Sizes are computed on the host. Arithmetic that mixes one with a tensor would copy it to the device on every run, which
# a CUDA graph cannot capture. Range is the way round: it reads its operands on the host, and writes on the device.
private from onnxc.patterns.helpers.provenance import is_on_device, is_size

private family Binary = Add | Sub | Mul | Div | Min | Max | Equal | Less | Greater | LessOrEqual | GreaterOrEqual

rewrite shift_range {
  match Add(Range(start, limit, delta), offset)
  require is_size(offset) and rank(offset) == 0
  => Range(Add(start, offset), Add(limit, offset), delta)
  check start: 1, limit: input(4), delta: 1 | 2, offset: Gather(Shape(f32["n",2]), 0)
}

private define on_device(x, other) {
  let first = x if rank(x) == 0 else Squeeze(x)
  when dtype(x) in [i32, i64] and size(x) == 1 and rank(x) <= rank(other) and rank(other) > 0 => Range(first, Add(first, 1), 1)
}

rewrite make_size_on_device for B in Binary {
  match B(a, b)
  when is_size(a) and is_on_device(b) => B(on_device(a, b), b)
  when is_size(b) and is_on_device(a) => B(a, on_device(b, a))
  check a: within(i64[2,3], 1, 9), b: Gather(Shape(f32["n",2]), 0) | Gather(Shape(f32["n",2]), [0])
  check b: within(i64[2,3], 1, 9), a: Gather(Shape(f32["n",2]), 0)
}

illegal copied_size for B in Binary {
  match B(a, b)
  when (is_size(a) and is_on_device(b)) or (is_size(b) and is_on_device(a)) =>
    refuse("this node reads sizes from the host, so a CUDA graph cannot capture the model")
}
